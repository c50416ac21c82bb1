"""The points of ``show --at``, and the spectra there."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.progress import log

MAX_POINTS = 1000
TABLE_SAMPLES = 10

GivenPoint = str | int | Sequence[int]
Place = tuple[int, int]
"""A row and a column."""


def _place(source: Source, point: GivenPoint) -> Place:
    rows, columns, _ = source.shape
    if source.sample_names and point in source.sample_names:
        return source.sample_names.index(point), 0
    try:
        numbers = [
            int(number) for number in (point.split(",") if isinstance(point, str) else np.ravel(point))
        ]
        row, column = [*numbers, 0] if source.is_table else numbers
    except ValueError:
        row = column = -1
    if not (0 <= row < rows and 0 <= column < columns):
        form = (
            f"a sample's name, or its row from 0 to {rows - 1}"
            if source.is_table
            else f"ROW,COLUMN from 0,0 to {rows - 1},{columns - 1}"
        )
        raise FastsrError(f"--at {point} is not a point of {source.path}. Give {form}.")
    return row, column


def named_places(source: Source, at: GivenPoint | Sequence[GivenPoint]) -> dict[str, Place]:
    """The places of the points, each once, by what the output calls them."""
    points: list[Any] = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if not source.is_table and points and all(isinstance(point, Integral) for point in points):
        points = [at]  # A lone (row, column).
    if len(points) > MAX_POINTS:
        raise FastsrError(f"--at takes up to {MAX_POINTS} points, not {len(points)}.")
    if source.is_table and not points:
        samples = source.shape[0]
        points = list(range(min(samples, TABLE_SAMPLES)))
        if samples > TABLE_SAMPLES:
            log.info("Showing the first %d of %d samples. Choose others with --at.", TABLE_SAMPLES, samples)
    places = dict[str, Place]()
    for row, column in dict.fromkeys(_place(source, point) for point in points):
        label = f"row {row}" if source.is_table else f"row {row} column {column}"
        name = source.sample_names[row] if source.sample_names else label
        places[f"{name} ({label})" if name in places else name] = row, column
    return places


def spectra_at(source: Source, places: dict[str, Place]) -> dict[str, list[float]]:
    """Divided by the full scale. A masked pixel and a bad band are NaN."""
    found = {}
    with source.open() as read:
        for row, column in sorted(places.values()):
            values, mask, _ = read(row, row + 1)
            valid = source.good_bands & (mask is None or mask[0, column])
            found[row, column] = np.where(
                valid, values[0, column].astype(float) / (source.scale or 1), np.nan
            )
    return {name: found[place].tolist() for name, place in places.items()}
