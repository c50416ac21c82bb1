"""k-means, for the centres of a radial basis function network."""

import numpy as np

from fastsr.kernels.jit import kernel, subroutine

ITERATIONS = 50


@subroutine
def _claim(
    points: np.ndarray,
    centre: np.ndarray,
    label: int,
    nearest: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Give a centre the points that are nearer to it than to any so far."""
    squares.fill(0)
    for axis in range(len(centre)):
        for i in range(len(squares)):
            squares[i] += (points[axis, i] - centre[axis]) ** 2
    for i in range(len(squares)):
        labels[i] = label if squares[i] < nearest[i] else labels[i]
        nearest[i] = min(squares[i], nearest[i])


@kernel
def kmeans(points: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Lloyd's algorithm on (axes, points), from a k-means++ centre for each uniform number in ``draws``."""
    axes, count = points.shape
    centres, labels = np.zeros((len(draws), axes)), np.zeros(count, np.intp)
    nearest, squares = np.full(count, 1e300 / count), np.zeros(count)
    for label in range(len(centres)):
        left, chosen = draws[label] * nearest.sum(), 0
        while chosen < count - 1 and left >= nearest[chosen]:
            left -= nearest[chosen]
            chosen += 1
        for axis in range(axes):
            centres[label, axis] = points[axis, chosen]
        _claim(points, centres[label], label, nearest, labels, squares)
    for _ in range(ITERATIONS):
        members = np.zeros(len(centres))
        for i in range(count):
            members[labels[i]] += 1
            for axis in range(axes):  # A running mean, which leaves an empty cluster's centre where it is.
                centres[labels[i], axis] += (points[axis, i] - centres[labels[i], axis]) / members[labels[i]]
        nearest.fill(np.inf)
        for label in range(len(centres)):
            _claim(points, centres[label], label, nearest, labels, squares)
    return centres
