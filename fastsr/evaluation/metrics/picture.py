"""What the report draws of a scene. It is gathered as a metric is, for a few scenes, once they are chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastsr.engine.reading import name_key
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors

MAP_SIDE = 200
MAP_VALUES = 2**21
EXAMPLES = 64


@dataclass(frozen=True, eq=False)
class Picture:
    errors: np.ndarray
    """(rows, columns): the MRAE at a grid of pixels, NaN where left out. A table's is empty."""
    truth: np.ndarray
    """(rows, columns, bands) at that grid."""
    places: np.ndarray
    """(examples, 2): the row and column of a few seeded pixels."""
    true_spectra: np.ndarray
    spectra: np.ndarray


class Gathered(NamedTuple):
    positions: np.ndarray
    mrae: np.ndarray
    truth: np.ndarray
    example_estimates: np.ndarray


class Picturing(Metric):
    @cached_property
    def grid(self) -> np.ndarray:
        """(rows, columns): the positions of evenly spaced pixels."""
        scene = self.rules.scene
        rows, columns = (0, 1) if scene.is_table else scene.shape
        step = -(-max(rows, columns) // min(MAP_SIDE, math.isqrt(MAP_VALUES // self.rules.bands)))
        return np.arange(0, rows, step)[:, None] * columns + np.arange(0, columns, step)

    @cached_property
    def examples(self) -> np.ndarray:
        scene = self.rules.scene
        random = np.random.default_rng((self.rules.seed, name_key(scene)))
        return random.choice(scene.pixels, min(EXAMPLES, scene.pixels), replace=False)

    def tally(self, errors: PixelErrors) -> Gathered:
        truth = errors.truth
        mrae = np.where(errors.mrae < 0, np.nan, errors.mrae)
        estimates = errors.estimates[np.isin(truth.positions, self.examples)]
        return Gathered(truth.positions, mrae, (truth.spectra * truth.gain).astype(np.float32), estimates)

    def merge(self, tallies: Sequence[Gathered]) -> Gathered:
        return Gathered(*map(np.concatenate, zip(*tallies, strict=True)))

    def finish(self, tally: Gathered) -> Picture:
        _, cells, pixels = np.intersect1d(self.grid, tally.positions, return_indices=True)

        def on_grid(values: np.ndarray) -> np.ndarray:
            filled = np.full((self.grid.size, *values.shape[1:]), np.nan, np.float32)
            filled[cells] = values[pixels]
            return filled.reshape(self.grid.shape + values.shape[1:])

        examples = np.isin(tally.positions, self.examples)
        places = np.stack(np.divmod(tally.positions[examples], self.rules.scene.shape[1]), axis=1)
        return Picture(
            on_grid(tally.mrae), on_grid(tally.truth), places, tally.truth[examples], tally.example_estimates
        )
