"""Square roots of Gram matrices that may be singular."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def pivoted_cholesky(grams: np.ndarray, tolerance: float, roots: np.ndarray, inverses: np.ndarray) -> int:
    """Fill zeros with R, for which ``gram = R' R``, and with S, for which ``R S' = I``. Give the top rank.

    All are (matrices, size, size). Each row takes out the feature that the rows before it explain least,
    until no feature has more than ``tolerance`` of its own square left. The other rows stay zero.
    """
    size = grams.shape[1]
    top = 0
    left = np.empty(size)
    for m in range(len(grams)):
        gram = grams[m]
        root = roots[m]
        inverse = inverses[m]
        for i in range(size):
            left[i] = gram[i, i] > 0
        for row in range(size):
            pivot = 0
            for i in range(size):
                pivot = i if left[i] > left[pivot] else pivot
            if not left[pivot] > tolerance:
                break
            r = root[row]
            s = inverse[row]
            for i in range(size):
                r[i] = gram[pivot, i]
            s[pivot] = 1
            for earlier in range(row):
                factor = root[earlier, pivot]
                for i in range(size):
                    r[i] -= factor * root[earlier, i]
                    s[i] -= factor * inverse[earlier, i]
            scale = 1 / np.sqrt(left[pivot] * gram[pivot, pivot])
            for i in range(size):
                r[i] = r[i] * scale if left[i] else 0.0
                s[i] = s[i] * scale
                left[i] -= r[i] ** 2 / gram[i, i] if left[i] else 0.0
            r[pivot] = 1 / scale
            left[pivot] = 0
            top = max(top, row + 1)
    return top
