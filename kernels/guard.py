"""Loads a tile of responses, and brings those beyond the training range back inside it."""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.expansions import combine_channels
from fastsr.kernels.jit import subroutine
from fastsr.kernels.tiles import TILE
from fastsr.kernels.vectors import lanes, load, splat, store


class Guard(NamedTuple):
    """A convex region around black: where ``|ellipsoid @ x| <= 1`` and ``facets @ x <= 1``. Both may be empty."""

    ellipsoid: np.ndarray
    facets: np.ndarray


@subroutine
def load_guarded(
    guard: Guard, responses: np.ndarray, start: int, count: int, x: np.ndarray, gain: np.ndarray
) -> None:
    """Fill ``gain`` with the least factor, at least 1, that brings each pixel inside, and ``x`` with the quotient.

    Pixels past ``count`` are black. A pixel with a response that is not finite gets a gain of NaN.
    """
    for channel in range(x.shape[0]):
        for t in range(count):
            x[channel, t] = responses[start + t, channel]
        for t in range(count, TILE):
            x[channel, t] = 0
    for t in range(0, TILE, lanes(x)):
        squares = splat(x, 0)
        for row in range(len(guard.ellipsoid)):
            along = combine_channels(x, guard.ellipsoid, row, t)
            squares += along * along
        store(gain, (0, t), np.sqrt(max(squares, 1)))
    for row in range(len(guard.facets)):
        for t in range(0, TILE, lanes(x)):
            store(gain, (0, t), max(combine_channels(x, guard.facets, row, t), load(gain, (0, t))))
    for t in range(0, TILE, lanes(x)):
        factor = load(gain, (0, t))
        for channel in range(x.shape[0]):
            factor += load(x, (channel, t)) * 0
        store(gain, (0, t), factor)
        inverse = 1 / factor
        for channel in range(x.shape[0]):
            store(x, (channel, t), load(x, (channel, t)) * inverse)
