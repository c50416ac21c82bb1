"""Root-polynomial regression: each monomial's root by its degree, so that the map scales with the exposure.

A negative response counts as zero under a root, and keeps its sign in the linear term.
"""

from dataclasses import dataclass
from functools import cache
from math import comb, gcd
from typing import Any

import numpy as np

from fastsr.kernels.expansions import Roots
from fastsr.kernels.losses import Pixels
from fastsr.models.features import MOST_TERMS, DenseMap, Shape, check_size
from fastsr.models.polynomial import Monomial, monomials


@cache
def root_monomials(channels: int, order: int, intercept: bool) -> list[Monomial]:
    """The monomials whose roots are distinct: those whose exponents have no common factor."""
    return [term for term in monomials(channels, order, intercept) if gcd(*map(term.count, set(term))) <= 1]


@dataclass(frozen=True, eq=False, kw_only=True)
class RootPolynomial(DenseMap):
    order: int
    intercept: bool

    @classmethod
    def check(cls, shape: Shape, channels: int, bands: int) -> None:
        terms = comb(channels + shape.order, channels)  # An upper bound, where there are too many to list.
        if terms < 100 * MOST_TERMS:
            terms = len(root_monomials(channels, shape.order, shape.intercept))
        check_size(f"Root order {shape.order} in {channels} channels", terms, comb(terms + 1, 2), bands)

    @classmethod
    def learn(cls, shape: Shape, pixels: Pixels) -> RootPolynomial:
        responses = pixels.responses
        return cls(channels=responses.shape[1], order=shape.order, intercept=shape.intercept).mixed(responses)

    @property
    def degrees(self) -> np.ndarray:
        return np.array(
            [int(bool(term)) for term in root_monomials(self.channels, self.order, self.intercept)]
        )

    def _expansion(self, dtype: Any) -> tuple[Roots, int]:
        terms = root_monomials(self.channels, self.order, self.intercept)
        rows = {(len(term), term): row for row, term in enumerate(terms)}
        one = rows.setdefault((0, ()), len(rows))
        roots: list[tuple[int, int, int]] = []
        steps: list[tuple[int, int, int]] = []

        @cache
        def make(root: int, factors: Monomial) -> int:
            """Arrange for the product of these channels' roots, and give its row."""
            row = rows.setdefault((root, factors), len(rows))
            if len(factors) > 1:
                steps.append((row, make(root, factors[:-1]), make(root, factors[-1:])))
            elif factors and root % 2 == 0:
                roots.append((row, make(root // 2, factors), 2))
            elif factors and root > 1:
                roots.append((row, make(1, factors), root))
            return row

        for term in terms:
            make(len(term), term)
        tables = (np.array(table, np.intp).reshape(-1, 3) for table in (roots, steps))
        return Roots(rows[1, (0,)], one, *tables), len(rows)
