"""What the tables of colours and of errors share: their span, their blur, and the folds that test them."""

from functools import cache

import numpy as np

RANGE = (0.001, 0.999)
"""The quantiles of the training pixels that the tables span."""
FOLDS = 10


def deal_folds(groups: np.ndarray) -> np.ndarray:
    """A fold for each pixel, which keeps each group whole. A lone group is cut into stretches."""
    names, numbers = np.unique(groups, return_inverse=True)
    return numbers % FOLDS if len(names) > 1 else np.arange(len(groups)) * FOLDS // len(groups)


@cache
def gaussian_blur(size: int, deviation: float) -> np.ndarray:
    """(size, size) float32: a blur along one axis, with 1 on its diagonal."""
    steps = np.arange(size)
    squares = ((steps[:, None] - steps) / deviation) ** 2
    return np.where(squares < 36, np.exp(-squares / 2), 0).astype(np.float32)  # No subnormal products.
