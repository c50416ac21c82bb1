"""The mean relative absolute error (MRAE): whole, by band, by brightness, and at its 99th percentile."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors
from fastsr.kernels.scores import BINS, bin_by_brightness

PERCENTILE = 99


class Mrae(Metric):
    """Over all the values above the floor, so that a pixel with few of them counts for less."""

    heading = "MRAE"

    def tally(self, errors: PixelErrors) -> tuple[float, float]:
        return errors.relative_by_band.sum(), errors.truth.values_by_band.sum()


class MraeByBand(Metric):
    def tally(self, errors: PixelErrors) -> tuple[np.ndarray, np.ndarray]:
        return errors.relative_by_band, errors.truth.values_by_band


class MraeByBrightness(Metric):
    """In each quarter of the pixels, from the dimmest."""

    def tally(self, errors: PixelErrors) -> np.ndarray:
        bins = np.zeros((BINS, 3))
        bin_by_brightness(errors.truth.surveyed, errors.mrae, bins)
        return bins

    def finish(self, tally: np.ndarray) -> list[float]:
        """A bin that a quartile cuts is shared out in proportion."""
        pixels, values, errors = tally[tally[:, 0] > 0].T
        ends = np.cumsum(pixels)
        quartiles = np.linspace(0, pixels.sum(), 5)[:, None]
        inside = np.minimum(ends, quartiles[1:]) - np.maximum(ends - pixels, quartiles[:-1])
        shares = inside.clip(0) / pixels
        return ((shares * errors).sum(axis=1, where=shares > 0) / (shares @ values)).tolist()


class Highest(NamedTuple):
    errors: np.ndarray
    among: int


class MraePercentile(Metric):
    """Of the pixels' own MRAEs. It is exact, and interpolated as ``numpy.percentile`` does."""

    heading = "99th percentile"

    def _highest(self, errors: np.ndarray, among: int) -> Highest:
        needed = math.ceil(self.rules.scene.pixels * (100 - PERCENTILE) / 100) + 2
        if len(errors) > needed:
            errors = np.partition(errors, -needed)[-needed:]
        return Highest(errors.copy(), among)

    def tally(self, errors: PixelErrors) -> Highest:
        return self._highest(errors.mrae, errors.truth.lit_pixels)

    def merge(self, tallies: Sequence[Highest]) -> Highest:
        errors = np.concatenate([tally.errors for tally in tallies])
        return self._highest(errors, sum(tally.among for tally in tallies))

    def finish(self, tally: Highest) -> float:
        if not tally.among:
            return math.nan
        rank = PERCENTILE / 100 * (tally.among - 1)
        from_the_end = [math.floor(rank) - tally.among, math.ceil(rank) - tally.among]
        low, high = np.sort(tally.errors)[from_the_end].tolist()
        return high if high == math.inf else low + (high - low) * float(rank % 1)
