"""RELS on a large store, where every pixel's Gram matrices would cost several times its gradient.

A large sample, drawn by leverage and never held, gives the Gram matrices. Newton's steps with them and with
all the pixels' gradient then end at equation 22 itself, since the gradient alone says where that is.
"""

from dataclasses import dataclass, replace

import numpy as np

from fastsr.engine.jobs import Call, Remote, Shared, Together
from fastsr.engine.reading import Batch
from fastsr.engine.samples import Draw, join
from fastsr.engine.sums import Accumulate, Sums, add_sums
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.kernels.tiles import padded
from fastsr.models.features import DenseMap, FeatureMap
from fastsr.training.solvers.leverage import plan
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Data, Point, Problem, Solution, precision

SAMPLE = 4_000_000
TOLERANCE = 6.5e-4
"""The error that may be left in any pixel's prediction, relative to its true value. Its estimate has been up
to a third too low, and the promise is 1e-3."""
MOST_PASSES = 4
BLOCK = 2**13


def pays(problem: Problem) -> bool:
    features = problem.features
    costly = isinstance(features, DenseMap) and features.products > 4 * features.count
    return costly and sum(data.size for data in problem.training) > 3 * SAMPLE


@dataclass(kw_only=True)
class _OnSample(Accumulate):
    draw: Draw

    def on_chunk(self, batch: Batch) -> Sums:
        return self(self.draw(batch.pixels, batch.random("gram")))


async def sampled_sums(data: Data, features: FeatureMap, training: tuple[Data, ...], shared: Shared) -> Sums:
    size = SAMPLE * data.size // sum(other.size for other in training) + 1
    draw = await plan(shared, features, training, data, size, squared=True)
    return await data.total(_OnSample(features, RELATIVE_SQUARES, draw=draw), "Gram matrices of a sample")


def _largest_change(features: FeatureMap, change: np.ndarray, pixels: Pixels) -> float:
    """In any prediction above the floor, relative to the truth."""
    matrix = padded(change.T, np.float64)
    largest = 0.0
    for start in range(0, len(pixels.weight), BLOCK):
        rows = slice(start, start + BLOCK)
        stored = pixels.spectra[rows]
        floor = pixels.floor[rows, None]
        moved = np.empty(stored.shape, np.float32)
        features.predict(pixels.responses[rows], matrix, moved)
        truth = np.where(stored > floor, np.maximum(stored, np.abs(floor)), np.inf)
        largest = max(largest, np.abs(moved / truth).max() / pixels.gain)
    return largest


def _step(
    features: DenseMap,
    gram: np.ndarray,
    full: Sums,
    start: np.ndarray,
    gamma: np.ndarray,
    samples: list[Pixels],
) -> tuple[Point, float]:
    at_zero = full.gradient - (gram[..., features.basis.entries] @ start[..., None])[..., 0]
    point = penalty_of(features).quadratic(gram, at_zero).solve(gamma)
    return point, _largest_change(features, (point.coefficients - start)[0], join(samples))


async def refine(
    problem: Problem, gram: np.ndarray, solution: Solution, samples: list[Remote[Pixels]]
) -> Solution | None:
    """From a sample's solution to that of all the pixels. None where the steps do not settle quickly."""
    features = problem.features
    point = solution.point
    dtype = await precision(problem, point)
    # A sample's Gram matrix is off by about the root of its side over its pixels. Each step shrinks so.
    shrinking = 4 * np.sqrt(features.count / SAMPLE)
    previous = np.inf
    for number in range(1, MOST_PASSES + 1):
        start = point.coefficients.astype(dtype).astype(np.float64)  # Where the pass really is.
        work = Accumulate(features, RELATIVE_SQUARES, start, derivatives=1, dtype=dtype)
        full = add_sums(
            await Together(one.total(work, f"Gradient pass {number}") for one in problem.training)
        )
        point, change = await Call(_step, features, gram, full, start, solution.gamma, samples)
        if change * max(shrinking, change / previous) <= TOLERANCE:
            return replace(solution, point=point, report={"values": full.counted})
        previous = change
    return None
