"""How far estimated spectra lie from true ones.

The loops over bands work in the precision of ``by_band``, and multiply by gains that bring the values to
about 1, so that no square overflows whatever the data's units.
"""

import math
from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined, kernel, subroutine
from fastsr.kernels.vectors import lanes, load, load_first, splat, store, total, where

BINS = 4096
"""Brightness is binned by the leading bits of its square, 64 bins an octave: each is under 1% wide."""
_BIN_SHIFT = 17
_FIRST_BIN = (127 - 48) << 6
RUN = 1024
"""Pixels whose sums by band share a row: few enough for float32, and for the cache."""
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in range(9, -1, -1))


@subroutine
def angle(y: Any, x: Any) -> Any:
    """``arctan2`` of vectors, to 1e-9, for ``y >= 0``. It gives a right angle at the origin."""
    small, large = min(y, abs(x)), max(y, abs(x))
    folded = small > large * (math.sqrt(2) - 1)
    ratio = where(folded, small - large, small) / max(where(folded, small + large, large), 1e-35)
    square = ratio * ratio
    series = square * _ARCTANGENT[0] + _ARCTANGENT[1]
    for k in range(2, len(_ARCTANGENT)):
        series = series * square + _ARCTANGENT[k]
    result = where(folded, series * ratio + math.pi / 4, series * ratio)
    result = where(y < abs(x), result, math.pi / 2 - result)
    return where(x < 0.0, math.pi - result, result)


@inlined
def _two_vectors(values: np.ndarray, row: int, column: int, wanted: int, like: np.ndarray) -> Any:
    width = lanes(like)
    first = load_first(values, (row, column), wanted, like)
    return first, load_first(values, (row, column + width), wanted - width, like)


@kernel
def survey(spectra: np.ndarray, floor: float, gain: float, by_band: np.ndarray, out: np.ndarray) -> None:
    """What all estimates of some true spectra share.

    Adds to ``out`` (2, pixels) how many bands are above the floor, and the squared norm. ``by_band``
    (runs, padded bands) counts the same values for each band.
    """
    pixels, bands = spectra.shape
    width = lanes(by_band)
    one = splat(by_band, 1)
    for run in range(len(by_band)):
        for band in range(0, bands, 2 * width):
            count0 = count1 = splat(by_band, 0)
            for pixel in range(run * RUN, min(run * RUN + RUN, pixels)):
                stored0, stored1 = _two_vectors(spectra, pixel, band, bands - band, by_band)
                truth0, truth1 = stored0 * gain, stored1 * gain
                kept0, kept1 = where(stored0 > floor, one, 0.0), where(stored1 > floor, one, 0.0)
                count0, count1 = count0 + kept0, count1 + kept1
                out[0, pixel] += total(kept0 + kept1)
                out[1, pixel] += total(truth0 * truth0 + truth1 * truth1)
            store(by_band, (run, band), count0)
            store(by_band, (run, band + width), count1)


@kernel
def compare(
    spectra: np.ndarray,
    estimates: np.ndarray,
    floor: float,
    gain: float,
    estimate_gain: float,
    by_band: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add three sums over the bands to ``out`` (3, pixels).

    They are of the relative error above the floor, the squared miss, and the miss times the truth.
    ``by_band`` (runs, padded bands) gets the sums of the relative errors for each band.
    """
    pixels, bands = spectra.shape
    width = lanes(by_band)
    for run in range(len(by_band)):
        for band in range(0, bands, 2 * width):
            sum0 = sum1 = splat(by_band, 0)
            for pixel in range(run * RUN, min(run * RUN + RUN, pixels)):
                stored0, stored1 = _two_vectors(spectra, pixel, band, bands - band, by_band)
                guess0, guess1 = _two_vectors(estimates, pixel, band, bands - band, by_band)
                truth0, truth1 = stored0 * gain, stored1 * gain
                miss0, miss1 = guess0 * estimate_gain - truth0, guess1 * estimate_gain - truth1
                error0 = where(stored0 > floor, abs(miss0) / truth0, 0.0)
                error1 = where(stored1 > floor, abs(miss1) / truth1, 0.0)
                sum0, sum1 = sum0 + error0, sum1 + error1
                out[0, pixel] += total(error0 + error1)
                out[1, pixel] += total(miss0 * miss0 + miss1 * miss1)
                out[2, pixel] += total(miss0 * truth0 + miss1 * truth1)
            store(by_band, (run, band), sum0)
            store(by_band, (run, band + width), sum1)


@kernel
def conclude(surveyed: np.ndarray, bands: int, errors: np.ndarray) -> None:
    """Turn the sums of ``compare``, padded to whole vectors, into each pixel's MRAE, RMSE and angle.

    A pixel with no band above the floor gets an MRAE of -1 and an angle of 0. An estimate that is not a
    number is infinitely wrong.
    """
    for pixel in range(0, errors.shape[1], lanes(errors)):
        count = load(surveyed, (0, pixel))
        norm = load(surveyed, (1, pixel))
        square = load(errors, (1, pixel))
        along = load(errors, (2, pixel))
        # From the miss, not from a cosine, which rounds to 1 at small angles.
        between = angle(np.sqrt(max(norm * square - along * along, 0.0)), norm + along)
        store(errors, (0, pixel), where(count > 0.0, min(load(errors, (0, pixel)) / count, np.inf), -1.0))
        store(errors, (1, pixel), np.sqrt(min(square * (1 / bands), np.inf)))
        store(errors, (2, pixel), where(count > 0.0, where(square < np.inf, between, math.pi / 2), 0.0))


@kernel
def bin_by_brightness(surveyed: np.ndarray, mrae: np.ndarray, out: np.ndarray) -> None:
    """Add to ``out`` (BINS, 3) the pixels that have an MRAE, their values above the floor, and the errors."""
    bits = surveyed[1].view(np.int32)
    for pixel in range(len(mrae)):
        values = surveyed[0, pixel]
        if values > 0:
            row = min(max((bits[pixel] >> _BIN_SHIFT) - _FIRST_BIN, 0), BINS - 1)
            out[row, 0] += 1
            out[row, 1] += values
            out[row, 2] += values * mrae[pixel]
