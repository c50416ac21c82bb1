"""The radial basis function network: Gaussians of one width around k-means centres, and a constant."""

import warnings
from dataclasses import dataclass, replace
from math import comb
from typing import Any

import numpy as np

from fastsr.kernels.expansions import Gaussians
from fastsr.kernels.losses import Pixels
from fastsr.kernels.tiles import padded_rows
from fastsr.models.features import DenseMap, Shape, check_size, whiten
from fastsr.models.guard import learn_guard

PIXELS_PER_CENTRE = 4
"""Small data get no more centres than leaves this many distinct responses to each."""
HOLLOW = 0.1
"""The network misses black, so within this share of the guard's radius it scales with the exposure."""


def _kmeans(points: np.ndarray, count: int, seed: int) -> np.ndarray:
    """From a k-means++ start of our own, so that a seed's centres never change with SciPy's version."""
    from scipy.cluster.vq import kmeans2

    start = []
    squares = np.full(len(points), 1e300 / len(points))
    for draw in np.random.default_rng(seed).random(count):
        chosen = np.searchsorted(np.cumsum(squares)[:-1], draw * squares.sum(), side="right")
        start.append(points[chosen])
        squares = np.minimum(squares, ((points - points[chosen]) ** 2).sum(axis=1))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")  # Its centre stays where it is.
        return kmeans2(points, np.array(start), iter=50, minit="matrix")[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class RadialBasis(DenseMap):
    centres: np.ndarray
    """(centres, channels)."""
    width: float
    """A feature is exp(-distance^2 / (2 width^2))."""

    @classmethod
    def check(cls, shape: Shape, channels: int, bands: int) -> None:
        check_size(
            f"A network of {shape.centres} centres", shape.centres + 1, comb(shape.centres + 2, 2), bands
        )

    @classmethod
    def learn(cls, shape: Shape, pixels: Pixels) -> RadialBasis:
        responses = pixels.responses
        whitening, _ = whiten(responses)
        points = responses[:: max(1, len(responses) // 16384)]
        distinct = len(np.unique(points @ np.sqrt(np.arange(2, points.shape[1] + 2))))
        count = max(1, min(shape.centres, distinct // PIXELS_PER_CENTRE))
        centres = _kmeans(points, count, shape.seed)
        span = np.linalg.norm(centres[:, None] - centres, axis=2).max() or 2 * np.abs(responses).max()
        guard = None
        if shape.guard:
            guard = replace(learn_guard(responses, whitening, through_black=False), hollow=HOLLOW)
        width = float(span / np.sqrt(2 * count))
        return cls(channels=responses.shape[1], guard=guard, centres=centres, width=width).mixed(responses)

    @property
    def degrees(self) -> np.ndarray:
        return np.zeros(len(self.centres) + 1, int)

    def _expansion(self, dtype: Any) -> tuple[Gaussians, int]:
        rate = -1 / (2 * np.log(2) * self.width**2)
        (count, channels) = self.centres.shape
        exponents = np.zeros((padded_rows(count), channels + 2), dtype)
        squares = np.vecdot(self.centres, self.centres)
        exponents[:count] = rate * np.column_stack([-2 * self.centres, np.ones(count), squares])
        return Gaussians(exponents, count), sum(exponents.shape)
