"""The dense feature maps, on one tile.

Each turns responses ``x`` (channels, TILE), already divided by the guard's ``gain`` (1, TILE), into the rows
of ``out``: gain times the features. Rows beyond the features are its scratch space.
"""

from typing import NamedTuple

import numpy as np

from fastsr.kernels.elementary import exp2, root
from fastsr.kernels.jit import by_type, inlined, subroutine
from fastsr.kernels.tiles import TILE, multiply, transform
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
    first_channel: int
    """The row of ``out`` where the responses go."""
    one: int
    roots: np.ndarray
    """(roots, 3): each row of ``out`` to fill, the row that it is a root of, and which root."""
    steps: np.ndarray


class Gaussians(NamedTuple):
    exponents: np.ndarray
    """(padded centres, channels + 2): each feature's log2, from the responses, their squared norm, and 1."""
    centres: int
    """How many there are. The constant follows their rows."""


@inlined
def _multiply_rows(one: int, steps: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    for t in range(0, TILE, lanes(out)):
        store(out, (one, t), load(gain, (0, t)))
    for step in range(len(steps)):
        row, left, right = steps[step, 0], steps[step, 1], steps[step, 2]
        for t in range(0, TILE, lanes(out)):
            store(out, (row, t), load(out, (left, t)) * load(out, (right, t)))


@inlined
def _monomials(terms: Monomials, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    transform(terms.whitening, x, out, terms.first_variable)
    _multiply_rows(terms.one, terms.steps, gain, out)


@subroutine
def _roots(terms: Roots, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    for channel in range(len(x)):
        for t in range(0, TILE, lanes(out)):
            store(out, (terms.first_channel + channel, t), load(x, (channel, t)))
    for i in range(len(terms.roots)):
        row, source, n = terms.roots[i, 0], terms.roots[i, 1], terms.roots[i, 2]
        for t in range(0, TILE, lanes(out)):
            value = load(out, (source, t))
            # The usual roots are spelled out, so that their loops unroll.
            store(out, (row, t), root(value, 3) if n == 3 else root(value, 5) if n == 5 else root(value, n))
    _multiply_rows(terms.one, terms.steps, gain, out)


@subroutine
def _gaussians(terms: Gaussians, x: np.ndarray, gain: np.ndarray, out: np.ndarray) -> None:
    lifted = out[len(terms.exponents) : len(terms.exponents) + len(x) + 2]
    for t in range(0, TILE, lanes(out)):
        squares = splat(out, 0)
        for channel in range(len(x)):
            store(lifted, (channel, t), load(x, (channel, t)))
            squares += load(x, (channel, t)) * load(x, (channel, t))
        store(lifted, (len(x), t), squares)
        store(lifted, (len(x) + 1, t), splat(out, 1))
    multiply(terms.exponents, lifted, out)
    for centre in range(terms.centres):
        for t in range(0, TILE, lanes(out)):
            store(out, (centre, t), exp2(load(out, (centre, t))) * load(gain, (0, t)))
    for t in range(0, TILE, lanes(out)):
        store(out, (terms.centres, t), load(gain, (0, t)))


expand = by_type({Monomials: _monomials, Roots: _roots, Gaussians: _gaussians})
