"""Corrects a point by all the pixels' gradient there, with a sample for the curvature.

The sample's loss is tilted to have that gradient, and minimised. Few of a sample's errors lie within the
pass's own h, so a pixel that stands for many has its loss smoothed more widely, as a density is estimated.
"""

from typing import NamedTuple

import numpy as np

from fastsr.engine.sums import Accumulate, Sums
from fastsr.kernels.losses import ABSOLUTE, Pixels
from fastsr.models.features import FeatureMap
from fastsr.training.solvers.newton import Newton
from fastsr.training.solvers.problem import Point

WIDTHS = (12, 3, 1)
"""The widest smoothing, in multiples of h. The later ones serve where many errors are next to zero."""
TOLERANCE = 4e-4
MOST_STEPS = 20
"""A correction that needs more goes on after the next pass."""


class Correction(NamedTuple):
    """By band. Amounts are in the objective's own units."""

    point: Point
    decrement: np.ndarray
    """About twice what the start was above the optimum."""
    fall: np.ndarray
    """How much lower the objective is expected to be."""
    remainder: np.ndarray
    """The decrement that is expected at the new point."""
    resolved: np.ndarray
    """False where rounding may hide a direction from all of these."""


def _descend(
    newton: Newton, gamma: np.ndarray, gradient: np.ndarray, tolerance: float, most_steps: int
) -> np.ndarray:
    """Minimise with the loss tilted to have this gradient at the present point, and give the decrement."""
    start = newton.point
    descent = newton.approach(gamma, tolerance, most_steps, gradient - newton.here().gradient)
    unfinished = descent.estimate / 2 * descent.objective
    return newton.decrement(gamma, gradient, start, descent.point) + unfinished


def _change(
    features: FeatureMap, pixels: Pixels, smoothing: np.ndarray, start: Point, goal: Point
) -> tuple[np.ndarray, np.ndarray]:
    """Along a step: how the smoothed loss's gradient changes, and how far it rises above its tangent."""
    before, after = (
        Accumulate(features, ABSOLUTE, point.coefficients, smoothing, derivatives=1)(pixels)
        for point in (start, goal)
    )
    tangent = np.vecdot(before.gradient, goal.coefficients - start.coefficients)
    return after.gradient - before.gradient, after.smoothed - before.smoothed - tangent


def _as_noise(pixels: Pixels, chance: np.ndarray) -> Pixels:
    """Weights with which a sum has mean zero, and the covariance of its sampling error (Horvitz-Thompson)."""
    signs = np.random.default_rng(0).choice([-1, 1], len(pixels.weight))
    return pixels._replace(weight=signs * pixels.weight * np.sqrt(1 - chance))


def correct(
    features: FeatureMap,
    samples: list[Pixels],
    whole: list[bool],
    gamma: np.ndarray,
    point: Point,
    smoothing: np.ndarray,
    full: Sums,
    bands: slice,
) -> Correction:
    """``full`` has all the pixels' sums at the point. ``whole`` marks samples that are all their data."""
    gamma = gamma[:, bands]
    smoothing = smoothing[:, bands]
    full = full.of_bands(bands)
    start = Point(*(field[:, bands] for field in point))
    newton = Newton(features, samples, bands)
    newton.smoothing = smoothing
    drawn = np.repeat(np.logical_not(whole), [len(sample.weight) for sample in samples])
    stands_for = np.where(drawn, np.maximum(newton.pixels.weight, 1), 1)
    widest = np.zeros(gamma.shape, np.float32)
    overshot = np.ones(gamma.shape, bool)
    for width in WIDTHS:
        widest[overshot] = width
        newton.restart(start, np.minimum(stands_for[:, None], widest, dtype=np.float32))
        decrement = _descend(newton, gamma, full.gradient, TOLERANCE, MOST_STEPS)
        goal = newton.point
        change, rise = _change(features, newton.pixels, smoothing, start, goal)
        fall = newton.decrement(gamma, full.gradient, start, goal) - rise
        overshot = fall < decrement / 4 - TOLERANCE / 4 * full.loss
        if not overshot.any():
            break
    resolved = newton.penalty.resolves(newton.here().gram, gamma)
    noise, _ = _change(features, _as_noise(newton.pixels, 1 / stands_for), widest * smoothing, start, goal)
    remainder = _descend(newton, gamma, full.gradient + change + noise, 3 * TOLERANCE, MOST_STEPS // 3)
    # The sample overrates its own optimum by what the next correction would gain.
    return Correction(goal, decrement, fall - remainder / 2, remainder, resolved)
