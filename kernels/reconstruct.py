"""From responses to spectra."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.stages import place, predict
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import lanes, load, splat, store_first

SPILL = 32
"""Rows that a tile's padding can run over."""


@kernel
def reconstruct(
    design: Any, responses: np.ndarray, coefficients: np.ndarray, spare: np.ndarray, out: np.ndarray
) -> None:
    """``out = features(responses) @ coefficients``.

    Results go straight from the registers to ``out``. A pixel's padding runs over into the next, which is
    written later, so only the last tiles go by way of ``spare``, which is (TILE + SPILL, bands).
    """
    for start in range(0, len(responses), TILE):
        count = min(TILE, len(responses) - start)
        direct = start + TILE + SPILL <= len(responses)
        place(design, responses, start, count)
        predict(design, coefficients, out[start:] if direct else spare)
        for t in range(0 if direct else count):
            for band in range(out.shape[1]):
                out[start + t, band] = spare[t, band]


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
