"""Trains a network on patches: Adam on the mean relative error, until validation stops improving."""

import zipfile
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.outputs import written_aside
from fastsr.network.hscnn import Tensors, as_tensors, forward
from fastsr.network.pytorch import device, torch
from fastsr.network.random_patches import Patch, RandomPatches
from fastsr.progress import log, progress
from fastsr.threads import checkpoint

LEARNING_RATE = 2e-4
DECAY = 1.5
"""The rate falls as (1 - step / steps) to this power."""
CHECKS = 50
"""Of the validation error, in a whole run."""
PATIENCE = 15
"""Checks without a new best, after which training stops."""
SAVE_SECONDS = 30.0

Weights = dict[str, np.ndarray]


@dataclass
class Schedule:
    steps: int
    batch_size: int
    threads: int
    checkpoint: Path | None
    identity: str
    """Of the data and the settings. A checkpoint of another run is not used."""


@dataclass
class Standing:
    """How far a run has come."""

    step: int
    best_step: int
    best_error: float
    best: Weights


def estimate(weights: Tensors, patches: Patch) -> torch.Tensor:
    return forward(weights, torch.from_numpy(patches.responses).to(device()))


def relative_error(weights: Tensors, patches: Patch) -> torch.Tensor:
    """The mean over the values above the floor."""
    truth = torch.from_numpy(patches.spectra).to(device())
    above = truth > torch.from_numpy(patches.floor).to(device())
    inverse = torch.where(above, 1 / truth, 0)
    return ((estimate(weights, patches) - truth).abs() * inverse).sum() / above.sum().clamp(min=1)


def _as_arrays(tensors: Tensors) -> Weights:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}


def _save(schedule: Schedule, standing: Standing, weights: Tensors, adam: torch.optim.Adam) -> None:
    assert schedule.checkpoint is not None
    groups = {"now": _as_arrays(weights), "best": standing.best}
    for moment in "exp_avg", "exp_avg_sq":
        groups[moment] = _as_arrays({name: adam.state[tensor][moment] for name, tensor in weights.items()})
    arrays = {f"{group}.{name}": array for group, some in groups.items() for name, array in some.items()}
    arrays["identity"] = np.array(schedule.identity)
    arrays["standing"] = np.array([standing.step, standing.best_step, standing.best_error])
    with written_aside(schedule.checkpoint) as aside, aside.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _resume(schedule: Schedule, weights: Tensors, adam: torch.optim.Adam) -> Standing | None:
    if schedule.checkpoint is None or not schedule.checkpoint.exists():
        return None
    if not zipfile.is_zipfile(schedule.checkpoint) or "standing" not in np.load(schedule.checkpoint):
        raise FastsrError(f"{schedule.checkpoint} is not a network's checkpoint. Move it, or name another.")
    with np.load(schedule.checkpoint) as saved:
        if saved["identity"] != schedule.identity:
            log.warning("%s is of another run, so training starts afresh.", schedule.checkpoint)
            return None
        step, best_step, best_error = saved["standing"].tolist()
        for name, tensor in weights.items():
            tensor.data.copy_(torch.from_numpy(saved[f"now.{name}"]))
            moments = as_tensors({moment: saved[f"{moment}.{name}"] for moment in ("exp_avg", "exp_avg_sq")})
            adam.state[tensor] = moments | {"step": torch.tensor(step)}
        log.info("Resuming from step %d of %d.", step, schedule.steps)
        return Standing(
            int(step), int(best_step), best_error, {name: saved[f"best.{name}"] for name in weights}
        )


def descend(start: Weights, training: RandomPatches, validation: list[Patch], schedule: Schedule) -> Standing:
    """The run's end, with the weights that validated best."""
    torch.set_num_threads(schedule.threads)
    weights = {name: tensor.requires_grad_() for name, tensor in as_tensors(start).items()}
    adam = torch.optim.Adam(weights.values(), LEARNING_RATE)

    @torch.no_grad()
    def validation_error() -> float:
        return float(np.mean([relative_error(weights, patches).item() for patches in validation]))

    standing = _resume(schedule, weights, adam) or Standing(0, 0, validation_error(), start)
    between_checks = -(-schedule.steps // CHECKS)
    saved_at = monotonic()
    with progress("Training the network", schedule.steps - standing.step) as advance:
        while standing.step < min(schedule.steps, standing.best_step + PATIENCE * between_checks):
            checkpoint()
            first = standing.step * schedule.batch_size
            adam.param_groups[0]["lr"] = LEARNING_RATE * (1 - standing.step / schedule.steps) ** DECAY
            adam.zero_grad()
            relative_error(weights, training.stacked(range(first, first + schedule.batch_size))).backward()
            adam.step()
            standing.step += 1
            advance()
            if standing.step % between_checks == 0 or standing.step == schedule.steps:
                error = validation_error()
                log.debug("Step %d: validation MRAE %.4f", standing.step, error)
                if error < standing.best_error:
                    standing = Standing(standing.step, standing.step, error, _as_arrays(weights))
            if schedule.checkpoint is not None and monotonic() - saved_at >= SAVE_SECONDS:
                _save(schedule, standing, weights, adam)
                saved_at = monotonic()
    return standing
