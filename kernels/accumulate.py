"""The training kernel: expansion, prediction, loss, gradient and Gram matrices, fused tile by tile."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.losses import SQUARES, Loss, Pixels, weigh
from fastsr.kernels.stages import add_gradient, add_gram, add_shared_gram, place, predict
from fastsr.kernels.tiles import TILE


@kernel
def accumulate(
    design: Any,
    pixels: Pixels,
    loss: Loss,
    coefficients: np.ndarray,
    tile: np.ndarray,
    sums: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Add to the totals, gradients and Gram matrices in ``sums``, each (groups, rows, padded bands).

    The pixels are equal runs, one for each group, and each group has its own coefficients. Empty coefficients
    stand for zeros, and an empty sum is skipped. ``tile`` is (2, TILE, padded bands) of scratch space.
    """
    totals, gradient, gram = sums
    curved = gram.size > 0 or loss.duals.size > 0
    length = len(pixels.responses) // len(totals)
    for group in range(len(totals)):
        for start in range(group * length, (group + 1) * length, TILE):
            count = min(TILE, (group + 1) * length - start)
            place(design, pixels.responses, start, count)
            if coefficients.size:
                predict(design, coefficients[group], tile[0])
            else:
                tile[0].fill(0)
            weigh(loss, curved, group, pixels, start, count, tile, totals[group])
            if gradient.size:
                add_gradient(design, tile[0], gradient[group])
            if gram.size and loss.kind == SQUARES:
                add_shared_gram(design, tile[1], gram[group])
            elif gram.size:
                add_gram(design, tile[1], gram[group])
