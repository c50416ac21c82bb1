"""Loads a tile of responses, and brings those beyond the training range back inside it."""

from typing import Any, NamedTuple

import numpy as np

from fastsr.kernels.jit import inlined
from fastsr.kernels.tiles import TILE, transform
from fastsr.kernels.vectors import lanes, load, splat, store


class Guard(NamedTuple):
    """A region around black: where ``z = ellipsoid @ x`` has ``|z| <= 1`` and ``facets @ z <= 1``.

    Both may be empty. There are facets only where z has three coordinates.
    """

    ellipsoid: np.ndarray
    facets: np.ndarray
    hollow: float = 0.0
    """Responses with ``|z|`` under this are outside too."""


@inlined
def load_tile(responses: np.ndarray, start: int, count: int, x: np.ndarray) -> None:
    """Transpose ``count`` responses into ``x`` (channels, TILE). The pixels past them are black."""
    if x.shape[0] == 3 and count == TILE:  # With constant strides, this vectorises across pixels.
        flat = responses[start:].reshape(-1)
        for t in range(TILE):
            x[0, t] = flat[3 * t]
            x[1, t] = flat[3 * t + 1]
            x[2, t] = flat[3 * t + 2]
        return
    for channel in range(np.uint64(x.shape[0])):
        for t in range(np.uint64(count)):  # Unsigned indices need no wraparound.
            x[channel, t] = responses[np.uint64(start) + t, channel]
        for t in range(np.uint64(count), np.uint64(TILE)):
            x[channel, t] = 0


@inlined
def _at(z: np.ndarray, t: int) -> tuple[Any, Any, Any]:
    return load(z, (0, t)), load(z, (1, t)), load(z, (2, t))


@inlined
def _reach(facet: np.ndarray, point: tuple[Any, Any, Any], least: Any) -> Any:
    return max(point[0] * facet[0] + point[1] * facet[1] + point[2] * facet[2], least)


@inlined
def apply_guard(guard: Guard, x: np.ndarray, gain: np.ndarray, z: np.ndarray) -> None:
    """Fill ``gain`` with the factor nearest to 1 that brings each pixel inside, and divide ``x`` by it.

    A pixel with a response that is not finite gets a gain of NaN. ``z`` is scratch space.
    """
    transform(guard.ellipsoid, x, z, 0)
    facets = guard.facets
    width = lanes(x)
    for t in range(0, TILE, width):
        squares = splat(x, 0)
        for row in range(len(guard.ellipsoid)):
            squares += load(z, (row, t)) * load(z, (row, t))
        least = min(max(squares * guard.hollow**-2, 1e-60), 1) if guard.hollow else splat(x, 1)
        store(gain, (0, t), np.sqrt(max(squares, least)))
    for t in range(0, TILE if len(facets) else 0, 3 * width):  # Three vectors share each facet's loads.
        first, second, third = _at(z, t), _at(z, t + width), _at(z, t + 2 * width)
        a, b, c = load(gain, (0, t)), load(gain, (0, t + width)), load(gain, (0, t + 2 * width))
        for facet in facets:
            a, b, c = _reach(facet, first, a), _reach(facet, second, b), _reach(facet, third, c)
        store(gain, (0, t), a)
        store(gain, (0, t + width), b)
        store(gain, (0, t + 2 * width), c)
    for t in range(0, TILE, width):
        factor = load(gain, (0, t))
        for channel in range(x.shape[0]):
            factor += load(x, (channel, t)) * 0
        store(gain, (0, t), factor)
        inverse = 1 / factor
        for channel in range(x.shape[0]):
            store(x, (channel, t), load(x, (channel, t)) * inverse)
