"""Metrics of the squared error."""

import numpy as np

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors


class Rmse(Metric):
    """The mean over the pixels of each one's RMSE: Shen's spectral RMS."""

    heading = "RMSE"
    decimals = 5

    def tally(self, errors: PixelErrors) -> tuple[float, int]:
        return float(errors.rmse.sum()) * self.rules.unit, errors.truth.pixels


class CubeRmse(Metric):
    """The root of the mean squared error of all the values, which is the RMSE of the NTIRE challenges."""

    def tally(self, errors: PixelErrors) -> tuple[float, int, int]:
        return float(np.square(errors.rmse).sum()), errors.truth.pixels, errors.truth.lit_pixels

    def finish(self, tally: np.ndarray) -> float:
        squares, pixels, _ = tally
        return float(np.sqrt(np.divide(squares, pixels))) * self.rules.unit


class Psnr(CubeRmse):
    """In decibels below the full scale, as exposed. A black scene has none: it would be infinite."""

    heading = "PSNR (dB)"
    decimals = 2

    def finish(self, tally: np.ndarray) -> float:
        _, _, lit_pixels = tally
        return float(-20 * np.log10(super().finish(tally) / self.rules.exposure)) if lit_pixels else np.nan
