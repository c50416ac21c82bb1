"""Tiles: the few pixels that kernels expand at a time, and the matrix products on them."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined, subroutine
from fastsr.kernels.vectors import (
    ROWS,
    VECTOR_BYTES,
    lanes,
    load,
    multiply_add_block,
    multiply_block,
    splat,
    store,
)

TILE = 96
"""Pixels in a tile: a multiple of ROWS and of two and three vectors on every CPU."""


def padded_rows(rows: int) -> int:
    return -(-rows // ROWS) * ROWS


def padded_columns(columns: int, dtype: Any) -> int:
    width = 2 * VECTOR_BYTES // np.dtype(dtype).itemsize
    return -(-columns // width) * width


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    size = np.dtype(dtype).itemsize
    for length in shape:
        size *= length
    raw = np.zeros(size + 64, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % 64)


def padded(matrices: np.ndarray, dtype: Any) -> np.ndarray:
    """A copy, with zeros that fill out the blocks of a product."""
    *leading, rows, columns = matrices.shape
    copy = aligned((*leading, padded_rows(rows), padded_columns(columns, dtype)), dtype)
    copy[..., :rows, :columns] = matrices
    return copy


@inlined
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """``out = a @ b``, for padded matrices. ``a`` may be a transposed view.

    Columns go from the right and rows from the top, so ``out`` needs no padding but after its last row.
    """
    for column in range(b.shape[1] - 2 * lanes(b), -1, -2 * lanes(b)):
        for row in range(0, a.shape[0], ROWS):
            multiply_block(a, b, out, row, column, row)


@subroutine
def multiply_add(a: np.ndarray, b: np.ndarray, out: np.ndarray, top: int) -> None:
    """``out[top : top + len(a)] += a @ b``, for padded matrices."""
    for row in range(0, a.shape[0], ROWS):
        for column in range(0, b.shape[1], 2 * lanes(b)):
            multiply_add_block(a, b, out, row, column, top + row)


@inlined
def transform(matrix: np.ndarray, x: np.ndarray, out: np.ndarray, top: int) -> None:
    """``out[top : top + len(matrix)] = matrix @ x``, for a small matrix that is not padded."""
    width = lanes(x)
    for row in range(len(matrix)):
        for t in range(0, TILE, 3 * width):
            first = second = third = splat(x, 0)
            for channel in range(len(x)):
                first += load(x, (channel, t)) * matrix[row, channel]
                second += load(x, (channel, t + width)) * matrix[row, channel]
                third += load(x, (channel, t + 2 * width)) * matrix[row, channel]
            store(out, (top + row, t), first)
            store(out, (top + row, t + width), second)
            store(out, (top + row, t + 2 * width), third)
