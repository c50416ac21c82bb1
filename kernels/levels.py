"""Histograms of a chunk's values, from which a scene's floor and peak are read."""

import numpy as np

from fastsr.kernels.jit import kernel

SHIFT = 13
"""A float's bin is its float32 bits without the last 13, which makes a bin at most 0.1% wide."""
FLOAT_BINS = 1 << (31 - SHIFT)


@kernel
def count_integers(values: np.ndarray, counts: np.ndarray) -> None:
    """Add flat unsigned ``values`` to ``counts``, which has a bin for every value of their type."""
    for i in range(values.size):
        counts[values[i]] += 1


@kernel
def count_floats(bits: np.ndarray, counts: np.ndarray) -> None:
    """Add finite float32 values, viewed as flat int32, to FLOAT_BINS ``counts``. Negatives count as 0."""
    for i in range(bits.size):
        counts[np.uint32(max(bits[i], 0) >> SHIFT)] += 1
