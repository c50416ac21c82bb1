"""Looks the training scenes over before any fit: for hot values, wrong scales, uneven exposure and noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastsr.engine.census import with_levels
from fastsr.engine.jobs import Call, Shared, Together
from fastsr.engine.reading import Reading
from fastsr.engine.samples import join
from fastsr.errors import FastsrError
from fastsr.kernels.losses import Pixels
from fastsr.store.scene import Scene
from fastsr.training.data import Scenes, require_pixels
from fastsr.training.gains import find_gains, with_gain
from fastsr.training.noise import noise_of
from fastsr.training.split import Parts, Split, by_pixels
from fastsr.wording import some_of

HOT = 32
"""A value over this many times the high level of all the scenes is a fault, and its pixel is left out."""
HIGHLIGHT = 10
"""A value beyond this many times that level does not set the model's unit."""
BRIGHTER_SCALE = 50
DIMMER_SCALE = 200
"""Scenes this far from all the others have another scale. For radiance, the second holds both ways."""
EXTREME = 1e30
"""Spectra are float32, which ends at 3e38."""


@dataclass(frozen=True)
class Surveyed:
    training: tuple[Scenes, ...]
    validation: tuple[Scenes, ...]
    """Those groups that can tune."""
    peak: float
    """The brightest training value, hot ones aside."""
    gains: dict[str, float]

    @property
    def reading(self) -> Reading:
        return self.training[0].reading


async def survey(
    given: Reading, validation_sample: int | None, split: Split, quantity: str | None, shared: Shared
) -> Surveyed:
    """The groups of a split, with the floors, units and limits that they are to be read with."""
    count = len(split.training)
    groups = await Together(_levelled(parts, None, shared) for parts in (*split.training, *split.validation))

    def scenes(reading: Reading) -> list[Scenes]:
        checking = replace(reading, sample=validation_sample or reading.sample)
        return [Scenes(parts, reading if i < count else checking, shared) for i, parts in enumerate(groups)]

    peaks = _peaks(groups[:count], given)
    reading = _reading(given, peaks, _limits(peaks))
    pilots = await Together(data.pilot() for data in scenes(reading))
    await Call(require_pixels, pilots[:count])
    highs = await Call(_high_levels, pilots[:count]) * reading.units
    limits = _limits(np.minimum(highs, peaks))
    hot = bool((_peaks(groups, given) > limits).any())
    _check_scales(groups, limits[1], quantity)
    if hot:
        cooled = await Together(_levelled(parts, limits, shared) for parts in groups)
        peaks = _peaks(cooled[:count], given)
        floors = {
            part.scene.name: part.scene.levels.floor
            for parts in cooled
            for part in parts
            if part.scene.levels
        }
        groups = _changed(groups, partial(_with_floor, floors))
    reading = _reading(given, np.minimum(peaks, HIGHLIGHT * highs), limits if hot else _limits(peaks))
    if max(reading.units) > EXTREME or min(reading.units) < 1 / EXTREME:
        raise FastsrError(
            f"The training values reach {max(reading.units, key=lambda unit: abs(np.log(unit))):.3g}, which "
            "float32 spectra cannot hold. Give the value that means 1.0, with --scale or scale=."
        )

    gains = await find_gains(groups, count, reading) if reading.camera is None else {}
    if gains:
        groups = _changed(groups, partial(with_gain, gains))
    if reading.floor is None:
        pilots = await Together(data.pilot() for data in scenes(reading)[:count])
        reading = replace(reading, noise=await Call(noise_of, pilots) * reading.units[1])

    training = tuple(scenes(reading)[:count])
    validation = tuple(scenes(reading)[count:])
    usable = await _able_to_tune(training, validation)
    if validation and not usable:
        return await survey(given, validation_sample, by_pixels(split), quantity, shared)
    return Surveyed(training, usable, float(peaks[1]), gains)


async def _levelled(parts: Parts, limits: tuple[float, float] | None, shared: Shared) -> Parts:
    scenes = await shared(with_levels, tuple(part._replace(fold=0, folds=1) for part in parts), limits)
    return tuple(part._replace(scene=scenes[part.position]) for part in parts)


def _changed(groups: Sequence[Parts], change: Callable[[Scene], Scene]) -> list[Parts]:
    """Each scene is changed once, since parts are the same only where their scenes are."""
    scenes = {part.position: part.scene for parts in groups for part in parts}
    scenes = {position: change(scene) for position, scene in scenes.items()}
    return [tuple(part._replace(scene=scenes[part.position]) for part in parts) for parts in groups]


def _with_floor(floors: dict[str, float], scene: Scene) -> Scene:
    """Its peaks stay, since they tell a pass to look for hot pixels."""
    assert scene.levels is not None
    return replace(scene, levels=replace(scene.levels, floor=floors[scene.name]))


def _peaks(groups: Sequence[Parts], reading: Reading) -> np.ndarray:
    """The greatest response, then the greatest value of a spectrum. That bounds a simulated response too."""
    levels = [part.scene.levels for parts in groups for part in parts if part.scene.levels]
    spectra = max(one.peak for one in levels)
    return np.array([spectra if reading.camera else max(one.response_peak or 0 for one in levels), spectra])


def _unit(peak: float) -> float:
    """The paper's penalty depends on the data's units, so data far from 1 are brought to it."""
    return 1.0 if 0.1 <= peak <= 10 or peak <= 0 else float(peak)


def _reading(given: Reading, peaks: np.ndarray, limits: tuple[float, float]) -> Reading:
    response_unit, spectral_unit = map(_unit, peaks)
    if given.camera is not None:
        # A picture of so many bits has a full scale of its own, whatever the spectra's units.
        response_unit = 1.0 if given.sensor and given.sensor.bits else spectral_unit
    return replace(given, units=(response_unit, spectral_unit), limits=limits)


def _limits(levels: np.ndarray) -> tuple[float, float]:
    """Rounded up to a power of two, so that trials on other scenes read alike, and share their passes."""
    responses, spectra = (2.0 ** int(np.frexp(HOT * level)[1]) if level > 0 else np.inf for level in levels)
    return responses, spectra


def _high_levels(pilots: list[Pixels]) -> np.ndarray:
    """Of the responses and the spectra: what a thousandth of the pixels reach, and at least three."""
    pixels = join(pilots)
    highs = []
    for brightest in (pixels.responses.max(axis=1), pixels.spectra.max(axis=1) * np.float64(pixels.gain)):
        lit = brightest[brightest > 0]
        rank = max(3, len(lit) // 1000)
        highs.append(np.partition(lit, -rank)[-rank] if len(lit) >= 3 * rank else np.inf)
    return np.array(highs)


def _check_scales(groups: Sequence[Parts], limit: float, quantity: str | None) -> None:
    """Refuse scenes that a wide gap in brightness parts from the rest."""
    levels = {part.scene.name: _level(part.scene, limit) for parts in groups for part in parts}
    names = sorted((name for name in levels if levels[name] > 0), key=levels.__getitem__)
    if len(names) < 2:
        return
    gaps = np.exp(np.diff(np.log([levels[name] for name in names])))
    dim = names[: gaps.argmax() + 1]
    bright = names[gaps.argmax() + 1 :]
    odd, side = (bright, "brighter") if len(bright) <= len(dim) else (dim, "dimmer")
    if gaps.max() > (BRIGHTER_SCALE if odd is bright and quantity != "radiance" else DIMMER_SCALE):
        raise FastsrError(
            f"{some_of(odd, 5)} {'is' if len(odd) == 1 else 'are'} at least "
            f"{gaps.max():,.0f} times {side} than the other scenes, as if at another scale. Ingest again "
            "with --force and the value that means 1.0 as --scale, or choose the others with --train."
        )


def _level(scene: Scene, limit: float) -> float:
    """Its peak. Where that is hot, what its floor says, which is a low estimate; nothing where that fails."""
    assert scene.levels is not None
    if scene.levels.peak <= limit:
        return scene.levels.peak
    return 1000 * scene.levels.floor if 1000 * scene.levels.floor > 10 * limit else 0.0


def _is_lit(pixels: Pixels) -> bool:
    return bool((pixels.spectra.max(axis=1) > pixels.floor).any())


async def _able_to_tune(training: tuple[Scenes, ...], validation: tuple[Scenes, ...]) -> tuple[Scenes, ...]:
    """The validation groups that have a value above the floor, as the rest of their fold does."""
    groups = (*training, *validation)
    pilots = await Together(data.pilot() for data in groups)
    lit = dict(zip(groups, await Together(Call(_is_lit, pilot) for pilot in pilots), strict=True))
    return tuple(
        one
        for one in validation
        if lit[one] and any(lit[other] for other in training if other.parts != one.parts)
    )
