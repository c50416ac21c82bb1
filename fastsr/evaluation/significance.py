"""Paired t-tests over the scenes."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from fastsr.evaluation.results import Comparison, Result


def _paired_test(better: Result, worse: Result) -> tuple[float, float, int]:
    """The t-score that ``better`` has the lower MRAE, its one-sided p, and the degrees of freedom."""
    from scipy.special import stdtr

    pairs = zip(worse.scenes, better.scenes, strict=True)
    gains = np.array([theirs.mrae - ours.mrae for theirs, ours in pairs if not np.isnan(ours.mrae)])
    freedom = len(gains) - 1
    with np.errstate(all="ignore"):
        deviation = np.sqrt(np.sum((gains - gains.mean()) ** 2) / freedom)
        t = float(gains.mean() / deviation * np.sqrt(len(gains)))
    return t, float(stdtr(freedom, -t)), freedom


def compare_methods(results: Sequence[Result]) -> list[Comparison]:
    """The paper's Table 4."""
    comparisons = []
    for model in dict.fromkeys(result.model for result in results if result.model):
        best, *others = sorted((one for one in results if one.model == model), key=attrgetter("mrae"))
        for other in others:
            comparisons.append(
                Comparison(model, str(best.method), str(other.method), *_paired_test(best, other))
            )
    return comparisons
