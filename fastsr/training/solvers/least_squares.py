"""The closed forms: LS (equation 9), per-channel LS (equation 14) and RELS (equation 21).

One pass gives the Gram matrices, which add across scenes. Every gamma then costs one small product.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.sums import Accumulate, Sums, add_sums
from fastsr.kernels.losses import RELATIVE_SQUARES, SQUARES, Pixels
from fastsr.models.features import FeatureMap
from fastsr.threads import checkpoint
from fastsr.training.solvers import refinement
from fastsr.training.solvers.penalty import Quadratic, penalty_of
from fastsr.training.solvers.problem import (
    MAGNITUDES,
    Data,
    Problem,
    Solution,
    Validation,
    samples_of,
    validation_samples,
)

HALVINGS = 4
"""The fine search ends at a sixteenth of a magnitude."""


async def _sums(data: Data, features: FeatureMap, loss: int, groups: int) -> Sums:
    return await data.total(Accumulate(features, loss, groups=groups), "Gram matrices")


async def normal_equations(problem: Problem, loss: int, data: Iterable[Data]) -> Sums:
    return add_sums(
        await Together(problem.shared(_sums, d, problem.features, loss, problem.groups) for d in data)
    )


def tune(
    folds: list[Quadratic], validate: Validation, shape: tuple[int, ...], joint: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The best gammas, by magnitudes and then by halving the step, and the error at each magnitude."""

    def scores(gamma: np.ndarray) -> np.ndarray:
        checkpoint()
        errors = validate(fold.solve(gamma).coefficients for fold in folds)
        return np.broadcast_to(errors.mean(axis=1, keepdims=True), shape) if joint else errors

    lowest, highest = np.clip([fold.gammas for fold in folds], MAGNITUDES[0], MAGNITUDES[-1]).T
    curve = np.full((*shape, len(MAGNITUDES)), np.nan)
    for i in np.flatnonzero((lowest.min() / 10 < MAGNITUDES) & (10 * highest.max() > MAGNITUDES)):
        curve[..., i] = scores(np.full(shape, MAGNITUDES[i]))
    gamma = MAGNITUDES[np.nanargmin(curve, axis=-1)]
    least = np.nanmin(curve, axis=-1)
    for halving in range(1, HALVINGS + 1):
        for trial in (gamma * 10**0.5**halving, gamma / 10**0.5**halving):
            errors = scores(trial)
            gamma = np.where(errors < least, trial, gamma)
            least = np.minimum(errors, least)
    return gamma, curve


def _solve(
    features: FeatureMap,
    sums: list[Sums],
    samples: list[Pixels],
    bands: slice,
    given: float | None,
    joint: bool,
) -> Solution:
    """Tune on the folds, whose sums come first, and solve the last sums, which may be a fold's too."""
    penalty = penalty_of(features, bands)
    final = sums[-1]
    quadratics = [penalty.quadratic(one.gram, one.gradient) for one in sums]
    if given is None:
        validate = Validation(features, samples, bands)
        gamma, curve = tune(quadratics[: len(samples)], validate, final.counted.shape, joint)
    else:
        gamma = np.full(final.counted.shape, given)
        curve = None
    points = [quadratic.solve(gamma) for quadratic in quadratics]
    folds = tuple(point.coefficients for point in points[: len(samples)])
    return Solution(points[-1], gamma, curve, folds=folds)


async def _sampled_equations(problem: Problem, loss: int, data: Iterable[Data]) -> Sums:
    shared = problem.shared
    return add_sums(
        await Together(
            shared(refinement.sampled_sums, one, problem.features, problem.training, shared) for one in data
        )
    )


async def sums_and_samples(
    problem: Problem, loss: int, sampled: bool = False
) -> tuple[list[Sums], list[Remote[Pixels]]]:
    """The sums of each fold and then of the final fit, if that is another, and the validation samples."""
    equations = _sampled_equations if sampled else normal_equations
    sets = dict.fromkeys([*(fold.training for fold in problem.folds), problem.training])
    *sums, samples = await Together[Any](
        [*(equations(problem, loss, data) for data in sets), validation_samples(problem)]
    )
    return sums, samples


async def _closed_form(
    problem: Problem, sums: list[Sums], samples: list[Remote[Pixels]], joint: bool
) -> Solution:
    def solve(bands: slice) -> Call:
        arguments = [one.of_bands(bands) for one in sums], samples, bands, problem.gamma, joint
        return Call(_solve, problem.features, *arguments, title="Tuning gamma")

    return await (solve(slice(None)) if joint else problem.by_bands(solve))


async def _relative(problem: Problem, sampled: bool) -> tuple[Solution, Sums]:
    sums, samples = await sums_and_samples(problem, RELATIVE_SQUARES, sampled)
    return await _closed_form(problem, sums, samples, joint=False), sums[-1]


async def least_squares(problem: Problem) -> Solution:
    """Minimise ``|X M - R|^2 + gamma |M|^2``, with one gamma for all bands."""
    return await _closed_form(problem, *await sums_and_samples(problem, SQUARES), joint=True)


async def per_channel_least_squares(problem: Problem) -> Solution:
    """Minimise ``|X m - r|^2 + gamma |m|^2`` for each band."""
    return await _closed_form(problem, *await sums_and_samples(problem, SQUARES), joint=False)


async def relative_least_squares(problem: Problem) -> Solution:
    """Minimise ``|H m - 1|^2 + gamma |m|^2`` for each band, where H is X / r, row by row (equation 22)."""
    if refinement.pays(problem):
        (solution, sums), samples = await Together[Any](
            [_relative(problem, sampled=True), samples_of(problem, problem.training)]
        )
        if refined := await refinement.refine(problem, sums.gram, solution, samples):
            return refined
    solution, sums = await _relative(problem, sampled=False)
    return replace(solution, report={"values": sums.counted})
