"""One model under one method, fitted to some data: the final fit, and each fold's own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import numpy as np

from fastsr.engine.jobs import Call, Remote, Shared, Together
from fastsr.engine.samples import join
from fastsr.errors import FastsrError
from fastsr.kernels.losses import Pixels
from fastsr.models.features import FeatureMap, Shape
from fastsr.models.regression import Predictor, Regression
from fastsr.training.anchors import train_anchored
from fastsr.training.held import in_memory
from fastsr.training.settings import Settings
from fastsr.training.solvers.problem import Data, Fold, Problem, Solution


@dataclass(frozen=True)
class Fit:
    features: FeatureMap
    predictor: Predictor
    solution: Solution
    of_folds: tuple[Predictor, ...]
    """For each fold, or for the first few: a fit that did not see its validation data."""


def _learn(kind: type[FeatureMap], shape: Shape, pilots: list[Pixels]) -> FeatureMap:
    if not any(pilot.responses.any() for pilot in pilots):
        raise FastsrError("Every training response is zero. Check --camera, or the measured responses.")
    return kind.learn(shape, join(pilots))


def pilots_of(groups: tuple[Data, ...]) -> Together[Remote[Pixels]]:
    return Together(data.pilot() for data in groups)


async def _features(kind: type[FeatureMap], shape: Shape, training: tuple[Data, ...]) -> FeatureMap:
    return await Call(_learn, kind, shape, await pilots_of(training), title="Features")


def _regression(features: FeatureMap, coefficients: np.ndarray, pilots: list[Pixels]) -> Regression:
    return Regression(features, coefficients, features.precision(coefficients, join(pilots).responses))


async def fit(
    settings: Settings,
    bands: int,
    training: tuple[Data, ...],
    folds: tuple[Fold, ...],
    shared: Shared,
    guide: Callable[[], Awaitable[Predictor]] | None = None,
) -> Fit:
    """For completed settings. ``guide`` gives the first estimate of a model that needs one."""
    features = await shared(_features, settings.kind.features, settings.shape, training)
    tuning = folds if settings.solver_tunes else ()
    problem = Problem(
        features, bands, training, tuning, shared, settings.gamma, settings.components, seed=settings.seed
    )
    if settings.anchors and settings.neighbours:
        anchored, solution = await train_anchored(
            problem, settings.solve, settings.anchors, settings.neighbours, guide() if guide else None
        )
        maps = [(fold @ features.basis.of_features).mT for fold in solution.folds]  # type: ignore[attr-defined]
        of_folds = tuple(replace(anchored, maps=one.astype(np.float32)) for one in maps)
        unseen = folds and folds[0].training == training
        return Fit(features, anchored, solution, (anchored,) if unseen else of_folds)

    solution = await settings.solve(problem)
    predictor = await Call(_regression, features, solution.point.coefficients[0], await pilots_of(training))

    async def of_fold(number: int) -> Regression:
        if folds[number].training == training:
            return predictor
        if tuning:
            return replace(predictor, coefficients=solution.folds[number][0])
        rehearsal = replace(problem, training=(await in_memory(folds[number].training),))
        return replace(predictor, coefficients=(await settings.solve(rehearsal)).point.coefficients[0])

    try:
        return Fit(features, predictor, solution, tuple(await Together(map(of_fold, range(len(folds))))))
    except FastsrError:  # A fold has too few samples for these settings, so nothing can be held out.
        return Fit(features, predictor, solution, ())
