"""How far estimated spectra lie from true ones.

The loops over bands work in the precision of ``by_band``, and multiply by gains that bring the values to
about 1, so that no square overflows whatever the data's units.
"""

import math
from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined, kernel, subroutine
from fastsr.kernels.vectors import add_to, lanes, load, load_first, splat, store, total, where

BINS, _BIN_SHIFT, _FIRST_BIN = 4096, 17, (127 - 48) << 6
"""Brightness is binned by the leading bits of its square, 64 bins an octave: each is under 1% wide."""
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

    Adds to ``out`` (2, pixels) how many bands are above the floor, and the squared norm. ``by_band`` counts
    the same values for each band.
    """
    bands, width, one = spectra.shape[1], lanes(by_band), splat(by_band, 1)
    for band in range(0, bands, 2 * width):
        count0 = count1 = splat(by_band, 0)
        for pixel in range(len(spectra)):
            stored0, stored1 = _two_vectors(spectra, pixel, band, bands - band, by_band)
            truth0, truth1 = stored0 * gain, stored1 * gain
            kept0, kept1 = where(stored0 > floor, one, 0.0), where(stored1 > floor, one, 0.0)
            count0, count1 = count0 + kept0, count1 + kept1
            out[0, pixel] += total(kept0 + kept1)
            out[1, pixel] += total(truth0 * truth0 + truth1 * truth1)
        store(by_band, (band,), count0)
        store(by_band, (band + width,), count1)


@kernel
def bin_by_brightness(surveyed: np.ndarray, bins: np.ndarray, counts: np.ndarray) -> None:
    """Fill each pixel's bin, and add to ``counts`` (2, BINS) its pixels and its values above the floor."""
    bits = surveyed[1].view(np.int32)
    for pixel in range(len(bins)):
        bins[pixel] = min(max((bits[pixel] >> _BIN_SHIFT) - _FIRST_BIN, 0), BINS - 1)
        counts[0, bins[pixel]] += surveyed[0, pixel] > 0
        counts[1, bins[pixel]] += np.int64(surveyed[0, pixel])


@kernel
def compare(
    spectra: np.ndarray,
    estimates: np.ndarray,
    start: int,
    floor: float,
    gain: float,
    estimate_gain: float,
    by_band: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add three sums over the bands to ``out`` (estimates, 3, pixels), for the pixels from ``start`` on.

    They are of the relative error above the floor, the squared miss, and the miss times the truth. The
    relative errors are added to ``by_band`` (estimates, padded bands) too. A pixel's estimates lie side by
    side in its row, and share the division.
    """
    bands, width = spectra.shape[1], lanes(by_band)
    for band in range(0, bands, 2 * width):
        for row in range(len(estimates)):
            pixel = start + row
            stored0, stored1 = _two_vectors(spectra, pixel, band, bands - band, by_band)
            truth0, truth1 = stored0 * gain, stored1 * gain
            inverse0, inverse1 = 1.0 / truth0, 1.0 / truth1
            for one in range(len(by_band)):
                guess0, guess1 = _two_vectors(estimates, row, one * bands + band, bands - band, by_band)
                miss0, miss1 = guess0 * estimate_gain - truth0, guess1 * estimate_gain - truth1
                error0 = where(stored0 > floor, abs(miss0) * inverse0, 0.0)
                error1 = where(stored1 > floor, abs(miss1) * inverse1, 0.0)
                add_to(by_band, (one, band), error0)
                add_to(by_band, (one, band + width), error1)
                out[one, 0, pixel] += total(error0 + error1)
                out[one, 1, pixel] += total(miss0 * miss0 + miss1 * miss1)
                out[one, 2, pixel] += total(miss0 * truth0 + miss1 * truth1)


@kernel
def conclude(
    surveyed: np.ndarray, bins: np.ndarray, bands: int, errors: np.ndarray, by_brightness: np.ndarray
) -> None:
    """Turn the sums of ``compare``, padded to whole vectors, into each pixel's MRAE, RMSE and angle.

    A pixel with no band above the floor gets an MRAE of -1 and an angle of 0. An estimate that is not a
    number is infinitely wrong. A pixel's relative errors are added to its bin of ``by_brightness``.
    """
    for pixel in range(0, len(bins), lanes(errors)):
        count, norm = load(surveyed, (0, pixel)), load(surveyed, (1, pixel))
        square, along = load(errors, (1, pixel)), load(errors, (2, pixel))
        # From the miss, not from a cosine, which rounds to 1 at small angles.
        between = angle(np.sqrt(max(norm * square - along * along, 0.0)), norm + along)
        store(errors, (0, pixel), where(count > 0.0, min(load(errors, (0, pixel)) / count, np.inf), -1.0))
        store(errors, (1, pixel), np.sqrt(min(square * (1 / bands), np.inf)))
        store(errors, (2, pixel), where(count > 0.0, where(square < np.inf, between, math.pi / 2), 0.0))
    for pixel in range(len(bins)):
        by_brightness[bins[pixel]] += max(errors[0, pixel], 0.0) * surveyed[0, pixel]
