"""The regions of ``--regions``, from a picture of labels or a table of squares."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.batch.tasks import blocks
from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.opening import open_source
from fastsr.io.source import Hints, Rows, Source
from fastsr.io.tables.records import read_records

MAX_REGIONS = 100_000

Members = Callable[[range], tuple[np.ndarray, np.ndarray]]
"""For some rows: the pixels that lie in a region, counted along those rows, and the region of each."""


class Square(NamedTuple):
    """By its centre, counted from 0, and its side, in pixels."""

    row: int
    column: int
    size: int

    @classmethod
    def of(cls, numbers: np.ndarray | None, what: str) -> Square:
        if numbers is None or numbers.shape != (3,) or not np.isfinite(numbers).all() or numbers[2] < 1:
            raise FastsrError(f"{what} needs the row and the column of its centre, and a size of at least 1.")
        return cls(*map(round, numbers.tolist()))

    def span(self, centre: int) -> range:
        first = centre - self.size // 2
        return range(first, first + self.size)

    def check_inside(self, source: Source, what: str) -> None:
        rows, columns, _ = source.shape
        for span, length in ((self.span(self.row), rows), (self.span(self.column), columns)):
            if span.start < 0 or span.stop > length:
                raise FastsrError(
                    f"{what}, {self.size} pixels wide around row {self.row} and column {self.column}, "
                    f"reaches beyond the {rows} rows and {columns} columns of {source.path}. Move it."
                )


@dataclass(frozen=True)
class Squares:
    """They may overlap."""

    names: tuple[str, ...]
    squares: tuple[Square, ...]

    @contextmanager
    def open(self, source: Source) -> Iterator[Members]:
        for name, square in zip(self.names, self.squares, strict=True):
            square.check_inside(source, f"The region {name}")
        tops = np.array([square.span(square.row).start for square in self.squares])
        bottoms = tops + [square.size for square in self.squares]

        def members(rows: range) -> tuple[np.ndarray, np.ndarray]:
            met = np.flatnonzero((tops < rows.stop) & (bottoms > rows.start))
            pixels = [np.empty(0, int)]
            for region in met:
                down = np.arange(max(tops[region], rows.start), min(bottoms[region], rows.stop)) - rows.start
                across = self.squares[region].span(self.squares[region].column)
                pixels.append(np.add.outer(down * source.shape[1], across).ravel())
            return np.concatenate(pixels), np.repeat(met, list(map(len, pixels[1:])))

        yield members


def _labels_in(rows: Rows, picture: Source) -> np.ndarray:
    """Each pixel's label, flat: its value, or its colour as one number. What is transparent is 0."""
    if picture.shape[2] == 3 and not picture.is_table:
        labels = rows.values.astype(np.int64) @ [1 << 32, 1 << 16, 1]
    else:
        labels = rows.values
    return labels.ravel() if rows.mask is None else np.where(rows.mask.ravel(), labels.ravel(), 0)


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    labels: np.ndarray
    """Rising, and without the background's 0."""
    picture: Source

    @contextmanager
    def open(self, source: Source) -> Iterator[Members]:
        rows, columns = self.picture.array_shape[:2]
        if (rows, columns) != source.shape[:2]:
            raise FastsrError(
                f"{source.path} is {source.shape[0]} x {source.shape[1]}, and the labels in "
                f"{self.picture.path} are {rows} x {columns}. Give labels of the picture's size."
            )

        def members(rows: range) -> tuple[np.ndarray, np.ndarray]:
            labels = _labels_in(read(rows.start, rows.stop), self.picture)
            pixels = np.flatnonzero(labels)
            return pixels, np.searchsorted(self.labels, labels[pixels])

        with self.picture.open() as read:
            yield members


def _colour_names(labels: np.ndarray) -> list[str]:
    """Such as ``#ff0000``, unless all are grey: those were numbers before they were saved in colour."""
    colours = (labels[:, None] >> [32, 16, 0]) & 0xFFFF
    if (colours == colours[:, :1]).all():
        return list(map(str, colours[:, 0]))
    return ["#" + "".join(f"{value:02x}" for value in colour) for colour in colours]


def _read_labels(path: Path) -> Labels:
    picture = open_source(path, Hints(bands=1))
    rows, columns, depth = picture.shape
    in_colour = depth == 3 and not picture.is_table
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise FastsrError(f"{path} is a JPEG, which blurs labels into each other. Save them as PNG or TIFF.")
    if not picture.is_table and depth != 1 and not (in_colour and picture.dtype.kind == "u"):
        raise FastsrError(f"{path} is no picture of labels. Give one of whole numbers, or of flat colours.")
    labels = np.empty(0, int)
    with picture.open() as read:
        for block in blocks(range(rows), 1, columns * depth):
            found = _labels_in(read(block.start, block.stop), picture)
            labels = np.union1d(labels, found[found != 0])
            if len(labels) > MAX_REGIONS or (labels != np.rint(labels)).any():
                raise FastsrError(
                    f"The labels in {path} must be whole numbers, at most {MAX_REGIONS:,} of them."
                )
    if not len(labels):
        raise FastsrError(f"{path} marks no region: all of it is 0, which is the background.")
    names = _colour_names(labels) if in_colour else [f"{label:.0f}" for label in labels]
    return Labels(tuple(names), labels, picture)


def read_regions(given: str | os.PathLike[str]) -> Squares | Labels:
    path = Path(given).expanduser().absolute()
    if path.suffix.lower() not in suffixes.TABLES:
        return _read_labels(path)
    records = read_records(path)
    if len(records.names) > MAX_REGIONS:
        raise FastsrError(f"{path} lists {len(records.names):,} regions, and the limit is {MAX_REGIONS:,}.")
    places = zip(records.names, records.pick(("row", "column", "size")), strict=True)
    squares = [Square.of(place, f"The region {name} in {path}") for name, place in places]
    return Squares(tuple(records.names), tuple(squares))
