"""Where each pixel of the first shot lies in a later one, to a fraction of a pixel.

Shots through other filters differ in brightness and even in contrast, but their edges lie alike. So the
strength of edges is correlated, in tiles across the picture, and a shift or an affine map is fitted to the
peaks. It needs only NumPy: importing SciPy would take longer than all of this does.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy import fft
from numpy.lib.stride_tricks import sliding_window_view

from fastsr.io.source import Read

TILE_SIDE = 320
LEAST_SIDE = 24
"""Smaller pictures have too little to go by."""
SMOOTHINGS = 6
"""Sums of neighbours, as a Gaussian of 1.2 pixels. That keeps out noise, and makes a peak wide."""
LEAST_PEAK = 20
"""Of a correlation times the tile's side. Mere noise gives peaks of about half that."""
FAR_DISCOUNT = 0.35
TOLERANCE = 0.15
"""In pixels: tiles that agree so well with a plain shift need no other map."""
NEGLIGIBLE = 0.04
"""A shift this near to whole pixels is taken as whole, which leaves the shot's values as they are."""


class _Peak(NamedTuple):
    centre: np.ndarray
    """The row and column about which the tile's edges lie."""
    shift: np.ndarray
    sharpness: np.ndarray
    """(2, 2): the curvature of the correlation. Edges of one direction say nothing of the other."""


def _edges(tile: np.ndarray) -> np.ndarray:
    planes = np.nan_to_num(tile.transpose(2, 0, 1).copy(), copy=False, posinf=0, neginf=0)
    planes /= np.abs(planes).max() or 1
    margin = SMOOTHINGS // 2 + 1
    smooth = np.pad(planes, [(0, 0), (margin, margin), (margin, margin)], mode="edge")
    for _ in range(SMOOTHINGS):
        smooth = smooth[:, 1:] + smooth[:, :-1]
        smooth = smooth[:, :, 1:] + smooth[:, :, :-1]
    down = smooth[:, 2:, 1:-1] - smooth[:, :-2, 1:-1]
    across = smooth[:, 1:-1, 2:] - smooth[:, 1:-1, :-2]
    # The fourth root keeps one highlight from outweighing all the other edges.
    return np.sqrt(np.sqrt(np.sum(down**2 + across**2, axis=0)))


def _starts(size: int, side: int, count: int) -> list[int]:
    return sorted(set((np.linspace(0.1, 0.9, count) * (size - side)).astype(int).tolist()))


class EdgeTiles(NamedTuple):
    corners: list[tuple[int, int]]
    edges: list[np.ndarray]

    @classmethod
    def of(cls, read: Read, size: Sequence[int], count: int) -> EdgeTiles:
        """Up to ``count`` by ``count`` tiles, spread over the ``size`` that all the shots have."""
        height, width = (min(TILE_SIDE, max(side // 2, min(side, 96))) for side in size)
        tiles = cls([], [])
        for top in _starts(size[0], height, count):
            strip = read(top, top + height).values
            for left in _starts(size[1], width, count):
                tiles.corners.append((top, left))
                tiles.edges.append(_edges(strip[:, left : left + width]))
        return tiles


def _window(size: Iterable[int]) -> np.ndarray:
    down, across = (np.sin(np.linspace(0, np.pi, side + 2, dtype=np.float32)[1:-1]) for side in size)
    return np.outer(down, across)


def _correlation(first: np.ndarray, later: np.ndarray) -> np.ndarray:
    """From -1 to 1, for each shift of ``later``. No shift is at the middle."""
    window = _window(first.shape)
    spectra = []
    for edges in (first, later):
        centred = (edges - np.average(edges, weights=window)) * window
        spectra.append(fft.rfft2(centred / (np.linalg.norm(centred) or 1)))
    return fft.fftshift(fft.irfft2(spectra[0].conj() * spectra[1], first.shape, (0, 1)))


def _highest(correlation: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The whole shift, within ``reach``, of a peak above the noise; and the 3 x 3 around it."""
    middle = np.array(correlation.shape) // 2
    top, left = middle - reach
    bottom, right = middle + reach + 1
    near = correlation[top:bottom, left:right]
    # A chart's edges also fit a whole patch further on, so of peaks that are nearly as high the nearest wins.
    distance = np.hypot(*np.ogrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1])
    neighbours = sliding_window_view(np.pad(near, 1, mode="edge"), near.shape)
    merit = near * (near == neighbours.max(axis=(0, 1))) * (1 - FAR_DISCOUNT * distance / (distance + 8))
    row, column = np.unravel_index(merit.argmax(), near.shape)
    inside = 0 < row < near.shape[0] - 1 and 0 < column < near.shape[1] - 1
    if not inside or near[row, column] * np.sqrt(correlation.size) < LEAST_PEAK:
        return None
    return np.array([row, column]) - reach, near[row - 1 : row + 2, column - 1 : column + 2].astype(float)


def _peaks(first: EdgeTiles, later: EdgeTiles, whole: np.ndarray, reach: np.ndarray) -> Iterator[_Peak]:
    """Each tile's own shift. The tiles are first cut to where they overlap under the ``whole`` shift."""
    size = np.array(first.edges[0].shape) - np.abs(whole)
    starts = np.maximum(-whole, 0)
    in_first = tuple(map(slice, starts, starts + size, strict=True))
    in_later = tuple(map(slice, starts + whole, starts + whole + size, strict=True))
    for corner, ours, theirs in zip(first.corners, first.edges, later.edges, strict=True):
        if not (found := _highest(_correlation(ours[in_first], theirs[in_later]), reach)):
            continue
        offset, around = found
        slope = np.array([around[2, 1] - around[0, 1], around[1, 2] - around[1, 0]]) / 2
        mixed = (around[2, 2] + around[0, 0] - around[2, 0] - around[0, 2]) / 4
        down, across = (line[0] - 2 * line[1] + line[2] for line in (around[:, 1], around[1]))
        sharpness = -np.array([[down, mixed], [mixed, across]])
        if np.linalg.eigvalsh(sharpness)[0] > 0:
            shift = whole + offset + np.linalg.solve(sharpness, slope).clip(-1, 1)
            weights = (ours[in_first] * theirs[in_later] * _window(size)) ** 2
            centre = [np.average(range(size[axis]), weights=weights.sum(axis=1 - axis)) for axis in (0, 1)]
            yield _Peak(corner + starts + centre, shift, sharpness * around[1, 1])


def _fit(peaks: list[_Peak], terms: np.ndarray) -> tuple[np.ndarray, float]:
    """The (2, k) map from (tiles, k) ``terms`` to the tiles' shifts, robustly; and its usual miss."""
    shifts = np.array([peak.shift for peak in peaks])
    sharpness = np.array([peak.sharpness for peak in peaks])
    trust = np.ones(len(peaks))
    for _ in range(10):
        normal = np.einsum("t,tij,tk,tl->ikjl", trust, sharpness, terms, terms)
        right = np.einsum("t,tij,tj,tk->ik", trust, sharpness, shifts, terms).ravel()
        mapping = np.linalg.lstsq(normal.reshape(len(right), -1), right, rcond=1e-6)[0].reshape(2, -1)
        errors = shifts - terms @ mapping.T
        misses = np.einsum("ti,tij,tj->t", errors, sharpness, errors) / np.trace(sharpness, axis1=1, axis2=2)
        trust = 1 / (1 + misses / max(np.median(misses), TOLERANCE**2))
    return mapping, float(np.sqrt(np.median(misses)))


def displacement(first: EdgeTiles, later: EdgeTiles, size: Sequence[int]) -> np.ndarray | None:
    """(2, 3), or None where the shots share no edges.

    The first shot's pixel (row, column) lies in the later one at that place plus this times (1, row, column).
    """
    reach = np.array(first.edges[0].shape) // 4
    correlations = list(map(_correlation, first.edges, later.edges, strict=True))
    found = _highest(np.sum(correlations, axis=0) / np.sqrt(len(correlations)), reach)
    # Around the common shift, a tile may be off by as much as a turn or a change of size of 1% gives.
    peaks = found and list(_peaks(first, later, found[0], np.minimum(reach, 3 + max(size) // 200)))
    if not peaks:
        return None
    centres = np.array([peak.centre for peak in peaks])
    shift, miss = _fit(peaks, np.ones((len(peaks), 1)))
    if miss > TOLERANCE and len(peaks) >= 6:
        middle = centres.mean(axis=0)
        affine, affine_miss = _fit(peaks, np.c_[np.ones(len(peaks)), (centres - middle) / max(size)])
        if affine_miss < miss / 2.5:
            slopes = affine[:, 1:] / max(size)
            return np.c_[affine[:, 0] - slopes @ middle, slopes]
    shift = np.where(np.abs(shift - shift.round()) < NEGLIGIBLE, shift.round(), shift)
    return np.c_[shift, np.zeros((2, 2))]
