"""Finds a table's rows of numbers, and their headings, among its titles, comments and footers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Hints
from fastsr.io.tables.cells import TableCells, as_slice, count_in_rows, no_numbers, typical_count
from fastsr.io.tables.dialect import numbers_joined_in
from fastsr.io.tables.heading_rows import find_headings, is_heading
from fastsr.io.units import look_like_wavelengths

_SAMPLED_ROWS = 2000
_DATA_BEGINS = re.compile(r"\W*(xy|spectral )?data\W*|>{3,}.*", re.IGNORECASE)
_NUMBER = r"[-+]?\d{0,20}[.,]?\d{1,20}(e[-+]?\d+)?%?"


@dataclass(frozen=True)
class Block:
    path: Path
    cells: TableCells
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
        return self.cells.numbers[:, column][self.rows]

    def texts(self, column: int) -> list[str]:
        return self.cells.column(column, self.rows)

    def has_text(self, column: int) -> bool:
        return bool(self.cells.is_text[:, column][self.rows].any())

    def called(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def values(self, columns: list[int]) -> np.ndarray:
        """(rows, columns) float64, with NaN for what is missing. Text among them is refused."""
        rows = as_slice(self.rows)
        picked = as_slice(np.array(columns, int))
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


def find_block(path: Path, cells: TableCells, hints: Hints | None) -> Block:
    """``hints`` say what the numbers are. Without any, a row of numbers is a heading only by its corner."""
    is_number = ~np.isnan(cells.numbers)
    is_number[cells.is_comment] = False
    top = _below_marker(cells, count_in_rows(is_number))
    is_number[:top] = False
    numeric = _numeric_columns(is_number, cells.is_text)
    rows = _data_rows(path, cells, is_number, numeric, hints)
    headings = find_headings(path, cells, range(top, rows[0]), cells.row(rows[len(rows) // 2]), numeric)
    if headings.row is not None:
        rows = _without_repeats(cells, rows, headings.row)

    # A column with few numbers and no text is numeric too.
    has_numbers = is_number[as_slice(rows)].any(axis=0)
    is_numeric = np.count_nonzero(cells.is_text[as_slice(rows)], axis=0) == 0
    is_numeric[numeric] = True
    numeric = np.flatnonzero(is_numeric & has_numbers)
    if not len(numeric):
        raise no_numbers(path)
    above = int(rows[0]) if headings.row is None else headings.row
    lone = [row for row in range(above + 1, rows[0]) if len(cells.row(row)) == 1]
    titles = [cells.lines[row] for row in (*range(above), *lone)]
    block = Block(path, cells, rows, numeric.tolist(), headings.names, headings.units, titles)
    _check_widths(block)
    _check_separators(block)
    return block


def _data_rows(
    path: Path, cells: TableCells, is_number: np.ndarray, numeric: np.ndarray, hints: Hints | None
) -> np.ndarray:
    """From the first sound row to the last, with any faulty ones among and beside them."""
    counts = count_in_rows(is_number[:, as_slice(numeric)])
    words = count_in_rows(cells.is_text[:, as_slice(numeric)])
    busy = counts > typical_count(counts) / 2
    if not busy.any():
        raise no_numbers(path)
    sound = np.flatnonzero(busy & (words == words[busy].min()))
    starts_with_number = is_number[:, numeric[0]]
    if hints and hints.spectra and look_like_wavelengths(cells.numbers[sound, numeric[0]]):
        busy &= starts_with_number  # Rows of settings or totals have no wavelength.

    first = int(sound[0])
    if len(sound) > 1 and is_heading(path, cells, first, sound[1:], numeric, hints):
        first += 1
    else:
        while first and busy[first - 1] and not is_heading(path, cells, first - 1, sound, numeric, hints):
            first -= 1
    is_cut_short = (counts > 0) & (words == 0)
    continues = busy | is_cut_short | (starts_with_number & (numeric[0] == 0))
    stop = sound[-1] + 1 + np.argmin(np.append(continues[sound[-1] + 1 :], False))
    rows = first + np.flatnonzero(counts[first:stop] + words[first:stop])
    return rows[np.argmax(counts[rows] > 0) :]  # Rows of units may stand under headings that are numbers.


def _below_marker(cells: TableCells, counts: np.ndarray) -> int:
    """The row after a line such as ``>>>>>Begin Spectral Data<<<<<``, above which nothing is data."""
    above = np.cumsum(counts)
    titles = np.flatnonzero((counts == 0) & (above < above[-1] / 2))
    return next((row + 1 for row in titles.tolist() if _DATA_BEGINS.fullmatch(cells.lines[row][:80])), 0)


def _without_repeats(cells: TableCells, rows: np.ndarray, heading: int) -> np.ndarray:
    """The rows but for the headings, which files that are joined end to end repeat."""
    lengths = cells.lines.ends - cells.lines.starts
    last = cells.numbers[:, len(cells.row(heading)) - 1]
    alike = (lengths[rows] == lengths[heading]) & (np.isnan(last[rows]) | (last[rows] == last[heading]))
    repeats = [row for row in rows[alike] if cells.lines[row] == cells.lines[heading]]
    return np.setdiff1d(rows, repeats) if repeats else rows


def _numeric_columns(is_number: np.ndarray, is_text: np.ndarray) -> np.ndarray:
    """Those with more numbers than text, in the rows that are mostly numbers."""
    counts = count_in_rows(is_number)
    busy = np.flatnonzero(counts > typical_count(counts) / 2)
    busy = busy[:: len(busy) // _SAMPLED_ROWS + 1]
    return np.flatnonzero(is_number[busy].sum(axis=0) > is_text[busy].sum(axis=0))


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
    sample = block.rows[:: len(block.rows) // 20 + 1]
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
