"""From a stored chunk to the pixels that a pass sees: chosen, valid, and paired with their responses."""

import zlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from fastsr.engine.lamps import adapt_responses, respond_to_lamps
from fastsr.kernels.arrays import read_only
from fastsr.kernels.losses import Pixels
from fastsr.kernels.respond import respond
from fastsr.kernels.tiles import padded
from fastsr.optics.camera import Camera
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Chunk, Scene

BLOCKS = 8
"""A single image is dealt into folds as a grid of this many blocks a side."""
NOISE_FLOOR = 4.5
"""In noisy spectra, a value under this many deviations of the noise is weighed as if it were that large."""


class Part(NamedTuple):
    """A scene, or one fold of its pixels."""

    position: int
    """The scene's place in its store."""
    scene: Scene
    fold: int = 0
    folds: int = 1
    in_blocks: bool = True

    def holds(self, positions: np.ndarray) -> np.ndarray:
        """Which pixels are in the fold: a table's rows are dealt in turn, and so are an image's blocks."""
        rows, columns = self.scene.shape
        if self.in_blocks and not self.scene.is_table and min(rows, columns) >= BLOCKS:
            positions = 2 * (positions // columns * BLOCKS // rows) + positions % columns * BLOCKS // columns
        return positions % self.folds == self.fold


@dataclass(frozen=True)
class Reading:
    """How a pass reads. Passes that read alike share each chunk's responses too."""

    camera: Camera | None = None
    """None for the store's measured responses."""
    sensor: Sensor | None = None
    floor: float | None = None
    """None for each scene's own, which is in its levels."""
    units: tuple[float, float] = (1.0, 1.0)
    """What the scaled responses and spectra are divided by."""
    limits: tuple[float, float] = (np.inf, np.inf)
    """A pixel is left out if a measured response, or a value of its spectrum, lies further from 0."""
    noise: float = 0.0
    """The deviation of the noise on the scaled spectra, if the floor has to allow for it."""
    sample: int | None = None
    """Pixels per scene that take the place of all of them."""
    thinned: int | None = None
    """Pixels per scene, out of those, weighted to stand for the rest."""
    share: float = 1.0
    """Without ``thinned``, the share of the pixels to keep, weighted likewise."""
    chunk_limit: int | None = None
    """Chunks per scene, evenly spread, weighted likewise."""
    seed: int = 0

    def chunks(self, part: Part) -> range:
        count = part.scene.chunks
        step = max(1, count // (self.chunk_limit or count))
        return range((name_key(part.scene) + self.seed) % step, count, step)

    def floor_of(self, scene: Scene) -> float:
        if self.floor is not None:
            return self.floor
        assert scene.levels is not None
        return max(scene.levels.floor, NOISE_FLOOR * self.noise)


def name_key(scene: Scene) -> int:
    return zlib.crc32(scene.name.encode(errors="replace"))


def hot_pixels(chunk: Chunk, scene: Scene, limits: tuple[float, float]) -> np.ndarray | None:
    """Which finite pixels have a value beyond the limits on responses and on spectra, or None for none."""
    if scene.levels is None:
        return None
    layers = [(chunk.spectra, np.float64(limits[1] * scene.scale))]
    if chunk.responses is not None and limits[0] < np.inf:
        layers.append((chunk.responses, np.float64(limits[0] * scene.response_scale)))
    # The levels know the greatest values, but not the least.
    too_high = (scene.levels.response_peak or 0) > limits[0] or scene.levels.peak > limits[1]
    floats = [(values, limit) for values, limit in layers if values.dtype.kind == "f" and limit < np.inf]
    if not too_high and not any(np.fmin.reduce(values, None) < -limit for values, limit in floats):
        return None
    beyond = np.any([(np.abs(values) > limit).any(axis=1) for values, limit in layers], axis=0)
    return beyond & np.all([np.isfinite(values).all(axis=1) for values, _ in layers], axis=0)


def respond_to(
    spectra: np.ndarray, camera: Camera, gain: float, out: np.ndarray | None = None
) -> tuple[np.ndarray, bool]:
    """``gain * spectra @ S`` for (pixels, bands), and whether all of it is finite."""
    responses = np.empty((len(spectra), camera.curves.shape[1])) if out is None else out
    return responses, respond(read_only(spectra), _scaled_curves(camera, gain), responses)


def padded_curves(curves: np.ndarray, dtype: type) -> np.ndarray:
    """(bands, channels) curves as the kernel `respond` takes them."""
    return padded(np.pad(curves.T, ((0, 2), (0, 0))), dtype)


@lru_cache(16)
def _scaled_curves(camera: Camera, gain: float) -> np.ndarray:
    return padded_curves(gain * camera.curves, np.float64)


@dataclass
class Batch:
    """One chunk, as one Reading sees it."""

    part: Part
    reading: Reading
    index: int
    chunk: Chunk

    def random(self, purpose: str) -> np.random.Generator:
        """Numbers that depend only on the seed, the scene's name, the chunk and the purpose."""
        keys = (
            self.reading.seed,
            name_key(self.part.scene),
            self.index,
            self.part.fold,
            zlib.crc32(purpose.encode()),
        )
        return np.random.default_rng(keys)

    @property
    def pixels(self) -> Pixels:
        return self._prepared[0]

    @property
    def positions(self) -> np.ndarray:
        """Where each pixel lies in the scene, counted along the rows."""
        return self._positions_of(self._prepared[1])

    def _positions_of(self, rows: np.ndarray | None) -> np.ndarray:
        return self.chunk.start + (np.arange(len(self.chunk.spectra)) if rows is None else rows)

    def _lamp_keys(self, rows: np.ndarray | None) -> np.ndarray:
        """The numbers that pick pixels' lamps, which are the same in every pass."""
        return self._positions_of(rows) + (name_key(self.part.scene) + self.reading.seed) % 2**31

    def _choose(self) -> tuple[np.ndarray | None, float]:
        """The rows of the chunk to use, or None for all, and how many pixels each stands for."""
        (start, spectra, _, mask) = self.chunk
        reading = self.reading
        part = self.part
        rows = None
        weight = part.scene.chunks / len(reading.chunks(part))
        sampled = min(reading.sample or part.scene.pixels, part.scene.pixels)
        if sampled < part.scene.pixels:
            before, after = (end * sampled // part.scene.pixels for end in (start, start + len(spectra)))
            # Seeded alike in every fold, so that the folds share one sample between them.
            generator = np.random.default_rng((reading.seed, name_key(part.scene), self.index))
            rows = np.sort(generator.choice(len(spectra), after - before, replace=False))
        if part.folds > 1:
            rows = np.arange(len(spectra)) if rows is None else rows
            rows = rows[part.holds(start + rows)]
        share = reading.thinned * weight * part.folds / sampled if reading.thinned else reading.share
        if share < 1:
            count = len(spectra) if rows is None else len(rows)
            kept = np.sort(self.random("thin").choice(count, int(np.ceil(count * share)), replace=False))
            rows = kept if rows is None else rows[kept]
            weight = weight * count / max(len(kept), 1)
        if mask is not None and not mask.all():
            rows = np.flatnonzero(mask) if rows is None else rows[mask[rows]]
        return rows, weight

    @cached_property
    def _valid(self) -> tuple[np.ndarray | None, float, int]:
        """The chosen rows less the hot ones, how many pixels each stands for, and how many were hot."""
        rows, weight = self._choose()
        limits = self.reading.limits
        hot = hot_pixels(self.chunk, self.part.scene, (np.inf, limits[1]) if self.reading.camera else limits)
        if hot is None:
            return rows, weight, 0
        rows = np.arange(len(hot)) if rows is None else rows
        return rows[~hot[rows]], weight, int(hot[rows].sum())

    @property
    def hot(self) -> int:
        """How many pixels were left out for lying beyond the reading's limits."""
        return self._valid[2]

    def _floors(self, spectra: np.ndarray) -> np.ndarray:
        """Each pixel's floor, in the units of the stored values."""
        scene = self.part.scene
        reading = self.reading
        # The nudge keeps an integer that is exactly at the floor below it, however the product rounds.
        floor = reading.floor_of(scene) * scene.scale * (1 + 1e-12)
        if not reading.noise:
            return np.full(len(spectra), floor)
        # A negative floor keeps the values that noise took down, as it keeps those that noise took up.
        return np.where(spectra.mean(axis=1) > reading.noise * scene.scale, -floor, np.inf)

    @cached_property
    def _prepared(self) -> tuple[Pixels, np.ndarray | None]:
        scene = self.part.scene
        reading = self.reading
        rows, weight, _ = self._valid
        spectra = self.chunk.spectra if rows is None else self.chunk.spectra.take(rows, axis=0)
        gain = 1 / (scene.scale * reading.units[1])
        camera = reading.camera
        if camera is not None and camera.adaptation is not None:
            responses, finite = respond_to_lamps(spectra, camera, gain, self._lamp_keys(rows))
        elif camera is not None:
            responses, finite = respond_to(spectra, camera, gain)
        else:
            assert self.chunk.responses is not None
            measured = self.chunk.responses if rows is None else self.chunk.responses.take(rows, axis=0)
            responses = np.divide(measured, scene.response_scale * reading.units[0], dtype=np.float64)
            finite = bool(
                np.isfinite(responses).all() and (spectra.dtype.kind == "u" or np.isfinite(spectra).all())
            )
        if not finite:
            valid = np.flatnonzero(np.isfinite(responses).all(axis=1) & np.isfinite(spectra).all(axis=1))
            rows = valid if rows is None else rows[valid]
            responses = responses[valid]
            spectra = spectra[valid]
        floor = self._floors(spectra)
        if reading.sensor is not None:
            responses, exposure = reading.sensor.capture(responses, self.random("sensor"))
            if exposure is not None:
                spectra = spectra * exposure[:, None]
                floor = floor * exposure
        if camera is not None and camera.adaptation is not None:
            responses = adapt_responses(responses, camera, self._lamp_keys(rows))
        return Pixels(responses, spectra, gain, floor, np.full(len(spectra), weight)), rows
