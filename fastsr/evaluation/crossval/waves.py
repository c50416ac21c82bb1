"""Trains the cells of a cross-validation in waves: those of one wave share their passes over the store."""

import ctypes
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from fastsr.engine.executor import Executor
from fastsr.engine.jobs import Call, Job, Together
from fastsr.engine.passes import Pass
from fastsr.engine.samples import Collect
from fastsr.evaluation.crossval.grid_cells import Cell
from fastsr.evaluation.crossval.results_folder import ResultsFolder, Trained
from fastsr.kernels.losses import Pixels
from fastsr.models.model import Model
from fastsr.progress import log
from fastsr.training.record import remark
from fastsr.training.settings import Settings
from fastsr.training.split import Split
from fastsr.training.trainer import Trainer

MOST_PIXELS = 2**18
"""That an outside regressor is given, unless ``sample`` says otherwise. It holds them all in memory."""


def _wave_of(cell: Cell) -> Hashable:
    """Anchored models hold large samples, so only those that share their anchors train together.

    They sample one training set alike and, if a tuned model guides them, share a trial.
    """
    settings = cell.row.settings
    if not settings.kind.anchors:
        return None
    return cell.row.model, settings.sample, cell.trial.number if settings.kind.guide else cell.trial.training


def _scaled(pixels: Pixels, response_unit: float, spectral_unit: float) -> tuple[np.ndarray, np.ndarray]:
    return pixels.responses * response_unit, pixels.spectra.astype(float) * (pixels.gain * spectral_unit)


def _return_freed_memory() -> None:
    """glibc keeps a wave's many small samples, over half a GiB, and maps the next wave's large ones anew."""
    with suppress(AttributeError, TypeError):  # Other C libraries have no such function.
        ctypes.CDLL(None).malloc_trim(0)


@dataclass(eq=False)
class WaveTrainer(Trainer):
    """Remembers its models from wave to wave, because A++ starts from one of them."""

    finished: dict[tuple[Settings, Split], Trained] = field(default_factory=dict)

    async def train(self, settings: Settings, split: Split) -> Model:
        known = self.finished.get((settings, split))
        return known.model if known else await super().train(settings, split)

    def _seconds_of_guide(self, settings: Settings, split: Split) -> float:
        wanted = (settings.kind.guide, settings.sample, split)
        for (other, its_split), trained in self.finished.items():
            if ((other.model, other.method), other.sample, its_split) == wanted:
                return trained.seconds
        return 0.0

    async def _train_cell(self, cell: Cell, folder: ResultsFolder) -> None:
        reused = self._seconds_of_guide(cell.row.settings, cell.split)
        job = Job(self.shared(self.train, cell.row.settings, cell.split))
        trained = Trained(await job, job.seconds + reused)
        folder.keep_model(cell, trained)
        self.finished[cell.row.settings, cell.split] = trained
        remark(trained.model)

    async def pixels(self, cell: Cell) -> tuple[np.ndarray, np.ndarray]:
        """Scaled responses and spectra in float64, as this cell is trained on them."""
        (scenes,) = (await self.survey(cell.row.settings, cell.split)).training
        reading = scenes.reading
        if not reading.sample and scenes.size > MOST_PIXELS:
            reading = replace(reading, thinned=MOST_PIXELS // len(scenes.parts) or 1)
        pixels = await Pass(scenes.parts, reading, Collect(), title="Sampling")
        return await Call(_scaled, pixels, *reading.units, title="Sampling")

    def train_cells(
        self, executor: Executor, cells: Sequence[Cell], folder: ResultsFolder
    ) -> dict[Cell, Trained]:
        """The anchored models come last, so that A++ finds its guide trained."""
        waves: dict[Hashable, list[Cell]] = defaultdict(list)
        for cell in sorted(cells, key=lambda cell: bool(cell.row.settings.anchors)):
            if kept := folder.recall_model(cell):
                self.finished[cell.row.settings, cell.split] = kept
            else:
                waves[_wave_of(cell)].append(cell)
        if done := len(cells) - sum(map(len, waves.values())):
            log.info("Keeping %d of the %d models from an earlier run.", done, len(cells))
        for number, wave in enumerate(waves.values(), 1):
            labels = ", ".join(dict.fromkeys(cell.row.settings.kind.label for cell in wave))
            log.info("Training %d models of %s (step %d of %d).", len(wave), labels, number, len(waves))
            executor.run(Together(self._train_cell(cell, folder) for cell in wave))
            self.shared.clear()
            _return_freed_memory()
        return {cell: self.finished[cell.row.settings, cell.split] for cell in cells}
