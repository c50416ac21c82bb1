"""The losses on one tile: from predictions to their slopes and weights."""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.jit import subroutine
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import add_to, lanes, load, load_first, splat, store, where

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

COUNT, LOSS, SMOOTHED, ALIGNED = range(4)
"""The rows of the totals: values above the floor, their loss, their smoothed loss, and slope times error."""


class Pixels(NamedTuple):
    """Valid pixels: every response and value is finite."""

    responses: np.ndarray
    """(pixels, channels) float64, scaled."""
    spectra: np.ndarray
    """(pixels, bands), as stored."""
    gain: float
    """What scales the spectra."""
    floor: np.ndarray
    """(pixels,), in the units of ``spectra``."""
    weight: np.ndarray
    """(pixels,): how many pixels each stands for."""


class Loss(NamedTuple):
    kind: int
    smoothing: np.ndarray
    """(groups, padded bands): h."""
    duals: np.ndarray
    """(pixels, 2, padded bands), or empty: each value's slope as a line in its error, at the last step.
    They only steer the curvature, and they outgrow the cache, so they are float32."""


@subroutine
def weigh(
    loss: Loss, group: int, pixels: Pixels, start: int, count: int, tile: np.ndarray, totals: np.ndarray
) -> None:
    """Turn predictions in ``tile[0]`` into the loss's slopes there, and its curvatures in ``tile[1]``."""
    bands = pixels.spectra.shape[1]
    zero = splat(tile, 0)
    for band in range(0, tile.shape[2], lanes(tile)):
        h = load(loss.smoothing, (group, band))
        counted = plain = smoothed = aligned = zero
        for t in range(count):
            pixel = start + t
            stored = load_first(pixels.spectra, (pixel, band), bands - band, tile)
            kept = stored > pixels.floor[pixel]
            weight = where(kept, splat(tile, pixels.weight[pixel]), 0)
            counted += weight
            error = load(tile, (0, t, band)) - stored * pixels.gain
            if loss.kind == SQUARES:
                weight, inverse = splat(tile, pixels.weight[pixel]), splat(tile, 1)
            else:
                inverse = where(kept, 1 / (stored * pixels.gain), 0)
                error *= inverse
            if loss.kind == SCORE:
                plain += weight * abs(error)
                continue
            if loss.kind <= RELATIVE_SQUARES:
                plain += weight * error * error
                slope, curvature = error, splat(tile, 1)
            elif loss.kind == REWEIGHTED:
                plain += weight * abs(error)
                curvature = min(1 / abs(error), 1e6)
                slope = zero - curvature
            else:
                size = np.sqrt(error * error + h * h)
                shrink = 1 / size
                slope = dual = error * shrink
                plain += weight * abs(error)
                smoothed += weight * size
                aligned += weight * slope * error
                if len(loss.duals):
                    # Chan, Golub and Mulet's primal-dual step: damped only where the error has changed sign.
                    level = load_first(loss.duals, (pixel, 0, band), lanes(tile), tile)
                    rise = load_first(loss.duals, (pixel, 1, band), lanes(tile), tile)
                    dual = max(min(level + rise * error, 1), -1)
                curvature = (1 - dual * slope) * shrink
                if len(loss.duals):
                    store(loss.duals, (pixel, 0, band), slope - curvature * error)
                    store(loss.duals, (pixel, 1, band), curvature)
            store(tile, (0, t, band), weight * inverse * slope)
            store(tile, (1, t, band), weight * inverse * inverse * curvature)
        for t in range(count, TILE):
            store(tile, (0, t, band), zero)
            store(tile, (1, t, band), zero)
        add_to(totals, (COUNT, band), counted)
        add_to(totals, (LOSS, band), plain)
        add_to(totals, (SMOOTHED, band), smoothed)
        add_to(totals, (ALIGNED, band), aligned)
