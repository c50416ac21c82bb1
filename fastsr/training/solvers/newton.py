"""RELAD for pixels in memory: primal-dual Newton steps on the smoothed loss, with the exact penalty.

The loss |e| is smoothed to sqrt(e^2 + h^2). Each step is a reweighted least-squares update, as in Algorithm
1, but with the smoothed loss's own curvature for weights. h shrinks until it no longer hides the optimum.

A step also gives each value a slope u, with which the point that it reaches minimises ``sum(u e) + penalty``.
If no u exceeds 1, then ``|e| >= u e`` makes that minimum a lower bound on the optimum.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsr.engine.samples import join, of_bands
from fastsr.engine.sums import NO_WIDENING, Accumulate, Sums
from fastsr.kernels.losses import ABSOLUTE, Pixels
from fastsr.kernels.tiles import aligned, padded_columns
from fastsr.models.features import FeatureMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Point

MOST_STEPS = 150
EXACT = 1e-6
"""A mean relative error below this is an exact fit, and gaps are measured against it."""
SHRINK = 0.3
"""One step shrinks h by no more than this factor."""
PATIENCE = 4
"""Steps that may follow one which raised the value. It has taught the duals which errors change sign."""
WARM = 0.1
"""A long move starts with h near this share of the mean error."""


def relative(amount: np.ndarray, objective: np.ndarray, counted: np.ndarray) -> np.ndarray:
    return amount / np.maximum(objective, EXACT * np.maximum(counted, 1))


def blur(sums: Sums, objective: np.ndarray) -> np.ndarray:
    """The duality gap that the smoothing leaves, relatively."""
    return relative(np.maximum(sums.loss - sums.aligned, 0), objective, sums.counted)


@dataclass
class Descent:
    """The best point so far, and what is known of it, by group and band."""

    point: Point
    objective: np.ndarray
    counted: np.ndarray
    estimate: np.ndarray
    """How far above the optimum the objective seems to be, relatively, by Newton's quadratic model."""
    bound: np.ndarray
    """The optimum is no lower, if the step that gave this bound was sound."""
    gram: Any = 0.0
    """What that step was solved with."""

    @property
    def mean_error(self) -> np.ndarray:
        """With the penalty's share, and from that of an exact fit up to 1."""
        return np.clip(self.objective / np.maximum(self.counted, 1), EXACT, 1)

    @property
    def gap(self) -> np.ndarray:
        """How far above the optimum the objective can be, relatively."""
        return relative(np.maximum(self.objective - self.bound, 0), self.bound, self.counted)


class Newton:
    """Solves for one gamma after another, each from where the last ended."""

    def __init__(self, features: FeatureMap, samples: list[Pixels], bands: slice, groups: int = 1) -> None:
        self.features = features
        self.pixels = join([of_bands(sample, bands) for sample in samples])
        self.penalty = penalty_of(features, bands)
        count, width = self.pixels.spectra.shape
        self.point = self.penalty.zero(groups, width)
        self.smoothing = np.full((groups, width), 0.3)
        self.duals = aligned((count, 2, padded_columns(width, np.float64)), np.float32)
        self.widening: np.ndarray = NO_WIDENING
        self.cautious = False
        """The next step overrates the curvature, so its estimate does not count."""
        self.last: Sums | None = None
        """The sums at the present point and h, where the last descent ended with them."""

    def sums(self, point: Point, derivatives: int = 2) -> Sums:
        checkpoint()
        work = Accumulate(self.features, ABSOLUTE, point.coefficients, self.smoothing, derivatives)
        return work(self.pixels, self.duals, self.widening)

    def prove(self, gamma: np.ndarray, tolerance: float) -> Descent:
        """Minimise ``|H m - 1|_1 + gamma * penalty`` until a lower bound shows the gap to be small."""
        descent = self._descend(gamma, tolerance, MOST_STEPS, proving=True)
        # A step that rounding has spoiled proves nothing.
        descent.bound *= self.penalty.resolves(descent.gram, gamma)
        return descent

    def approach(
        self, gamma: np.ndarray, tolerance: float, most_steps: int, tilt: np.ndarray | None = None
    ) -> Descent:
        """The same until the estimate is small.

        With a ``tilt``, add ``tilt @ coefficients``, hold h where it is, and leave its blur out.
        """
        return self._descend(gamma, tolerance, most_steps, tilt)

    def restart(self, point: Point, widening: np.ndarray) -> None:
        """Move to a point, with the curvature there of a loss whose (pixels, bands) have h widened so."""
        self.point = point
        self.widening = np.ones(self.duals[:, 0].shape, np.float32)
        self.widening[:, : widening.shape[1]] = widening
        self.last = None
        self.sums(point, derivatives=0)  # It sets the duals.
        # A narrow kink shows no curvature from afar. Without its dual, the first step allows for it.
        self.duals[widening.max(axis=1) == 1] = 0
        self.cautious = True

    def here(self) -> Sums:
        self.last = self.last or self.sums(self.point)
        return self.last

    def soften(self, descent: Descent) -> None:
        """Before a long move, let h grow again."""
        wanted = WARM * descent.mean_error
        if (wanted > 2 * self.smoothing).any():
            self.smoothing = np.maximum(self.smoothing, wanted)
            self.last = None

    def decrement(self, gamma: np.ndarray, gradient: np.ndarray, start: Point, goal: Point) -> np.ndarray:
        """Twice the fall that the quadratic model expects of the step."""
        penalty_fall = gamma * (self.penalty.size(start) - self.penalty.size(goal))
        return np.abs(np.vecdot(gradient, start.coefficients - goal.coefficients) + penalty_fall)

    def _descend(
        self,
        gamma: np.ndarray,
        tolerance: float,
        most_steps: int,
        tilt: np.ndarray | None = None,
        proving: bool = False,
    ) -> Descent:
        unknown = np.full(gamma.shape, np.inf)
        best = Descent(self.point, unknown, np.zeros(gamma.shape), unknown, np.zeros(gamma.shape))
        trial = self.point
        lowest = unknown
        active = np.ones(gamma.shape, bool)
        stepped = np.zeros(gamma.shape, bool)  # From the best point. Wilder steps round too much to prove.
        gram = self.here().gram
        rises = np.zeros(gamma.shape, int)
        for _ in range(most_steps):
            sums = self.last or self.sums(trial)
            self.last = None
            penalty = gamma * self.penalty.size(trial)
            objective = sums.loss + penalty
            value = sums.smoothed + penalty
            gradient = sums.gradient
            if tilt is not None:
                value += np.vecdot(tilt, trial.coefficients)
                gradient = gradient + tilt
            # A smaller h only lowers the value, so values stay comparable as it shrinks.
            accepted = active & (value <= lowest + 1e-9 * np.abs(value))
            lowest = np.where(accepted, value, lowest)
            rises = np.where(accepted, 0, rises + 1)
            stepping = active & (rises <= PATIENCE) & np.isfinite(value)
            goal = self.penalty.step(sums.gram, gradient, gamma, trial, stepping)
            distance = relative(self.decrement(gamma, gradient, trial, goal), objective, sums.counted)
            blurred = blur(sums, objective) if tilt is None else np.zeros(gamma.shape)
            bound = (sums.promised + penalty) / (1 + sums.overshoot)
            best = Descent(
                trial.where(accepted, best.point),
                np.where(accepted, objective, best.objective),
                sums.counted,
                np.where(accepted, blurred + 2 * distance, best.estimate),
                np.where(active, np.where(stepped & accepted & (bound > 0), bound, 0), best.bound),
                np.where(active[..., None], gram, best.gram) if proving else gram,
            )
            gram = sums.gram
            finished = ((best.gap if proving else best.estimate) <= tolerance) & (not self.cautious)
            self.cautious = False
            if (finished | ~active).all():
                self.last = sums if (accepted | ~active).all() else None
                break
            active &= ~finished
            stepped = accepted & active
            sharpen = stepped & (blurred > 0.6 * tolerance) & (distance < 3 * blurred)
            needed = np.sqrt(0.4 * tolerance / np.maximum(blurred, tolerance / 2))
            self.smoothing = self.smoothing * np.where(sharpen, np.maximum(needed, SHRINK), 1)
            trial = goal.where(stepping, trial.halfway_to(best.point)).where(active, best.point)
        self.point = best.point
        return best
