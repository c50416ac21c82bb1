"""Anchored neighbourhood regression, A+ and A++: each pixel takes the linear map of its nearest anchor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.reconstruct import reconstruct_locally
from fastsr.models.arrays import padded_bands
from fastsr.models.regression import Predictor, Regression
from fastsr.models.search import Nearest

BLOCK = 4096
"""Pixels whose keys stay in the cache."""


def keys_of(guide: Regression, responses: np.ndarray) -> np.ndarray:
    keys = np.empty((len(responses), len(guide.coefficients)), np.float32)
    guide.predict(responses.astype(guide.precision, copy=False), keys)
    return keys


@dataclass(eq=False)
class Anchored(Predictor):
    guide: Regression
    """Gives the key whose direction is compared: the responses for A+, and an estimated spectrum for A++.
    Both are rotated to the anchors' principal axes."""
    anchors: np.ndarray
    """(anchors, axes), of unit length."""
    maps: np.ndarray
    """(anchors, channels, bands)."""
    precision: str = "float32"

    def __post_init__(self) -> None:
        if self.anchors.shape != (len(self.maps), len(self.guide.coefficients)):
            raise ValueError("the anchors do not fit the maps")

    @cached_property
    def _prepared(self) -> tuple[Nearest, np.ndarray]:
        return Nearest(self.anchors), padded_bands(self.maps)

    def predict(self, responses: np.ndarray, out: np.ndarray) -> None:
        nearest, maps = self._prepared
        for start in range(0, len(responses), BLOCK):
            block = read_only(responses[start : start + BLOCK])
            reconstruct_locally(block, nearest(keys_of(self.guide, block)), maps, out[start : start + BLOCK])
