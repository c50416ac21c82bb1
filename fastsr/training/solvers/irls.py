"""RELAD by the paper's Algorithm 1, as printed: iteratively reweighted least squares, for at most 20 steps.

Each step is one pass, shared by every band and by as many gammas as memory allows. Sigma's median is taken
over the pilot sample, which is every pixel for small data. Sigma only rescales gamma: the fixed point is
equation 24's at gamma / sigma.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.engine.jobs import Call, Together
from fastsr.engine.samples import join
from fastsr.engine.sums import Accumulate, Sums, add_sums
from fastsr.kernels.losses import RELATIVE_SQUARES, REWEIGHTED, Pixels
from fastsr.kernels.tiles import padded
from fastsr.models.features import FeatureMap
from fastsr.training.solvers.least_squares import normal_equations
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import (
    MAGNITUDES,
    Data,
    Point,
    Problem,
    Solution,
    Validation,
    validation_samples,
)

TOLERANCE = 0.00005
MOST_STEPS = 20
TRIED = (MAGNITUDES <= 2e10) & (MAGNITUDES >= 0.5e-10)
GRAM_BYTES = 2**23
"""For all the gammas that share a pass. It holds about 30 partial results, each of this size."""


def _median_error(features: FeatureMap, coefficients: np.ndarray, pixels: Pixels) -> np.ndarray:
    """(groups, bands)."""
    groups, bands = coefficients.shape[:2]
    errors = np.empty((groups, len(pixels.weight) // groups, bands))
    for responses, matrix, out in zip(
        np.split(pixels.responses, groups), padded(coefficients.mT, np.float64), errors, strict=True
    ):
        features.predict(responses, matrix, out)
    truth = pixels.spectra.reshape(errors.shape) * np.float64(pixels.gain)
    floor = pixels.floor.reshape(groups, -1, 1) * pixels.gain
    kept = truth > floor
    errors = np.abs(errors - truth) / np.where(kept, np.maximum(truth, np.abs(floor)), 1)
    ordered = np.sort(np.ascontiguousarray(np.where(kept, errors, np.inf).mT))
    count = kept.sum(axis=1)[..., None]
    middle = np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], axis=2), axis=2)
    return np.where(count[..., 0] > 0, middle.mean(axis=2), 1)


def _step(
    features: FeatureMap,
    sums: Sums,
    gamma: np.ndarray,
    last: Point | None,
    active: np.ndarray,
    pilots: list[Pixels],
) -> Point:
    """Steps 8 to 10 for the last iterate, then step 6."""
    penalty = penalty_of(features)
    if last is None:
        return penalty.quadratic(sums.gram, sums.gradient).solve(gamma)
    sigma = np.maximum(_median_error(features, last.coefficients, join(pilots)) / 0.6745, 1e-30)
    return penalty.reweighted(sums.gram, sums.gradient, gamma / sigma, last, active)


async def algorithm_1(problem: Problem, data: tuple[Data, ...], gamma: np.ndarray) -> Solution:
    features = problem.features
    sums = await normal_equations(problem, RELATIVE_SQUARES, data)  # Step 1: the weights start at 1.
    pilots = await Together(one.pilot() for one in data)
    point = None
    mean_error = np.full(gamma.shape, np.inf)
    steps = np.zeros(gamma.shape, int)
    active = np.ones(gamma.shape, bool)
    while active.any() and steps.max() < MOST_STEPS:
        point = await Call(_step, features, sums, gamma, point, active, pilots)
        steps += active
        work = Accumulate(features, REWEIGHTED, point.coefficients)  # Step 7, and step 9 but for sigma.
        sums = add_sums(await Together(one.total(work, f"Algorithm 1, step {steps.max()}") for one in data))
        previous = mean_error
        mean_error = sums.loss / np.maximum(sums.counted, 1)
        active = active & (np.abs(mean_error - previous) >= TOLERANCE)  # Step 11.
    assert point is not None
    objective = sums.loss + gamma * penalty_of(features).size(point)
    report = {"values": sums.counted, "objective": objective, "passes": steps + 1, "converged": ~active}
    return Solution(point, gamma, None, report)


async def _at_magnitude(problem: Problem, data: tuple[Data, ...], gamma: float) -> Solution:
    return await algorithm_1(problem, data, np.full((problem.groups, problem.bands), gamma))


def _curve(features: FeatureMap, tried: list[list[Solution]], samples: list[Pixels]) -> np.ndarray:
    validate = Validation(features, samples)
    curve = np.full((*tried[0][0].gamma.shape, len(MAGNITUDES)), np.nan)
    curve[..., TRIED] = np.stack(
        [validate(fold.point.coefficients for fold in folds) for folds in tried], axis=-1
    )
    return curve


async def _tried(problem: Problem) -> list[list[Solution]]:
    """By gamma and fold. With the paper's models and 31 bands, all the gammas run at once."""
    untuned = replace(problem, folds=())
    gammas = MAGNITUDES[TRIED]
    tried = []
    at_once = max(1, GRAM_BYTES // (8 * problem.features.products * problem.bands))
    for first in range(0, len(gammas), at_once):
        tried += await Together(
            Together(problem.shared(_at_magnitude, untuned, fold.training, gamma) for fold in problem.folds)
            for gamma in gammas[first : first + at_once]
        )
    return tried


async def irls(problem: Problem) -> Solution:
    if problem.gamma is not None:
        return await _at_magnitude(problem, problem.training, problem.gamma)
    tried, samples = await Together[Any]([_tried(problem), validation_samples(problem)])
    curve = await Call(_curve, problem.features, tried, samples)
    best = curve[..., TRIED].argmin(axis=-1)
    gamma = MAGNITUDES[TRIED][best]
    groups, bands = np.indices(best.shape)

    def pick(by_gamma: Iterable[np.ndarray]) -> np.ndarray:
        return np.stack(list(by_gamma))[best, groups, bands]

    by_fold = list(zip(*tried, strict=True))
    folds = tuple(pick(one.point.coefficients for one in fold) for fold in by_fold)
    if problem.folds[0].training != problem.training:
        return replace(await algorithm_1(problem, problem.training, gamma), curve=curve, folds=folds)
    solutions = by_fold[0]
    point = Point(folds[0], pick(one.point.raw for one in solutions))
    report = {key: pick(one.report[key] for one in solutions) for key in solutions[0].report}
    return Solution(point, gamma, curve, report, folds)
