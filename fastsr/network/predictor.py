"""A trained network, as a model holds it. It loads and describes itself without PyTorch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastsr.models.regression import Predictor


@dataclass(eq=False)
class Network(Predictor):
    weights: dict[str, np.ndarray]
    """``weights0`` (outputs, inputs, 3, 3), ``biases0`` (outputs,), ``weights1``... for each convolution."""
    precision: str = "float32"

    @property
    def margin(self) -> int:
        """Each convolution reaches one pixel further."""
        return len(self.weights) // 2

    @cached_property
    def _tensors(self) -> Any:
        from fastsr.network.hscnn import as_tensors

        return as_tensors(self.weights)

    def predict_picture(self, responses: np.ndarray, out: np.ndarray) -> None:
        from fastsr.network.hscnn import reconstruct

        invalid = ~np.isfinite(responses).all(axis=-1, keepdims=True)
        reconstruct(self._tensors, np.where(invalid, 0, responses), self.margin, out)
        out[invalid[..., 0]] = np.nan
