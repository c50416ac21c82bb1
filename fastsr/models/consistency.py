"""``--consistent``: the least change that makes a spectrum give back exactly its responses."""

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import make_consistent
from fastsr.kernels.tiles import padded


class Consistency:
    """It is padded to this CPU's vectors, so it is neither pickled nor part of a fingerprint."""

    def __init__(self, curves: np.ndarray) -> None:
        self.curves = padded(curves.T, np.float64)
        self.inverse = padded(np.linalg.pinv(curves), np.float64)

    def apply(self, responses: np.ndarray, spectra: np.ndarray) -> None:
        make_consistent(read_only(responses), self.curves, self.inverse, spectra)
