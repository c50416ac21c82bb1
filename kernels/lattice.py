"""The stages of a pass for the lattice, in which a pixel touches only the eight nodes around it."""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.guard import load_tile
from fastsr.kernels.jit import subroutine
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import add_to, bits_of, lanes, load, store

LIFT = 0.02
"""Added to a chromaticity under its root, which would be infinitely steep at zero."""
NEIGHBOURS = 14
"""A node itself, and the later half of the 26 around it."""
CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T
_SLOTS = (CORNERS[None] - CORNERS[:, None]) @ (9, 3, 1)
"""Which of a corner's neighbours a later corner is."""


class Cells(NamedTuple):
    """A lattice with one thread's scratch space. Its floats have the precision to compute in."""

    balance: np.ndarray
    """(3,): brightness is the sum of the responses times these."""
    placement: np.ndarray
    """(3, 5): each coordinate, in nodes, from the chromaticities' roots, the brightness's bits, and 1."""
    nodes: np.ndarray
    """(3,): how many lie along each coordinate."""
    offsets: np.ndarray
    """(8,) unsigned: from a cell's first corner to each."""
    x: np.ndarray
    first: np.ndarray
    """(1, TILE): each pixel's first corner."""
    weights: np.ndarray
    """(8, TILE): brightness times each corner's share."""


@subroutine
def place(cells: Cells, responses: np.ndarray, start: int, count: int) -> None:
    x = cells.x
    m = cells.placement
    nodes = cells.nodes
    load_tile(responses, start, count, x)
    for t in range(0, TILE, lanes(x)):
        a, b, c = load(x, (0, t)), load(x, (1, t)), load(x, (2, t))
        nan_if_not_finite = a * 0 + b * 0 + c * 0
        a = max(a, 0) * cells.balance[0]
        b = max(b, 0) * cells.balance[1]
        c = max(c, 0) * cells.balance[2]
        brightness = a + b + c
        inverse = 1 / max(brightness, 1e-30)
        a, b, c = np.sqrt(a * inverse + LIFT), np.sqrt(b * inverse + LIFT), np.sqrt(c * inverse + LIFT)
        u = min(max(a * m[0, 0] + b * m[0, 1] + c * m[0, 2] + m[0, 4], 0), nodes[0] - 1)
        v = min(max(a * m[1, 0] + b * m[1, 1] + c * m[1, 2] + m[1, 4], 0), nodes[1] - 1)
        w = min(max(bits_of(brightness) * m[2, 3] + m[2, 4], 0), nodes[2] - 1)
        i, j, k = (
            min(np.floor(u), nodes[0] - 2),
            min(np.floor(v), nodes[1] - 2),
            min(np.floor(w), nodes[2] - 2),
        )
        store(cells.first, (0, t), (i * nodes[1] + j) * nodes[2] + k)
        u = u - i
        v = v - j
        w = w - k
        brightness = brightness + nan_if_not_finite
        for corner in range(8):
            share = (u if corner & 4 else 1 - u) * (v if corner & 2 else 1 - v) * (w if corner & 1 else 1 - w)
            store(cells.weights, (corner, t), share * brightness)


@subroutine
def predict(cells: Cells, table: np.ndarray, out: np.ndarray) -> None:
    weights = cells.weights
    offsets = cells.offsets
    width = lanes(table)
    for band in range(table.shape[1] - 2 * width, -1, -2 * width):  # In the same order as a matrix product.
        for t in range(TILE):
            node = np.uint64(np.int32(cells.first[0, t]))
            left = load(table, (node, band)) * weights[0, t]
            right = load(table, (node, band + width)) * weights[0, t]
            for corner in range(1, 8):
                left += load(table, (node + offsets[corner], band)) * weights[corner, t]
                right += load(table, (node + offsets[corner], band + width)) * weights[corner, t]
            store(out, (t, band), left)
            store(out, (t, band + width), right)


@subroutine
def reach(cells: Cells, probe: np.ndarray, out: np.ndarray) -> None:
    """The probe has one row."""
    for t in range(TILE):
        first = np.uint64(np.int32(cells.first[0, t]))
        along = probe[0, first] * cells.weights[0, t]
        for corner in range(1, 8):
            along += probe[0, first + cells.offsets[corner]] * cells.weights[corner, t]
        out[0, t] = along * along


@subroutine
def add_gradient(cells: Cells, slopes: np.ndarray, gradient: np.ndarray) -> None:
    width = lanes(slopes)
    for band in range(0, slopes.shape[1], 2 * width):  # Neighbouring pixels wait for each other's sums.
        for t in range(TILE):
            first = np.uint64(np.int32(cells.first[0, t]))
            left = load(slopes, (t, band))
            right = load(slopes, (t, band + width))
            for corner in range(8):
                node = first + cells.offsets[corner]
                weight = cells.weights[corner, t]
                add_to(gradient, (node, band), left * weight)
                add_to(gradient, (node, band + width), right * weight)


@subroutine
def add_gram(cells: Cells, curvatures: np.ndarray, gram: np.ndarray) -> None:
    for t in range(TILE):
        node = np.int64(cells.first[0, t])
        for band in range(0, curvatures.shape[1], 2 * lanes(curvatures)):
            left, right = load(curvatures, (t, band)), load(curvatures, (t, band + lanes(curvatures)))
            for corner in range(8):
                row = (node + np.int64(cells.offsets[corner])) * NEIGHBOURS
                for later in range(corner, 8):
                    product = cells.weights[corner, t] * cells.weights[later, t]
                    add_to(gram, (row + _SLOTS[corner, later], band), left * product)
                    add_to(gram, (row + _SLOTS[corner, later], band + lanes(curvatures)), right * product)


@subroutine
def add_shared_gram(cells: Cells, curvatures: np.ndarray, gram: np.ndarray) -> None:
    for t in range(TILE):
        for corner in range(8):
            row = (np.int64(cells.first[0, t]) + np.int64(cells.offsets[corner])) * NEIGHBOURS
            for later in range(corner, 8):
                product = cells.weights[corner, t] * cells.weights[later, t]
                gram[row + _SLOTS[corner, later], 0] += curvatures[t, 0] * product
