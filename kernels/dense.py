"""The stages of a pass for feature maps in which every pixel has every feature."""

from typing import Any, NamedTuple

import numpy as np

from fastsr.kernels.expansions import expand
from fastsr.kernels.guard import Guard, apply_guard, load_tile
from fastsr.kernels.jit import inlined, subroutine
from fastsr.kernels.tiles import TILE, multiply, multiply_add
from fastsr.kernels.vectors import ROWS, add_to, lanes, load, splat, store


class Dense(NamedTuple):
    """A feature map with one thread's scratch space. Its floats have the precision to compute in."""

    terms: Any
    """One of the expansions."""
    size: int
    """How many features there are."""
    guard: Guard
    mixing: np.ndarray
    """(padded size, terms): makes features from the expansion's terms. Empty if they are the same."""
    pairs: np.ndarray
    """(padded products, 2): the two features whose product gives each distinct entry of a Gram matrix."""
    x: np.ndarray
    gain: np.ndarray
    expanded: np.ndarray
    features: np.ndarray
    """(padded size, TILE). Without mixing, the first rows of ``expanded``."""
    products: np.ndarray
    """(ROWS, TILE)."""


@inlined
def place(design: Dense, responses: np.ndarray, start: int, count: int) -> None:
    load_tile(responses, start, count, design.x)
    apply_guard(design.guard, design.x, design.gain, design.expanded)
    expand(design.terms, design.x, design.gain, design.expanded)
    if len(design.mixing):
        multiply(design.mixing, design.expanded[: design.mixing.shape[1]], design.features)


@inlined
def predict(design: Dense, coefficients: np.ndarray, out: np.ndarray) -> None:
    multiply(design.features.T, coefficients[: design.size], out)


@inlined
def reach(design: Dense, probe: np.ndarray, out: np.ndarray) -> None:
    along = design.products
    multiply(probe, design.features[: design.size], along)
    for t in range(0, TILE, lanes(along)):
        squares = splat(along, 0)
        for row in range(ROWS):
            squares += load(along, (row, t)) * load(along, (row, t))
        store(out, (0, t), squares)


@subroutine
def add_gradient(design: Dense, slopes: np.ndarray, gradient: np.ndarray) -> None:
    multiply_add(design.features, slopes, gradient, 0)


@subroutine
def add_gram(design: Dense, weights: np.ndarray, gram: np.ndarray) -> None:
    """Every band's weighted Gram matrix at once: products of features, made a block at a time, by weights."""
    features = design.features
    products = design.products
    for top in range(0, len(design.pairs), ROWS):
        for row in range(ROWS):
            left, right = design.pairs[top + row, 0], design.pairs[top + row, 1]
            for t in range(0, TILE, lanes(features)):
                store(products, (row, t), load(features, (left, t)) * load(features, (right, t)))
        multiply_add(products, weights, gram, top)


@subroutine
def add_shared_gram(design: Dense, weights: np.ndarray, gram: np.ndarray) -> None:
    """One Gram matrix, for weights that all bands share. It is the sum of the columns of ``gram``."""
    features = design.features
    weight = design.products
    for t in range(TILE):
        weight[0, t] = weights[t, 0]
    for pair in range(len(design.pairs)):
        left, right = design.pairs[pair, 0], design.pairs[pair, 1]
        partial = splat(features, 0)
        for t in range(0, TILE, lanes(features)):
            partial += load(features, (left, t)) * load(weight, (0, t)) * load(features, (right, t))
        add_to(gram, (pair, 0), partial)
