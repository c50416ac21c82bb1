"""The lattice's systems: a sparse Gram matrix plus a banded penalty, for a vector of bands at a time."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined, kernel
from fastsr.kernels.vectors import load, splat, store


@inlined
def _entry(factor: np.ndarray, row: int, column: int) -> Any:
    return load(factor, (row, column - row + factor.shape[1] - 1, 0))


@inlined
def _four(factor: np.ndarray, top: int, column: int) -> Any:
    """A column's entries in four rows. Those above the diagonal mean nothing."""
    return (
        _entry(factor, top, column),
        _entry(factor, top + 1, column),
        _entry(factor, top + 2, column),
        _entry(factor, top + 3, column),
    )


@inlined
def _add_multiples(sums: Any, values: Any, times: Any) -> Any:
    return (
        sums[0] + values[0] * times,
        sums[1] + values[1] * times,
        sums[2] + values[2] * times,
        sums[3] + values[3] * times,
    )


@inlined
def _finish_column(factor: np.ndarray, top: int, rows: int, j: int, sums: Any) -> None:
    """Turn the matrix's entries of column j into the factor's, given the products of the earlier columns."""
    last = factor.shape[1] - 1
    for row in range(max(j - top, 0), rows):
        entry = _entry(factor, top + row, j)
        if top + row == j:  # The diagonal is kept inverted.
            value = 1 / np.sqrt(max(entry - sums[row], entry * 1e-14))
        else:
            value = (entry - sums[row]) * _entry(factor, j, j)
        store(factor, (top + row, j - top - row + last, 0), value)


@kernel
def solve_banded(
    penalty: np.ndarray,
    reach: np.ndarray,
    gram: np.ndarray,
    gamma: np.ndarray,
    factor: np.ndarray,
    x: np.ndarray,
) -> None:
    """Solve ``(gram + gamma penalty) x = x`` in place, by Cholesky's method. Each lane is one system.

    ``penalty`` is (nodes, width + 1): each row up to its diagonal. ``gram`` is (nodes, neighbours, lanes):
    each column from its diagonal, at the distances in ``reach``. ``gamma`` is (1, lanes) and ``x`` (nodes,
    lanes). ``factor`` is (nodes + 3, width + 4, lanes) of zeros: row i has column j at ``j - i + width + 3``.
    """
    nodes = penalty.shape[0]
    width = penalty.shape[1] - 1
    last = width + 3
    for i in range(nodes):
        for k in range(width + 1):
            store(factor, (i, k + 3, 0), load(gamma, (0, 0)) * penalty[i, k])
        for slot in range(len(reach)):
            if i >= reach[slot]:
                at = last - reach[slot]
                store(factor, (i, at, 0), load(factor, (i, at, 0)) + load(gram, (i - reach[slot], slot, 0)))
    zero = splat(factor, 0)
    for top in range(0, nodes, 4):
        first = max(0, top - width)
        rows = min(4, nodes - top)
        for j in range(first, top + rows, 2):  # Four rows by two columns keep eight sums under way.
            left = right = (zero, zero, zero, zero)
            for k in range(first, j):
                column = _four(factor, top, k)
                left = _add_multiples(left, column, _entry(factor, j, k))
                right = _add_multiples(right, column, _entry(factor, j + 1, k))
            _finish_column(factor, top, rows, j, left)
            right = _add_multiples(right, _four(factor, top, j), _entry(factor, j + 1, j))
            _finish_column(factor, top, rows, j + 1, right)
    for i in range(nodes):
        value = load(x, (i, 0))
        for k in range(max(0, i - width), i):
            value -= _entry(factor, i, k) * load(x, (k, 0))
        store(x, (i, 0), value * _entry(factor, i, i))
    for i in range(nodes - 1, -1, -1):
        value = load(x, (i, 0)) * _entry(factor, i, i)
        store(x, (i, 0), value)
        for k in range(max(0, i - width), i):
            store(x, (k, 0), load(x, (k, 0)) - _entry(factor, i, k) * value)
