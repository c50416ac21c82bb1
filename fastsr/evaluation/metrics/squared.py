"""Metrics of the squared error."""

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import Errors


class Rmse(Metric):
    """The mean over the pixels of each one's RMSE: Shen's spectral RMS."""

    heading = "RMSE"
    decimals = 5

    def tally(self, errors: Errors) -> tuple[float, int]:
        return float(errors.rmse.sum()) * self.rules.unit, errors.truth.pixels
