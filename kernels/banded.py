"""The lattice's systems: a sparse Gram matrix plus a banded penalty, for a vector of bands at a time."""

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.vectors import load, splat, store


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
    for top in range(0, nodes, 4):  # Four rows share each load of an earlier row.
        for j in range(max(0, top - width), min(top + 4, nodes)):
            sums = (zero, zero, zero, zero)
            for k in range(max(0, top - width), j):
                other = load(factor, (j, k - j + last, 0))
                at = k - top + last
                sums = (
                    sums[0] + other * load(factor, (top, min(at, last), 0)),
                    sums[1] + other * load(factor, (top + 1, at - 1, 0)),
                    sums[2] + other * load(factor, (top + 2, at - 2, 0)),
                    sums[3] + other * load(factor, (top + 3, at - 3, 0)),
                )
            for row in range(max(j - top, 0), min(4, nodes - top)):
                at = j - top - row + last
                entry = load(factor, (top + row, at, 0))
                if at == last:  # The diagonal is kept inverted.
                    store(factor, (j, last, 0), 1 / np.sqrt(max(entry - sums[row], entry * 1e-14)))
                else:
                    store(factor, (top + row, at, 0), (entry - sums[row]) * load(factor, (j, last, 0)))
    for i in range(nodes):
        value = load(x, (i, 0))
        for k in range(max(0, i - width), i):
            value -= load(factor, (i, k - i + last, 0)) * load(x, (k, 0))
        store(x, (i, 0), value * load(factor, (i, last, 0)))
    for i in range(nodes - 1, -1, -1):
        value = load(x, (i, 0)) * load(factor, (i, last, 0))
        store(x, (i, 0), value)
        for k in range(max(0, i - width), i):
            store(x, (k, 0), load(x, (k, 0)) - load(factor, (i, k - i + last, 0)) * value)
