"""Prepares arrays for kernels, which Numba compiles anew for each layout that it meets."""

import numpy as np


def read_only(array: np.ndarray) -> np.ndarray:
    """A C-ordered view that cannot be written. Kernels take every input so, since some inputs come so."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
