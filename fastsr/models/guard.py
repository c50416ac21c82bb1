"""The guard: the region of responses in which a non-linear map is trusted.

A response x outside it is mapped as ``k * f(x / k)``, with the k nearest to 1 that brings x / k inside.
"""

from dataclasses import dataclass

import numpy as np

INSIDE = 0.99
"""The share of training pixels inside the ellipsoid."""
FACETS = 64
BEHIND = 0.999
"""The share of training pixels behind each facet."""
NEAREST = 0.05
"""No facet is closer to black than this share of the ellipsoid's radius."""


@dataclass(frozen=True, eq=False)
class Region:
    """Where ``z = ellipsoid @ x`` has ``hollow <= |z| <= 1`` and ``facets @ z <= 1``."""

    ellipsoid: np.ndarray
    facets: np.ndarray
    hollow: float = 0.0


def _sphere(count: int) -> np.ndarray:
    """Evenly spread directions: a Fibonacci lattice."""
    height = 1 - (2 * np.arange(count) + 1) / count
    turn = np.pi * (1 + np.sqrt(5)) * np.arange(count)
    return np.stack(
        [height, np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn)], axis=1
    )


def learn_guard(responses: np.ndarray, whitening: np.ndarray, through_black: bool) -> Region:
    """An ellipsoid around the training responses, cut by facets where there are colours that training lacks.

    Behind a facet near black, k is large and the map becomes its own linear part. That needs f(0) = 0.
    """
    white = responses[:: max(1, len(responses) // 16384)] @ whitening.T
    radius = np.quantile(np.linalg.norm(white, axis=1), INSIDE) or 1.0
    if not through_black or len(whitening) != 3:
        return Region(whitening / radius, np.empty((0, 3)))
    directions = _sphere(FACETS)
    reach = np.maximum(np.quantile(directions @ white.T, BEHIND, axis=1), NEAREST * radius)
    return Region(whitening / radius, (directions * radius / reach[:, None])[reach < radius])
