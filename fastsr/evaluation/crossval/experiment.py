"""A cross-validation from start to end: train every cell, score each trial, and compare the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import fmean
from typing import Any

from fastsr.engine.executor import Executor
from fastsr.evaluation.crossval.cells import Cell, Row
from fastsr.evaluation.crossval.groups import Trial, trials_of
from fastsr.evaluation.crossval.records import Records, Trained
from fastsr.evaluation.crossval.waves import WaveTrainer
from fastsr.evaluation.predictions import Predictions
from fastsr.evaluation.results import Evaluation, Result, SceneScore, require_scores
from fastsr.evaluation.scorer import Scorer, Subject
from fastsr.evaluation.significance import compare_methods, compare_rivals
from fastsr.progress import log
from fastsr.training.settings import METHODS
from fastsr.training.split import Parts


@dataclass
class Experiment:
    rows: Sequence[Row]
    groups: Sequence[Parts]
    predictions: Sequence[Predictions]
    trainer: WaveTrainer
    scorer: Scorer
    records: Records
    trained: dict[Cell, Trained] = field(default_factory=dict)

    def _score(self, executor: Executor, trial: Trial) -> dict[Cell, list[SceneScore]]:
        cells = [Cell(row, trial) for row in self.rows]
        origins = {cell: (self.trained[cell].model.fingerprint, self.scorer.fingerprint) for cell in cells}
        scores = {cell: kept for cell in cells if (kept := self.records.recall_scores(cell, origins[cell]))}
        if missing := [cell for cell in cells if cell not in scores]:
            log.info("Scoring trial %d of 4.", trial.number)
            found = executor.run(self.scorer.scores([self.trained[c].model for c in missing], trial.test))
            for cell, scenes in zip(missing, found, strict=True):
                scores[cell] = [replace(scene, trial=trial.number) for scene in scenes]
                self.records.keep_scores(cell, origins[cell], scores[cell])
        return scores

    def _result(self, row: Row, scores: Mapping[Cell, list[SceneScore]]) -> Result:
        """With every scene as its trial's model scored on it."""
        cells = [cell for cell in scores if cell.row == row]
        scenes = sorted((scene for cell in cells for scene in scores[cell]), key=attrgetter("scene"))
        model = self.trained[cells[0]].model
        return replace(
            Result.of(row.name, model, scenes, self.scorer.conditions_in_words(model)),
            model=row.model,
            model_label=row.model_label,
            method_label=METHODS[row.settings.method].label,
            training_seconds=fmean(self.trained[cell].seconds for cell in cells),
        )

    def run(self, executor: Executor, settings: dict[str, Any], example: str | None) -> Evaluation:
        store = self.scorer.store
        trials = trials_of(self.groups)
        parts = sorted(part for group in self.groups for part in group)
        # First, so that a bad file ends the run before the long work.
        given = executor.run(self.scorer.results({one.name: one for one in self.predictions}, parts))
        cells = [Cell(row, trial) for row in self.rows for trial in trials]
        self.trained = self.trainer.train_cells(executor, cells, self.records)
        scores: dict[Cell, list[SceneScore]] = {}
        for trial in trials:
            scores |= self._score(executor, trial)
        results = [*(self._result(row, scores) for row in self.rows), *given]
        require_scores(results[0], store.location)

        names = [[part.scene.name for part in group] for group in self.groups]
        evaluation = Evaluation(results, store.wavelengths, store.quantity, settings, names)
        evaluation.comparisons = compare_methods(results)
        evaluation.rivals = compare_rivals(evaluation)
        evaluation.pictured = evaluation.scenes_to_picture(example)
        for trial in trials:
            subjects: list[Subject] = [
                *(self.trained[Cell(row, trial)].model for row in self.rows),
                *self.predictions,
            ]
            for part in trial.test:
                if part.scene.name in evaluation.pictured.values():
                    executor.run(self.scorer.add_pictures(subjects, results, part))
        return evaluation
