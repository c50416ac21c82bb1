"""Arranges unit vectors for the search kernels."""

from typing import Any

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.search import Tree, nearest, neighbours
from fastsr.kernels.tiles import aligned
from fastsr.kernels.vectors import VECTOR_BYTES

LANES = VECTOR_BYTES // 4
BOXED_AXES = 8
SORTED_AXES = 4
SLICES = 16
"""Each sorted axis cuts the runs of the one before it into this many."""
MOST_IN_BRANCH = 256
"""On any CPU."""
FAR = 1e6
"""Where padding lies."""


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Zero stays zero."""
    length = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    return vectors * np.divide(1, length, out=length, where=length > 1e-35).astype(vectors.dtype)[:, None]


def principal_axes(vectors: np.ndarray) -> np.ndarray:
    """A rotation, as columns, that puts the widest spread first."""
    centred = vectors - vectors.mean(axis=0)
    return np.ascontiguousarray(np.linalg.eigh(centred.T @ centred)[1][:, ::-1])


def _in_vectors(values: np.ndarray, fill: float) -> np.ndarray:
    """(items, ...) as (vectors of items, ..., LANES)."""
    result = aligned((-(-len(values) // LANES), *values.shape[1:], LANES), np.float32)
    whole = len(values) // LANES
    by_item = np.moveaxis(result, -1, 1)
    by_item[-1] = fill
    by_item[:whole] = values[: whole * LANES].reshape(whole, LANES, *values.shape[1:])
    by_item[whole:, : len(values) % LANES] = values[whole * LANES :]
    return read_only(result)


def _boxes(points: np.ndarray, size: int) -> np.ndarray:
    runs = points[:, :BOXED_AXES].reshape(max(1, len(points) // size), min(size, len(points)), -1)
    low, high = runs.min(axis=1), runs.max(axis=1)
    boxes = _in_vectors(np.stack([(low + high) / 2, (high - low) / 2 + 1e-7], axis=2), FAR).copy()
    boxes[:, :, 1][boxes[:, :, 1] == FAR] = 0
    return read_only(boxes)


def _tree(points: np.ndarray, labels: np.ndarray) -> Tree:
    boxes = _boxes(points, LANES * LANES), _boxes(points, LANES)
    return Tree(*boxes, _in_vectors(points, FAR), read_only(labels.reshape(-1, LANES)))


class Nearest:
    """Finds the nearest of some points: a k-d tree whose leaves and branches each fill a vector."""

    def __init__(self, points: np.ndarray) -> None:
        points = points.astype(np.float32)
        leaves = 1 << ((len(points) - 1) // LANES).bit_length()
        # Some points repeat, to fill the leaves.
        order: np.ndarray = np.arange(leaves * LANES) * len(points) // (leaves * LANES)
        splits = np.zeros(leaves, np.float32)
        axes = np.zeros(leaves, np.int64)
        nodes = 1
        while nodes < leaves:
            order = order.reshape(nodes, -1)
            axes[nodes : 2 * nodes] = points[order, :BOXED_AXES].var(axis=1).argmax(axis=1)
            along = points[order, axes[nodes : 2 * nodes, None]]
            order = np.take_along_axis(order, along.argsort(axis=1, kind="stable"), axis=1)
            splits[nodes : 2 * nodes] = np.median(along, axis=1)
            nodes *= 2
        self._arrays = _tree(points[order.ravel()], order), splits, axes

    def __call__(self, queries: np.ndarray) -> np.ndarray:
        """The index of the point nearest to each float32 query, which is scaled in place to unit length."""
        labels = np.empty(len(queries), np.int64)
        nearest(*self._arrays, queries, labels)
        return labels


class Neighbours:
    """Finds the many nearest of very many points: the same tree, sorted along one axis after another."""

    def __init__(self, points: np.ndarray, order: np.ndarray) -> None:
        """For points in that order, and the index that each had before. Padding at the end has none."""
        self._tree = _tree(points, order)

    @classmethod
    def among(cls, points: np.ndarray) -> Neighbours:
        count = len(points)
        size = 1 << max(len(points) - 1, 1).bit_length()
        keys = np.full((min(SORTED_AXES, points.shape[1]), size), np.inf, np.float32)
        keys[:, :count] = points[:, :SORTED_AXES].T
        order: np.ndarray = np.arange(size)
        for axis, along in enumerate(keys):
            order = order.reshape(min(SLICES**axis, size), -1)
            order = np.take_along_axis(order, along[order].argsort(axis=1, kind="stable"), axis=1)
        order = order.ravel()[:count]
        padding = MOST_IN_BRANCH - count % MOST_IN_BRANCH
        points = points.take(order, axis=0)  # Rebound, so that a temporary argument is freed now.
        points = np.pad(points, ((0, padding), (0, 0)))
        return cls(points, np.pad(order, (0, padding), constant_values=-1))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another worker may have vectors of another width."""
        points = self._tree.points
        labels = self._tree.labels
        return Neighbours, (points.mT.reshape(-1, points.shape[1]), labels.ravel())

    def __call__(self, anchors: np.ndarray, count: int) -> np.ndarray:
        """(anchors, count) indices, rising."""
        found = np.empty((len(anchors), count), np.int64)
        neighbours(self._tree, read_only(anchors.astype(np.float32)), found)
        return np.sort(found)
