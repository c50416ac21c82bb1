"""Whether a model can be scored on a store, and whether those scores would flatter it."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastsr.errors import FastsrError
from fastsr.evaluation.results import Result
from fastsr.io.channels import misplaced
from fastsr.models.model import Model
from fastsr.optics.camera import Camera
from fastsr.optics.lights import load_lights
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.progress import log
from fastsr.store.scene import Levels, Store
from fastsr.wording import some_of

OTHER_SCALE = 50
"""Scenes are often ten times darker or brighter than others. A mistaken bit depth makes it 255 or more."""


def check_model(label: str, model: Model, store: Store, with_sensor: bool) -> None:
    if not same_wavelengths(model.wavelengths, store.wavelengths):
        raise FastsrError(
            f"The model {label} gives {describe_wavelengths(model.wavelengths)}, and {store.location} has "
            f"{describe_wavelengths(store.wavelengths)}. Ingest the scenes with --resample to match."
        )
    if model.camera is None and store.channels != model.channels:
        has = f"responses of {store.channels} channels" if store.channels else "no responses"
        raise FastsrError(
            f"The model {label} takes measured responses of {model.channels} channels, and "
            f"{store.location} has {has}. Ingest the scenes with --responses from the model's camera."
        )
    if model.camera is None and misplaced(model.channel_names, store.channel_names):
        raise FastsrError(
            f"The model {label} takes the channels {', '.join(model.channel_names)}, and {store.location} "
            f"has {', '.join(store.channel_names)}. Ingest responses with their columns in the model's order."
        )
    if model.camera is None and with_sensor:
        raise FastsrError(f"--noise and --bits are for simulated responses, and {label} takes measured ones.")
    if model.camera is not None and store.channels:
        log.warning(
            "%s is scored through its camera, %s, not on the measured responses.", label, model.camera.name
        )
    if model.quantity and store.quantity and model.quantity != store.quantity:
        log.warning(
            "%s was trained on %s, and %s holds %s.", label, model.quantity, store.location, store.quantity
        )


def choose_lamps(
    lights: Sequence[str], cameras: Mapping[str, Camera | None], store: Store
) -> dict[str, np.ndarray]:
    """For ``--lights``. ``cameras`` are those of the models, by name."""
    if not lights:
        return {}
    if store.quantity == "radiance":
        raise FastsrError(
            f"{store.location} holds radiance, which has its light already. Leave out --lights."
        )
    if not cameras:
        raise FastsrError("--lights is for models: predictions have been made already. Leave it out.")
    for label, camera in cameras.items():
        if camera is None:
            raise FastsrError(f"--lights needs a camera's curves, and {label} takes measured responses.")
        lamps = load_lights(lights, store.wavelengths, camera.sensitivities)
    return lamps


def _mismatch(peaks: Sequence[float], ordinary: Sequence[float], trained: float) -> float:
    """How many times as bright as training the scenes are, or 1 where that may be their own doing."""
    if 0 < max(peaks) < trained / OTHER_SCALE:
        return max(peaks) / trained
    typical = float(np.median(ordinary))
    return typical / trained if typical > trained * OTHER_SCALE > 0 else 1.0


def check_scale(
    label: str, model: Model, store: Store, levels: Sequence[Levels], exposure: float | None
) -> None:
    """Refuse a store at another scale than training's, unless any ``exposure`` makes up for that."""
    response_unit, spectral_unit = model.units
    # A unit is at least a tenth of the brightest ordinary value, and no hot value moves it.
    response_peak = min(float(model.range[1].max()), 10 * response_unit)
    spectral_peak = model.training.get("peak") or response_peak * spectral_unit / response_unit
    peaks = [one.peak for one in levels]
    ordinary = [min(one.peak, 1000 * one.floor) for one in levels]
    compared = [("spectra", "--scale", peaks, ordinary, spectral_peak)]
    if model.camera is None:
        peaks = [one.response_peak or 0.0 for one in levels]
        compared.append(("responses", "--response-scale", peaks, peaks, response_peak))
    for what, option, peaks, ordinary, trained in compared:
        ratio = _mismatch(peaks, ordinary, trained)
        if ratio != 1 and _mismatch(peaks, ordinary, trained / (exposure or 1)) != 1:
            size = f"{ratio:.3g} times brighter" if ratio > 1 else f"{1 / ratio:.3g} times dimmer"
            raise FastsrError(
                f"The {what} of {store.location} are about {size} than those that trained {label}, so "
                f"they seem to have another scale. Ingest them with the value that means 1.0 as {option}."
                + (f" If their scale is right, add --exposure {1 / ratio:.3g}." if exposure else "")
            )


def remark_on_seen(result: Result) -> None:
    remarks = {
        "trained": "%s was trained on %d of the %d scenes scored (%s), so those scores flatter it.",
        "tuned": "%s was tuned on %d of the %d scenes scored (%s), so those scores flatter it a little.",
        "same name": "%s may have seen %d of the %d scenes scored (%s): it trained on those names.",
    }
    for seen, remark in remarks.items():
        if names := [scene.scene for scene in result.scenes if scene.seen == seen]:
            log.warning(remark, result.name, len(names), len(result.scenes), some_of(names, 3))
