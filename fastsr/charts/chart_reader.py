"""The pictures of one calibration, all read in one way."""

from dataclasses import dataclass, field

import numpy as np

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

    def open(self, shots: Inputs, chart: Chart, grid: tuple[int, int]) -> ChartPicture:
        found = self.plan.find(shots)
        if len(found) > 1:
            raise FastsrError(
                f"These are {len(found)} pictures, such as {found[0].name} and {found[1].name}, and a "
                "chart is read from one. Name only the chart's; if they are its shots, join them with "
                "--stack."
            )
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
        shot = self._shots[0]
        names = real_names(picture.source.band_names)
        is_float = shot.dtype.kind == "f"
        return Pictured(
            self.encoding or "linear", shot.scale or 1.0, is_float, names, Capture.of(self.plan.facts)
        )
