"""The pass that makes a scene's estimates and tallies every metric of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import thread_time
from typing import Any

import numpy as np

from fastsr.engine.passes import Work
from fastsr.engine.reading import Batch
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.outsiders import Outsider
from fastsr.evaluation.pixel_errors import Errors, Rules, Truth
from fastsr.io.scratch import scratch
from fastsr.models.model import Model
from fastsr.optics.camera import Camera
from fastsr.optics.sensor import Sensor

ByMetric = dict[str, Any]
"""Tallies or scores, under their metrics' names."""


@dataclass(frozen=True)
class Conditions:
    """How the responses that a model meets are made."""

    camera: Camera | None = None
    """None for the store's measured responses."""
    sensor: Sensor | None = None
    units: tuple[float, float] = (1.0, 1.0)
    """The model's, where the responses are simulated: its sensor's full scale is 1 in them."""

    def responses(self, batch: Batch, exposure: float) -> np.ndarray:
        """(valid pixels, channels), scaled and linear. A chunk always gets the same noise."""
        ideal = batch.pixels.responses
        response_unit, spectral_unit = self.units
        if self.sensor is None:
            gain = exposure * response_unit / spectral_unit
            return ideal if gain == 1 else ideal * gain
        recorded, _ = self.sensor.capture(ideal * (exposure / spectral_unit), batch.random("scoring"))
        return recorded * response_unit


@dataclass(eq=False)
class Scoring(Work):
    """Scores any number of models on one scene. Its result has the scores of each."""

    rules: Rules
    metrics: Mapping[str, Metric]
    conditions: Conditions = Conditions()
    models: Sequence[Model | Outsider] = ()

    def _errors(self, model: Model | Outsider, responses: np.ndarray, truth: Truth) -> Errors:
        """The one place where a model's estimates are made."""
        start = thread_time()
        estimates = scratch("estimates", truth.spectra.shape, np.float32)
        if isinstance(model, Outsider):
            model.predict(responses[truth.rows], estimates)
        else:
            model.apply(responses[truth.rows], estimates, scale=1.0, encoding="linear", workers=1)
        return truth.errors_of(estimates, thread_time() - start)

    def tally(self, errors: Errors) -> ByMetric:
        return {name: metric.tally(errors) for name, metric in self.metrics.items()}

    def on_chunk(self, batch: Batch) -> list[ByMetric]:
        truth = Truth(batch, self.rules)
        responses = self.conditions.responses(batch, self.rules.exposure)
        return [self.tally(self._errors(model, responses, truth)) for model in self.models]

    def combine(self, results: list[list[ByMetric]]) -> list[ByMetric]:
        return [
            {name: metric.merge([tally[name] for tally in tallies]) for name, metric in self.metrics.items()}
            for tallies in zip(*results, strict=True)
        ]

    @np.errstate(divide="ignore", invalid="ignore")
    def finish(self, result: list[ByMetric]) -> list[ByMetric]:
        return [
            {name: metric.finish(tally[name]) for name, metric in self.metrics.items()} for tally in result
        ]
