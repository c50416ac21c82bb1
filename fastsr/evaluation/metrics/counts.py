"""What was scored, and how long it took."""

from collections.abc import Sequence

import numpy as np

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors


class Counting(Metric):
    def finish(self, tally: float) -> int:
        return int(tally)

    @classmethod
    def over_scenes(cls, scores: Sequence[int]) -> int:
        return sum(scores)

    @classmethod
    def over_lamps(cls, scores: Sequence[int]) -> int:
        return scores[0]


class ValidPixels(Counting):
    def tally(self, errors: PixelErrors) -> int:
        return errors.truth.pixels


class LeftOut(Counting):
    """The values at or below the floor."""

    def tally(self, errors: PixelErrors) -> float:
        return errors.truth.spectra.size - errors.truth.values_by_band.sum()


class DarkPixels(Counting):
    """Those that have no value above the floor, and so neither an MRAE nor an angle."""

    def tally(self, errors: PixelErrors) -> int:
        return errors.truth.pixels - errors.truth.lit_pixels


class Seconds(Metric):
    """One core's time to reconstruct a scene."""

    def tally(self, errors: PixelErrors) -> float:
        return errors.seconds

    def finish(self, tally: float) -> float:
        return float(tally)

    @classmethod
    def over_scenes(cls, scores: Sequence[float]) -> float:
        """The median, since the first scene's time may include compiling."""
        return float(np.median(scores))
