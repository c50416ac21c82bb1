"""What a method is given and what it returns."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastsr.engine.jobs import Call, Remote, Shared, Together
from fastsr.engine.passes import Work
from fastsr.engine.samples import join, of_bands
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import SCORE, Pixels
from fastsr.models.features import DenseMap, FeatureMap

MAGNITUDES = np.array([float(f"1e{power}") for power in range(-20, 21)])
"""The paper's coarse gammas. They rise, so that a band with nothing to validate on gets the weakest."""
BANDS_PER_TASK = 16
"""Bands are independent. This many fill the vectors of any CPU."""
CHEAP_PRODUCTS = 1200
"""Entries of a Gram matrix. The paper's models have fewer, for three channels."""


class Data(Protocol):
    """Some pixels: scenes in a store, or the neighbours of a few anchors. Samples stay on the workers."""

    @property
    def size(self) -> int:
        """How many pixels there are, at most."""

    def total(self, work: Work, title: str) -> Awaitable[Any]:
        """The result of a pass over them all."""

    def pilot(self) -> Awaitable[Remote[Pixels]]:
        """A small, uniform sample."""

    def sample(self, problem: Problem, size: int) -> Awaitable[Remote[Pixels]]:
        """All of them if there are at most ``size``, else about that many, weighted to stand for all."""


class Fold(NamedTuple):
    training: tuple[Data, ...]
    validation: Data


@dataclass(frozen=True)
class Problem:
    features: FeatureMap
    bands: int
    training: tuple[Data, ...]
    """What the final fit uses."""
    folds: tuple[Fold, ...]
    """What gamma is tuned on. Empty where it is given."""
    shared: Shared
    gamma: float | None = None
    components: int | None = None
    groups: int = 1
    """Separate regressions, whose pixels are in memory, in equal runs."""
    seed: int = 0

    @property
    def sample_share(self) -> float:
        """Of the usual samples for Newton's steps. Less where each pixel adds to very many products."""
        if not isinstance(self.features, DenseMap):
            return 1.0
        return float(np.clip(CHEAP_PRODUCTS / self.features.products, 0.25, 1))

    async def by_bands(
        self, solve: Callable[[slice], Awaitable[Any]], stride: int = 1, each: int = BANDS_PER_TASK
    ) -> Any:
        """Solve a few bands at a time, all at once, and join the results. A ``stride`` passes over some."""
        width = self.bands if self.groups > 1 else each * stride
        runs = (slice(first, first + width, stride) for first in range(0, self.bands, width))
        return join_bands(await Together(map(solve, runs)))


class Point(NamedTuple):
    """Coefficients, by group and band."""

    coefficients: np.ndarray
    """Of the features that kernels compute."""
    raw: np.ndarray
    """Of the paper's terms, which the penalty weighs."""

    def where(self, condition: np.ndarray, other: Point) -> Point:
        return Point(*(np.where(condition[..., None], a, b) for a, b in zip(self, other, strict=True)))

    def halfway_to(self, other: Point) -> Point:
        return Point(*((a + b) / 2 for a, b in zip(self, other, strict=True)))


@dataclass
class Solution:
    """Every array is indexed first by group and band."""

    point: Point
    gamma: np.ndarray
    curve: np.ndarray | None = None
    """The validation MRAE at each of MAGNITUDES, and NaN at those not tried."""
    report: dict[str, np.ndarray] = field(default_factory=dict)
    """What else the method has to say of each band."""
    folds: tuple[np.ndarray, ...] = ()
    """Where gamma was tuned, each fold's own coefficients at that gamma."""


def join_solutions(solutions: list[Solution], axis: int) -> Solution:
    def joined(arrays: Iterable[Any]) -> Any:
        return np.concatenate(list(arrays), axis)

    first = solutions[0]
    return Solution(
        Point(*map(joined, zip(*(solution.point for solution in solutions), strict=True))),
        joined(solution.gamma for solution in solutions),
        None if first.curve is None else joined(solution.curve for solution in solutions),
        {key: joined(solution.report[key] for solution in solutions) for key in first.report},
        tuple(map(joined, zip(*(solution.folds for solution in solutions), strict=True))),
    )


def join_bands(results: list[Any]) -> Any:
    if isinstance(results[0], Solution):
        return join_solutions(results, axis=1)
    if isinstance(results[0], np.ndarray):
        return np.concatenate(results, axis=1)
    return type(results[0])(*(join_bands(list(fields)) for fields in zip(*results, strict=True)))


class Validation:
    """Scores coefficients, one set for each fold, by the MRAE over all the folds' held-out pixels."""

    def __init__(self, features: FeatureMap, samples: list[Pixels], bands: slice = slice(None)) -> None:
        self.features = features
        self.samples = [of_bands(sample, bands) for sample in samples]

    def __call__(self, coefficients: Iterable[np.ndarray]) -> np.ndarray:
        """(groups, bands)."""
        pairs = zip(coefficients, self.samples, strict=True)
        sums = [Accumulate(self.features, SCORE, c, derivatives=0)(sample) for c, sample in pairs]
        scores = sum(s.loss for s in sums) / np.maximum(sum(s.counted for s in sums), 1)
        return np.where(np.isfinite(scores), scores, np.inf)


async def samples_of(problem: Problem, data: Iterable[Data]) -> list[Remote[Pixels]]:
    return await Together(one.sample(problem, sample_size(problem, one)) for one in data)


async def validation_samples(problem: Problem) -> list[Remote[Pixels]]:
    return await samples_of(problem, (fold.validation for fold in problem.folds))


def _precision(features: FeatureMap, coefficients: np.ndarray, pilots: list[Pixels]) -> str:
    return features.precision(coefficients, join(pilots).responses)


async def precision(problem: Problem, point: Point) -> str:
    """The type in which passes can predict with coefficients like these."""
    pilots = await Together(data.pilot() for data in problem.training)
    return await Call(_precision, problem.features, point.coefficients[0], pilots)


TRAINING_SAMPLE = 2**17
VALIDATION_SAMPLE = 2**16


def sample_size(problem: Problem, data: Data) -> int:
    """The data's share of the pixels that are held in memory."""
    if data not in problem.training:
        return VALIDATION_SAMPLE
    return -(-TRAINING_SAMPLE * data.size // sum(other.size for other in problem.training))
