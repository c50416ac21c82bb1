"""How far a chart's patches are from their estimates, by a fit that has not seen them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsr.charts.locating import ChartPicture
from fastsr.charts.patches import Patches
from fastsr.evaluation.metrics.spreads import Spread
from fastsr.io.json_values import for_json
from fastsr.models.model import Model
from fastsr.optics.colour_difference import Light, colour_difference, spans_the_visible

ILLUMINANT = "D50"
OBSERVER = "cie1931"


@dataclass(frozen=True, eq=False)
class ChartErrors:
    """A chart in a picture, with an estimate of each patch."""

    picture: ChartPicture
    patches: Patches
    estimates: np.ndarray
    """(patches, bands). NaN for a patch with no data."""

    @classmethod
    def of(cls, model: Model, picture: ChartPicture, patches: Patches) -> ChartErrors:
        return cls(
            picture, patches, model.apply(patches.responses, scale=1.0, encoding="linear").astype(float)
        )

    @cached_property
    def measured(self) -> np.ndarray:
        return self.picture.chart.at(self.picture.bands)

    @cached_property
    def rms(self) -> np.ndarray:
        """(patches,)."""
        return np.sqrt(np.mean((self.estimates - self.measured) ** 2, axis=1))

    @cached_property
    def ciede2000(self) -> np.ndarray:
        """(patches,). NaN where the bands do not span the visible range."""
        if not spans_the_visible(self.picture.bands):
            return np.full(len(self.measured), np.nan)
        weights = Light.of(ILLUMINANT, OBSERVER, self.picture.bands).weights
        differences = colour_difference(weights @ self.measured.T, weights @ np.nan_to_num(self.estimates).T)
        return np.where(np.isnan(self.rms), np.nan, differences)

    def spreads(self, patches: np.ndarray) -> dict[str, Spread]:
        errors = {"rms": self.rms[patches], "ciede2000": self.ciede2000[patches]}
        return {name: Spread.of(values[np.isfinite(values)]) for name, values in errors.items()}

    def describe(self) -> dict[str, Any]:
        """Ready for JSON."""
        chart = self.picture.chart
        patches = [
            {
                "name": name,
                "row": round(float(row), 2),
                "column": round(float(column), 2),
                "left_out": fault,
                "rms": rms,
                "ciede2000": difference,
            }
            for name, (row, column), fault, rms, difference in zip(
                chart.patch_names,
                self.patches.centres,
                self.patches.faults,
                self.rms,
                self.ciede2000,
                strict=True,
            )
        ]
        description = {
            "picture": self.picture.source.name,
            "chart": chart.name,
            "held_out": self.spreads(self.patches.usable),
            "held_out_of_all": self.spreads(np.ones(len(chart), bool)),
            "patches": patches,
        }
        return for_json(description)
