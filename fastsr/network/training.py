"""``--model hscnn-r``. A linear model gives the network its start, and all that it knows of its data."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.engine.jobs import Call
from fastsr.errors import FastsrError
from fastsr.io.stamps import digest
from fastsr.kernels.losses import Pixels
from fastsr.models.description import Training
from fastsr.models.model import Model
from fastsr.network.descent import Schedule, descend, estimate
from fastsr.network.hscnn import as_tensors, initial_weights
from fastsr.network.predictor import Network
from fastsr.network.pytorch import torch
from fastsr.network.random_patches import PER_READ, Patch, RandomPatches
from fastsr.threads import count_workers
from fastsr.training.held_out import Estimated, against_least_squares
from fastsr.training.settings import MODEL_OPTIONS, Settings
from fastsr.training.split import Split
from fastsr.training.survey import Surveyed
from fastsr.training.trainer import Trainer
from fastsr.training.trust import HeldOut, learn_error_table

VALIDATION_PIXELS = 2**18
LEAST_VALIDATION_READS = 32


def _by_scenes(split: Split) -> Split:
    """The first fold. Its validation scenes stop the training, so they stay out of it."""
    validation = split.validation[0]
    training = tuple(part for parts in split.training if parts != validation for part in parts)
    if any(part.folds > 1 for part in validation):
        raise FastsrError("A network needs two pictures or more: some to train on, and some to stop on.")
    return Split((training,), (validation,))


async def train_network(trainer: Trainer, settings: Settings, split: Split) -> Model:
    """For completed settings."""
    if settings.sample or settings.validation_sample:
        raise FastsrError("A network trains on patches, so it has no use for --sample. Lower --steps.")
    if (settings.filters or 0) < trainer.channels:
        raise FastsrError(f"--filters must be at least the number of channels, {trainer.channels}.")
    split = _by_scenes(split)
    reset: dict[str, Any] = dict.fromkeys(("solver", *MODEL_OPTIONS))
    linear = await trainer.train(
        trainer.complete(replace(settings, model="lr", method="relad", **reset)), split
    )
    surveyed = await trainer.survey(settings, split)
    assert settings.steps and settings.batch_size
    identity = digest((settings, linear.fingerprint, linear.training["fingerprints"]))
    threads = count_workers(trainer.workers)
    schedule = Schedule(settings.steps, settings.batch_size, threads, trainer.checkpoint, identity)
    patches = _patches(surveyed, settings)
    pilot = await surveyed.training[0].pilot()
    return await Call(_trained, linear, settings, *patches, pilot, schedule, title="The network")


def _patches(surveyed: Surveyed, settings: Settings) -> list[RandomPatches]:
    """For training, and for validation."""
    assert settings.patch_size
    groups = (surveyed.training[0], surveyed.validation[0])
    return [RandomPatches(data.parts, data.reading, settings.patch_size) for data in groups]


def _trained(
    linear: Model,
    settings: Settings,
    training: RandomPatches,
    validation: RandomPatches,
    pilot: Pixels,
    schedule: Schedule,
) -> Model:
    response_unit, spectral_unit = linear.units
    assert settings.blocks and settings.filters
    start = initial_weights(
        linear.coefficients * response_unit / spectral_unit, settings.blocks, settings.filters, settings.seed
    )
    scene_pixels = sum(part.scene.pixels for part in validation.parts)
    reads = max(
        min(VALIDATION_PIXELS, scene_pixels) // (PER_READ * validation.size**2), LEAST_VALIDATION_READS
    )
    checked = [validation.stacked(range(read * PER_READ, (read + 1) * PER_READ)) for read in range(reads)]
    standing = descend(start, training, checked, schedule)

    held_out, groups = _held_out(linear, standing.best, checked)
    record: Training = {key: value for key, value in linear.training.items() if key not in _OF_THE_SOLVER}  # type: ignore[assignment]
    record["parameters"] = sum(array.size for array in standing.best.values())
    record["steps"] = standing.step
    record["best_step"] = standing.best_step
    if errors := against_least_squares([held_out], [pilot], spectral_unit):
        record["held_out"] = errors
    assert linear.palette is not None
    pixels = held_out.pixels
    scaled = HeldOut(
        pixels.responses * response_unit,
        pixels.spectra * spectral_unit,
        held_out.estimates * spectral_unit,
        groups,
    )
    bands = len(linear.wavelengths)
    return replace(
        linear,
        predictor=Network(standing.best),
        coefficients=np.empty((0, bands)),
        gamma=np.zeros(bands),
        error_table=learn_error_table(linear.palette, scaled),
        settings=settings.as_options(),
        training=record,
    )


_OF_THE_SOLVER = ("curve", "objective", "gap", "passes", "converged", "held_out")


@torch.no_grad()
def _held_out(
    linear: Model, weights: dict[str, np.ndarray], checked: list[Patch]
) -> tuple[Estimated, np.ndarray]:
    """Every fourth validation pixel that has data, with its estimate, and the read that it came from."""

    def rows(layers: list[np.ndarray]) -> np.ndarray:
        joined = np.moveaxis(np.concatenate(layers), 1, -1)[:, ::2, ::2]
        return joined.reshape(-1, joined.shape[-1])

    tensors = as_tensors(weights)
    estimates = rows([estimate(tensors, patches).cpu().numpy() for patches in checked])
    responses, spectra, floor = (rows(list(layers)) for layers in zip(*checked, strict=True))
    kept = np.flatnonzero(responses.any(axis=1))
    estimates = estimates[kept]
    if linear.safeguard is not None:
        linear.safeguard.apply(responses[kept], estimates)
    pixels = Pixels(
        responses[kept].astype(np.float64), spectra[kept], 1.0, floor[kept, 0], np.ones(len(kept))
    )
    return Estimated(pixels, estimates), kept * len(checked) // len(responses)
