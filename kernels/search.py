"""Exact nearest neighbours among unit vectors whose leading coordinates hold most of their spread."""

from typing import Any, NamedTuple

import numpy as np

from fastsr.kernels.jit import inlined, kernel, subroutine
from fastsr.kernels.vectors import lane_of, lanes, least, load, lowest_bit, set_lanes, splat, store


class Tree(NamedTuple):
    """Leaves of one vector of points each, in branches of one vector of leaves each. All float32.

    Boxes are (vectors of boxes, leading axes, 2, lanes): their centres and their half widths.
    """

    branch_boxes: np.ndarray
    leaf_boxes: np.ndarray
    points: np.ndarray
    """(leaves, axes, lanes)."""
    labels: np.ndarray
    """(leaves, lanes)."""


@inlined
def _to_boxes(boxes: np.ndarray, index: int, query: np.ndarray) -> Any:
    squares = splat(boxes, 0)
    for axis in range(boxes.shape[1]):
        outside = max(
            abs(load(boxes, (index, axis, 0, 0)) - query[axis]) - load(boxes, (index, axis, 1, 0)), 0
        )
        squares += outside * outside
    return squares


@inlined
def _to_points(points: np.ndarray, leaf: int, query: np.ndarray) -> Any:
    even = odd = splat(points, 0)  # Two sums, so that neither waits for the other.
    for axis in range(0, len(query) - 1, 2):
        first = load(points, (leaf, axis, 0)) - query[axis]
        second = load(points, (leaf, axis + 1, 0)) - query[axis + 1]
        even += first * first
        odd += second * second
    if len(query) % 2:
        last = load(points, (leaf, len(query) - 1, 0)) - query[len(query) - 1]
        even += last * last
    return even + odd


@subroutine
def _nearest(tree: Tree, query: np.ndarray, leaf: int) -> tuple[int, int]:
    """The leaf and lane of the nearest point. The search starts at a leaf that is likely to be near."""
    width = lanes(tree.points)
    first = leaf
    winners = _to_points(tree.points, leaf, query)
    best = least(winners)
    for top in range(len(tree.branch_boxes)):
        branches = set_lanes(_to_boxes(tree.branch_boxes, top, query) < best)
        while branches:
            branch = top * width + lowest_bit(branches)
            branches &= branches - 1
            bounds = _to_boxes(tree.leaf_boxes, branch, query)
            leaves = set_lanes(bounds < best) & ~((first // width == branch) << (first % width))
            while leaves:
                candidate = branch * width + lowest_bit(leaves)
                leaves &= leaves - 1
                squares = _to_points(tree.points, candidate, query)
                if set_lanes(squares < best):
                    winners = squares
                    best = least(squares)
                    leaf = candidate
                    leaves &= set_lanes(bounds < best)
    return leaf, lowest_bit(~set_lanes(winners > best))


@subroutine
def _descend(splits: np.ndarray, axes: np.ndarray, query: np.ndarray) -> int:
    """The leaf whose cell holds the query."""
    node = 1
    while node < len(splits):
        node = 2 * node + (query[axes[node]] >= splits[node])
    return node - len(splits)


@kernel
def nearest(tree: Tree, splits: np.ndarray, axes: np.ndarray, queries: np.ndarray, out: np.ndarray) -> None:
    """Scale each query to unit length, in place, and find the label of its nearest point.

    ``splits`` and ``axes`` are the binary tree over the leaves, as a heap from index 1.
    """
    for i in range(len(queries)):
        squares = 0.0
        for axis in range(queries.shape[1]):
            squares += np.float64(queries[i, axis]) ** 2
        factor = np.float32(1 / np.sqrt(squares)) if 1e-70 < squares < np.inf else np.float32(0)
        for axis in range(queries.shape[1]):
            queries[i, axis] = queries[i, axis] * factor if factor else 0
        out[i] = _descend(splits, axes, queries[i])
    for i in range(len(queries)):
        leaf, lane = _nearest(tree, queries[i], out[i])
        out[i] = tree.labels[leaf, lane]


@kernel
def neighbours(tree: Tree, anchors: np.ndarray, out: np.ndarray) -> None:
    """Fill each row of ``out`` with the labels of the points nearest to its anchor. Padding's are negative.

    The search moves out from the nearest branch, which soon gives a limit that rules out most others.
    """
    wanted = out.shape[1]
    width = lanes(tree.points)
    branches = len(tree.leaf_boxes)
    squares = np.empty(2 * wanted + width**2, np.float32)
    labels = np.empty(2 * wanted + width**2, np.int64)
    bounds = np.empty(len(tree.branch_boxes) * width, np.float32)
    for a in range(len(anchors)):
        anchor = anchors[a]
        limit = np.float32(np.inf)
        found = 0
        first = 0
        for top in range(len(tree.branch_boxes)):
            store(bounds, (top * width,), _to_boxes(tree.branch_boxes, top, anchor))
        for branch in range(branches):
            first = branch if bounds[branch] < bounds[first] else first
        for step in range(2 * branches):
            branch = first + (step + 1) // 2 if step % 2 else first - step // 2
            if not (0 <= branch < branches and bounds[branch] < limit):
                continue
            leaves = set_lanes(_to_boxes(tree.leaf_boxes, branch, anchor) < limit)
            while leaves:
                leaf = branch * width + lowest_bit(leaves)
                leaves &= leaves - 1
                distances = _to_points(tree.points, leaf, anchor)
                near = set_lanes(distances < limit)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    squares[found] = lane_of(distances, lane)
                    labels[found] = tree.labels[leaf, lane]
                    found += tree.labels[leaf, lane] >= 0
            if found >= 2 * wanted:
                limit = _keep_nearest(squares, labels, found, wanted)
                found = wanted
        _keep_nearest(squares, labels, found, wanted)
        for i in range(wanted):
            out[a, i] = labels[i]


@subroutine
def _keep_nearest(squares: np.ndarray, indices: np.ndarray, found: int, wanted: int) -> np.float32:
    """Move the ``wanted`` nearest to the front, and return the furthest one's squared distance."""
    bits = squares.view(np.int32)  # Positive floats sort as their bits do, so bisect on those.
    low = -1
    high = 2**31 - 1
    below = 0
    while high - low > 1:
        middle = np.int32((low + high) // 2)
        within = np.int32(0)
        for i in range(found):
            within = np.int32(within + (bits[i] <= middle))
        if within >= wanted:
            high = int(middle)
        else:
            low = int(middle)
            below = int(within)
    ties = wanted - below
    kept = 0
    furthest = np.float32(0)
    for i in range(found):
        keep = (bits[i] < high) | ((bits[i] == high) & (ties > 0))
        if bits[i] == high:
            ties = ties - 1
            furthest = squares[i]
        squares[kept] = squares[i]
        indices[kept] = indices[i]
        kept += keep
    return furthest
