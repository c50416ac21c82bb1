"""RELAD for pixels in memory: primal-dual Newton steps on the smoothed loss, with the exact penalty.

The loss |e| is smoothed to sqrt(e^2 + h^2). Each step is a reweighted least-squares update, as in Algorithm
1, but with the smoothed loss's own curvature for weights. h shrinks until it no longer hides the optimum.
"""

from dataclasses import dataclass

import numpy as np

from fastsr.engine.samples import of_bands
from fastsr.engine.sums import Accumulate, Sums
from fastsr.kernels.losses import ABSOLUTE, Pixels
from fastsr.kernels.tiles import aligned, padded_columns
from fastsr.models.features import FeatureMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Point

MOST_STEPS = 150
TILTED_STEPS = 40
"""A correction that needs more goes on after the next pass."""
EXACT = 1e-6
"""A mean relative error below this is an exact fit, and gaps are measured against it."""
SHRINK = 0.3
"""One step shrinks h by no more than this factor."""
WARM = 0.1
"""Each gamma starts with h at this share of the mean error."""


def relative_gap(sums: Sums, objective: np.ndarray, decrement: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far above the optimum the objective can be, because of the smoothing and because of the step left.

    The first is the duality gap at the smoothed optimum. The second is Newton's decrement: twice the fall
    that the quadratic model expects.
    """
    size = np.maximum(objective, EXACT * np.maximum(sums.counted, 1))
    return np.maximum(sums.loss - sums.aligned, 0) / size, np.abs(decrement) / size


@dataclass
class Descent:
    point: Point
    objective: np.ndarray
    gap: np.ndarray
    counted: np.ndarray
    steps: np.ndarray


class Newton:
    """Solves for one gamma after another, each from where the last ended."""

    def __init__(self, features: FeatureMap, pixels: Pixels, bands: slice, groups: int = 1) -> None:
        self.features, self.pixels, self.penalty = (
            features,
            of_bands(pixels, bands),
            penalty_of(features, bands),
        )
        count, width = self.pixels.spectra.shape
        self.point = self.penalty.zero(groups, width)
        self.smoothing = np.full((groups, width), 0.3)
        self.duals = aligned((count, 2, padded_columns(width, np.float64)), np.float32)
        self._known: Sums | None = None
        """The sums at the present point and h, which the next gamma can start with."""

    def sums(self, point: Point) -> Sums:
        checkpoint()
        return Accumulate(self.features, ABSOLUTE, point.coefficients, self.smoothing)(
            self.pixels, self.duals
        )

    def solve(
        self,
        gamma: np.ndarray,
        tolerance: float,
        tilt: np.ndarray | None = None,
        most_steps: int | None = None,
    ) -> Descent:
        """Minimise ``|H m - 1|_1 + gamma * penalty``, until the relative gap is within the tolerance.

        With a ``tilt``, add ``tilt @ coefficients``, hold h where it is, and leave its share out of the gap.
        """
        shape, penalty = gamma.shape, self.penalty
        best = Descent(
            self.point, np.full(shape, np.inf), np.full(shape, np.inf), np.zeros(shape), np.zeros(shape, int)
        )
        trial, lowest, active = self.point, np.full(shape, np.inf), np.ones(shape, bool)
        for _ in range(most_steps or MOST_STEPS):
            sums, self._known = self._known or self.sums(trial), None
            size = gamma * penalty.size(trial)
            value, gradient = sums.smoothed + size, sums.gradient
            if tilt is not None:
                value, gradient = value + np.vecdot(tilt, trial.coefficients), gradient + tilt
            # A smaller h only lowers the value, so values stay comparable as it shrinks.
            accepted = active & (value <= lowest + 1e-9 * np.abs(value))
            goal = penalty.step(sums.gram, gradient, gamma, trial, accepted)
            decrement = (
                np.vecdot(gradient, trial.coefficients - goal.coefficients)
                + size
                - gamma * penalty.size(goal)
            )
            blur, distance = relative_gap(sums, sums.loss + size, decrement)
            gap = 2 * distance + (blur if tilt is None else 0)
            best.point, best.counted = trial.where(accepted, best.point), sums.counted
            best.steps += active
            for kept, new in ((lowest, value), (best.objective, sums.loss + size), (best.gap, gap)):
                np.copyto(kept, new, where=accepted)
            active &= ~(best.gap <= tolerance)
            if not active.any():
                self._known = sums
                break
            if tilt is None:
                sharpen = accepted & active & (blur > 0.6 * tolerance) & (distance < 3 * blur)
                needed = np.sqrt(0.4 * tolerance / np.maximum(blur, tolerance / 2))
                self.smoothing = self.smoothing * np.where(sharpen, np.maximum(needed, SHRINK), 1)
            trial = goal.where(accepted, trial.halfway_to(best.point)).where(active, best.point)
        self.point = best.point
        return best

    def solve_tilted(self, gamma: np.ndarray, gradient: np.ndarray, tolerance: float) -> Descent:
        """Solve with the loss tilted so that its gradient, at the present point, is the one given."""
        work = Accumulate(self.features, ABSOLUTE, self.point.coefficients, self.smoothing, derivatives=1)
        return self.solve(gamma, tolerance, gradient - work(self.pixels, self.duals).gradient, TILTED_STEPS)

    def soften(self, descent: Descent) -> None:
        """Before a long move, let h grow again."""
        wanted = WARM * np.minimum(descent.objective / np.maximum(descent.counted, 1), 1)
        if (wanted > self.smoothing).any():
            self.smoothing, self._known = np.maximum(self.smoothing, wanted), None
