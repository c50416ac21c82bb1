"""Random square patches of a store's scenes, with their responses. Each depends only on its number."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from fastsr.engine.reading import Batch, Part, Reading
from fastsr.engine.windows import as_picture, read_rows
from fastsr.errors import FastsrError
from fastsr.store.scene import Chunk

PER_READ = 8
"""Consecutive patches that come from one read of some rows, since reading costs more than all the rest."""


class Patch(NamedTuple):
    """Each is float32, and (depth, size, size). A pixel without data is 0 in all."""

    responses: np.ndarray
    spectra: np.ndarray
    floor: np.ndarray
    """One deep. Values at or below it do not count in a relative error."""


class _UnderOneLamp(Batch):
    """A network looks at neighbouring pixels, so they must share their lamp, as they do in a picture."""

    def _lamp_keys(self, rows: np.ndarray | None) -> np.ndarray:
        keys = super()._lamp_keys(rows)
        return np.full_like(keys, self.random("lamp").integers(2**31))


@dataclass(eq=False)
class RandomPatches:
    parts: tuple[Part, ...]
    """Whole scenes. Each is drawn equally often."""
    reading: Reading
    """Patches are in its units, and its seed places them."""
    size: int
    _last_read: tuple[int, Part, Chunk] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        for part in self.parts:
            if part.scene.is_table or min(part.scene.shape) < self.size:
                rows, columns = part.scene.shape
                what = "a table" if part.scene.is_table else f"{rows} x {columns} pixels"
                raise FastsrError(
                    f"{part.scene.name} is {what}, and a network needs pictures that hold patches of "
                    f"{self.size} x {self.size}. Leave it out, or lower --patch-size."
                )

    def _rows(self, read: int) -> tuple[Part, Chunk]:
        if self._last_read is None or self._last_read[0] != read:
            random = np.random.default_rng((self.reading.seed, read))
            part = self.parts[random.integers(len(self.parts))]
            # The rows are half a patch taller than one, so that the patches differ in both directions.
            top = int(random.integers(-(self.size // 2), part.scene.shape[0] - self.size + 1))
            top = max(top, 0)
            self._last_read = (read, part, read_rows(part.scene, top, top + self.size + self.size // 2))
        return self._last_read[1:]

    def __getitem__(self, number: int) -> Patch:
        part, rows = self._rows(number // PER_READ)
        random = np.random.default_rng((self.reading.seed, number, 1))
        columns = part.scene.shape[1]
        top, left = random.integers([len(rows.spectra) // columns - self.size + 1, columns - self.size + 1])
        places = (
            np.arange(top, top + self.size)[:, None] * columns + np.arange(left, left + self.size)
        ).ravel()
        chunk = rows.taken(places)

        reading = self.reading
        if reading.sensor is not None and reading.sensor.stops:  # One exposure serves the whole patch.
            exposure = 2 ** random.uniform(-reading.sensor.stops, reading.sensor.stops)
            part = part._replace(scene=replace(part.scene, scale=part.scene.scale / exposure))
            reading = replace(reading, sensor=replace(reading.sensor, stops=0.0))
        batch = _UnderOneLamp(part, reading, number, chunk)
        pixels = batch.pixels
        gain = np.float32(pixels.gain)
        layers = (pixels.responses, pixels.spectra * gain, np.abs(pixels.floor[:, None]) * gain)
        shape = (self.size, self.size)
        return Patch(*(np.moveaxis(as_picture(layer, batch.positions, shape), -1, 0) for layer in layers))

    def stacked(self, numbers: range) -> Patch:
        """Several patches, each of (patches, depth, size, size), with the depth fastest in memory."""
        layers = zip(*map(self.__getitem__, numbers), strict=True)
        return Patch(
            *(np.stack([np.moveaxis(one, 0, -1) for one in layer]).transpose(0, 3, 1, 2) for layer in layers)
        )
