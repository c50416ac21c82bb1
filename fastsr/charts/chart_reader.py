"""The pictures of one calibration, all read in one way."""

from dataclasses import dataclass, field, replace

import numpy as np

from fastsr.batch.misfit import clipping_level
from fastsr.batch.scaling import sample_of
from fastsr.capture.capture_plan import CapturePlan, stated_reading
from fastsr.charts.chart import Chart
from fastsr.charts.locating import ChartPicture
from fastsr.charts.modelling import Pictured
from fastsr.errors import FastsrError
from fastsr.io.channels import real_names
from fastsr.io.finding import Inputs
from fastsr.io.source import Source
from fastsr.models.description import Capture
from fastsr.progress import log

SAMPLE_ROWS = 200
"""Enough to cross each patch of a chart that is small in its picture."""


@dataclass
class ChartReader:
    plan: CapturePlan
    encoding: str | None
    scale: float | None
    bands: np.ndarray
    _shots: list[Source] = field(default_factory=list, init=False)

    def _settle(self, shot: Source) -> Source:
        self._shots.append(stated_reading(self.encoding, self.scale, shot))
        return self._shots[-1]

    def _clipping_level(self) -> float | None:
        """Of a sensor with fewer bits than its files. Once the shots are corrected, it no longer shows."""
        unstated = [shot for shot in self._shots if shot.dtype == np.uint16 and not shot.saturation]
        samples = (sample_of(shot, SAMPLE_ROWS, shot.shape[1]).values for shot in unstated)
        levels = map(clipping_level, samples, (shot.scale or 1 for shot in unstated), strict=True)
        return next(filter(None, levels), None)

    def open(self, shots: Inputs, chart: Chart, grid: tuple[int, int]) -> ChartPicture:
        found = self.plan.find(shots)
        if len(found) > 1:
            raise FastsrError(
                f"These are {len(found)} pictures, such as {found[0].name} and {found[1].name}, and a "
                "chart is read from one. Name only the chart's; if they are its shots, join them with "
                "--stack."
            )
        source = self.plan.open(found[0], self._settle)
        if not self.plan.saturation and (level := self._clipping_level()):
            log.warning("%s is clipped at %g, which is taken for its --saturation.", source.path, level)
            self.plan = replace(self.plan, saturation=level)
            source = self.plan.open(found[0], self._settle)
        if source.is_table:
            raise FastsrError(
                f"{source.path} is a table, not a picture. For measured responses, use `fastsr ingest "
                "--responses` and `fastsr train`."
            )
        for remark in source.remarks:
            log.warning("%s: %s", source.path, remark)
        return ChartPicture(source, max(len(self.plan.stack), 1), chart, grid, self.bands)

    def pictured(self, picture: ChartPicture) -> Pictured:
        """How the first picture was read."""
        shot = self._shots[0] if self._shots else picture.source  # Converted colours need no settling.
        names = real_names(picture.source.band_names)
        is_float = shot.dtype.kind == "f"
        capture = replace(Capture.of(self.plan.facts) or Capture(), saturation=self.plan.saturation)
        return Pictured(self.encoding or "linear", shot.scale or 1.0, is_float, names, capture)
