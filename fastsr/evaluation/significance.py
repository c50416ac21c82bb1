"""Paired t-tests over the scenes."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from fastsr.evaluation.results import Comparison, Evaluation, Result, Rivalry

SIGNIFICANCE = 0.05


def _paired_test(better: Result, worse: Result) -> tuple[float, float, int]:
    """The t-score that ``better`` has the lower MRAE, its one-sided p, and the degrees of freedom."""
    from scipy.special import stdtr

    pairs = zip(worse.scenes, better.scenes, strict=True)
    gains = np.array([theirs.mrae - ours.mrae for theirs, ours in pairs if not np.isnan(ours.mrae)])
    freedom = len(gains) - 1
    if np.isinf(gains).any():  # An estimate that is not a number loses to any other.
        return np.inf, 0.0, freedom
    with np.errstate(all="ignore"):
        deviation = np.sqrt(np.sum((gains - gains.mean()) ** 2) / freedom)
        t = float(gains.mean() / deviation * np.sqrt(len(gains))) if gains.any() else 0.0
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


def critical_t(freedom: int) -> float:
    """The least one-sided t-score that is significant."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - SIGNIFICANCE))


def compare_rivals(evaluation: Evaluation) -> list[Rivalry]:
    """The winner against each other model's best method and each outside method; failing those, its own."""
    winner = evaluation.best
    field = evaluation.leaders if len(evaluation.leaders) > 1 else evaluation.results
    scenes = sum(not np.isnan(scene.mrae) for scene in winner.scenes)
    if scenes < 2 or len(evaluation.conditions) > 1:
        return []
    tests = {rival.name: _paired_test(winner, rival) for rival in field if rival is not winner}
    two_sided = {name: 2 * p for name, (_, p, _) in tests.items()}
    adjusted = {}
    highest = 0.0
    for rank, name in enumerate(sorted(two_sided, key=two_sided.__getitem__)):
        highest = max(highest, (len(tests) - rank) * two_sided[name])
        adjusted[name] = min(highest, 1.0)
    return [Rivalry(winner.name, name, t, adjusted[name], freedom) for name, (t, _, freedom) in tests.items()]
