"""Tiles: the few pixels that kernels expand at a time, and the matrix products on them."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import subroutine
from fastsr.kernels.vectors import ROWS, VECTOR_BYTES, lanes, multiply_add_block, multiply_block

TILE = 96
"""Pixels in a tile: a multiple of ROWS and of two vectors on every CPU."""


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


@subroutine
def multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """``out = a @ b``, for padded matrices. ``a`` may be a transposed view."""
    for column in range(0, b.shape[1], 2 * lanes(b)):
        for row in range(0, a.shape[0], ROWS):
            multiply_block(a, b, out, row, column, row)


@subroutine
def multiply_add(a: np.ndarray, b: np.ndarray, out: np.ndarray, top: int) -> None:
    """``out[top : top + len(a)] += a @ b``, for padded matrices."""
    for row in range(0, a.shape[0], ROWS):
        for column in range(0, b.shape[1], 2 * lanes(b)):
            multiply_add_block(a, b, out, row, column, top + row)
