"""From the options that ``evaluate`` and ``crossval`` share to the lights and predictions that they name."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from fastsr.choices import Name, check_choice, words_in
from fastsr.errors import FastsrError
from fastsr.evaluation.predictions import Predictions, find_cubes
from fastsr.io.finding import absolute
from fastsr.io.source import check_positive
from fastsr.models.model import Model
from fastsr.optics.cie import OBSERVERS
from fastsr.optics.colour_difference import Light, spans_the_visible
from fastsr.optics.wavelengths import describe_wavelengths
from fastsr.progress import log
from fastsr.store.scene import Store
from fastsr.training.split import Parts

ILLUMINANTS = ("D65", "F2")
MOST_REFLECTANCE = 10
REPEATED_OPTIONS = ("groups", "scenes", "predictions")

Names = str | Sequence[str] | None
Paths = Name | Sequence[Name] | None


def several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Model) else list(given or ())


def distinct_words(names: Paths, spell: Callable[[str], str] = str) -> list[str]:
    """Each once, from a list or from words with commas between."""
    words = words_in(names if isinstance(names, str) else several(names))
    return list(dict.fromkeys(map(spell, filter(None, words))))


def distinct_names(paths: Sequence[Path], taken: Collection[str] = ()) -> list[str]:
    """The stems, with as much more of each path as it takes to tell them apart."""
    whole = [path.absolute().parts for path in paths]
    names = [path.absolute().name.removesuffix(".npz") for path in paths]
    for depth in range(2, max(map(len, whole), default=0) + 1):
        clashes = {name for name in names if names.count(name) > 1 or name in taken}
        names = [
            "/".join(parts[-depth:]) if name in clashes else name
            for name, parts in zip(names, whole, strict=True)
        ]
    return names


def _file_or_name(given: Any) -> Any:
    return absolute(given) if isinstance(given, str | os.PathLike) and Path(given).is_file() else given


def from_any_folder(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A call's arguments, with its paths made absolute."""
    changed = dict(arguments)
    for name, value in arguments.items():
        if value is None:
            continue
        if name in ("store", "output", "report"):
            changed[name] = absolute(value.location if isinstance(value, Store) else value)
        elif name == "model":
            changed[name] = list(map(_file_or_name, several(value)))
        elif name in ("groups", "predictions"):
            changed[name] = list(map(absolute, several(value)))
        elif name in ("camera", "illuminant"):
            changed[name] = _file_or_name(value)
        elif name == "lights":
            changed[name] = list(map(_file_or_name, distinct_words(value)))
        elif name == "illuminants":
            changed[name] = list(map(_file_or_name, distinct_words(value))) or ["none"]
    return changed


def settings_of(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that decide the scores."""
    others = ("output", "report", "force", "workers", "scheduler")
    return {name: value for name, value in arguments.items() if name not in others}


def check_crop(crop: int, parts: Parts) -> None:
    if not isinstance(crop, Integral) or crop < 0:
        raise FastsrError(f"--crop must be a whole number of pixels, and at least 0, not {crop!r}.")
    for scene in (part.scene for part in parts if crop):
        if scene.is_table:
            raise FastsrError(f"{scene.name} is a table of samples, which has no border. Leave out --crop.")
        if min(scene.shape) <= 2 * crop:
            rows, columns = scene.shape
            raise FastsrError(f"--crop {crop} leaves nothing of {scene.name}, which is {rows} x {columns}.")


def choose_illuminants(store: Store, illuminants: Names, observer: str) -> tuple[Light, ...]:
    """For None, D65 and F2 where colour differences make sense, and otherwise no light."""
    check_choice("--observer", observer, OBSERVERS)
    names = [name for name in distinct_words(illuminants) if name.lower() != "none"]
    if not names and (illuminants is not None or store.quantity != "reflectance"):
        if observer != OBSERVERS[0]:
            raise FastsrError("--observer is for colour differences. Name their lights with --illuminants.")
        return ()
    peak = max((scene.levels.peak for scene in store.scenes if scene.levels), default=1.0)
    obstacle = None
    if store.quantity == "radiance":
        obstacle = "holds radiance, and they are for reflectance"
    elif not spans_the_visible(store.wavelengths):
        bands = describe_wavelengths(store.wavelengths)
        obstacle = f"has {bands}, and they need 420 to 680 nm in steps of at most 40"
    elif peak > MOST_REFLECTANCE:
        obstacle = f"peaks at {peak:.3g}, and they need white to be 1 (see `fastsr ingest --scale`)"
    if obstacle and names:
        raise FastsrError(f"No colour differences: {store.location} {obstacle}. Leave out --illuminants.")
    if obstacle:
        log.info("No colour differences: %s %s.", store.location, obstacle)
        return ()
    if store.quantity is None:
        log.warning(
            "%s does not say what it holds. Colour differences take it for reflectance.", store.location
        )
    lights = [Light.of(name, observer, store.wavelengths) for name in names or ILLUMINANTS]
    return tuple({light.name: light for light in lights}.values())


def find_predictions(
    folders: Paths,
    store: Store,
    parts: Parts,
    scale: float | None,
    variable: str | None,
    taken: Collection[str],
) -> list[Predictions]:
    check_positive("--scale", scale)
    paths = list(map(Path, several(folders)))
    if not paths and (scale is not None or variable is not None):
        raise FastsrError("--scale and --variable describe the cubes of --predictions. Give that too.")
    scenes = [part.scene for part in parts]
    return [
        Predictions(name, find_cubes(path, scenes, store.wavelengths, scale, variable), scale)
        for path, name in zip(paths, distinct_names(paths, taken), strict=True)
    ]
