"""Tunes RELAD's gamma: its path is walked on a sample of each fold, with warm starts, and then validated."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.models.features import FeatureMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.leverage import thin
from fastsr.training.solvers.newton import Newton
from fastsr.training.solvers.problem import (
    BANDS_PER_TASK,
    MAGNITUDES,
    Data,
    Point,
    Problem,
    Validation,
    samples_of,
    validation_samples,
)

TOLERANCE = 2e-2
"""For gammas that are only tried. It is mostly smoothing, which overstates the gap about tenfold."""
MOST_STEPS = 10
"""A band that needs more goes on at the next gamma."""
PATH_SAMPLE = 2**16
"""Pixels that the paths of all folds may hold between them."""
GAMMAS = np.sort(np.concatenate([MAGNITUDES, MAGNITUDES[:-1] * 10**0.5]))
FINE_GAMMAS = 10
"""Half magnitudes are tried only among this many of the strongest. Below them the curve is flat."""
AS_GOOD = 0.003
"""Validation errors this close, relatively, are a tie."""
NEARBY = 0.13
"""The share of the bands over which ties are settled."""
ENOUGH_BANDS = 16
"""To choose one gamma for all."""


class GammaPath(NamedTuple):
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


class Tuned(NamedTuple):
    gamma: np.ndarray
    curve: np.ndarray
    folds: tuple[np.ndarray, ...]


def _walk(features: FeatureMap, pixels: Pixels, groups: int, bands: slice) -> GammaPath:
    # Few pixels cannot tell half magnitudes apart, nor fits that differ by less than their sampling error.
    noise = (len(pixels.weight) / groups + 1) ** -0.5
    tolerance = np.clip(3 * noise, TOLERANCE, 0.1)
    stride = 2 if groups > 1 or noise > 0.02 else 1
    newton = Newton(features, [pixels], bands, groups)
    squares = Accumulate(features, RELATIVE_SQUARES, groups=groups)(newton.pixels)
    span = newton.penalty.span(squares.gram, squares.gradient, squares.counted)
    first, last = np.searchsorted(GAMMAS[::stride], np.clip(span, GAMMAS[0], GAMMAS[-1]))
    tried = np.arange(stride * max(first, last), stride * (first - 1), -stride)
    path = GammaPath(tried[(tried % 2 == 0) | (tried > tried[0] - FINE_GAMMAS)], [], [])
    for gamma in GAMMAS[path.tried]:
        descent = newton.approach(np.full(squares.counted.shape, gamma), tolerance, MOST_STEPS)
        path.points.append(descent.point)
        path.smoothings.append(newton.smoothing)
        newton.soften(descent)
    return path


def _leap(features: FeatureMap, pixels: Pixels, groups: int, bands: slice, gamma: float) -> GammaPath:
    """A path of one point, for bands whose gamma was chosen on others."""
    newton = Newton(features, [pixels], bands, groups)
    descent = newton.approach(np.full(newton.smoothing.shape, gamma), TOLERANCE, 2 * MOST_STEPS)
    return GammaPath(np.searchsorted(GAMMAS, [gamma]), [descent.point], [newton.smoothing])


def _curve(features: FeatureMap, paths: list[GammaPath], samples: list[Pixels], bands: slice) -> np.ndarray:
    validate = Validation(features, samples, bands)
    curve = np.full((*paths[0].smoothings[0].shape, len(GAMMAS)), np.nan)
    for i in np.unique(np.concatenate([path.tried for path in paths])):
        checkpoint()
        curve[..., i] = validate(path.points[path.nearest(i)].coefficients for path in paths)
    return curve


def _choose_for_all(curve: np.ndarray) -> np.ndarray:
    """The one gamma with the lowest error over all the bands."""
    tried = ~np.isnan(curve).all(axis=(0, 1))
    walked = curve[:, ~np.isnan(curve).all(axis=(0, 2))]
    # Bands are walked a few at a time, over ranges of their own. Beyond its range a band does its worst.
    errors = np.where(np.isnan(walked), np.nanmax(walked, axis=-1, keepdims=True), walked)[..., tried]
    best = GAMMAS[tried][np.minimum(errors, 1e30).mean(axis=1).argmin(axis=-1)]
    return np.repeat(best[:, None], curve.shape[1], axis=1)


def _choose_by_band(curve: np.ndarray) -> np.ndarray:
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


def _coefficients_at(paths: list[GammaPath], gamma: np.ndarray) -> np.ndarray:
    """(folds * groups, bands, features)."""
    return np.concatenate([path.at(gamma)[0].coefficients for path in paths])


async def _path_sample(problem: Problem, data: tuple[Data, ...], size: int) -> Remote[Pixels]:
    samples = await samples_of(problem, data)
    if problem.groups > 1:  # Their runs must stay equal.
        return samples[0]
    return await Call(thin, problem.features, samples, size, problem.seed, keep=True)


async def _path(
    problem: Problem, data: tuple[Data, ...], size: int, bands: range, gamma: float | None
) -> Remote[GammaPath]:
    pixels = await problem.shared(_path_sample, problem, data, size)
    arguments = problem.features, pixels, problem.groups, slice(bands.start, bands.stop, bands.step)
    task = _walk if gamma is None else partial(_leap, gamma=gamma)
    return await Call(task, *arguments, title="Tuning gamma", keep=True)


def _stride(problem: Problem) -> int:
    """One band in this many is walked."""
    return -(-problem.bands // ENOUGH_BANDS) if problem.features.one_gamma else 1


def paths(problem: Problem, bands: slice, chosen: np.ndarray | None = None) -> Together[Remote[GammaPath]]:
    """Each fold's, which need pass only the ``chosen`` gamma.

    Trials that differ only in their validation scenes share one.
    """
    untuned = replace(problem, folds=())
    size = int(PATH_SAMPLE * problem.sample_share) // len(problem.folds)
    only = None if chosen is None or _stride(problem) == 1 else chosen.item(0)
    return Together(
        problem.shared(_path, untuned, fold.training, size, range(problem.bands)[bands], only)
        for fold in problem.folds
    )


async def _validate(problem: Problem, bands: slice) -> np.ndarray:
    walked, samples = await Together[Any]([paths(problem, bands), validation_samples(problem)])
    return await Call(_curve, problem.features, walked, samples, bands)


async def _fold_fits(problem: Problem, gamma: np.ndarray, bands: slice) -> np.ndarray:
    return await Call(_coefficients_at, await paths(problem, bands, gamma), gamma[:, bands])


async def tune(problem: Problem) -> Tuned:
    stride = _stride(problem)
    curve = np.full((problem.groups, problem.bands, len(GAMMAS)), np.nan)
    would_be_one_task = stride > 1 and len(problem.folds) == 1
    each = BANDS_PER_TASK // 2 if would_be_one_task else BANDS_PER_TASK
    curve[:, ::stride] = await problem.by_bands(partial(_validate, problem), stride, each)
    gamma = _choose_for_all(curve) if problem.features.one_gamma else _choose_by_band(curve)
    fits = await problem.by_bands(partial(_fold_fits, problem, gamma))
    return Tuned(gamma, curve[..., ::2], tuple(np.split(fits, len(problem.folds))))
