"""Linear and polynomial regression: LR and PR (equations 4 to 7), and Shen's equation 5.

Kernels compute the monomials of whitened responses. They span the same functions as the paper's, and their
condition number at order 6 is about 1e3 in place of 1e10.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Any, ClassVar

import numpy as np

from fastsr.kernels.expansions import Monomials
from fastsr.kernels.losses import Pixels
from fastsr.models.features import Basis, DenseMap, Shape, check_size, whiten
from fastsr.models.guard import learn_guard

DEPENDENT = 1e-7
"""A mix of channels this much weaker than the strongest is rounding error: a channel is a copy, or dead."""

Monomial = tuple[int, ...]
"""Its variables, in order and with repeats: R * G * G is (0, 1, 1)."""


@cache
def monomials(variables: int, order: int, intercept: bool) -> dict[Monomial, int]:
    """Each monomial's place, by degree and then alphabetically: 1, R, G, B, RR, RG, RB, GG, ..."""
    degrees = range(0 if intercept else 1, order + 1)
    terms = (term for degree in degrees for term in combinations_with_replacement(range(variables), degree))
    return {term: place for place, term in enumerate(terms)}


@cache
def _distinct_products(variables: int, order: int, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """A polynomial's Gram matrix is a table of moments: 451 in place of 3,486 entries for RGB at order 6."""
    terms = monomials(variables, order, intercept)
    # A product is known by the sum of its variables' random labels.
    labels = np.random.default_rng(0).integers(2**56, size=variables).tolist()
    keys = np.array([sum(labels[variable] for variable in term) for term in terms])
    _, first, entries = np.unique(np.add.outer(keys, keys).ravel(), return_index=True, return_inverse=True)
    by_place = np.argsort(first)  # Neighbours then share a feature, which stays in the cache.
    pairs = np.stack(np.divmod(first[by_place], len(keys)), axis=1)
    return pairs, np.argsort(by_place)[entries].reshape(len(keys), -1)


def _substitute(matrix: np.ndarray, order: int, intercept: bool) -> np.ndarray:
    """The monomials of ``matrix @ x``, each as a row of coefficients over the monomials of x."""
    new, old = (monomials(variables, order, True) for variables in matrix.shape)
    lower = [term for term in old if len(term) < order]
    raised = np.array([old[tuple(sorted((*term, v)))] for v in range(matrix.shape[1]) for term in lower])
    result = np.zeros((len(new), len(old)))
    result[0, 0] = 1
    for term, row in list(new.items())[1:]:
        products = np.outer(matrix[term[-1]], result[new[term[:-1]], : len(lower)])
        result[row] = np.bincount(raised, products.ravel(), len(old))
    return result if intercept else np.ascontiguousarray(result[1:, 1:])


@dataclass(frozen=True, eq=False, kw_only=True)
class Polynomial(DenseMap):
    single: ClassVar[bool] = True
    order: int
    intercept: bool
    whitening: np.ndarray
    """(variables, channels). There are fewer variables where channels are dependent."""
    colouring: np.ndarray
    """(channels, variables): the reverse."""

    @classmethod
    def linear(cls, channels: int, intercept: bool = False) -> Polynomial:
        """The responses as they are, not whitened."""
        identity = np.eye(channels)
        return cls(channels=channels, order=1, intercept=intercept, whitening=identity, colouring=identity)

    @classmethod
    def check(cls, shape: Shape, channels: int, bands: int) -> None:
        terms, products = (comb(channels + order, channels) for order in (shape.order, 2 * shape.order))
        check_size(
            f"Order {shape.order} in {channels} channels", terms - (not shape.intercept), products, bands
        )

    @classmethod
    def learn(cls, shape: Shape, pixels: Pixels) -> Polynomial:
        responses = pixels.responses
        whitening, colouring = whiten(responses, DEPENDENT)
        guard = (
            learn_guard(responses, whitening, not shape.intercept)
            if shape.guard and shape.order > 1
            else None
        )
        return cls(
            channels=responses.shape[1],
            guard=guard,
            order=shape.order,
            intercept=shape.intercept,
            whitening=whitening,
            colouring=colouring,
        )

    @property
    def count(self) -> int:
        return len(monomials(len(self.whitening), self.order, self.intercept))

    @property
    def degrees(self) -> np.ndarray:
        return np.array([len(term) for term in monomials(self.channels, self.order, self.intercept)])

    @cached_property
    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        return _distinct_products(len(self.whitening), self.order, self.intercept)

    @cached_property
    def basis(self) -> Basis:
        of_terms, of_features = (
            _substitute(m, self.order, self.intercept) for m in (self.colouring, self.whitening)
        )
        return Basis(self._products[1], of_terms, of_features)

    def _expansion(self, dtype: Any) -> tuple[Monomials, int]:
        terms = monomials(len(self.whitening), self.order, self.intercept)
        variables = len(self.whitening)
        one = terms.get((), self.count + variables)
        steps = [
            (row, terms.get(term[:-1], one), self.count + term[-1]) for term, row in terms.items() if term
        ]
        expansion = Monomials(np.array(self.whitening, dtype, order="C"), self.count, one, np.array(steps))
        return expansion, self.count + variables + 1
