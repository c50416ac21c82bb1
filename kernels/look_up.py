"""Integers through a table."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def look_up(levels: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """``out = table[levels]``, for flat arrays. NumPy is slower: it widens the levels first."""
    for i in range(len(levels)):
        out[i] = table[levels[i]]
