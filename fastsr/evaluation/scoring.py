"""The pass that makes a scene's estimates and tallies every metric of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from time import thread_time
from typing import Any, NamedTuple

import numpy as np

from fastsr.engine.passes import Work
from fastsr.engine.reading import Batch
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


@dataclass(eq=False)
class Scoring(Work):
    """Scores any number of setups on one scene. Its result has the scores of each."""

    rules: Rules
    metrics: Mapping[str, type[Metric]]
    setups: Sequence[Setup] = ()
    """Neighbours with the same conditions share their responses."""
    exposure: float = 1.0
    """Of the responses. That of the true spectra is in the rules."""

    def _errors(self, model: Model | Outsider, responses: np.ndarray, truth: Truth) -> PixelErrors:
        """The one place where a model's estimates are made."""
        scored = responses[truth.rows]
        estimates = scratch("estimates", truth.spectra.shape, np.float32)
        start = thread_time()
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
        truth = Truth(batch, self.rules)
        tallies = []
        for conditions, setups in groupby(self.setups, attrgetter("conditions")):
            responses = conditions.responses(batch, self.exposure)
            tallies += [self.tally(self._errors(setup.model, responses, truth)) for setup in setups]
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
