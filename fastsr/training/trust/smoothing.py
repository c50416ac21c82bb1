"""What the tables of colours and of errors share: their span, their blur, and the folds that test them."""

import numpy as np

RANGE = (0.001, 0.999)
"""The quantiles of the training pixels that the tables span."""
FOLDS = 10


def deal_folds(groups: np.ndarray) -> np.ndarray:
    """A fold for each pixel, which keeps each group whole. A lone group is cut into stretches."""
    names, numbers = np.unique(groups, return_inverse=True)
    return numbers % FOLDS if len(names) > 1 else np.arange(len(groups)) * FOLDS // len(groups)


def gaussian_blur(size: int, deviation: float) -> np.ndarray:
    """(size, size): a blur along one axis, with 1 on its diagonal."""
    steps = np.arange(size)
    return np.exp(-0.5 * np.minimum(((steps[:, None] - steps) / deviation) ** 2, 50))
