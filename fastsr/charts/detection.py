"""Looks for a ColorChecker in a picture, with OpenCV's detector; then centres the grid on its patches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.charts.geometry import PatchGrid, clockwise
from fastsr.errors import FastsrError

SIDES = (1600, 640)
"""In pixels: the sizes at which a picture is searched. Large patches are found better in the smaller."""
WHITES = (0.995, 0.9)
"""The quantiles that are taken for white in turn, since the chart may lie in the shade."""
CELL = 24
"""The pixels between patches, in the head-on view in which they are centred."""
TOLERANCE = 14
"""Of 255: how far a patch's pixels lie from its middle's."""
FEWEST_CENTRED = 0.6
MOST_BEND = 0.3
"""In patches: how far one may lie from its place in the grid, as on a bent card."""


def possible_grids(colours: np.ndarray, rows: int, columns: int) -> Iterator[PatchGrid]:
    """Where a Classic or a Digital SG may be, in linear (rows, columns, 3) colours. Any may be wrong."""
    try:
        import cv2
    except ImportError as error:
        raise FastsrError(
            "Finding a chart needs the capture extra: in fastsr's checkout, pip install '.[capture]'. "
            "Or give the centres of its corner patches as --corners."
        ) from error
    for view, zoom in _views(cv2, colours):
        for corners in _detect(cv2, view, rows * columns):
            grid = PatchGrid.through(clockwise(corners), rows, columns)
            if centred := _centred(cv2, view, grid):
                yield centred.zoomed(1 / zoom)


def _views(cv2: Any, colours: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The picture as a camera would develop it, in several ways; each with its zoom along both axes."""
    colours = np.nan_to_num(colours, posinf=0, neginf=0).astype(np.float32)
    for white in WHITES:
        for side in SIDES:
            size = np.rint(np.array(colours.shape[:2]) * side / max(colours.shape[:2])).astype(int).clip(8)
            view = cv2.resize(colours, size[::-1].tolist(), interpolation=cv2.INTER_AREA)
            black = np.quantile(view[::4, ::4], 0.001, axis=(0, 1))
            top = np.quantile(view[::4, ::4], white, axis=(0, 1)) - black / 2
            shares = np.clip(
                (view - black.astype(np.float32) / 2) / np.maximum(top, 1e-30).astype(np.float32), 0, 1
            )
            yield (255 * np.sqrt(shares)).astype(np.uint8), size / colours.shape[:2]


def _detect(cv2: Any, view: np.ndarray, patches: int) -> Iterator[np.ndarray]:
    """The (4, 2) rows and columns of the corner patches of each chart that the detector sees."""
    kind, rows, columns = (cv2.mcc.MCC24, 4, 6) if patches == 24 else (cv2.mcc.SG140, 10, 14)
    margin = len(view) // 10  # A chart that fills the picture is not seen without one.
    padded = cv2.copyMakeBorder(view, *[margin] * 4, cv2.BORDER_REPLICATE)
    for mirrored in (False, True):
        detector = cv2.mcc.CCheckerDetector.create()
        detector.setColorChartType(kind)
        try:
            found = detector.process(np.ascontiguousarray(padded[:, :: -1 if mirrored else 1, ::-1]), 2)
        except cv2.error:  # It asserts on some pictures that hold no chart.
            continue
        for checker in detector.getListColorChecker() if found else ():
            centres = np.reshape(checker.getColorCharts(), (-1, 4, 2)).mean(axis=1)[:, ::-1]
            corners = centres[[0, columns - 1, rows * columns - 1, (rows - 1) * columns]].astype(np.float64)
            if mirrored:
                corners[:, 1] = padded.shape[1] - 1 - corners[:, 1]
            if cv2.isContourConvex(corners.astype(np.float32)):
                yield corners - margin


def _centred(cv2: Any, view: np.ndarray, grid: PatchGrid) -> PatchGrid | None:
    """The grid through the middles of the even squares under it, or None if too few are there."""
    for _ in range(3):
        middles = _middles(cv2, view, grid)
        seen = ~np.isnan(middles[:, 0])
        if seen.sum() < 6:
            return None
        correction, _ = cv2.findHomography(grid.places[seen], middles[seen], cv2.RANSAC, MOST_BEND / 2)
        if correction is None:
            return None
        grid = replace(grid, homography=grid.homography @ correction)
    bends = _middles(cv2, view, grid) - grid.places
    near = np.all(np.abs(bends) < MOST_BEND, axis=1)
    return replace(grid, bends=np.where(near[:, None], bends, 0)) if near.mean() >= FEWEST_CENTRED else None


def _middles(cv2: Any, view: np.ndarray, grid: PatchGrid) -> np.ndarray:
    """(patches, 2): the place of the even square under each patch of the grid, or NaN."""
    places = np.indices(((grid.rows + 1) * CELL, (grid.columns + 1) * CELL)).transpose(1, 2, 0) / CELL - 1
    pixels = grid.pixels(places).astype(np.float32)
    head_on = cv2.medianBlur(cv2.remap(view, pixels[..., 1], pixels[..., 0], cv2.INTER_LINEAR), 3)
    return np.array([_middle_of_square(cv2, head_on, place) for place in grid.places])


def _middle_of_square(cv2: Any, head_on: np.ndarray, place: np.ndarray) -> np.ndarray:
    """The place of the even area around this one, if it has the size and the shape of a patch."""
    row, column = ((place + 1) * CELL).astype(int).tolist()
    mask = np.zeros(np.add(head_on.shape[:2], 2), np.uint8)
    manner = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    tolerance = (TOLERANCE,) * 3
    area, _, _, (left, top, width, height) = cv2.floodFill(
        head_on, mask, (column, row), 0, tolerance, tolerance, manner
    )
    if min(width, height) < 0.45 * CELL or max(width, height) > 1.2 * CELL or area < 0.6 * width * height:
        return np.full(2, np.nan)
    return np.array([top + (height - 1) / 2, left + (width - 1) / 2]) / CELL - 1
