"""From spectra to responses (equation 2)."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined, kernel
from fastsr.kernels.vectors import lanes, load, load_first, splat, store_first, total

GOLDEN_STEP = 2654435769
"""2**32 over the golden ratio."""


@inlined
def _add_products(sums: Any, values: Any, curves: np.ndarray, channel: int, band: int) -> Any:
    return (
        sums[0] + values * load(curves, (channel, band)),
        sums[1] + values * load(curves, (channel + 1, band)),
        sums[2] + values * load(curves, (channel + 2, band)),
    )


@inlined
def _store_totals(sums: Any, out: np.ndarray, pixel: int, channel: int) -> None:
    row = np.uint64(pixel)  # Unsigned indices need no wraparound.
    out[row, np.uint64(channel)] = total(sums[0])
    if channel + 1 < out.shape[1]:
        out[row, np.uint64(channel + 1)] = total(sums[1])
    if channel + 2 < out.shape[1]:
        out[row, np.uint64(channel + 2)] = total(sums[2])


@kernel
def respond(spectra: np.ndarray, curves: np.ndarray, out: np.ndarray) -> bool:
    """``out = spectra @ curves.T``, and whether all of it is finite.

    ``curves`` is (channels + 2, padded bands), zero past the last channel: three channels share each load.
    """
    bands = spectra.shape[1]
    zero = splat(curves, 0)
    nan_if_not_finite = zero
    for channel in range(0, out.shape[1], 3):
        for pixel in range(0, len(spectra), 2):  # Two pixels share each load of the curves.
            other = min(pixel + 1, len(spectra) - 1)
            sums = other_sums = (zero, zero, zero)
            for band in range(0, bands, lanes(curves)):
                values = load_first(spectra, (pixel, band), bands - band, curves)
                other_values = load_first(spectra, (other, band), bands - band, curves)
                sums = _add_products(sums, values, curves, channel, band)
                other_sums = _add_products(other_sums, other_values, curves, channel, band)
            _store_totals(sums, out, pixel, channel)
            _store_totals(other_sums, out, other, channel)
            nan_if_not_finite += (sums[0] + other_sums[0]) * 0
    return total(nan_if_not_finite) == 0


@kernel
def respond_under_lamps(spectra: np.ndarray, curves: np.ndarray, keys: np.ndarray, out: np.ndarray) -> bool:
    """`respond`, with (lamps, channels + 2, padded bands) curves and a lamp for each pixel.

    A pixel's whole-number key picks its lamp. Steps of the golden ratio spread runs of keys evenly.
    """
    lamps, height, width = curves.shape
    rows = curves.reshape(lamps * height, width)
    bands = spectra.shape[1]
    zero = splat(rows, 0)
    nan_if_not_finite = zero
    for pixel in range(len(spectra)):
        lamp = (keys[pixel] * GOLDEN_STEP & 0xFFFFFFFF) * lamps >> 32
        for channel in range(0, out.shape[1], 3):
            sums = (zero, zero, zero)
            for band in range(0, bands, lanes(rows)):
                values = load_first(spectra, (pixel, band), bands - band, rows)
                sums = _add_products(sums, values, rows, lamp * height + channel, band)
            _store_totals(sums, out, pixel, channel)
            nan_if_not_finite += sums[0] * 0
    return total(nan_if_not_finite) == 0


@kernel
def make_consistent(
    responses: np.ndarray, curves: np.ndarray, inverse: np.ndarray, spectra: np.ndarray
) -> None:
    """Add to each spectrum the least that makes it give its responses.

    ``curves`` is the camera, and ``inverse`` its pseudo-inverse, each as (channels, padded bands).
    """
    bands = spectra.shape[1]
    misses = np.empty(responses.shape[1])
    for pixel in range(len(spectra)):
        for channel in range(len(misses)):
            seen = splat(curves, 0)
            for band in range(0, bands, lanes(curves)):
                seen += load_first(spectra, (pixel, band), bands - band, curves) * load(
                    curves, (channel, band)
                )
            misses[channel] = responses[pixel, channel] - total(seen)
        for band in range(0, bands, lanes(curves)):
            values = load_first(spectra, (pixel, band), bands - band, curves)
            for channel in range(len(misses)):
                values += load(inverse, (channel, band)) * misses[channel]
            store_first(spectra, (pixel, band), bands - band, values)


@kernel
def _extend(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
    for start in range(0, len(values), len(low)):
        run = values[start : start + len(low)]
        for i in range(len(run)):
            low[i] = run[i] if run[i] < low[i] else low[i]
            high[i] = run[i] if run[i] > high[i] else high[i]


def extremes(responses: np.ndarray) -> np.ndarray:
    """(2, channels): each channel's least and greatest. They are kept for many pixels, to fill vectors."""
    low = np.full((64, responses.shape[1]), np.inf)
    high = -low
    _extend(responses.reshape(-1), low.reshape(-1), high.reshape(-1))
    return np.array([low.min(axis=0), high.max(axis=0)])
