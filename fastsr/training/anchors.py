"""Trains A+ and A++: anchors by K-SVD, then any method on the neighbours of a few anchors at a time."""

from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastsr.engine.jobs import Call, Lull, Remote, Shared, Together, run_here
from fastsr.engine.samples import join, take
from fastsr.kernels.losses import Pixels
from fastsr.models.anchored import Anchored, keys_of
from fastsr.models.features import FeatureMap
from fastsr.models.ksvd import ksvd
from fastsr.models.polynomial import Polynomial
from fastsr.models.regression import Regression
from fastsr.models.search import Neighbours, principal_axes, unit_length
from fastsr.training.data import Scenes
from fastsr.training.held import Held
from fastsr.training.settings import Solver
from fastsr.training.solvers.problem import TRAINING_SAMPLE, Data, Fold, Problem, Solution, join_solutions

PER_SCENE = 30_000
MOST_PIXELS = 2**20
"""Anchors and neighbours come from this bounded sample. Among all pixels, neighbourhoods are specks."""
SIGNALS_PER_ATOM = 32
SPARSITY = 1
ITERATIONS = 8
SHARE = 1 / 8
"""On small data, no neighbourhood holds more than this share of the sample..."""
PIXELS_PER_CHANNEL = 16
"""...unless that leaves fewer than this."""
PIXELS_PER_TASK = TRAINING_SAMPLE
"""No more than a method holds whole."""

TuningData = tuple[tuple[Data, ...], ...]
"""Any fold's validation data, then its training data if they are not the final fit's."""


@dataclass(eq=False)
class Anchors:
    guide: Regression
    anchors: np.ndarray


Neighbourhoods = list[Any]
"""A sample's Pixels, and the rows there of a few anchors' neighbours. Outside a task, both are Remote."""


def _learn(samples: list[Pixels], count: int, estimate: Regression | None, seed: int) -> Anchors:
    pixels = join(samples)
    random = np.random.default_rng(seed)
    pixels = take(pixels, random.permutation(len(pixels.weight))[: SIGNALS_PER_ATOM * max(count, 1024)])
    spectra = pixels.spectra * np.float64(pixels.gain)
    signals = unit_length(spectra[spectra.any(axis=1)] if spectra.any() else spectra + 1)
    atoms = ksvd(signals, max(1, min(count, len(signals) // 4)), SPARSITY, ITERATIONS, random)
    if estimate is None:
        # The responsivity that the pixels imply, which is the camera itself where they were simulated.
        atoms = unit_length(atoms @ np.linalg.lstsq(spectra, pixels.responses, rcond=1e-8)[0])
        channels = atoms.shape[1]
        estimate = Regression(Polynomial.linear(channels), np.eye(channels), "float32")
    rotation = principal_axes(atoms)
    anchors = atoms @ rotation
    return Anchors(
        replace(estimate, coefficients=rotation.T @ estimate.coefficients), anchors[np.argsort(anchors[:, 0])]
    )


def _arrange(pixels: Pixels, guide: Regression) -> Neighbours:
    return Neighbours.among(
        unit_length(np.nan_to_num(keys_of(guide, pixels.responses), copy=False, posinf=0, neginf=0))
    )


def _search(pixels: Pixels, neighbours: Neighbours, anchors: np.ndarray, wanted: int) -> np.ndarray:
    """(anchors, neighbours)."""
    size, channels = pixels.responses.shape
    count = min(wanted, size, max(int(SHARE * size), PIXELS_PER_CHANNEL * channels))
    return (neighbours(anchors, count) if count else np.empty((len(anchors), 0))).astype(np.int32)


def _gather(pixels: Pixels, rows: np.ndarray) -> Held:
    """An equal run of pixels for each anchor."""
    return Held(Remote(take(pixels, rows.ravel())._replace(weight=np.ones(rows.size))), rows.size)


def _solve(
    solve: Solver,
    features: FeatureMap,
    gamma: float | None,
    final: Neighbourhoods,
    tunings: list[list[Neighbourhoods]],
) -> list[Solution]:
    """One for each tuning: any fold's validation neighbours, then its training ones if not ``final``."""
    pixels, rows = final
    training = _gather(pixels, rows)
    shared = Shared()

    def problem(tuning: list[Neighbourhoods]) -> Problem:
        fitted = _gather(*tuning[1]) if len(tuning) > 1 else training
        folds = tuple(Fold((fitted,), _gather(*one)) for one in tuning[:1])
        return Problem(features, pixels.spectra.shape[1], (training,), folds, shared, gamma, groups=len(rows))

    solutions = [run_here(solve(problem(tuning))) for tuning in tunings]
    shared.clear()
    # A model records only the anchors' mean curve, and 8,192 curves take 83 MB.
    return [
        s if s.curve is None else replace(s, curve=s.curve.mean(axis=0, keepdims=True)) for s in solutions
    ]


async def _samples(data: tuple[Data, ...]) -> list[Remote[Pixels]]:
    groups = [one for one in data if isinstance(one, Scenes)]
    scenes = sum(len(group.parts) / group.parts[0].folds for group in groups)
    each = min(PER_SCENE, MOST_PIXELS / scenes) if scenes > 1 else 8 * PER_SCENE
    return await Together(
        group.uniform(int(each * len(group.parts) / group.parts[0].folds)) for group in groups
    )


async def _anchors(data: tuple[Data, ...], count: int, estimate: Regression | None, seed: int) -> Any:
    return await Call(_learn, await _samples(data), count, estimate, seed, title="K-SVD")


async def _neighbourhoods(
    data: tuple[Data, ...], found: Anchors, wanted: int, step: int
) -> list[Neighbourhoods]:
    """For each ``step`` anchors. Every method shares this search."""
    pixels = await Call(join, await _samples(data), keep=True)
    arranged = await Call(_arrange, pixels, found.guide, keep=True)
    searches = (
        Call(_search, pixels, arranged, found.anchors[i : i + step], wanted, title="Neighbours", keep=True)
        for i in range(0, len(found.anchors), step)
    )
    return [[pixels, rows] for rows in await Together(searches)]


@dataclass(eq=False)
class LocalMaps:
    """Trials that differ only in what they tune on. Their tasks share gamma's path."""

    problem: Problem
    solve: Solver
    found: Anchors
    neighbours: int
    tunings: list[TuningData] = field(default_factory=list)

    async def tuned_on(self, tuning: TuningData) -> Solution:
        self.tunings.append(tuning)
        await self._neighbours(tuning)
        await Lull()  # By its end, every other trial has joined.
        return (await self.problem.shared(self._solutions, tuple(self.tunings)))[tuning]

    def _neighbours(self, tuning: TuningData) -> Together[list[Neighbourhoods]]:
        """In the final fit's data, then in the tuning's."""
        wanted = self.neighbours
        step = max(1, PIXELS_PER_TASK // wanted)
        sets = zip((self.problem.training, *tuning), (wanted, max(wanted // 2, 1), wanted), strict=False)
        return Together(self.problem.shared(_neighbourhoods, data, self.found, n, step) for data, n in sets)

    async def _solutions(self, tunings: tuple[TuningData, ...]) -> dict[TuningData, Solution]:
        found = await Together(map(self._neighbours, tunings))
        method = self.solve, self.problem.features, self.problem.gamma
        solved = await Together(
            Call(_solve, *method, final, [[one[i] for one in sets[1:]] for sets in found], title="Local maps")
            for i, final in enumerate(found[0][0])
        )
        return {one: join_solutions([task[i] for task in solved], axis=0) for i, one in enumerate(tunings)}


async def _local_maps(problem: Problem, solve: Solver, found: Anchors, neighbours: int) -> LocalMaps:
    return LocalMaps(problem, solve, found, neighbours)


async def train_anchored(
    problem: Problem, solve: Solver, count: int, neighbours: int, estimate: Awaitable[Any] | None
) -> tuple[Anchored, Solution]:
    """``estimate`` is a job that gives A++'s first estimate, or None for A+."""
    sets = [problem.training]
    if problem.folds and problem.gamma is None:
        fold = problem.folds[0]
        sets.append((fold.validation,))
        if fold.training != problem.training:
            sets.append(fold.training)
    # The samples are asked for now, so that they share a read with the first estimate's passes.
    samples = Together(map(_samples, sets))
    guide = (await Together[Any]([samples, estimate]))[1] if estimate else None
    await samples
    found = await problem.shared(_anchors, problem.training, count, guide, problem.seed)
    maps = await problem.shared(_local_maps, replace(problem, folds=()), solve, found, neighbours)
    solution = await maps.tuned_on(tuple(sets[1:]))
    return Anchored(found.guide, found.anchors, solution.point.raw.mT.astype(np.float32)), solution
