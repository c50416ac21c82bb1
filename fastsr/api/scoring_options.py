"""From the options that ``evaluate`` and ``crossval`` share to the lights and predictions that they name."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.evaluation.predictions import Predictions, check_prediction
from fastsr.io.source import Hints, check_positive
from fastsr.models.model import Model
from fastsr.optics.colour_difference import Light, spans_the_visible
from fastsr.optics.wavelengths import describe_wavelengths
from fastsr.progress import log
from fastsr.store.scene import Store
from fastsr.training.split import Parts

ILLUMINANTS = ("D65", "F2")
MOST_REFLECTANCE = 10

Names = str | Sequence[str] | None
Name = str | os.PathLike[str]
Paths = Name | Sequence[Name] | None


def several(given: Any) -> list[Any]:
    return [given] if isinstance(given, str | os.PathLike | Model) else list(given or ())


def listed(names: Names) -> list[str]:
    """Each once, from a list or from words with commas between."""
    words = names.split(",") if isinstance(names, str) else names or ()
    return list(dict.fromkeys(filter(None, (str(word).strip() for word in words))))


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


def choose_lights(store: Store, illuminants: Names, observer: str) -> tuple[Light, ...]:
    """For None, D65 and F2 where colour differences make sense, and otherwise no light."""
    names = [name for name in listed(illuminants) if name.lower() != "none"]
    if not names and (illuminants is not None or store.quantity != "reflectance"):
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
    """In each folder, the cube that bears the name of each scene."""
    check_positive("--scale", scale)
    if not (paths := several(folders)):
        return []
    from fastsr.io.finding import find_inputs, is_zarr
    from fastsr.io.opening import input_name, open_sources

    hints, found = Hints(bands=len(store.wavelengths), variable=variable, spectra=True), []
    wanted = {part.scene.name.casefold() for part in parts}
    for folder, name in zip(paths, distinct_names(list(map(Path, paths)), taken), strict=True):
        candidates, rasters = defaultdict(list), {}
        for path in find_inputs(folder, spectra=True):
            if input_name(path).casefold() in wanted or is_zarr(path):
                for raster in open_sources(path, hints):
                    candidates[raster.name.casefold()].append(raster)
        for scene in (part.scene for part in parts):
            matches = candidates[scene.name.casefold()]
            matches = [raster for raster in matches if raster.name == scene.name] or matches
            if not matches:
                raise FastsrError(
                    f"{folder} has no prediction of the scene {scene.name}. Name each file after its scene, "
                    "or score fewer scenes."
                )
            if len(matches) > 1:
                raise FastsrError(
                    f"{matches[0].path} and {matches[1].path} both predict {scene.name}. Keep one."
                )
            check_prediction(matches[0], scene, store.wavelengths, scale)
            rasters[scene.name] = matches[0]
        for remark in dict.fromkeys(remark for raster in rasters.values() for remark in raster.remarks):
            log.info("%s", remark)
        found.append(Predictions(name, rasters, scale))
    return found
