"""Buffers that each thread reuses. Fresh memory costs more in page faults than filling it does."""

import math
import threading

import numpy as np
from numpy.typing import DTypeLike

_buffers = threading.local()


def scratch(slot: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An uninitialised array that lasts until this thread next asks for the same ``slot``."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = getattr(_buffers, slot, None)
    if buffer is None or buffer.size < size:
        buffer = np.empty(size, np.uint8)
        setattr(_buffers, slot, buffer)
    return np.ndarray(shape, dtype, buffer)
