"""Simulated photographs of charts."""

import warnings
from functools import cache

import numpy as np
from published import NM

CAMERA = np.exp(-0.5 * ((NM[:, None] - [605, 535, 460]) / [32, 38, 30]) ** 2)
FILTERS = 0.1 + 0.8 * np.exp(-0.5 * ((NM - 490) / 50) ** 2), 0.05 + 0.9 / (1 + np.exp((500 - NM) / 15))
"""A blue-green and a yellow glass."""


@cache
def classic():
    with warnings.catch_warnings(action="ignore"):
        import colour
    return np.array([patch[NM] for patch in colour.SDS_COLOURCHECKERS["BabelColor Average"].values()])


def exposed(curves, white=0.8):
    return white * curves / curves.sum(axis=0).max()


def rms(estimates, truth):
    return np.sqrt(np.mean((estimates - truth) ** 2, axis=-1)).mean()


def chart_picture(responses, grid=(4, 6), pitch=24, turn=0, tilt=0, size=None, gap=0.15, shift=(0, 0)):
    """A chart on a dark card, on a grey ground; and its patches' centres. ``turn`` is in degrees."""
    size = size or (pitch * (grid[0] + 2), pitch * (grid[1] + 2))
    sine, cosine = np.sin(np.radians(turn)), np.cos(np.radians(turn))
    middle = (np.array(grid) - 1) / 2
    origin = np.array(size) / 2 + shift
    seen = np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, tilt / pitch, 1 / pitch]])

    def projected(matrix, points):
        points = points @ matrix[:, :2].T + matrix[:, 2]
        return points[..., :2] / points[..., 2:]

    places = projected(np.linalg.inv(seen), np.indices(size).transpose(1, 2, 0) - origin) + middle
    nearest = np.rint(places).astype(int).clip(0, np.subtract(grid, 1))
    away = np.abs(places - nearest).max(axis=-1, keepdims=True)
    white = responses.max(axis=0)
    # Edges are a pixel wide, so that a shift by a part of one shows.
    cover = np.clip((0.5 - gap / 2 - away) * pitch + 0.5, 0, 1)
    ground = (0.03 + 0.3 * np.clip((away - 0.7) * pitch, 0, 1)) * white
    picture = cover * responses[nearest[..., 0] * grid[1] + nearest[..., 1]] + (1 - cover) * ground
    return picture, projected(seen, np.indices(grid).reshape(2, -1).T - middle) + origin


def corners_of(centres, columns=6):
    return centres[[0, columns - 1, -1, -columns]]


def save_chart(path, spectra):
    np.savetxt(path, np.c_[NM, spectra.T], "%.5f", ",")
    return path
