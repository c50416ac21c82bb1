"""Table 1 of Shen et al.: the mean, deviation and maximum of the spectral RMS and of CIEDE2000."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors
from fastsr.optics.colour_difference import colour_difference


@dataclass(frozen=True)
class Spread:
    """Of an error over pixels or samples. The standard deviation is a sample's, with n - 1."""

    count: int = 0
    mean: float = math.nan
    std: float = math.nan
    max: float = math.nan

    @classmethod
    @np.errstate(invalid="ignore")
    def of(cls, errors: np.ndarray, unit: float = 1.0) -> Spread:
        if not (count := len(errors)):
            return cls()
        errors = errors.astype(np.float64, copy=False)
        mean = float(errors.mean())
        variance = max(errors @ errors - count * mean * mean, 0) / max(count - 1, 1)
        return cls(count, mean * unit, math.sqrt(variance) * unit, float(errors.max()) * unit)

    @classmethod
    def pooled(cls, parts: Sequence[Spread]) -> Spread:
        if not (parts := [part for part in parts if part.count]):
            return cls()
        count = sum(part.count for part in parts)
        mean = sum(part.count * part.mean for part in parts) / count
        within = sum((part.count - 1) * part.std * part.std for part in parts)
        between = sum(part.count * (part.mean - mean) * (part.mean - mean) for part in parts)
        return cls(count, mean, math.sqrt((within + between) / max(count - 1, 1)), max(p.max for p in parts))


class Spreads(Metric):
    """Of the spectral RMS, under ``rms``, and of CIEDE2000 under each illuminant's name."""

    def tally(self, errors: PixelErrors) -> dict[str, Spread]:
        spreads = {"rms": Spread.of(errors.rmse, self.rules.unit)}
        if illuminants := self.rules.illuminants:
            weights = np.concatenate([one.weights for one in illuminants], dtype=np.float32)
            true_colours = np.split(errors.truth.projected(weights), len(illuminants))
            colours = np.split(weights @ errors.estimates.T, len(illuminants))
            for illuminant, true, estimated in zip(illuminants, true_colours, colours, strict=True):
                spreads[illuminant.name] = Spread.of(colour_difference(true, estimated))
        return spreads

    def merge(self, tallies: Sequence[dict[str, Spread]]) -> dict[str, Spread]:
        return self.over_scenes(tallies)

    def finish(self, tally: dict[str, Spread]) -> dict[str, Spread]:
        return tally

    @classmethod
    def over_scenes(cls, scores: Sequence[dict[str, Spread]]) -> dict[str, Spread]:
        """Over all the pixels or samples together."""
        return {name: Spread.pooled([score[name] for score in scores]) for name in scores[0]}
