"""The pass that makes a scene's estimates and tallies every metric of them."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from time import thread_time
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.passes import Work
from fastsr.engine.reading import Batch, Part
from fastsr.engine.windows import as_picture, read_rows
from fastsr.errors import FastsrError
from fastsr.evaluation.conditions import Conditions
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.outsiders import Outsider
from fastsr.evaluation.pixel_errors import PixelErrors, Rules, Truth
from fastsr.io.scratch import scratch
from fastsr.models.model import Model

ByMetric = dict[str, Any]
"""Tallies or scores, under their metrics' names."""


class Setup(NamedTuple):
    conditions: Conditions
    model: Model | Outsider
    """Under a lamp, it has been told the white."""

    @property
    def margin(self) -> int:
        return self.model.margin if isinstance(self.model, Model) else 0


@dataclass(eq=False)
class Scoring(Work):
    """Scores any number of setups on one scene. Its result has the scores of each."""

    rules: Rules
    metrics: Mapping[str, type[Metric]]
    setups: Sequence[Setup] = ()
    """Neighbours with the same conditions share their responses."""
    exposure: float = 1.0
    """Of the responses. That of the true spectra is in the rules."""

    def _with_neighbours(self, setup: Setup, truth: Truth, estimates: np.ndarray) -> None:
        """For a model with a margin: reconstruct the chunk's rows as a picture, and take those scored."""
        model = setup.model
        batch = truth.batch
        assert isinstance(model, Model)
        scene = batch.part.scene
        if scene.is_table:
            raise FastsrError(f"{model.name} looks at each pixel's neighbours, and {scene.name} is a table.")
        rows, _ = scene.grid.window(batch.index)
        chunk = read_rows(scene, rows.start - model.margin, rows.stop + model.margin)
        reading = replace(batch.reading, sample=None, thinned=None, share=1.0)
        around = Batch(Part(batch.part.position, scene), reading, batch.index, chunk)
        responses = setup.conditions.responses(around, self.exposure)
        shape = (len(chunk.spectra) // scene.shape[1], scene.shape[1])
        spectra = np.empty((len(chunk.spectra), estimates.shape[1]), np.float32)
        model.predict(as_picture(responses, around.positions - chunk.start, shape), spectra)
        spectra.take(truth.positions - chunk.start, axis=0, out=estimates)

    def _errors(self, setup: Setup, responses: np.ndarray, truth: Truth) -> PixelErrors:
        """The one place where a model's estimates are made."""
        model = setup.model
        scored = responses[truth.rows]
        estimates = scratch("estimates", truth.spectra.shape, np.float32)
        start = thread_time()
        if setup.margin:
            self._with_neighbours(setup, truth, estimates)
        else:
            model.predict(scored, estimates)
        errors = truth.errors_of(estimates, thread_time() - start)
        if isinstance(model, Outsider) or not model.has_intervals:
            return errors

        def bounds(rows: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
            return model.interval_around(estimates[rows], scored[rows], level, scale=1.0, encoding="linear")

        return replace(errors, bounds=bounds)

    def tally(self, errors: PixelErrors) -> ByMetric:
        return {name: metric(self.rules).tally(errors) for name, metric in self.metrics.items()}

    def on_chunk(self, batch: Batch) -> list[ByMetric]:
        if any(setup.margin for setup in self.setups):  # Reading the neighbours would overwrite this chunk.
            batch = replace(batch, chunk=deepcopy(batch.chunk))
        truth = Truth(batch, self.rules)
        tallies = []
        for conditions, setups in groupby(self.setups, attrgetter("conditions")):
            responses = conditions.responses(batch, self.exposure)
            tallies += [self.tally(self._errors(setup, responses, truth)) for setup in setups]
        return tallies

    def combine(self, results: list[list[ByMetric]]) -> list[ByMetric]:
        metrics = {name: metric(self.rules) for name, metric in self.metrics.items()}
        return [
            {name: metric.merge([tally[name] for tally in tallies]) for name, metric in metrics.items()}
            for tallies in zip(*results, strict=True)
        ]

    @np.errstate(divide="ignore", invalid="ignore")
    def finish(self, result: list[ByMetric]) -> list[ByMetric]:
        metrics = {name: metric(self.rules) for name, metric in self.metrics.items()}
        return [{name: metric.finish(tally[name]) for name, metric in metrics.items()} for tally in result]
