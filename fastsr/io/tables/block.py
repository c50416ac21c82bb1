"""Finds a table's rows of numbers, and their headings, among its titles, comments and footers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Hints
from fastsr.io.tables.cells import Cells, no_numbers, typical_count
from fastsr.io.tables.dialect import numbers_joined_in
from fastsr.io.tables.heading_rows import find_headings, is_heading
from fastsr.io.units import look_like_wavelengths

_DATA_BEGINS = re.compile(r"\W*(xy|spectral )?data\W*|>{3,}.*", re.IGNORECASE)
_NUMBER = r"[-+]?\d{0,20}[.,]?\d{1,20}(e[-+]?\d+)?%?"


@dataclass(frozen=True)
class Block:
    path: Path
    cells: Cells
    rows: np.ndarray
    """Indices into the cells, as are ``numeric``."""
    numeric: list[int]
    """The columns that hold numbers."""
    headings: list[str]
    """One for every column, empty where it has none."""
    units: list[str]
    """What else is said of each column, as in a row of units."""
    titles: list[str]
    """The lines above the headings, and lone words below them."""

    def numbers(self, column: int) -> np.ndarray:
        """NaN where a cell is text or missing."""
        return self.cells.numbers[self.rows, column]

    def texts(self, column: int) -> list[str]:
        return self.cells.column(column, self.rows)

    def has_text(self, column: int) -> bool:
        return bool(self.cells.is_text[self.rows, column].any())

    def called(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def values(self, columns: list[int]) -> np.ndarray:
        """(rows, columns) float64, with NaN for what is missing. Text among them is refused."""
        rows = _as_slice(self.rows)
        picked = _as_slice(np.array(columns, int))
        is_text = self.cells.is_text[rows][:, picked]
        if is_text.any():
            row, column = np.argwhere(is_text)[0]
            raise FastsrError(
                f"{self.place(self.rows[row])}, column {columns[column] + 1}: "
                f"{self.cells.row(self.rows[row])[columns[column]][:40]!r} is not a number. "
                "Correct it, or start the line with # to leave it out."
            )
        return self.cells.numbers[rows][:, picked]

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.cells.lines.numbers[row]}"


def _as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """A slice where the indices are consecutive, since that copies nothing."""
    return slice(indices[0], indices[-1] + 1) if len(indices) and np.all(np.diff(indices) == 1) else indices


def find_block(path: Path, cells: Cells, hints: Hints | None) -> Block:
    """``hints`` say what the numbers are. Without any, a row of numbers is a heading only by its corner."""
    is_number = ~np.isnan(cells.numbers)
    is_number[cells.is_comment] = False
    top = _below_marker(cells, is_number.sum(axis=1))
    is_number[:top] = False
    numeric = _numeric_columns(is_number, cells.is_text)
    counts = is_number[:, numeric].sum(axis=1)
    wrong = cells.is_text[:, numeric].sum(axis=1)
    busy = counts > typical_count(counts) / 2
    if not busy.any():
        raise no_numbers(path)
    sound = np.flatnonzero(busy & (wrong == wrong[busy].min()))
    leading = cells.numbers[sound, numeric[0]]
    by_wavelength = hints is not None and hints.spectra and look_like_wavelengths(leading)

    def continues(row: int) -> bool:
        """Whether a row at the edge of the block belongs to it, though it has a fault."""
        if not 0 <= row < len(busy) or (by_wavelength and not is_number[row, numeric[0]]):
            return False
        return bool(busy[row] or (is_number[row, numeric[0]] and numeric[0] == 0))

    first = int(sound[0])
    if len(sound) > 1 and is_heading(path, cells, first, sound[1:], numeric, hints):
        first += 1
    else:
        while continues(first - 1) and busy[first - 1]:
            if is_heading(path, cells, first - 1, sound, numeric, hints):
                break
            first -= 1
    last = int(sound[-1])
    while continues(last + 1) or (last + 1 < len(busy) and counts[last + 1] and not wrong[last + 1]):
        last += 1

    rows = first + np.flatnonzero(counts[first : last + 1] + wrong[first : last + 1])
    rows = rows[np.argmax(counts[rows] > 0) :]  # Rows of units, under headings that are numbers.
    headings = find_headings(path, cells, range(top, rows[0]), cells.row(sound[-1]), numeric)
    if headings.row is not None:
        rows = _without_repeats(cells, rows, headings.row)
    if not len(rows):
        raise no_numbers(path)
    filled = np.flatnonzero(
        is_number[_as_slice(rows)].any(axis=0) & ~cells.is_text[_as_slice(rows)].any(axis=0)
    )
    numeric = np.union1d(numeric[is_number[_as_slice(rows)].any(axis=0)[numeric]], filled)
    above = int(rows[0]) if headings.row is None else headings.row
    lone = [row for row in range(above + 1, rows[0]) if len(cells.row(row)) == 1]
    titles = [cells.lines[row] for row in (*range(above), *lone)]
    block = Block(path, cells, rows, numeric.tolist(), headings.names, headings.units, titles)
    if not block.numeric:
        raise no_numbers(path)
    _check_widths(block)
    _check_separators(block)
    return block


def _below_marker(cells: Cells, counts: np.ndarray) -> int:
    """The row after a line such as ``>>>>>Begin Spectral Data<<<<<``, above which nothing is data."""
    above = np.cumsum(counts)
    titles = np.flatnonzero((counts == 0) & (above < above[-1] / 2))
    return next((row + 1 for row in titles.tolist() if _DATA_BEGINS.fullmatch(cells.lines[row][:80])), 0)


def _without_repeats(cells: Cells, rows: np.ndarray, heading: int) -> np.ndarray:
    """The rows but for the headings, which files that are joined end to end repeat."""
    lengths = cells.lines.ends - cells.lines.starts
    last = cells.numbers[:, len(cells.row(heading)) - 1]
    alike = (lengths[rows] == lengths[heading]) & (np.isnan(last[rows]) | (last[rows] == last[heading]))
    repeats = [row for row in rows[alike] if cells.lines[row] == cells.lines[heading]]
    return np.setdiff1d(rows, repeats) if repeats else rows


def _numeric_columns(is_number: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Those with more numbers than text, in the rows that are mostly numbers."""
    counts = is_number.sum(axis=1)
    busy = (counts > typical_count(counts) / 2)[:, None]
    return np.flatnonzero((is_number & busy).sum(axis=0) > (is_text & busy).sum(axis=0))


def _check_widths(block: Block) -> None:
    """Refuse rows of unlike widths, in which a cell that is lost or added moves the numbers after it."""
    cells = block.cells
    gaps = np.isnan(block.numbers(block.numeric[-1]))
    if not gaps.any():
        return
    widths = np.array([len(cells.row(row)) for row in block.rows])
    short = widths <= block.numeric[-1]
    if short.any():
        usual = np.bincount(widths).argmax()
        odd = np.argmax(short if usual > block.numeric[-1] else ~short)
        raise FastsrError(
            f"{block.place(block.rows[odd])} has {widths[odd]} cells where other rows have {usual}. "
            "Complete the row or delete it; and put quotes around a name that holds the separator."
        )


def _check_separators(block: Block) -> None:
    """Refuse rows such as ``0.1 0.2 0.3,note``, whose last number would pass for part of a label."""
    cells = block.cells
    sample = block.rows[:: len(block.rows) // 100 + 1]
    marks = ",;|\t".replace(cells.separator, "")  # A cell that holds the table's own was quoted.
    numeric = set(block.numeric)
    for side, form in ((1, rf"{_NUMBER} ?[{marks}].*"), (-1, rf".*[{marks}] ?{_NUMBER}")):
        for column in {column + side for column in numeric} - numeric - {-1, len(block.headings)}:
            rows = sample[cells.is_text[sample, column]]
            joined = [
                (row, text)
                for row, text in zip(rows, cells.column(column, rows), strict=True)
                if re.fullmatch(form, text[:200], re.IGNORECASE)
                or (" " in text and numbers_joined_in(text) > 1)
            ]
            if len(joined) > len(rows) / 2 and not block.headings[column].isalpha():
                row, text = joined[0]
                raise FastsrError(
                    f"{block.place(row)}: {text[:40]!r} looks like two cells, one of them a number. Use the "
                    "same separator between all cells, or if this is a label, take the separator out of it."
                )
