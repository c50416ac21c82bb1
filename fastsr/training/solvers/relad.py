"""RELAD: minimise ``|H m - 1|_1 + gamma |m|_1`` for each band, to its optimum (equation 24).

Data that fit in memory are solved there, until a lower bound proves the gap small. Of larger data, a sample
is solved. Passes over all the pixels then need only gradients: each measures the objective and its gap, and
tilts a sample's loss so that its gradient is that of all the pixels.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.sums import Accumulate, Sums, add_sums
from fastsr.kernels.losses import ABSOLUTE, Pixels
from fastsr.models.features import DenseMap, FeatureMap
from fastsr.training.solvers import interior
from fastsr.training.solvers.correction import correct
from fastsr.training.solvers.gamma_path import GammaPath, paths, tune
from fastsr.training.solvers.leverage import draw_from_all, is_small
from fastsr.training.solvers.newton import MOST_STEPS, Newton, blur, relative
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Point, Problem, Solution, precision, sample_size, samples_of

TOLERANCE = 1e-3
"""How far above its optimum an objective may be, relatively."""
MOST_PASSES = 12
START_TOLERANCE = 5e-3
"""For the optimum of a sample, which the passes only start from."""
SMOOTHING = 0.008
"""The passes' first h, as a share of the mean error."""
LARGE = 2**22
"""With more pixels than this, a short last correction is judged from the sample, which saves a pass."""
SHORT = 0.1
"""The largest gap that such a correction may close."""


class Iterate(NamedTuple):
    """A point, and what is known of it, by group and band."""

    point: Point
    smoothing: np.ndarray
    objective: np.ndarray
    gap: np.ndarray
    counted: np.ndarray

    def where(self, condition: np.ndarray, other: Iterate) -> Iterate:
        rest = (np.where(condition, a, b) for a, b in zip(self[1:], other[1:], strict=True))
        return Iterate(self.point.where(condition, other.point), *rest)


def _newton(
    features: FeatureMap, samples: list[Pixels], bands: slice, gamma: np.ndarray, path: GammaPath | None
) -> Newton:
    """From where a path passed gamma, if there is one."""
    newton = Newton(features, samples, bands, len(gamma))
    if path is not None:
        newton.point, newton.smoothing = path.at(gamma)
    return newton


def _solve_whole(
    features: FeatureMap, samples: list[Pixels], bands: slice, gamma: np.ndarray, path: GammaPath | None
) -> Iterate:
    newton = _newton(features, samples, bands, gamma, path)
    descent = newton.prove(gamma, TOLERANCE / 2)
    if isinstance(features, DenseMap):
        interior.finish(features, newton.pixels, gamma, descent, TOLERANCE)
    return Iterate(descent.point, newton.smoothing, descent.objective, descent.gap, descent.counted)


def _solve_sample(
    features: FeatureMap, samples: list[Pixels], bands: slice, gamma: np.ndarray, path: GammaPath | None
) -> Iterate:
    newton = _newton(features, samples, bands, gamma, path)
    descent = newton.approach(gamma, START_TOLERANCE, MOST_STEPS)
    return Iterate(
        descent.point, SMOOTHING * descent.mean_error, descent.objective, descent.estimate, descent.counted
    )


async def _gradient_pass(problem: Problem, trial: Iterate, dtype: str, number: int) -> Sums:
    work = Accumulate(problem.features, ABSOLUTE, trial.point.coefficients, trial.smoothing, 1, dtype)
    return add_sums(await Together(data.total(work, f"Gradient pass {number}") for data in problem.training))


async def _over_all_pixels(problem: Problem, gamma: np.ndarray, trial: Iterate) -> tuple[Iterate, np.ndarray]:
    """Correct the sample's optimum with passes over all the pixels, until its gap there is small."""
    features = problem.features
    large = sum(data.size for data in problem.training) > LARGE
    # On fewer pixels float32 saves less than compiling for it costs.
    dtype = await precision(problem, trial.point) if large else "float64"
    unknown = np.full(gamma.shape, np.inf)
    best = trial._replace(objective=unknown, gap=unknown)
    passes = np.ones(gamma.shape, int)
    active = np.ones(gamma.shape, bool)
    # The first pass draws the corrections' sample. It was not fitted to, and it misses no influential pixel.
    samples: Together[Remote[Pixels]] = Together(draw_from_all(problem, data) for data in problem.training)
    whole = [is_small(data) for data in problem.training]
    for number in range(1, MOST_PASSES):
        full, drawn = await Together[Any]([_gradient_pass(problem, trial, dtype, number), samples])
        step = await problem.by_bands(
            partial(Call, correct, features, drawn, whole, gamma, trial.point, trial.smoothing, full)
        )
        objective = full.loss + gamma * penalty_of(features).size(trial.point)
        blurred = blur(full, objective)
        gap = blurred + relative(step.decrement, objective, full.counted)
        gap = np.where(step.resolved, gap, relative(objective, 0 * objective, full.counted))
        better = active & (objective <= best.objective * (1 + TOLERANCE / 100))
        best = Iterate(trial.point, trial.smoothing, objective, gap, full.counted).where(better, best)
        passes += active
        active &= ~(best.gap <= TOLERANCE)
        active &= step.resolved | (step.decrement > TOLERANCE * objective)
        # A decrement is twice the excess, so this leaves a margin of a half.
        expected = blurred + relative(0.75 * step.remainder, objective, full.counted)
        if large and (better & (gap <= SHORT) & (expected <= TOLERANCE))[active].all():
            last = Iterate(step.point, trial.smoothing, objective - step.fall, expected, full.counted)
            return last.where(active, best), passes
        if not active.any():
            break
        point = step.point.where(better, trial.point.halfway_to(best.point))
        smoothing = trial.smoothing * np.where(blurred > 0.4 * TOLERANCE, 0.5, 1)
        trial = trial._replace(point=point, smoothing=smoothing)
    return best, passes


async def relad(problem: Problem) -> Solution:
    if problem.gamma is None:
        gamma, curve, folds = await tune(problem)
    else:
        gamma = np.full((problem.groups, problem.bands), problem.gamma)
        curve = None
        folds = ()
    samples = await samples_of(problem, problem.training)
    whole = all(data.size <= sample_size(problem, data) for data in problem.training)

    async def solve(bands: slice) -> Iterate:
        path = (await paths(problem, bands, gamma))[0] if problem.gamma is None else None
        solver = _solve_whole if whole else _solve_sample
        return await Call(solver, problem.features, samples, bands, gamma[:, bands], path)

    fit = await problem.by_bands(solve)
    passes = np.ones(gamma.shape, int)
    if not whole:
        fit, passes = await _over_all_pixels(problem, gamma, fit)
    report = {"values": fit.counted, "objective": fit.objective, "gap": fit.gap, "passes": passes}
    return Solution(fit.point, gamma, curve, report | {"converged": fit.gap <= TOLERANCE}, folds)
