"""How much each pixel can move a relative fit."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.losses import Pixels
from fastsr.kernels.stages import place, reach
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import lanes, load, load_first, reciprocal, splat, total, where


@kernel
def root_leverage(
    design: Any, pixels: Pixels, probe: np.ndarray, typical: np.ndarray, tile: np.ndarray, out: np.ndarray
) -> None:
    """``|probe @ features| * |typical / spectrum|``, over the bands above the floor, and at most 1e30.

    ``probe`` is an inverse square root of the Gram matrix, projected on a few directions. ``typical`` is
    (1, padded bands), in the units of the stored spectra. ``tile`` is (2, TILE) of scratch space.
    """
    bands = pixels.spectra.shape[1]
    for start in range(0, len(out), TILE):
        count = min(TILE, len(out) - start)
        place(design, pixels.responses, start, count)
        reach(design, probe, tile)
        for t in range(count):
            pixel = np.uint64(start + t)  # Unsigned indices need no wraparound.
            floor = splat(tile, pixels.floor[pixel])
            darkness = splat(tile, 0)
            for band in range(0, bands, lanes(tile)):
                stored = load_first(pixels.spectra, (pixel, band), bands - band, tile)
                inverse = where(stored > floor, reciprocal(max(stored, abs(floor))), 0)
                ratio = load(typical, (0, band)) * inverse
                darkness += ratio * ratio
            tile[1, t] = total(darkness)
        scores = out[start : start + count]
        for t in range(count):
            score = np.sqrt(np.float64(tile[0, t]) * tile[1, t])
            scores[t] = score if score < 1e30 else 1e30


@kernel
def pick(chances: np.ndarray, offset: float, rows: np.ndarray) -> int:
    """Fill ``rows`` with pixels evenly spaced along the running sum of their chances, and say how many.

    That spreads a sample over its scene, and needs one random number, ``offset``, from 0 to 1.
    """
    count = 0
    for pixel in range(len(chances)):
        offset += min(chances[pixel], 1)
        if offset >= count + 1:
            rows[count] = pixel
            count += 1
    return count
