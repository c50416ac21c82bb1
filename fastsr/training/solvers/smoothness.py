"""The lattice's penalty, under every method: squared differences of the table's ratio to its trend."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from fastsr.kernels.banded import solve_banded
from fastsr.kernels.lattice import NEIGHBOURS
from fastsr.kernels.tiles import aligned
from fastsr.kernels.vectors import VECTOR_BYTES
from fastsr.models.lattice import Lattice
from fastsr.training.solvers.problem import Point

DIFFERENCES = {
    (2, 0, 0): 2.0,
    (0, 2, 0): 2.0,
    (1, 1, 0): 4.0,
    (1, 0, 1): 2.0,
    (0, 1, 1): 2.0,
    (0, 0, 1): 0.5,
    (1, 0, 0): 0.02,
    (0, 1, 0): 0.02,
    (0, 0, 0): 1e-7,
}
"""The weight of each difference, by its order along the two colours and the brightness, for 12 nodes a side.

A thin plate across the colours, and a change with brightness that is itself smooth in colour. The last entry
only makes the penalty definite.
"""
LANES = VECTOR_BYTES // 8
LEAST_GAMMA = 1e-10
"""Relative to a Gram matrix's mean diagonal. Nodes that no pixel touches need some penalty."""


@cache
def _factors(nodes: tuple[int, int, int]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The penalty's matrix is the sum of the Kronecker products of these, over colour and over brightness."""

    def squared(size: int, order: int) -> np.ndarray:
        differences = np.diff(np.eye(size), order, axis=0)
        return differences.T @ differences

    over_colour: dict[int, Any] = defaultdict(float)
    for (u, v, brightness), weight in DIFFERENCES.items():
        finer = ((nodes[0] - 1) / 11) ** (2 * (u + v) - 2)
        over_colour[brightness] += weight * finer * np.kron(squared(nodes[0], u), squared(nodes[1], v))
    return [(matrix, squared(nodes[2], order)) for order, matrix in over_colour.items()]


@cache
def _band(nodes: tuple[int, int, int]) -> np.ndarray:
    """Each row of the penalty's matrix, up to its diagonal."""
    levels = nodes[2]
    rows = np.arange(np.prod(nodes))[:, None]
    columns = rows + np.arange(-2 * nodes[1] * levels, 1)
    entries = sum(
        colour[rows // levels, columns // levels] * brightness[rows % levels, columns % levels]
        for colour, brightness in _factors(nodes)
    )
    return np.where(columns >= 0, entries, 0)


@dataclass
class Smoothness:
    """A Point's raw coefficients are the table itself."""

    lattice: Lattice
    trend: np.ndarray

    def zero(self, groups: int, bands: int) -> Point:
        return Point(*np.zeros((2, groups, bands, self.lattice.count)))

    def size(self, point: Point) -> np.ndarray:
        return np.vecdot(point.raw / self.trend, self._pull(point))

    def _pull(self, point: Point) -> np.ndarray:
        """The penalty's matrix times the table's ratio to its trend."""
        nodes = self.lattice.nodes
        ratio = (point.raw / self.trend).reshape(-1, nodes[0] * nodes[1], nodes[2])
        pull = sum(np.tensordot(colour, ratio @ brightness, (1, 1)) for colour, brightness in _factors(nodes))
        return np.swapaxes(pull, 0, 1).reshape(point.raw.shape)

    def stiffness(self, gram: np.ndarray) -> np.ndarray:
        """The mean diagonal of each band's Gram matrix, for the table's ratio to its trend."""
        return (gram[..., ::NEIGHBOURS] * self.trend**2).mean(axis=-1)

    def solve(
        self, gram: np.ndarray, target: np.ndarray, gamma: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """The tables for which ``(gram + gamma penalty) table = target``, in the bands that are wanted."""
        count = self.lattice.count
        penalty = _band(self.lattice.nodes)
        gamma = np.maximum(gamma, LEAST_GAMMA * self.stiffness(gram) + 1e-30)
        reach = (np.indices((3, 3, 3)).reshape(3, -1).T[-NEIGHBOURS:] - 1) @ self.lattice.strides
        others = np.minimum(np.arange(count)[:, None] + reach, count - 1)
        gram = np.broadcast_to(gram[0], (len(self.trend), gram.shape[2]))
        factor = aligned((count + 3, penalty.shape[1] + 3, LANES), np.float64)
        tables = np.zeros(target.shape)
        bands = np.flatnonzero(wanted)
        for first in range(0, len(bands), LANES):
            some = np.resize(bands[first : first + LANES], LANES)
            trend = np.ascontiguousarray(self.trend[some].T)
            scaled = (
                np.ascontiguousarray(gram[some].T).reshape(count, NEIGHBOURS, LANES)
                * trend[:, None]
                * trend[others]
            )
            x = np.ascontiguousarray(target[0, some].T * trend)
            solve_banded(penalty, reach, scaled, gamma.take(some, axis=1), factor, x)
            tables[0, some] = (x * trend).T
        return tables

    def quadratic(self, gram: np.ndarray, gradient: np.ndarray) -> _TableEquations:
        return _TableEquations(self, gram, gradient)

    def reweighted(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        tables = self.solve(gram, -gradient, 2 * gamma, moving)
        return Point(tables, tables).where(moving, point)

    def step(
        self, gram: np.ndarray, gradient: np.ndarray, gamma: np.ndarray, point: Point, moving: np.ndarray
    ) -> Point:
        slope = gradient + 2 * gamma[..., None] * self._pull(point) / self.trend
        tables = point.raw - self.solve(gram, slope, 2 * gamma, moving)
        return Point(tables, tables)

    def resolves(self, gram: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        return 2 * gamma >= LEAST_GAMMA * self.stiffness(gram)

    def span(self, gram: np.ndarray, gradient: np.ndarray, count: np.ndarray) -> tuple[float, float]:
        per_node = max(count.max(), 1) / self.lattice.count
        return per_node / 3000, per_node * 3 + 100

    def probe(self, grams: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """From the diagonals alone: a pixel matters where few others are, and the penalty is weak."""
        penalty = 0.01 * self.stiffness(grams)[:, None] / self.trend**2
        diagonals = grams[:, ::NEIGHBOURS] + penalty
        return np.sqrt(np.mean(1 / np.where(diagonals > 0, diagonals, np.inf), axis=0, keepdims=True))


@dataclass
class _TableEquations:
    penalty: Smoothness
    gram: np.ndarray
    gradient: np.ndarray

    @property
    def gammas(self) -> tuple[float, float]:
        per_node = self.penalty.stiffness(self.gram)
        return per_node.min(initial=np.inf, where=per_node > 0) / 1e4, per_node.max() * 1e3

    def solve(self, gamma: np.ndarray) -> Point:
        tables = self.penalty.solve(self.gram, -self.gradient, gamma, np.ones(gamma.shape, bool))
        return Point(tables, tables)
