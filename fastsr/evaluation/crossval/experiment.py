"""From a cross-validation's trained cells to its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean

from fastsr.engine.executor import Executor
from fastsr.evaluation.crossval.cells import Cell, Row
from fastsr.evaluation.crossval.groups import Trial
from fastsr.evaluation.crossval.records import Records, Trained
from fastsr.evaluation.results import Result, SceneScore
from fastsr.evaluation.scorer import Scorer
from fastsr.progress import log


@dataclass
class Experiment:
    rows: Sequence[Row]
    trials: Sequence[Trial]
    trained: Mapping[Cell, Trained]
    scorer: Scorer
    records: Records

    def _score(self, executor: Executor, trial: Trial) -> dict[Cell, list[SceneScore]]:
        cells = [Cell(row, trial) for row in self.rows]
        origins = {cell: (self.trained[cell].model.fingerprint, self.scorer.fingerprint) for cell in cells}
        scores = {cell: kept for cell in cells if (kept := self.records.recall_scores(cell, origins[cell]))}
        if missing := [cell for cell in cells if cell not in scores]:
            log.info("Scoring trial %d of %d.", trial.number, len(self.trials))
            found = executor.run(self.scorer.scores([self.trained[c].model for c in missing], trial.test))
            for cell, scenes in zip(missing, found, strict=True):
                scores[cell] = [replace(scene, trial=trial.number) for scene in scenes]
                self.records.keep_scores(cell, origins[cell], scores[cell])
        return scores

    def results(self, executor: Executor) -> list[Result]:
        """One for each row, with every scene as its trial's model scored on it."""
        scores: dict[Cell, list[SceneScore]] = {}
        for trial in self.trials:
            scores |= self._score(executor, trial)
        results = []
        for row in self.rows:
            cells = [Cell(row, trial) for trial in self.trials]
            scenes = sorted((scene for cell in cells for scene in scores[cell]), key=attrgetter("scene"))
            result = Result.of(row.name, self.trained[cells[0]].model, scenes)
            result.training_seconds = fmean(self.trained[cell].seconds for cell in cells)
            results.append(result)
        return results

    def models_testing(self, scene: str) -> list:
        """Each row's model in the trial that tests this scene."""
        trial = next(trial for trial in self.trials if scene in (part.scene.name for part in trial.test))
        return [self.trained[Cell(row, trial)].model for row in self.rows]
