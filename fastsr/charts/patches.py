"""The responses in the middle of each patch, their noise, and what is wrong with a patch, if anything."""

from dataclasses import dataclass, replace

import numpy as np

from fastsr.charts.geometry import PatchGrid
from fastsr.io.source import CLIPPED, NO_DATA, Source

SAMPLED = 0.5
"""The side of the square that is sampled, as a share of the distance between patches."""
MOST_SIDE = 48
"""In pixels. A larger square is sampled at so many points along each side."""
MOST_VALUES = 2**24
BLOCK_VALUES = 2**22
TRIMMED = 0.1
"""The share of a patch's pixels that its mean leaves out at each end, such as dust and hot pixels."""
MOST_CLIPPED = 0.05
UNEVEN = 0.15
"""A patch is uneven if its parts differ by this share, and by far more than those of most patches do."""
SPOILT = 0.6
"""With this share it is uneven however the others are."""
BLACK = 0.04
"""Differences are a share of the patch's level plus this much of the brightest patch's."""


@dataclass(frozen=True, eq=False)
class Patches:
    centres: np.ndarray
    """(patches, 2): rows and columns in the picture."""
    outlines: np.ndarray
    """(patches, 4, 2): the corners of the sampled areas."""
    responses: np.ndarray
    """(patches, channels), scaled and linear. NaN for a patch with no data."""
    variances: np.ndarray
    """(patches, channels): of one pixel's noise."""
    faults: tuple[str | None, ...]
    """Why each is left out, or None."""
    corners: np.ndarray
    """(4, 2): the centres of the corner patches, in the order in which they were given or found."""

    @property
    def usable(self) -> np.ndarray:
        return np.array([fault is None for fault in self.faults])

    def in_order(self, order: np.ndarray) -> Patches:
        return replace(
            self,
            centres=self.centres[order],
            outlines=self.outlines[order],
            responses=self.responses[order],
            variances=self.variances[order],
            faults=tuple(self.faults[patch] for patch in order),
        )

    def without(self, patch: int, fault: str) -> Patches:
        return replace(self, faults=(*self.faults[:patch], fault, *self.faults[patch + 1 :]))


def sample_patches(picture: Source, grid: PatchGrid) -> Patches:
    """``picture`` is linear, and its rows have flags."""
    room = (MOST_VALUES / picture.shape[2] / len(grid.places)) ** 0.5
    side = int(np.clip(SAMPLED * grid.pitch, 1, min(MOST_SIDE, room)))
    parts = int(np.clip(side // 3, 1, 4))
    side -= side % parts
    steps = SAMPLED * ((np.arange(side) + 0.5) / side - 0.5)
    square = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)
    # (patches, parts of a patch, pixels of a part, 2)
    square = square.reshape(parts, side // parts, parts, -1, 2).swapaxes(1, 2).reshape(parts**2, -1, 2)
    values, flags = _read_points(
        picture, np.rint(grid.pixels(grid.middles[:, None, None] + square)).astype(int)
    )

    lacking = (flags & NO_DATA != 0) | ~np.isfinite(values).all(axis=-1)
    responses = np.full((len(values), picture.shape[2]), np.nan)
    variances = np.zeros(responses.shape)
    levels = np.zeros((*values.shape[:2], picture.shape[2]))
    empty = lacking.mean(axis=(1, 2)) > 0.25
    for patch in np.flatnonzero(~empty):
        responses[patch] = _trimmed_mean(values[patch][~lacking[patch]])
        pixels = np.where(lacking[patch, ..., None], responses[patch], values[patch])
        levels[patch] = _trimmed_mean(pixels.swapaxes(0, 1))
        variances[patch] = _noise(pixels - levels[patch, :, None])

    faults: list[str | None] = ["no data" if one else None for one in empty]
    if not empty.all():
        clipped = ((flags & CLIPPED != 0) | _on_a_plateau(values, variances)).mean(axis=(1, 2)) > MOST_CLIPPED
        unevenness = _unevenness(levels, variances / values.shape[2], ~empty)
        for patch in np.flatnonzero(~empty):
            faults[patch] = "clipped" if clipped[patch] else unevenness[patch]
    outline = SAMPLED / 2 * np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]])
    outlines = grid.pixels(grid.middles[:, None] + outline)
    return Patches(grid.centres, outlines, responses, variances, tuple(faults), grid.corners)


def _read_points(picture: Source, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scaled values and the flags at (..., 2) pixels. Only the rows that hold some are read."""
    rows, columns = np.moveaxis(points, -1, 0)
    values = np.full((*rows.shape, picture.shape[2]), np.nan, np.float32)
    flags = np.zeros(rows.shape, np.uint8)
    inside = np.all((points >= 0) & (points < picture.shape[:2]), axis=-1)
    height = max(1, BLOCK_VALUES // (picture.shape[1] * picture.shape[2]))
    with picture.open() as read:
        for block in np.unique(rows[inside] // height):
            here = inside & (rows // height == block)
            top = int(rows[here].min())
            found = read(top, int(rows[here].max()) + 1)
            at = rows[here] - top, columns[here]
            values[here] = found.values[at]
            if found.flags is not None:
                flags[here] = found.flags[at]
            if found.mask is not None:
                flags[here] |= NO_DATA * (~found.mask[at]).astype(np.uint8)
    return values / np.float32(picture.scale or 1), flags


def _trimmed_mean(values: np.ndarray) -> np.ndarray:
    """Along the first axis."""
    cut = int(TRIMMED * len(values))
    return np.sort(values, axis=0)[cut : len(values) - cut].mean(axis=0, dtype=np.float64)


def _noise(residuals: np.ndarray) -> np.ndarray:
    """Each channel's variance, from (parts, pixels, channels), with the rare extremes tamed."""
    squares = residuals.reshape(-1, residuals.shape[-1]) ** 2
    return np.minimum(squares, 4 * np.quantile(squares, 0.9, axis=0)).mean(axis=0)


def _on_a_plateau(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """The pixels at a noisy channel's very top, as where a sensor of 12 bits clips in a file of 16."""
    top = np.nanmax(values, axis=(0, 1, 2))
    at_top = values == top
    stuck = (at_top.mean(axis=(1, 2)) > 0.5) & (variances < 0.1 * np.quantile(variances, 0.25, axis=0))
    return np.any(at_top & stuck[:, None, None], axis=-1)


def _unevenness(levels: np.ndarray, variances: np.ndarray, known: np.ndarray) -> list[str | None]:
    """Each patch's fault, from the (patches, parts, channels) levels and their (patches, channels) noise."""
    white = np.maximum(np.abs(levels[known]).mean(axis=1).max(axis=0), 1e-30)
    # A channel counts by how clear its signal is, so that one which a filter leaves dark does not.
    weights = np.minimum(white / np.sqrt(variances[known].mean(axis=0) + 1e-30), 100)
    weights /= white * weights.sum()
    low, middle, high = np.quantile(levels @ weights, [0, 0.5, 1], axis=1)
    noise = np.sqrt(variances @ weights**2)
    spreads = (high - low - 5 * noise) / (np.abs(middle) + BLACK)
    limit = np.clip(3 * np.median(spreads[known]), UNEVEN, SPOILT)
    is_glare = high - middle > 2 * (middle - low)
    return [
        ("glare" if glare else "uneven") if spread > limit else None
        for spread, glare in zip(spreads, is_glare, strict=True)
    ]
