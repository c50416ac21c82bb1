"""How much each pixel can move a relative fit."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.losses import Pixels
from fastsr.kernels.stages import place, predict
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import lanes, load, load_first, reciprocal, splat, total, where


@kernel
def root_leverage(
    design: Any, pixels: Pixels, probe: np.ndarray, typical: np.ndarray, tile: np.ndarray, out: np.ndarray
) -> None:
    """``|features @ probe| * |typical / spectrum|``, over the bands above the floor.

    ``probe`` is an inverse square root of the Gram matrix, projected on random directions. ``typical`` is
    (1, padded bands), in the units of the stored spectra.
    """
    bands = pixels.spectra.shape[1]
    for start in range(0, len(out), TILE):
        count = min(TILE, len(out) - start)
        place(design, pixels.responses, start, count)
        predict(design, probe, tile)
        for t in range(count):
            reach = darkness = splat(tile, 0)
            for column in range(0, tile.shape[1], lanes(tile)):
                reach += load(tile, (t, column)) * load(tile, (t, column))
            for band in range(0, bands, lanes(tile)):
                stored = load_first(pixels.spectra, (start + t, band), bands - band, tile)
                floor = splat(tile, pixels.floor[start + t])
                ratio = where(
                    stored > floor, load(typical, (0, band)) * reciprocal(max(stored, abs(floor))), 0
                )
                darkness += ratio * ratio
            out[start + t] = np.sqrt(np.float64(total(reach)) * total(darkness))
