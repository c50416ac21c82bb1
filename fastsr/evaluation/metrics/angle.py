"""The spectral angle."""

import math

from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.pixel_errors import PixelErrors


class SpectralAngle(Metric):
    """The mean over the pixels that have an MRAE, in degrees."""

    heading = "angle (deg)"
    decimals = 2

    def tally(self, errors: PixelErrors) -> tuple[float, int]:
        return math.degrees(errors.angle.sum()), errors.truth.lit_pixels
