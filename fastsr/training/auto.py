"""``--model auto``: the lattice for three channels and ample data, or else what validates best."""

from contextlib import suppress
from dataclasses import replace
from math import comb
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Shared, Together
from fastsr.errors import FastsrError
from fastsr.training.fitting import fit, pilots_of
from fastsr.training.held import in_memory
from fastsr.training.held_out import estimate_folds, pixel_errors
from fastsr.training.safety import learn_safety
from fastsr.training.settings import METHODS, Settings
from fastsr.training.solvers.problem import Data, Fold

AMPLE = 1000
"""Valid pixels."""
LEAST_FOR_LATTICE = 100
SAMPLE = 2**13
"""Candidates are tried on this many pixels of each group of scenes."""
MOST_TERMS = 200
SAMPLES_PER_TERM = 20
"""Orders above 2 are tried only with this many."""
CLEARLY = 3
"""Standard errors by which a candidate must beat the simplest. With few samples, one wins by luck."""


class Score(NamedTuple):
    """Each held-out pixel's errors."""

    relative: np.ndarray
    absolute: np.ndarray

    @property
    def mrae(self) -> float:
        return float(self.relative.mean()) if len(self.relative) else np.inf

    def beats(self, simplest: Score) -> bool:
        """Whether its MRAE is clearly lower, and by a clearly greater share than its RMSE may be higher."""
        if len(self.relative) < 2:
            return False
        relative = _sure_gain(self.relative, simplest.relative)
        return relative > 0 and relative + _sure_gain(self.absolute, simplest.absolute) > 0


def _sure_gain(errors: np.ndarray, simplest: np.ndarray) -> float:
    """The share by which the mean error is lower, less what luck could give."""
    gains = (simplest - errors) / (simplest.mean() or 1.0)
    return float(gains.mean() - CLEARLY * gains.std(ddof=1) / np.sqrt(len(gains)))


def _name(settings: Settings) -> str:
    order = f":order={settings.order}" if settings.order else ""
    return f"{settings.model}{order}{':gamma=0' * (settings.gamma == 0)}-{settings.method}"


def _candidates(given: Settings, channels: int, bands: int, pixels: int) -> list[Settings]:
    """The simplest comes first. Where no method is given, these have the closed forms, which are quick."""
    models: list[dict[str, Any]] = [{"model": "lr"}]
    if pixels >= LEAST_FOR_LATTICE:
        models.append({"model": "lattice"})
    for order in (2, 3, 4):
        terms = comb(channels + order, order)
        if terms <= MOST_TERMS and (order == 2 or SAMPLES_PER_TERM * terms <= pixels):
            models += [{"model": "pr", "order": order}, {"model": "rpr", "order": order}]
    methods = [given.method] if given.method else ["ls", "rels"]
    wanted = [replace(given, method=method, **model) for model in models for method in methods]
    if methods[0] == "ls":
        wanted.insert(0, replace(wanted[0], gamma=0.0))
    candidates = []
    for settings in wanted:
        with suppress(FastsrError):  # It does not suit these channels, or this method.
            candidates.append(settings.completed(channels, bands))
    return candidates


def _winner(scores: dict[Settings, Score]) -> Settings:
    """The first is the simplest."""
    simplest = next(iter(scores))
    better = [settings for settings in scores if scores[settings].beats(scores[simplest])]
    return min(better, key=lambda settings: scores[settings].mrae, default=simplest)


def takes_lattice(given: Settings, channels: int, pixels: int) -> bool:
    return channels == 3 and pixels >= AMPLE and "lattice" in METHODS[given.method or "relad"].models


async def compare_candidates(
    given: Settings,
    shape: tuple[int, int, int],
    training: tuple[Data, ...],
    folds: tuple[Fold, ...],
    shared: Shared,
) -> tuple[Settings, dict[str, float | None]]:
    """The settings that validate best, and each candidate's MRAE. ``shape`` is (pixels, channels, bands)."""
    pixels, channels, bands = shape
    large = [
        data for data in dict.fromkeys((*training, *(f.validation for f in folds))) if data.size > SAMPLE
    ]
    samples: dict[Data, Data] = dict(
        zip(large, await Together(in_memory([data], SAMPLE) for data in large), strict=True)
    )

    def sampled(groups: tuple[Data, ...]) -> tuple[Data, ...]:
        return tuple(samples.get(data, data) for data in groups)

    training = sampled(training)
    folds = tuple(Fold(sampled(fold.training), *sampled((fold.validation,))) for fold in folds)
    safety = await Call(learn_safety, await pilots_of(training), 0.0, None, True)

    async def score(settings: Settings) -> Score:
        fitted = await shared(fit, settings, bands, training, folds, shared)
        return Score(*await Call(pixel_errors, await estimate_folds(fitted.of_folds, folds, safety)))

    candidates = _candidates(given, channels, bands, pixels)
    scores = dict(zip(candidates, await Together(map(score, candidates)), strict=True))
    chosen = _winner(scores)
    if given.method is None:  # RELAD is slower, so only the best of the models is tried under it.
        best = min(scores, key=lambda settings: scores[settings].mrae)
        relad = replace(given, model=best.model, order=best.order).completed(channels, bands)
        if large and chosen == best and best.method == "rels":
            chosen = relad  # It minimises the very score, and so many pixels leave it no room to overfit.
        else:
            scores[relad] = await score(relad)
            chosen = _winner(scores)
    return chosen, {
        _name(one): score.mrae if np.isfinite(score.mrae) else None for one, score in scores.items()
    }
