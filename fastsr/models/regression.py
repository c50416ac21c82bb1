"""A feature map and its coefficients: equation 7."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.tiles import padded
from fastsr.models.features import FeatureMap


class Predictor:
    """Maps responses to spectra. Its fields are what a model file holds of it."""

    precision: str
    """The type of the responses that it takes."""

    @property
    def margin(self) -> int:
        """How many pixels on each side a pixel's spectrum depends on."""
        return 0

    def predict(self, responses: np.ndarray, out: np.ndarray) -> None:
        """Fill (pixels, bands) float32 from (pixels, channels), in this thread."""
        raise NotImplementedError

    def predict_picture(self, responses: np.ndarray, out: np.ndarray) -> None:
        """The same for (rows, columns, channels), which is how a predictor with a margin is asked."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


@dataclass(eq=False)
class Regression(Predictor):
    features: FeatureMap
    coefficients: np.ndarray
    """(bands, features)."""
    precision: str

    def __post_init__(self) -> None:
        if self.coefficients.shape[1:] != (self.features.count,):
            raise ValueError("the coefficients do not fit the features")

    @cached_property
    def _folded(self) -> tuple[FeatureMap, np.ndarray]:
        features, coefficients = self.features.folded(self.coefficients)
        return features, padded(coefficients.T, self.precision)

    def predict(self, responses: np.ndarray, out: np.ndarray) -> None:
        features, coefficients = self._folded
        features.predict(read_only(responses), coefficients, out)
