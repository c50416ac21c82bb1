"""RELAD: minimise ``|H m - 1|_1 + gamma |m|_1`` for each band, to its optimum (equation 24).

One pass draws a sample by leverage. Gamma's path is walked on that sample, with warm starts, and the winner
is solved on it. Passes over all the pixels then need only gradients: each measures the objective and its gap,
and tilts the sample's loss so that its gradient is that of all the pixels. Small data are their own sample.
"""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.samples import join
from fastsr.engine.sums import Accumulate, Sums, add_sums
from fastsr.kernels.losses import ABSOLUTE, RELATIVE_SQUARES, Pixels
from fastsr.models.features import FeatureMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.leverage import thin
from fastsr.training.solvers.newton import Newton, relative_gap
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import (
    MAGNITUDES,
    Data,
    Point,
    Problem,
    Solution,
    Validation,
    sample_size,
    validation_samples,
)

TOLERANCE = 1e-3
"""How far above its optimum an objective may be, relatively."""
PATH_TOLERANCE = 2e-2
"""The same for gammas that are only tried. It is mostly smoothing, which overstates the gap about tenfold."""
PATH_STEPS = 10
"""A band that needs more goes on at the next gamma."""
PATH_SAMPLE = 2**16
"""Pixels that the paths of all folds may hold between them."""
MOST_PASSES = 12
GAMMAS = np.sort(np.concatenate([MAGNITUDES, MAGNITUDES[:-1] * 10**0.5]))
FINE_GAMMAS = 10
"""Half magnitudes are tried only among this many of the strongest. Below them the curve is flat."""
AS_GOOD = 0.003
"""Validation errors this close, relatively, are a tie."""
NEARBY = 0.13
"""The share of the bands over which ties are settled."""


class Path(NamedTuple):
    tried: np.ndarray
    """Indices into GAMMAS, from the strongest penalty down."""
    points: list[Point]
    smoothings: list[np.ndarray]

    def nearest(self, indices: Any) -> Any:
        """The places on the path for indices into GAMMAS. Beyond its ends a path no longer changes."""
        return np.abs(self.tried - np.expand_dims(indices, -1)).argmin(axis=-1)

    def at(self, gamma: np.ndarray) -> tuple[Point, np.ndarray]:
        """Each band's point and smoothing where the path passed its gamma."""
        places = (self.nearest(np.searchsorted(GAMMAS, gamma)), *np.indices(gamma.shape))
        point = Point(*(np.stack(fields)[places] for fields in zip(*self.points, strict=True)))
        return point, np.stack(self.smoothings)[places]


def _walk(features: FeatureMap, pixels: Pixels, groups: int, bands: slice, local: bool) -> Path:
    # Few pixels cannot tell half magnitudes apart, nor fits that differ by less than their sampling error.
    noise = (len(pixels.weight) / groups + 1) ** -0.5
    tolerance, stride = np.clip(3 * noise, PATH_TOLERANCE, 0.1), 2 if local or noise > 0.02 else 1
    newton = Newton(features, pixels, bands, groups)
    squares = Accumulate(features, RELATIVE_SQUARES, groups=groups)(newton.pixels)
    span = newton.penalty.span(squares.gram, squares.gradient, squares.counted)
    first, last = np.searchsorted(GAMMAS[::stride], np.clip(span, GAMMAS[0], GAMMAS[-1]))
    tried = np.arange(stride * max(first, last), stride * (first - 1), -stride)
    path = Path(tried[(tried % 2 == 0) | (tried > tried[0] - FINE_GAMMAS)], [], [])
    for gamma in GAMMAS[path.tried]:
        descent = newton.solve(np.full(squares.counted.shape, gamma), tolerance, most_steps=PATH_STEPS)
        path.points.append(descent.point)
        path.smoothings.append(newton.smoothing)
        newton.soften(descent)
    return path


def _curve(features: FeatureMap, paths: list[Path], samples: list[Pixels], bands: slice) -> np.ndarray:
    validate = Validation(features, samples, bands)
    curve = np.full((*paths[0].smoothings[0].shape, len(GAMMAS)), np.nan)
    for i in np.unique(np.concatenate([path.tried for path in paths])):
        checkpoint()
        curve[..., i] = validate(path.points[path.nearest(i)].coefficients for path in paths)
    return curve


def _choose(curve: np.ndarray) -> np.ndarray:
    """Of the gammas that do as well as a band's best magnitude, the one that suits the bands around it best.

    A band's own curve is flat and noisy near its minimum, and this choice does better on unseen scenes.
    """
    tried = ~np.isnan(curve).all(axis=(0, 1))
    errors = np.nan_to_num(curve, nan=1e30, posinf=1e30) + 1e-30
    excess = errors / errors[..., ::2].min(axis=-1, keepdims=True)
    position = np.linspace(0, 1, curve.shape[1])
    nearby = np.exp(-(((position[:, None] - position) / NEARBY) ** 2) / 2)
    around = nearby @ np.minimum(excess[..., tried], 2)
    return GAMMAS[tried][np.where(excess[..., tried] <= 1 + AS_GOOD, around, np.inf).argmin(axis=-1)]


async def _samples(problem: Problem, data: tuple[Data, ...]) -> list[Remote[Pixels]]:
    return await Together(one.sample(problem, sample_size(problem, one)) for one in data)


async def _path_sample(problem: Problem, data: tuple[Data, ...], size: int) -> Remote[Pixels]:
    return await Call(thin, problem.features, await _samples(problem, data), size, problem.seed, keep=True)


async def _path(problem: Problem, data: tuple[Data, ...], size: int, first: int, last: int) -> Remote[Path]:
    if problem.local:
        pixels = await data[0].pilot()
    else:
        pixels = await problem.shared(_path_sample, problem, data, size)
    return await Call(
        _walk,
        problem.features,
        pixels,
        problem.groups,
        slice(first, last),
        problem.local,
        title="Tuning gamma",
        keep=True,
    )


def _paths(problem: Problem, bands: slice) -> Together[Remote[Path]]:
    """Each fold's. Trials that differ only in their validation scenes share one."""
    untuned = replace(problem, folds=())
    return Together(
        problem.shared(
            _path, untuned, fold.training, PATH_SAMPLE // len(problem.folds), bands.start, bands.stop
        )
        for fold in problem.folds
    )


async def _tune(problem: Problem, bands: slice) -> np.ndarray:
    paths, samples = await Together[Any]([_paths(problem, bands), validation_samples(problem)])
    return await Call(_curve, problem.features, paths, samples, bands)


def _coefficients_at(paths: list[Path], gamma: np.ndarray) -> np.ndarray:
    return np.concatenate([path.at(gamma)[0].coefficients for path in paths])


async def _fold_fits(problem: Problem, gamma: np.ndarray, bands: slice) -> np.ndarray:
    """(folds * groups, bands, features)."""
    return await Call(_coefficients_at, await _paths(problem, bands), gamma[:, bands])


class Start(NamedTuple):
    """The optimum on the sample."""

    point: Point
    smoothing: np.ndarray
    objective: np.ndarray
    gap: np.ndarray
    counted: np.ndarray


def _start(
    features: FeatureMap, samples: list[Pixels], bands: slice, gamma: np.ndarray, path: Path | None
) -> Start:
    """From where a path passed gamma, if there is one."""
    newton = Newton(features, join(samples), bands, len(gamma))
    if path is not None:
        newton.point, newton.smoothing = path.at(gamma)
    descent = newton.solve(gamma, TOLERANCE / 2)
    return Start(descent.point, newton.smoothing, descent.objective, descent.gap, descent.counted)


class Correction(NamedTuple):
    point: Point
    decrement: np.ndarray


def _correct(
    features: FeatureMap, samples: list[Pixels], gamma: np.ndarray, start: Start, full: Sums, bands: slice
) -> Correction:
    """Minimise the sample's smoothed objective, tilted to have all the pixels' gradient at the start."""
    newton = Newton(features, join(samples), bands)
    newton.point = point = Point(*(field[:, bands] for field in start.point))
    newton.smoothing, gamma, gradient = start.smoothing[:, bands], gamma[:, bands], full.gradient[:, bands]
    descent = newton.solve_tilted(gamma, gradient, TOLERANCE / 10)
    goal, size = descent.point, newton.penalty.size
    fall = np.vecdot(gradient, point.coefficients - goal.coefficients) + gamma * (size(point) - size(goal))
    unfinished = np.where(descent.gap > TOLERANCE / 10, descent.gap * descent.objective / 2, 0)
    return Correction(goal, np.abs(fall) + unfinished)


def _precision(features: FeatureMap, point: Point, samples: list[Pixels]) -> str:
    return features.precision(point.coefficients[0], join(samples).responses)


async def _certify(
    problem: Problem, samples: list[Remote[Pixels]], gamma: np.ndarray, trial: Start
) -> tuple[Start, np.ndarray]:
    """Correct the sample's optimum with passes over all the pixels, until its gap there is small."""
    features, size = problem.features, penalty_of(problem.features).size
    dtype = await Call(_precision, features, trial.point, samples)
    best = trial._replace(objective=np.full(gamma.shape, np.inf), gap=np.full(gamma.shape, np.inf))
    passes, active = np.ones(gamma.shape, int), np.ones(gamma.shape, bool)
    for number in range(1, MOST_PASSES):
        work = Accumulate(
            features, ABSOLUTE, trial.point.coefficients, trial.smoothing, derivatives=1, dtype=dtype
        )
        full = add_sums(
            await Together(data.total(work, f"Gradient pass {number}") for data in problem.training)
        )
        step = await problem.by_bands(partial(Call, _correct, features, samples, gamma, trial, full))
        objective = full.loss + gamma * size(trial.point)
        blur, distance = relative_gap(full, objective, step.decrement)
        better = active & (objective <= best.objective * (1 + TOLERANCE / 100))
        objective, gap = np.where(better, [objective, blur + distance], [best.objective, best.gap])
        best = Start(trial.point.where(better, best.point), trial.smoothing, objective, gap, full.counted)
        passes += active
        active &= ~(best.gap <= TOLERANCE)
        if not active.any():
            break
        point = step.point.where(better, trial.point.halfway_to(best.point))
        trial = trial._replace(
            point=point, smoothing=trial.smoothing * np.where(blur > 0.6 * TOLERANCE, 0.6, 1)
        )
    return best, passes


async def relad(problem: Problem) -> Solution:
    if problem.gamma is None:
        curve = await problem.by_bands(partial(_tune, problem))
        gamma = _choose(curve)
        curve = curve[..., ::2]
    else:
        curve, gamma = None, np.full((problem.groups, problem.bands), problem.gamma)
    samples = await _samples(problem, problem.training)
    whole = problem.local or all(data.size <= sample_size(problem, data) for data in problem.training)

    async def start(bands: slice) -> Start:
        # On large data a warm start can cost another pass, which is more than it saves.
        path = (await _paths(problem, bands))[0] if whole and problem.gamma is None else None
        return await Call(_start, problem.features, samples, bands, gamma[:, bands], path)

    end = await problem.by_bands(start)
    end, passes = (end, np.ones(gamma.shape, int)) if whole else await _certify(problem, samples, gamma, end)
    report = {"values": end.counted, "objective": end.objective, "gap": end.gap, "passes": passes}
    folds: tuple[np.ndarray, ...] = ()
    if curve is not None:
        fits = await problem.by_bands(partial(_fold_fits, problem, gamma))
        folds = tuple(np.split(fits, len(problem.folds)))
    return Solution(end.point, gamma, curve, report | {"converged": end.gap <= TOLERANCE}, folds)
