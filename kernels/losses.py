"""The losses on one tile: from predictions to their slopes and weights."""

from typing import Any, NamedTuple

import numpy as np

from fastsr.kernels.jit import inlined, subroutine
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import (
    add_to,
    lanes,
    load,
    load_first,
    reciprocal,
    reciprocal_root,
    splat,
    store,
    where,
)

SQUARES = 0
"""Half the squared error (equation 14). It knows no floor."""
RELATIVE_SQUARES = 1
"""Half the squared relative error (equation 21)."""
ABSOLUTE = 2
"""The absolute relative error e (equation 24), with the slope and curvature of sqrt(e^2 + h^2)."""
REWEIGHTED = 3
"""The same, with Algorithm 1's weights W = min(1 / |e|, 1e6), and slopes that sum to -H'W1."""
SCORE = 4
"""The absolute relative error alone, for validation. It has no derivatives."""

TOTALS = 6
COUNT, LOSS, SMOOTHED, ALIGNED, PROMISED, OVERSHOOT = range(TOTALS)
"""The rows of the totals, which ``engine.sums.Sums`` describes."""


class Pixels(NamedTuple):
    """Valid pixels: every response and value is finite."""

    responses: np.ndarray
    """(pixels, channels) float64, scaled."""
    spectra: np.ndarray
    """(pixels, bands), as stored."""
    gain: float
    """What scales the spectra."""
    floor: np.ndarray
    """(pixels,), in the units of ``spectra``. Relative losses leave out values at or below it. Where it is
    negative, as for noisy data, they weigh smaller values as if they were as large as it."""
    weight: np.ndarray
    """(pixels,): how many pixels each stands for."""


class Loss(NamedTuple):
    kind: int
    smoothing: np.ndarray
    """(groups, padded bands): h."""
    duals: np.ndarray
    """(pixels, 2, padded bands), or empty: each value's slope as a line in its error, at the last step.
    They only steer the curvature, and they outgrow the cache, so they are float32."""
    widening: np.ndarray
    """(pixels, padded bands) float32, or empty: each value's own multiple of h. It needs the duals."""


@inlined
def _stored(pixels: Pixels, pixel: Any, band: int, like: np.ndarray) -> Any:
    return load_first(pixels.spectra, (pixel, band), pixels.spectra.shape[1] - band, like)


@inlined
def _compare(pixels: Pixels, start: int, count: int, band: int, tile: np.ndarray) -> None:
    """For a vector of bands: errors in place of the predictions, and in ``tile[1]`` what makes them relative.

    That is 0 at or below the floor. In a loop of its own, its slow division does not hold up the loss's.
    """
    for t in range(count):
        pixel = np.uint64(start + t)  # Unsigned indices need no wraparound.
        stored = _stored(pixels, pixel, band, tile)
        floor = splat(tile, pixels.floor[pixel])
        store(tile, (0, t, band), load(tile, (0, t, band)) - stored * pixels.gain)
        store(tile, (1, t, band), where(stored > floor, reciprocal(max(stored, abs(floor)) * pixels.gain), 0))


@inlined
def _weigh(
    kind: int,
    curved: bool,
    loss: Loss,
    group: int,
    pixels: Pixels,
    start: int,
    count: int,
    tile: np.ndarray,
    totals: np.ndarray,
) -> None:
    zero = splat(tile, 0)
    for band in range(0, tile.shape[2], lanes(tile)):
        h = load(loss.smoothing, (group, band))
        counted = plain = smoothed = aligned = promised = overshoot = zero
        _compare(pixels, start, count, band, tile)
        for t in range(count):
            pixel = np.uint64(start + t)
            error = load(tile, (0, t, band))
            inverse = load(tile, (1, t, band))
            weight = where(inverse > 0, splat(tile, pixels.weight[pixel]), 0)
            counted += weight
            if kind == SQUARES:
                weight = splat(tile, pixels.weight[pixel])
                inverse = splat(tile, 1)
            error *= inverse
            if kind == SCORE:
                plain += weight * abs(error)
                continue
            if kind <= RELATIVE_SQUARES:
                plain += weight * error * error
                slope = error
                curvature = splat(tile, 1)
            elif kind == REWEIGHTED:
                plain += weight * abs(error)
                curvature = min(1 / abs(error), 1e6)
                slope = curvature * _stored(pixels, pixel, band, tile) * -pixels.gain * inverse
            else:
                own = h
                if curved and len(loss.widening):
                    own = h * load_first(loss.widening, (pixel, band), lanes(tile), tile)
                square = error * error + own * own
                shrink = reciprocal_root(square)
                slope = error * shrink
                plain += weight * abs(error)
                smoothed += weight * square * shrink
                aligned += weight * slope * error
                curvature = (1 - slope * slope) * shrink
                if curved and len(loss.duals):
                    # Chan, Golub and Mulet's primal-dual step: damped only where the error has changed sign.
                    level = load_first(loss.duals, (pixel, 0, band), lanes(tile), tile)
                    rise = load_first(loss.duals, (pixel, 1, band), lanes(tile), tile)
                    dual = level + rise * error
                    promised += weight * dual * error
                    overshoot += max(abs(dual) - 1, 0)
                    curvature = (1 - max(min(dual, 1), -1) * slope) * shrink
                    store(loss.duals, (pixel, 0, band), slope - curvature * error)
                    store(loss.duals, (pixel, 1, band), curvature)
            store(tile, (0, t, band), weight * inverse * slope)
            if curved:
                store(tile, (1, t, band), weight * inverse * inverse * curvature)
        for t in range(count, TILE):
            store(tile, (0, t, band), zero)
            store(tile, (1, t, band), zero)
        add_to(totals, (COUNT, band), counted)
        add_to(totals, (LOSS, band), plain)
        add_to(totals, (SMOOTHED, band), smoothed)
        add_to(totals, (ALIGNED, band), aligned)
        add_to(totals, (PROMISED, band), promised)
        add_to(totals, (OVERSHOOT, band), overshoot)


@subroutine
def weigh(
    loss: Loss,
    curved: bool,
    group: int,
    pixels: Pixels,
    start: int,
    count: int,
    tile: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Turn predictions in ``tile[0]`` into the loss's slopes there and, if ``curved``, its curvatures in
    ``tile[1]``."""
    if loss.kind == ABSOLUTE and not curved:  # RELAD's passes get a loop of their own, with no branches.
        _weigh(ABSOLUTE, False, loss, group, pixels, start, count, tile, totals)
    else:
        _weigh(loss.kind, True, loss, group, pixels, start, count, tile, totals)
