"""From responses to spectra."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.stages import place, predict
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import lanes, load, splat, store_first


@kernel
def reconstruct(
    design: Any, responses: np.ndarray, coefficients: np.ndarray, tile: np.ndarray, out: np.ndarray
) -> None:
    """``out = features(responses) @ coefficients``. ``tile`` is (TILE, padded bands) of scratch space."""
    bands = out.shape[1]
    for start in range(0, len(responses), TILE):
        count = min(TILE, len(responses) - start)
        place(design, responses, start, count)
        predict(design, coefficients, tile)
        for t in range(count):
            for band in range(0, bands, lanes(tile)):
                store_first(out, (start + t, band), bands - band, load(tile, (t, band)))


@kernel
def reconstruct_locally(
    responses: np.ndarray, anchors: np.ndarray, maps: np.ndarray, out: np.ndarray
) -> None:
    """``out[i] = responses[i] @ maps[anchors[i]]``, for maps of (anchors, channels, padded bands)."""
    bands = out.shape[1]
    for pixel in range(len(responses)):
        for band in range(0, bands, lanes(maps)):
            spectrum = splat(maps, 0)
            for channel in range(responses.shape[1]):
                spectrum += load(maps, (anchors[pixel], channel, band)) * responses[pixel, channel]
            store_first(out, (pixel, band), bands - band, spectrum + spectrum * 0)  # Infinity becomes NaN.
