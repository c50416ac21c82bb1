"""What a report is made of, as plain data: paragraphs, tables, plots and pictures, in sections."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastsr.optics.srgb import PLOT_COLOURS

DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2))
MOST_COLUMNS = 5
"""Beside the names, so that a table fits a phone, or a column of a paper."""


class Number(NamedTuple):
    """A cell that is set to the right and never wraps. Any other cell is a ``str``."""

    text: str
    lowest: bool = False
    """Of its row. It is the one mark that tables have: bold, or in a terminal a star."""
    published: str = ""

    @classmethod
    def of(cls, value: float | None, decimals: int = 4, lowest: bool = False) -> Number:
        if value is None or math.isnan(value):
            return cls("-")
        is_plain = value == 0 or 10.0 ** (1 - decimals) <= abs(value) < 100
        return cls(f"{value:.{decimals}f}" if is_plain else f"{value:.3g}", lowest)


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str | Number]]
    """Each starts with its name. The last cell of a short row stands for all the columns left."""
    note: str = ""
    spans: Sequence[tuple[str, int]] = ()
    """Headings above all the headings but the first, each with the number of its columns."""

    def full_note(self, mark: str) -> str:
        """With what the mark means, where it is used."""
        marked = any(isinstance(cell, Number) and cell.lowest for row in self.rows for cell in row)
        return f"{mark} marks the lowest of its row. {self.note}".strip() if marked else self.note

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], Number) for row in self.rows if column < len(row))

    def narrowed(self) -> Iterator[Table]:
        """The same figures in tables that fit a phone: one for each span, and for each few columns."""
        first = 1
        for span, count in self.spans or [("", len(self.headings) - 1)]:
            pieces = np.array_split(range(first, first + count), math.ceil(count / MOST_COLUMNS))
            for number, piece in enumerate(pieces):
                kept = [0, *piece]
                yield replace(
                    self,
                    title=self.title + (f": {span}" if span else "") + (" (continued)" if number else ""),
                    headings=[self.headings[column] for column in kept],
                    rows=[[row[column] for column in kept if column < len(row)] for row in self.rows],
                    spans=(),
                )
            first += count


class LineStyle(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()
    width: float = 1.6

    @classmethod
    def number(cls, number: int) -> LineStyle:
        """Lines differ in pattern as well as in colour."""
        return cls(PLOT_COLOURS[number % len(PLOT_COLOURS)], DASHES[number % len(DASHES)])


TRUTH = LineStyle("#b4b4b4", width=4.5)


class Line(NamedTuple):
    label: str
    x: Any
    y: Any
    style: LineStyle
    dot: tuple[float, float] | None = None


class Panel(NamedTuple):
    title: str
    lines: Sequence[Line]
    top: float | None = None
    """The axis runs from 0 to this. By default it fits the lines."""


@dataclass
class Plots:
    """Small panels with one legend, which wrap to fit any screen."""

    title: str
    caption: str
    panels: Sequence[Panel]
    xlabel: str
    ylabel: str
    ticks: Sequence[str] = ()
    """Names for the positions 0, 1, 2 and so on."""

    @property
    def legend(self) -> dict[str, LineStyle]:
        return {line.label: line.style for panel in self.panels for line in panel.lines}


@dataclass
class Pictures:
    title: str
    caption: str
    panels: Sequence[tuple[str, np.ndarray]]
    """A title for each, and 8-bit colours (rows, columns, 3), or the MRAE of each pixel (rows, columns)."""
    top: float | None = None
    """Where the colour scale of MRAE ends."""


class Section(NamedTuple):
    title: str
    blocks: Sequence[str | Table | Plots | Pictures]
