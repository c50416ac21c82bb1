"""How a model does on pixels that its fit did not see, beside plain linear least squares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.samples import take
from fastsr.kernels.losses import Pixels
from fastsr.models.description import Errors, HeldOutErrors
from fastsr.models.regression import Predictor
from fastsr.training.data import Scenes, count_pixels
from fastsr.training.held import Held, in_memory
from fastsr.training.safety import Safety
from fastsr.training.solvers.problem import Fold
from fastsr.training.split import FOLDS, TABLE_FOLDS

PIXELS = 2**16
"""Held out in all the folds together."""


class Estimated(NamedTuple):
    """One fold's held-out pixels, evenly drawn, in the model's own units."""

    pixels: Pixels
    estimates: np.ndarray
    """(pixels, bands) float32, as the model would give them."""

    def errors(self) -> tuple[np.ndarray, np.ndarray]:
        """The MRAE of each pixel that has a value above the floor, and the RMSE of every pixel."""
        truth = self.pixels.spectra * np.float32(self.pixels.gain)
        misses = np.abs(self.estimates - truth)
        above = self.pixels.spectra > np.abs(self.pixels.floor)[:, None]
        relative = np.divide(misses, truth, out=np.zeros_like(misses), where=above).sum(axis=1)
        counts = above.sum(axis=1)
        return relative[counts > 0] / counts[counts > 0], np.sqrt(np.mean(misses**2, axis=1))


def estimate(predictor: Predictor, safety: Safety, pixels: Pixels) -> Estimated:
    predictor, safeguard = safety.applied_to(predictor)
    responses = pixels.responses.astype(predictor.precision)
    estimates = np.empty(pixels.spectra.shape, np.float32)
    predictor.predict(responses, estimates)
    if safeguard is not None:
        safeguard.apply(responses, estimates)
    return Estimated(pixels, estimates)


async def estimate_folds(
    predictors: Sequence[Predictor], folds: Sequence[Fold], safety: Safety
) -> list[Remote[Estimated]]:
    """For as many folds as have a predictor."""

    async def one(predictor: Predictor, fold: Fold) -> Remote[Estimated]:
        held = await in_memory([fold.validation], PIXELS // len(predictors))
        return await Call(estimate, predictor, safety, held.pixels, title="Held-out errors", keep=True)

    return await Together(map(one, predictors, folds, strict=False))


def pixel_errors(folds: list[Estimated]) -> tuple[np.ndarray, np.ndarray]:
    relative, absolute = zip(*(fold.errors() for fold in folds), strict=True)
    return np.concatenate(relative), np.concatenate(absolute)


def _mean_errors(folds: list[Estimated], unit: float) -> Errors:
    relative, absolute = pixel_errors(folds)
    return {"mrae": float(relative.mean()) if len(relative) else None, "rmse": unit * float(absolute.mean())}


def _least_squares(training: Pixels, held_out: Pixels) -> Estimated:
    root = np.sqrt(training.weight)[:, None]
    matrix = np.linalg.pinv(root * training.responses) @ (root * training.gain * training.spectra)
    return Estimated(held_out, np.maximum(held_out.responses @ matrix, 0).astype(np.float32))


def against_least_squares(
    folds: list[Estimated], training: list[Pixels], unit: float
) -> HeldOutErrors | None:
    if not (pixels := sum(len(fold.estimates) for fold in folds)):
        return None
    linear = [_least_squares(fitted, fold.pixels) for fitted, fold in zip(training, folds, strict=True)]
    errors = _mean_errors(folds, unit)
    return {
        "mrae": errors["mrae"],
        "rmse": errors["rmse"],
        "pixels": pixels,
        "baseline": _mean_errors(linear, unit),
    }


async def summarise(
    estimated: list[Remote[Estimated]], folds: Sequence[Fold], unit: float
) -> HeldOutErrors | None:
    """``unit`` is that of the spectra."""
    training = await Together(in_memory(fold.training) for fold in folds[: len(estimated)])
    return (
        await Call(against_least_squares, estimated, [held.pixels for held in training], unit)
        if estimated
        else None
    )


def _part(pixels: Pixels, number: int, count: int, in_turn: bool) -> Pixels:
    rows = np.arange(len(pixels.weight))
    return take(pixels, rows[number::count] if in_turn else np.array_split(rows, count)[number])


async def folds_of_pilot(data: Scenes) -> tuple[Fold, ...]:
    """Folds for a model that tunes nothing. A table's rows are dealt in turn, and pictures cut into runs."""
    pilot = await data.pilot()
    size = await Call(count_pixels, pilot)
    tables = all(part.scene.is_table for part in data.parts)
    count = TABLE_FOLDS if tables else FOLDS
    if size < 2 * count:
        return ()
    parts = await Together(Call(_part, pilot, number, count, tables, keep=True) for number in range(count))
    groups = [Held(part, size // count + 1) for part in parts]
    return tuple(Fold(tuple(other for other in groups if other is not one), one) for one in groups)
