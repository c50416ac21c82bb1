"""Trains and scores every cell of a cross-validation: a model and a method, in one trial."""

import ctypes
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple

from fastsr.engine.executor import Executor
from fastsr.engine.jobs import Job, Together
from fastsr.errors import FastsrError
from fastsr.evaluation.folder import Folder
from fastsr.evaluation.groups import Trial
from fastsr.evaluation.results import Result, SceneScore
from fastsr.evaluation.scorer import Scorer, result_of
from fastsr.models.model import Model
from fastsr.models.model_file import digest
from fastsr.progress import log
from fastsr.training.record import remark
from fastsr.training.settings import METHODS, MODELS, Settings
from fastsr.training.split import Split
from fastsr.training.trainer import Trainer

PAPER_METHODS = ("ls", "ls-pc", "rels", "relad")
RECIPE: dict[str, Any] = {"floor": 0.0, "guard": False, "validation_sample": 2000}
RELAD_RECIPE: dict[str, Any] = {"solver": "irls", "sample": 30_000}


class Cell(NamedTuple):
    settings: Settings
    trial: Trial

    @property
    def name(self) -> str:
        return f"{self.settings.model}-{self.settings.method}-trial{self.trial.number}"

    @property
    def split(self) -> Split:
        """What ``train --train --validate`` makes of the trial."""
        return Split((self.trial.training,), (self.trial.validation,) if self.settings.tuned else ())

    @property
    def wave(self) -> Hashable:
        """Cells of one wave train together. Anchored models hold large samples, so only those that share
        their anchors do: they sample one training set alike and, if a tuned model guides them, share a trial.
        """
        kind = self.settings.kind
        if not kind.anchors:
            return None
        return kind.label, self.settings.sample, self.trial.number if kind.guide else self.trial.training


def choose_settings(
    trainer: Trainer, shared: Settings, models: Sequence[str], methods: Sequence[str], paper: bool
) -> list[Settings]:
    """Each model under each method that serves it. With no ``models``, all those that suit the data."""
    for option, names, table in (("--models", models, MODELS), ("--methods", methods, METHODS)):
        if unknown := [name for name in names if name not in table]:
            raise FastsrError(f"{option} takes {', '.join(table)}, not {unknown[0]!r}.")
    if paper and (shared.floor or shared.sample):
        raise FastsrError("--paper has its own floor and samples. Leave out --floor and --sample.")
    trainer.complete(replace(shared, model="lr"))  # A mistake that every cell has is not a model's unfitness.
    chosen = []
    for model in models or MODELS:
        row = [
            replace(shared, model=model, method=m)
            for m in methods or PAPER_METHODS
            if model in METHODS[m].models
        ]
        if paper:
            row = [replace(one, **RECIPE, **(RELAD_RECIPE if one.method == "relad" else {})) for one in row]
        try:
            if not row:
                raise FastsrError(f"None of --methods {','.join(methods)} serves {model}. Add one that does.")
            chosen += [trainer.complete(one) for one in row]
        except FastsrError as error:
            if models:
                raise
            log.info("Leaving out %s: %s", model, error)
    return chosen


@dataclass(eq=False)
class GridTrainer(Trainer):
    """Remembers its models from wave to wave, because A++ starts from one of them."""

    finished: dict[tuple[Settings, Split], tuple[Model, float]] = field(default_factory=dict)
    """Each model, and one core's time for it."""

    async def train(self, settings: Settings, split: Split) -> Model:
        known = self.finished.get((settings, split))
        return known[0] if known else await super().train(settings, split)

    def seconds_reused(self, settings: Settings, split: Split) -> float:
        wanted = (settings.kind.guide, settings.sample, split)
        return sum(
            seconds
            for (other, same), (_, seconds) in self.finished.items()
            if ((other.model, other.method), other.sample, same) == wanted
        )


def _return_freed_memory() -> None:
    """glibc keeps a wave's many small samples, over half a GiB, and maps the next wave's large ones anew."""
    with suppress(AttributeError, TypeError):  # Other C libraries have no such function.
        ctypes.CDLL(None).malloc_trim(0)


@dataclass
class Grid:
    trainer: GridTrainer
    scorer: Scorer
    folder: Folder
    experiment: str
    """A digest of the scenes, the groups and the settings that all cells share."""

    def _key(self, cell: Cell) -> str:
        return digest({"experiment": self.experiment, "settings": cell.settings})

    def _trained(self, cell: Cell) -> tuple[Model, float]:
        return self.trainer.finished[cell.settings, cell.split]

    async def _train(self, cell: Cell) -> None:
        reused = self.trainer.seconds_reused(cell.settings, cell.split)
        job = Job(self.trainer.shared(self.trainer.train, cell.settings, cell.split))
        model = await job
        self.folder.keep_model(cell.name, self._key(cell), model, job.seconds + reused)
        self.trainer.finished[cell.settings, cell.split] = model, job.seconds + reused
        remark(model)

    def train(self, scheduler: Executor, cells: Sequence[Cell]) -> None:
        """In waves, for memory. The anchored models come last, so that A++ finds its guide trained."""
        waves: dict[Hashable, list[Cell]] = defaultdict(list)
        for cell in sorted(cells, key=lambda cell: bool(cell.settings.anchors)):
            if kept := self.folder.recall_model(cell.name, self._key(cell)):
                self.trainer.finished[cell.settings, cell.split] = kept
            else:
                waves[cell.wave].append(cell)
        if done := len(cells) - sum(map(len, waves.values())):
            log.info("Keeping %d of the %d models from an earlier run.", done, len(cells))
        for number, wave in enumerate(waves.values(), 1):
            labels = ", ".join(dict.fromkeys(cell.settings.kind.label for cell in wave))
            log.info("Training %d models of %s (step %d of %d).", len(wave), labels, number, len(waves))
            scheduler.run(Together(map(self._train, wave)))
            self.trainer.shared.clear()
            _return_freed_memory()

    def _score(self, scheduler: Executor, cells: Sequence[Cell]) -> dict[Cell, list[SceneScore]]:
        """The cells of one trial."""
        trial, scorer = cells[0].trial, self.scorer
        rules = {
            "experiment": self.experiment,
            "lights": {light.name: light.weights for light in scorer.lights},
            "pictured": [part.scene.name for part in trial.test if part.scene.name in scorer.pictured],
        }
        keys = {cell: digest(rules | {"model": self._trained(cell)[0].fingerprint}) for cell in cells}
        scores = {cell: kept for cell in cells if (kept := self.folder.recall_scores(cell.name, keys[cell]))}
        if missing := [cell for cell in cells if cell not in scores]:
            log.info("Scoring trial %d of 4.", trial.number)
            found = scheduler.run(scorer.models([self._trained(cell)[0] for cell in missing], trial.test))
            for cell, scenes in zip(missing, found, strict=True):
                scores[cell] = [replace(scene, trial=trial.number) for scene in scenes]
                self.folder.keep_scores(cell.name, keys[cell], scores[cell])
        return scores

    def results(
        self, scheduler: Executor, chosen: Sequence[Settings], trials: Sequence[Trial]
    ) -> list[Result]:
        self.train(scheduler, [Cell(settings, trial) for settings in chosen for trial in trials])
        scores, results = dict[Cell, list[SceneScore]](), []
        for trial in trials:
            scores |= self._score(scheduler, [Cell(settings, trial) for settings in chosen])
        for settings in chosen:
            cells = [Cell(settings, trial) for trial in trials]
            models, seconds = zip(*map(self._trained, cells), strict=True)
            scenes = sorted((scene for cell in cells for scene in scores[cell]), key=attrgetter("scene"))
            result = result_of(models[0].name, models[0], scenes)
            results.append(replace(result, training_seconds=fmean(seconds)))
        return results
