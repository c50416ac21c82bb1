"""From spectra to responses (equation 2)."""

import numpy as np

from fastsr.kernels.jit import kernel
from fastsr.kernels.vectors import lanes, load, load_first, splat, store_first, total


@kernel
def respond(spectra: np.ndarray, curves: np.ndarray, out: np.ndarray) -> bool:
    """``out = spectra @ curves.T``, and whether all of it is finite.

    ``curves`` is (channels + 2, padded bands), zero past the last channel: three channels share each load.
    """
    bands, channels = spectra.shape[1], out.shape[1]
    poison = 0.0
    for pixel in range(len(spectra)):
        for channel in range(0, channels, 3):
            first = second = third = splat(curves, 0)
            for band in range(0, bands, lanes(curves)):
                values = load_first(spectra, (pixel, band), bands - band, curves)
                first += values * load(curves, (channel, band))
                second += values * load(curves, (channel + 1, band))
                third += values * load(curves, (channel + 2, band))
            out[pixel, channel] = total(first)
            poison += out[pixel, channel] * 0
            if channel + 1 < channels:
                out[pixel, channel + 1] = total(second)
            if channel + 2 < channels:
                out[pixel, channel + 2] = total(third)
    return poison == 0


@kernel
def make_consistent(
    responses: np.ndarray, curves: np.ndarray, inverse: np.ndarray, spectra: np.ndarray
) -> None:
    """Add to each spectrum the least that makes it give its responses.

    ``curves`` is the camera, and ``inverse`` its pseudo-inverse, each as (channels, padded bands).
    """
    bands, misses = spectra.shape[1], np.empty(responses.shape[1])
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
def extremes(responses: np.ndarray) -> np.ndarray:
    """(2, channels): each channel's least and greatest."""
    result = np.empty((2, responses.shape[1]))
    for channel in range(responses.shape[1]):
        low, high = np.inf, -np.inf
        for pixel in range(len(responses)):
            if not low <= responses[pixel, channel] <= high:
                low, high = min(low, responses[pixel, channel]), max(high, responses[pixel, channel])
        result[0, channel], result[1, channel] = low, high
    return result
