"""The lattice's penalty, under every method: squared differences of the table's ratio to its trend."""

from dataclasses import dataclass
from functools import cache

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


@cache
def _matrix(nodes: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The penalty's matrix, whole and as each row up to its diagonal."""
    count, width = int(np.prod(nodes)), 2 * nodes[1] * nodes[2]
    matrix = np.zeros((count, count))
    for orders, weight in DIFFERENCES.items():
        u, v, w = (np.diff(np.eye(size), order, axis=0) for size, order in zip(nodes, orders, strict=True))
        finer = ((nodes[0] - 1) / 11) ** (2 * (orders[0] + orders[1]) - 2)
        matrix += np.kron(weight * finer * np.kron(u.T @ u, v.T @ v), w.T @ w)
    rows = np.arange(count)[:, None]
    return matrix, np.pad(matrix, ((0, 0), (width, 0)))[rows, rows + np.arange(width + 1)]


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
        return point.raw / self.trend @ _matrix(self.lattice.nodes)[0]

    def solve(
        self, gram: np.ndarray, target: np.ndarray, gamma: np.ndarray, wanted: np.ndarray
    ) -> np.ndarray:
        """The tables for which ``(gram + gamma penalty) table = target``, in the bands that are wanted."""
        count, penalty = self.lattice.count, _matrix(self.lattice.nodes)[1]
        reach = (np.indices((3, 3, 3)).reshape(3, -1).T[-NEIGHBOURS:] - 1) @ self.lattice.strides
        others = np.minimum(np.arange(count)[:, None] + reach, count - 1)
        gram = np.broadcast_to(gram[0], (len(self.trend), gram.shape[2]))
        factor = aligned((count + 3, penalty.shape[1] + 3, LANES), np.float64)
        tables, bands = np.zeros(target.shape), np.flatnonzero(wanted)
        for first in range(0, len(bands), LANES):
            some = np.resize(bands[first : first + LANES], LANES)
            trend = np.ascontiguousarray(self.trend[some].T)
            scaled = (
                np.ascontiguousarray(gram[some].T).reshape(count, NEIGHBOURS, LANES)
                * trend[:, None]
                * trend[others]
            )
            # Nodes that no pixel touches need some penalty, even at a gamma of zero.
            least = 1e-10 * scaled[:, 0].mean(axis=0) + 1e-30
            x = np.ascontiguousarray(target[0, some].T * trend)
            solve_banded(penalty, reach, scaled, np.maximum(gamma[:, some], least), factor, x)
            tables[0, some] = (x * trend).T
        return tables

    def quadratic(self, gram: np.ndarray, gradient: np.ndarray) -> "_Table":
        return _Table(self, gram, gradient)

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

    def span(self, gram: np.ndarray, gradient: np.ndarray, count: np.ndarray) -> tuple[float, float]:
        per_node = max(count.max(), 1) / self.lattice.count
        return per_node / 1000, per_node * 10 + 100

    def probe(self, gram: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """From the diagonal alone: a pixel matters where few others are."""
        diagonal = gram[::NEIGHBOURS]
        return directions / np.sqrt(diagonal + 0.01 * diagonal.mean() + 1e-30)[:, None]


@dataclass
class _Table:
    penalty: Smoothness
    gram: np.ndarray
    gradient: np.ndarray

    @property
    def gammas(self) -> tuple[float, float]:
        per_node = (self.gram[..., ::NEIGHBOURS] * self.penalty.trend**2).mean(axis=-1)
        return per_node.min(initial=np.inf, where=per_node > 0) / 1e4, per_node.max() * 1e3

    def solve(self, gamma: np.ndarray) -> Point:
        tables = self.penalty.solve(self.gram, -self.gradient, gamma, np.ones(gamma.shape, bool))
        return Point(tables, tables)
