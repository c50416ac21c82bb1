"""A cross-validation from start to end: train every cell, score each trial, and compare the rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from statistics import fmean
from time import process_time
from typing import Any

from fastsr.engine.executor import Executor
from fastsr.evaluation.crossval.grid_cells import Cell, Row
from fastsr.evaluation.crossval.groups import Trial, trials_of
from fastsr.evaluation.crossval.results_folder import ResultsFolder, Trained
from fastsr.evaluation.crossval.waves import WaveTrainer
from fastsr.evaluation.outsiders import Outsider, Regressor, fit_copies
from fastsr.evaluation.predictions import Predictions
from fastsr.evaluation.results import Evaluation, Result, SceneScore, require_scores
from fastsr.evaluation.scorer import Scorer, Subject
from fastsr.evaluation.significance import compare_methods, compare_rivals
from fastsr.progress import log
from fastsr.training.split import Parts


@dataclass
class Experiment:
    rows: Sequence[Row]
    others: Mapping[str, Regressor]
    predictions: Sequence[Predictions]
    groups: Sequence[Parts]
    trainer: WaveTrainer
    scorer: Scorer
    folder: ResultsFolder
    _trained: dict[Cell, Trained] = field(default_factory=dict)
    _outsiders: dict[Trial, list[Outsider]] = field(default_factory=dict)
    _scenes: dict[str, list[SceneScore]] = field(default_factory=lambda: defaultdict(list))
    _seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Both are under the results' names, and grow with each trial."""

    def _fit_others(self, executor: Executor, trial: Trial) -> list[Outsider]:
        if not self.others:
            return []
        peer = Cell(self.rows[0], trial)
        responses, spectra = executor.run(self.trainer.pixels(peer))
        outsiders = []
        for name, regressor in self.others.items():
            log.info("Fitting %s to %s pixels, for trial %d of 4.", name, f"{len(spectra):,}", trial.number)
            start = process_time()
            outsiders.append(
                Outsider(name, fit_copies(regressor, responses, spectra), self._trained[peer].model)
            )
            self._seconds[name].append(process_time() - start)
        return outsiders

    def _run_trial(self, executor: Executor, trial: Trial) -> None:
        """Score all that an earlier run did not, with one read of each test scene."""
        unscored: dict[str, Subject] = {}
        origins = {}
        for row in self.rows:
            cell = Cell(row, trial)
            model, seconds = self._trained[cell]
            self._seconds[row.name].append(seconds)
            origins[cell] = model.fingerprint, self.scorer.fingerprint
            if kept := self.folder.recall_scores(cell, origins[cell]):
                self._scenes[row.name] += kept
            else:
                unscored[row.name] = model
        self._outsiders[trial] = self._fit_others(executor, trial)
        unscored |= {outsider.name: outsider for outsider in self._outsiders[trial]}
        if not unscored:
            return
        log.info("Scoring trial %d of 4.", trial.number)
        found = executor.run(self.scorer.results(unscored, trial.test))
        scores = {
            result.name: [replace(one, trial=trial.number) for one in result.scenes] for result in found
        }
        for name, scenes in scores.items():
            self._scenes[name] += scenes
        for cell, origin in origins.items():
            if cell.row.name in scores:
                self.folder.keep_scores(cell, origin, scores[cell.row.name])

    def _results(self, first: Trial) -> Iterator[Result]:
        """With every scene as its own trial's model scored on it."""
        scenes = {name: sorted(scores, key=attrgetter("scene")) for name, scores in self._scenes.items()}
        for row in self.rows:
            model = self._trained[Cell(row, first)].model
            yield replace(
                Result.of(row.name, model, scenes[row.name], self.scorer.conditions_in_words(model)),
                model=row.model,
                model_label=row.model_label,
                method_label=row.settings.loss.label,
                training_seconds=fmean(self._seconds[row.name]),
            )
        for outsider in self._outsiders[first]:
            yield Result(
                outsider.name,
                scenes[outsider.name],
                training_seconds=fmean(self._seconds[outsider.name]),
                conditions=self.scorer.conditions_in_words(outsider.peer),
            )

    def _subjects(self, trial: Trial) -> list[Subject]:
        """In the order of the results."""
        models = [self._trained[Cell(row, trial)].model for row in self.rows]
        return [*models, *self._outsiders[trial], *self.predictions]

    def run(self, executor: Executor, settings: dict[str, Any], example: str | None) -> Evaluation:
        store = self.scorer.store
        trials = trials_of(self.groups)
        parts = sorted(part for group in self.groups for part in group)
        # First, so that a bad file ends the run before the long work.
        given = executor.run(self.scorer.results({one.name: one for one in self.predictions}, parts))
        cells = [Cell(row, trial) for row in self.rows for trial in trials]
        self._trained = self.trainer.train_cells(executor, cells, self.folder)
        for trial in trials:
            self._run_trial(executor, trial)
        results = [*self._results(trials[0]), *given]
        require_scores(results[0], store.location)

        names = [[part.scene.name for part in group] for group in self.groups]
        evaluation = Evaluation(results, store.wavelengths, store.quantity, settings, names)
        evaluation.comparisons = compare_methods(results)
        evaluation.rivals = compare_rivals(evaluation)
        evaluation.pictured = evaluation.scenes_to_picture(example)
        for trial in trials:
            for part in trial.test:
                if part.scene.name in evaluation.pictured.values():
                    executor.run(self.scorer.add_pictures(self._subjects(trial), results, part))
        return evaluation
