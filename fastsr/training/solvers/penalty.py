"""The paper's penalties on raw coefficients, carried through the change to the features that kernels compute.

Arrays are indexed first by group and band. ``gradient`` and ``gram`` are those of a pass (see Sums).
"""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Protocol

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.cholesky import pivoted_cholesky
from fastsr.kernels.lasso import DAMPING, lasso_steps
from fastsr.models.features import Basis, DenseMap
from fastsr.models.lattice import Lattice
from fastsr.training.solvers.problem import Point
from fastsr.training.solvers.smoothness import Smoothness

RESOLUTION = 4e-16
"""The rounding error of a Gram matrix's factors, for each feature and relative to its diagonal."""


class Quadratic(Protocol):
    """A sum of squares plus gamma times the penalty, ready to be solved for any gamma."""

    @property
    def gammas(self) -> tuple[float, float]:
        """Outside this range, gamma changes nothing that matters."""

    def solve(self, gamma: np.ndarray) -> Point: ...


class Penalty(Protocol):
    def zero(self, groups: int, bands: int) -> Point: ...

    def quadratic(self, gram: np.ndarray, gradient: np.ndarray) -> Quadratic:
        """For the closed forms."""

    def reweighted(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        """Where ``moving``, the iterate of Algorithm 1 that follows a point."""

    def size(self, point: Point) -> np.ndarray:
        """What gamma multiplies in RELAD's objective."""

    def step(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        """Where ``moving``, the minimum of RELAD's penalty plus its loss's quadratic model at a point."""

    def resolves(self, gram: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        """Whether a step sees every direction, with none lost to rounding or damping."""

    def span(self, gram: np.ndarray, gradient: np.ndarray, count: np.ndarray) -> tuple[float, float]:
        """The range of gammas that matter to RELAD, from the sums for RELS."""

    def probe(self, grams: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(rows, features): an inverse square root that stands for all bands' Gram matrices, along a few
        (features, any) directions."""


@singledispatch
def penalty_of(features: Any, bands: slice = slice(None)) -> Penalty:
    raise NotImplementedError(type(features))


def square_root(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """R with ``gram = R' R``, and its right inverse, without the directions that the data do not reach."""
    size = gram.shape[-1]
    roots, inverses = np.zeros((2, gram.size // size**2, size, size))
    rank = pivoted_cholesky(read_only(gram.reshape(roots.shape)), RESOLUTION * size, roots, inverses)
    root, inverse = (factor.reshape(gram.shape)[..., : max(rank, 1), :] for factor in (roots, inverses))
    return root, inverse.mT


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each band's matrix, or the one that all bands share, times the band's vector."""
    return vectors @ matrices[:, 0].mT if matrices.shape[1] == 1 else (matrices @ vectors[..., None])[..., 0]


class Ridge:
    """Equations 15 and 22, from one decomposition for every gamma.

    With ``gram = R' R``, the raw terms' triangular factor is ``R of_terms'``. Its singular values are found
    without squaring its condition number.
    """

    def __init__(self, basis: Basis, gram: np.ndarray, gradient: np.ndarray, freedom: Any = 1.0) -> None:
        self.basis = basis
        self.freedom = freedom
        self.root, self.inverse = square_root(gram[..., basis.entries])
        factor = self.root @ basis.of_terms.T * (freedom[..., None, :] if np.ndim(freedom) else freedom)
        self.left, self.strength, self.right = np.linalg.svd(factor, full_matrices=False)
        self.target = _times(self.left.mT, _times(self.inverse.mT, -gradient))
        self.real = self.strength > 1e-15 * self.strength[..., :1]

    @property
    def gammas(self) -> tuple[float, float]:
        squares = self.strength[self.real] ** 2
        return (squares.min() / 100, squares.max()) if squares.size else (1.0, 1.0)

    def solve(self, gamma: np.ndarray) -> Point:
        gamma = gamma[..., None]
        damped = np.maximum(self.strength**2 + gamma, np.finfo(float).tiny)
        raw = _times(self.right.mT, self.target * self.real * self.strength / damped) * self.freedom
        coefficients = raw @ self.basis.of_terms
        # Raw coefficients cancel heavily. The fitted values do not, and they correct the rounding.
        fitted = _times(self.left, self.target * (1 - gamma / damped))
        return Point(coefficients + _times(self.inverse, fitted - _times(self.root, coefficients)), raw)


@dataclass
class RawNorm:
    """The squared norm of the raw coefficients for the closed forms, and their L1 norm for RELAD."""

    basis: Basis

    def zero(self, groups: int, bands: int) -> Point:
        terms, features = self.basis.of_terms.shape
        return Point(np.zeros((groups, bands, features)), np.zeros((groups, bands, terms)))

    def quadratic(self, gram: np.ndarray, gradient: np.ndarray) -> Ridge:
        return Ridge(self.basis, gram, gradient)

    def reweighted(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        # Step 10's weights are min(1 / |m|, 1e6).
        freedom = np.sqrt(np.maximum(np.abs(point.raw[moving]), 1e-6))
        ridge = Ridge(self.basis, gram[moving][None], gradient[moving][None], freedom[None])
        result = Point(*map(np.copy, point))
        result.coefficients[moving], result.raw[moving] = ridge.solve(gamma[moving][None])
        return result

    def size(self, point: Point) -> np.ndarray:
        return np.abs(point.raw).sum(axis=-1)

    def step(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        moved = tuple(field[moving] for field in point)
        result = Point(*map(np.copy, point))
        gram, gradient, gamma = (read_only(array[moving]) for array in (gram, gradient, gamma))
        lasso_steps(gram, gradient, gamma, tuple(map(read_only, self.basis)), moved)  # type: ignore[arg-type]
        result.coefficients[moving], result.raw[moving] = moved
        return result

    def resolves(self, gram: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        matrices = gram[..., self.basis.entries]
        size = np.sqrt(np.diagonal(matrices, axis1=-2, axis2=-1))
        size = np.where(size > 0, size, np.inf)
        scaled = np.nan_to_num(matrices / size[..., None] / size[..., None, :])
        np.einsum("...ii->...i", scaled)[...] = 1  # A feature that is zero throughout hides nothing.
        return np.linalg.eigvalsh(scaled)[..., 0] > 100 * DAMPING

    def span(self, gram: np.ndarray, gradient: np.ndarray, count: np.ndarray) -> tuple[float, float]:
        """From a penalty of next to nothing beside the loss, to nearly one that zeroes every term."""
        free = self.step(gram, gradient, np.zeros(count.shape), self.zero(*count.shape), count > 0)
        lowest = 1e-5 * count / np.maximum(self.size(free), 1e-30)
        highest = np.abs(gradient @ self.basis.of_terms.T).max(axis=-1)
        return lowest[count > 0].min(initial=1.0), highest.max() / 30

    def probe(self, grams: np.ndarray, directions: np.ndarray) -> np.ndarray:
        inverse = square_root(grams.sum(axis=0)[self.basis.entries])[1]
        return (inverse @ directions[: inverse.shape[1]]).T


@penalty_of.register
def _(features: DenseMap, bands: slice = slice(None)) -> Penalty:
    return RawNorm(features.basis)


@penalty_of.register
def _(features: Lattice, bands: slice = slice(None)) -> Penalty:
    return Smoothness(features, features.trend[bands])
