"""The table of metrics. A name here is an attribute of every score, and a key of the JSON.

A metric with a ``heading`` is also a column of the tables and of the CSV files.
"""

from fastsr.evaluation.metrics.angle import SpectralAngle
from fastsr.evaluation.metrics.counts import DarkPixels, LeftOut, Seconds, ValidPixels
from fastsr.evaluation.metrics.intervals import Intervals
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.metrics.relative import Mrae, MraeByBand, MraeByBrightness, MraePercentile
from fastsr.evaluation.metrics.spreads import Spreads
from fastsr.evaluation.metrics.squared import CubeRmse, Psnr, Rmse

METRICS: dict[str, type[Metric]] = {
    "pixels": ValidPixels,
    "left_out": LeftOut,
    "dark_pixels": DarkPixels,
    "mrae": Mrae,
    "mrae_p99": MraePercentile,
    "rmse": Rmse,
    "angle": SpectralAngle,
    "psnr": Psnr,
    "cube_rmse": CubeRmse,
    "spread": Spreads,
    "by_band": MraeByBand,
    "by_brightness": MraeByBrightness,
    "intervals": Intervals,
    "seconds": Seconds,
}
COLUMNS = {name: metric for name, metric in METRICS.items() if metric.heading}
