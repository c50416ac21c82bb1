"""The dense feature maps, on one tile.

Each turns responses ``x`` (channels, TILE), already divided by the guard's ``gain`` (1, TILE), into the rows of
``out``: gain times the features. Rows beyond the features are its scratch space.
"""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.elementary import exp2, root
from fastsr.kernels.jit import by_type, subroutine
from fastsr.kernels.tiles import TILE, transform
from fastsr.kernels.vectors import lanes, load, splat, store


class Monomials(NamedTuple):
    whitening: np.ndarray
    """(variables, channels)."""
    first_variable: int
    """The row of ``out`` where the variables go."""
    one: int
    """The row of the constant."""
    steps: np.ndarray
    """(products, 3): each row of ``out`` to fill, and the two that it is the product of."""


class Roots(NamedTuple):
    roots: np.ndarray
    """(roots, 3): a row of ``out``, a channel, and which root of it to take. Root 1 keeps its sign."""
    one: int
    steps: np.ndarray


class Gaussians(NamedTuple):
    centres: np.ndarray
    """(centres, channels). The constant follows their rows."""
    rate: float
    """A feature is 2^(rate * squared distance)."""


@subroutine
def _multiply_rows(one: int, steps: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    for t in range(0, TILE, lanes(out)):
        store(out, (one, t), load(gain, (0, t)))
    for step in range(len(steps)):
        row, left, right = steps[step, 0], steps[step, 1], steps[step, 2]
        for t in range(0, TILE, lanes(out)):
            store(out, (row, t), load(out, (left, t)) * load(out, (right, t)))


@subroutine
def _monomials(terms: Monomials, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    transform(terms.whitening, x, out, terms.first_variable)
    _multiply_rows(terms.one, terms.steps, gain, out)


@subroutine
def _roots(terms: Roots, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(terms.roots)):
        row, channel, n = terms.roots[i, 0], terms.roots[i, 1], terms.roots[i, 2]
        for t in range(0, TILE, lanes(out)):
            value = load(x, (channel, t))
            store(out, (row, t), value if n == 1 else root(value, n))
    _multiply_rows(terms.one, terms.steps, gain, out)


@subroutine
def _gaussians(terms: Gaussians, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    count, channels = terms.centres.shape
    for t in range(0, TILE, lanes(out)):
        store(out, (count, t), load(gain, (0, t)))
    rate = terms.rate
    for centre in range(count):
        for t in range(0, TILE, lanes(out)):
            store(out, (centre, t), splat(out, 0))
        for channel in range(channels):
            middle = terms.centres[centre, channel]
            for t in range(0, TILE, lanes(out)):
                offset = load(x, (channel, t)) - middle
                store(out, (centre, t), load(out, (centre, t)) + offset * offset)
        for t in range(0, TILE, lanes(out)):
            store(out, (centre, t), exp2(load(out, (centre, t)) * rate) * load(gain, (0, t)))


expand = by_type({Monomials: _monomials, Roots: _roots, Gaussians: _gaussians})
