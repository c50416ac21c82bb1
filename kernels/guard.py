"""Loads a tile of responses, and brings those beyond the training range back inside it."""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.jit import subroutine
from fastsr.kernels.tiles import TILE, transform
from fastsr.kernels.vectors import lanes, load, splat, store


class Guard(NamedTuple):
    """A convex region around black: where ``z = ellipsoid @ x`` has ``|z| <= 1`` and ``facets @ z <= 1``.

    Both may be empty. There are facets only where z has three coordinates.
    """

    ellipsoid: np.ndarray
    facets: np.ndarray


@subroutine
def load_tile(responses: np.ndarray, start: int, count: int, x: np.ndarray) -> None:
    """Transpose ``count`` responses into ``x`` (channels, TILE). The pixels past them are black."""
    for channel in range(np.uint64(x.shape[0])):
        for t in range(np.uint64(count)):  # Unsigned indices need no wraparound.
            x[channel, t] = responses[np.uint64(start) + t, channel]
        for t in range(np.uint64(count), np.uint64(TILE)):
            x[channel, t] = 0


@subroutine
def apply_guard(guard: Guard, x: np.ndarray, gain: np.ndarray, z: np.ndarray) -> None:
    """Fill ``gain`` with the least factor, at least 1, that brings each pixel inside, and divide ``x`` by it.

    A pixel with a response that is not finite gets a gain of NaN. ``z`` is scratch space.
    """
    transform(guard.ellipsoid, x, z, 0)
    facets = guard.facets
    for t in range(0, TILE, lanes(x)):
        squares = splat(x, 0)
        for row in range(len(guard.ellipsoid)):
            squares += load(z, (row, t)) * load(z, (row, t))
        factor = np.sqrt(max(squares, 1))
        if len(facets):
            a, b, c = load(z, (0, t)), load(z, (1, t)), load(z, (2, t))
            for row in range(len(facets)):
                factor = max(a * facets[row, 0] + b * facets[row, 1] + c * facets[row, 2], factor)
        for channel in range(x.shape[0]):
            factor += load(x, (channel, t)) * 0
        store(gain, (0, t), factor)
        inverse = 1 / factor
        for channel in range(x.shape[0]):
            store(x, (channel, t), load(x, (channel, t)) * inverse)
