"""How often a model's intervals hold the truth, and how tightly."""

import math
from collections.abc import Sequence

import numpy as np

from fastsr.evaluation.metrics.metric import Metric, mean_of_known
from fastsr.evaluation.pixel_errors import PixelErrors

LEVELS = (0.5, 0.8, 0.9, 0.95)
INTERVAL_PIXELS = 2048
"""Of each scene. Intervals for all of them would take several times as long as every other score."""

IntervalScores = dict[str, list[float]] | None


class Intervals(Metric):
    """At each level, over a sample's values above the floor. None for what has no intervals.

    The interval score is Gneiting and Raftery's: the width, plus 2 / (1 - level) times the distance by which
    the truth lies outside. The relative one divides each value's score by the truth, as MRAE does.
    """

    def tally(self, errors: PixelErrors) -> np.ndarray:
        """(4, levels): the values, those covered, and the sums of their scores and their relative scores."""
        sums = np.zeros((4, len(LEVELS)))
        truth = errors.truth
        if errors.bounds is None or not truth.pixels:
            return sums
        count = math.ceil(truth.pixels * min(INTERVAL_PIXELS / self.rules.pixels, 1))
        rows = np.sort(truth.batch.random("intervals").choice(truth.pixels, count, replace=False))
        stored = truth.spectra[rows]
        counted = stored > truth.floor
        true = (stored * truth.gain).astype(np.float32)[counted]
        for number, level in enumerate(LEVELS):
            low, high = (bound[counted] for bound in errors.bounds(rows, level))
            outside = np.abs(true - np.minimum(np.maximum(true, low), high))
            scores = high - low + 2 / (1 - level) * outside
            sums[:, number] = len(true), np.count_nonzero(outside == 0), scores.sum(), (scores / true).sum()
        return sums

    def finish(self, tally: np.ndarray) -> IntervalScores:
        values, *sums = tally
        if not values.any():
            return None
        means = np.divide(sums, values).tolist()
        names = "coverage", "interval_score", "relative_interval_score"
        return {"levels": list(LEVELS), **dict(zip(names, means, strict=True))}

    @classmethod
    def over_scenes(cls, scores: Sequence[IntervalScores]) -> IntervalScores:
        if not (known := [score for score in scores if score]):
            return None
        means = {name: mean_of_known([one[name] for one in known]) for name in known[0]}
        return means | {"levels": list(LEVELS)}
