"""A source of any size as a small picture, read once and in bounded memory."""

import numpy as np

from fastsr.io.source import Source

BLOCK_VALUES = 1 << 22


def shrunk(source: Source, weights: np.ndarray, side: int) -> np.ndarray:
    """``cube @ weights``, averaged over squares until it fits in ``side``. What is not valid is NaN."""
    rows, columns, bands = source.shape
    step = -(-max(rows, columns) // side)
    used = np.flatnonzero(weights.any(axis=1))
    weights = (weights[used].T / (source.scale or 1)).astype(np.float32)
    # Planes come first, since NumPy is slow along a short last axis. The last counts the valid pixels.
    sums = np.zeros((len(weights) + 1, -(-rows // step), -(-columns // step)), np.float32)
    height = max(1, BLOCK_VALUES // (columns * bands))
    with source.open() as read, np.errstate(invalid="ignore", over="ignore"):
        for top in range(0, rows, height):
            values, mask, _ = read(top, top + height)
            values = (values if len(used) == bands else values[..., used]).astype(np.float32, copy=False)
            counted = np.ones((len(sums), *values.shape[:2]), np.float32)
            np.matmul(weights, values.mT, counted[:-1].swapaxes(0, 1))
            valid = np.isfinite(counted).all(axis=0) & (True if mask is None else mask)
            np.copyto(counted, 0, where=~valid)
            if step > 1:
                counted = np.add.reduceat(counted, range(0, columns, step), axis=2)
            for row in range(len(values)):
                sums[:, (top + row) // step] += counted[:, row]
        return np.moveaxis(sums[:-1] / sums[-1], 0, -1)
