"""Where a pixel lies among the training colours, and from that its flags and its interval."""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.guard import load_tile
from fastsr.kernels.jit import kernel, subroutine
from fastsr.kernels.lattice import LIFT, predict
from fastsr.kernels.tiles import TILE, transform
from fastsr.kernels.vectors import lanes, load, load_first, splat, store, store_first, total, where

CLIPPED = 1
UNFAMILIAR = 2
DARK = 4
NO_DATA = 8


class Locator(NamedTuple):
    """The way from responses to a colour and a brightness, with one thread's scratch space. All float32."""

    balance: np.ndarray
    """(channels, channels): brightness is the sum of ``balance @ responses``, each term at least 0."""
    axes: np.ndarray
    """(axes, channels): from the roots of the terms' shares. The first two span the plane of colours."""
    origin: np.ndarray
    """(axes,)."""
    responses: np.ndarray
    """(channels, TILE)."""
    roots: np.ndarray
    """(channels, TILE)."""
    along: np.ndarray
    """(axes, TILE)."""
    places: np.ndarray
    """(4, TILE): two coordinates in the plane, the squared distance from it, and the brightness."""


@subroutine
def _locate_tile(locator: Locator, responses: np.ndarray, start: int, count: int) -> None:
    """Fill ``places``. A response that is not finite gives a brightness of NaN."""
    roots = locator.roots
    along = locator.along
    places = locator.places
    load_tile(responses, start, count, locator.responses)
    transform(locator.balance, locator.responses, roots, 0)
    for t in range(0, TILE, lanes(roots)):
        brightness = splat(roots, 0)
        for channel in range(len(roots)):
            term = load(roots, (channel, t))
            brightness += max(term, 0) + term * 0
        store(places, (3, t), brightness)
        inverse = 1 / max(brightness, 1e-30)
        for channel in range(len(roots)):
            store(roots, (channel, t), np.sqrt(max(load(roots, (channel, t)) * inverse, 0) + LIFT))
    transform(locator.axes, roots, along, 0)
    for t in range(0, TILE, lanes(roots)):
        store(places, (0, t), load(along, (0, t)) - locator.origin[0])
        store(places, (1, t), load(along, (1, t)) - locator.origin[1])
        squares = splat(roots, 0)
        for axis in range(2, len(along)):
            offset = load(along, (axis, t)) - locator.origin[axis]
            squares += offset * offset
        store(places, (2, t), squares)


@kernel
def locate(locator: Locator, responses: np.ndarray, out: np.ndarray) -> None:
    """Fill (4, pixels) with each pixel's place."""
    for start in range(0, len(responses), TILE):
        count = min(TILE, len(responses) - start)
        _locate_tile(locator, responses, start, count)
        for row in range(4):
            for t in range(0, count, lanes(out)):
                store_first(out, (row, start + t), count - t, load(locator.places, (row, t)))


class Limits(NamedTuple):
    clipped_from: float
    clipped_to: float
    """A pixel is clipped if its greatest response lies strictly between these two."""
    least_response: float
    least_brightness: float
    """It is too dark if its greatest response, or its brightness, is not above these."""
    reach: np.ndarray
    """(cells, cells): the greatest squared distance from the plane at which each colour is familiar."""


@kernel
def flag(locator: Locator, limits: Limits, responses: np.ndarray, out: np.ndarray) -> None:
    """Fill (pixels,) uint8 with the flags. A pixel with no data has no other, and a dark one no colour."""
    x = locator.responses
    places = locator.places
    cells = len(limits.reach)
    reach = limits.reach.reshape(-1)
    indices = locator.along[0]
    known = locator.along[1]
    for start in range(0, len(responses), TILE):
        count = min(TILE, len(responses) - start)
        _locate_tile(locator, responses, start, count)
        for t in range(0, TILE, lanes(x)):
            peak = load(x, (0, t))
            for channel in range(1, len(x)):
                peak = max(load(x, (channel, t)), peak)
            brightness = load(places, (3, t))
            dark = where(
                peak > limits.least_response,
                where(brightness > limits.least_brightness, splat(x, 0), DARK),
                DARK,
            )
            clipped = where(
                peak > limits.clipped_from, where(peak < limits.clipped_to, splat(x, CLIPPED), 0), 0
            )
            flags = where(brightness < np.inf, dark + clipped, NO_DATA)
            store(known, (t,), flags)
            store(places, (2, t), where(flags < DARK, load(places, (2, t)), -np.inf))
            row = np.floor(min(max(load(places, (0, t)) * cells, 0), cells - 1))
            column = np.floor(min(max(load(places, (1, t)) * cells, 0), cells - 1))
            store(indices, (t,), row * cells + column)
        results = out[start : start + count]
        for t in range(count):
            unfamiliar = places[2, t] > reach[np.uint32(np.int32(indices[t]))]
            results[t] = np.int32(known[t]) + UNFAMILIAR * unfamiliar


class Corners(NamedTuple):
    """A table's grid with one thread's scratch space, as the lattice's ``predict`` takes it."""

    nodes: np.ndarray
    """(3,) float32: how many lie along each coordinate."""
    offsets: np.ndarray
    """(8,) unsigned: from a cell's first corner to each."""
    first: np.ndarray
    """(1, TILE): each pixel's first corner."""
    weights: np.ndarray
    """(8, TILE): each corner's share."""


@subroutine
def _weigh(corners: Corners, positions: np.ndarray, start: int, count: int) -> None:
    nodes = corners.nodes
    weights = corners.weights
    for t in range(0, TILE, lanes(weights)):
        at = start + min(t, count - 1)
        wanted = count - t
        u = min(max(load_first(positions, (0, at), wanted, weights), 0), nodes[0] - 1)
        v = min(max(load_first(positions, (1, at), wanted, weights), 0), nodes[1] - 1)
        w = min(max(load_first(positions, (2, at), wanted, weights), 0), nodes[2] - 1)
        i = min(np.floor(u), nodes[0] - 2)
        j = min(np.floor(v), nodes[1] - 2)
        k = min(np.floor(w), nodes[2] - 2)
        store(corners.first, (0, t), (i * nodes[1] + j) * nodes[2] + k)
        u, v, w = u - i, v - j, w - k
        for corner in range(8):
            share = (u if corner & 4 else 1 - u) * (v if corner & 2 else 1 - v) * (w if corner & 1 else 1 - w)
            store(weights, (corner, t), share)


@kernel
def widen(
    corners: Corners,
    table: np.ndarray,
    positions: np.ndarray,
    spectra: np.ndarray,
    least: float,
    quantiles: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    """Put an interval around each of (pixels, bands) spectra: a quantile times the table times a size.

    A value's size is halfway between itself and its spectrum's mean, which counts as at least ``least``.
    ``table`` is (nodes, padded bands), and is interpolated at (3, pixels) ``positions`` into ``tile``.
    ``quantiles`` is (2, padded bands), and ``out`` (2, pixels, bands). Neither end is ever negative.
    """
    bands = spectra.shape[1]
    width = lanes(table)
    means = corners.first[0]
    for start in range(0, len(spectra), TILE):
        count = min(TILE, len(spectra) - start)
        _weigh(corners, positions, start, count)
        predict(corners, table, tile)  # type: ignore[arg-type]  # It reads only the fields that both have.
        for t in range(count):
            sums = splat(table, 0)
            for band in range(0, bands, width):
                sums += abs(load_first(spectra, (start + t, band), bands - band, table))
            means[t] = max(total(sums) * np.float32(1 / bands), np.float32(least))
        for band in range(0, bands, width):
            below = load(quantiles, (0, band)) * 0.5
            above = load(quantiles, (1, band)) * 0.5
            for t in range(count):
                estimate = load_first(spectra, (start + t, band), bands - band, table)
                error = load(tile, (t, band)) * (abs(estimate) + means[t])
                store_first(out, (0, start + t, band), bands - band, max(0, estimate + error * below))
                store_first(out, (1, start + t, band), bands - band, max(0, estimate + error * above))
