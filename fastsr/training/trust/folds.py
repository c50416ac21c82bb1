"""Takes what flags and intervals need from the trainer's own samples and folds, with no pass of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastsr.engine.jobs import Call, Remote
from fastsr.engine.samples import take
from fastsr.kernels.losses import Pixels
from fastsr.models.regression import Predictor
from fastsr.models.trust.error_table import ErrorTable
from fastsr.models.trust.palette import Palette
from fastsr.training.data import Scenes
from fastsr.training.fitting import pilots_of
from fastsr.training.held_out import Estimated, estimate
from fastsr.training.safety import Safety
from fastsr.training.solvers.problem import Data, Fold
from fastsr.training.trust.density import learn_palette
from fastsr.training.trust.residuals import HeldOut, learn_error_table

PALETTE_PIXELS = 2**16
REFITTED_PIXELS = 2**10
"""Of each fold: enough to compare the final fit's errors with the fold's own."""


def _count_scenes(data: Data, tables: bool) -> int | None:
    """None for tables, in which each sample stands alone."""
    if tables:
        return None
    return len(data.parts) if isinstance(data, Scenes) else 1


def _are_tables(training: Sequence[Scenes]) -> bool:
    return all(part.scene.is_table for data in training for part in data.parts)


def _groups(sizes: Sequence[int], scenes: Sequence[int | None]) -> np.ndarray:
    """Each pixel's scene, in samples of these sizes that take equally many from each scene in turn."""
    groups = []
    first = 0
    for size, count in zip(sizes, scenes, strict=True):
        groups.append(first + np.arange(size) * (count or size) // max(size, 1))
        first += count or size
    return np.concatenate(groups)


def _palette(pilots: list[Pixels], scenes: list[int | None], unit: float) -> Palette:
    sizes = [len(pilot.responses) for pilot in pilots]
    step = -(-sum(sizes) // PALETTE_PIXELS)
    responses = np.concatenate([pilot.responses for pilot in pilots])
    return learn_palette(responses[::step] * unit, _groups(sizes, scenes)[::step])


async def palette_of_scenes(training: tuple[Scenes, ...]) -> Palette:
    scenes = [_count_scenes(data, _are_tables(training)) for data in training]
    unit = training[0].reading.units[0]
    return await Call(_palette, await pilots_of(training), scenes, unit, title="Training colours")


def _gain_of_refit(folds: list[Estimated], predictor: Predictor, safety: Safety, share: float) -> float:
    """The final fit's errors on new pixels, over those of fits that lacked this share of its data.

    Fitted to n pixels, a model errs by about e + c / n on new ones, and by e - c / n on its own.
    """
    logs = []
    for fold in folds:
        rows = np.arange(0, len(fold.estimates), len(fold.estimates) // REFITTED_PIXELS + 1)
        pixels = take(fold.pixels, rows)
        truth = pixels.spectra * pixels.gain
        own = abs(estimate(predictor, safety, pixels).estimates - truth).mean(axis=1)
        new = abs(fold.estimates[rows] - truth).mean(axis=1)
        logs.append(np.log((own + 1e-12) / (new + 1e-12)))
    ratio = min(float(np.exp(np.concatenate(logs).mean())), 1)
    return 1 - (1 - ratio) * share / (2 - share)


def _error_table(
    palette: Palette,
    folds: list[Estimated],
    scenes: list[int | None],
    units: tuple[float, float],
    gain: float,
) -> ErrorTable | None:
    response_unit, spectral_unit = units
    held_out = HeldOut(
        responses=np.concatenate([fold.pixels.responses for fold in folds]) * response_unit,
        spectra=np.concatenate(
            [fold.pixels.spectra * np.float32(fold.pixels.gain * spectral_unit) for fold in folds]
        ),
        estimates=np.concatenate([fold.estimates * np.float32(spectral_unit) for fold in folds]),
        groups=_groups([len(fold.estimates) for fold in folds], scenes),
    )
    table = learn_error_table(palette, held_out)
    return table and replace(table, quantiles=table.quantiles * np.float32(gain))


async def error_table_of_folds(
    palette: Palette,
    training: tuple[Scenes, ...],
    folds: Sequence[Fold],
    estimated: list[Remote[Estimated]],
    predictor: Predictor,
    safety: Safety,
) -> ErrorTable | None:
    """``estimated`` is for the first of the folds, or all, and ``predictor`` is the final fit."""
    if not estimated:
        return None
    folds = folds[: len(estimated)]
    scenes = [_count_scenes(fold.validation, _are_tables(training)) for fold in folds]
    held = np.mean([fold.validation.size for fold in folds])
    fitted = np.mean([sum(data.size for data in fold.training) for fold in folds])
    gain = await Call(_gain_of_refit, estimated, predictor, safety, float(held / (held + fitted)))
    units = training[0].reading.units
    return await Call(_error_table, palette, estimated, scenes, units, gain, title="Intervals")
