"""Delimited text, as people, instruments and spreadsheets save it, split into cells and numbers."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.dialect import (
    MISSING,
    choose_decimal,
    choose_separator,
    count_numbers,
    first_cells,
    number,
    split,
)

MAX_TITLE_LINES = 10_000
MAX_COLUMNS = 500_000
_SAMPLED_LINES = 40
_LINES_IN_A_CELL = 20

_COMMENT = re.compile(r"\s*(#(?!N/A|NAME\?|[A-Z/0]+!)|//|%|!)+\s*")
_HASHED_NAME = re.compile(r"#(\d|[0-9a-f]{6}\b)", re.IGNORECASE)
"""Such as #12 or #ff8800."""
_OPEN_QUOTE = re.compile(r'(^|[\t;|,]) ?"[^"]*$')
_NAME_WITH_SPACES = re.compile(r'[^\s"]+( (?![-+]?[.,]?\d[\d.,eE+-]*(%|nm)?( |$))[^\s"]+)+(?= [-+.,\d])')
_LINE_LIKE_A_NUMBER = re.compile(r"\n[ ']*([-+\u2212.,\d?#\n]|[nN][aAuUoO/]|[iI][nN][fF])")


@dataclass(frozen=True)
class Cells:
    """The lines of a file that hold something, padded to one width."""

    numbers: np.ndarray
    """(rows, columns) float64, NaN where a cell is text or missing."""
    is_text: np.ndarray
    is_comment: np.ndarray
    line_numbers: np.ndarray
    """Each row's place in the file, from 1."""
    lines: list[str]
    separator: str

    def row(self, row: int) -> list[str]:
        """The cells that the line has, without a comment's mark."""
        return [_tidy(cell) for cell in _cells_of(self.lines[row], self.separator, self.is_comment[row])]

    def column(self, column: int, rows: np.ndarray) -> list[str]:
        limit = None if self.separator == " " else self.separator
        lines = map(self.lines.__getitem__, rows.tolist())
        parts = (
            split(line, self.separator) if '"' in line else line.split(limit, column + 1) for line in lines
        )
        return [_tidy(cells[column]) if column < len(cells) else "" for cells in parts]


def _tidy(cell: str) -> str:
    return " ".join(cell.split())


def _cells_of(line: str, separator: str, is_comment: bool) -> list[str]:
    mark = _COMMENT.match(line) if is_comment else None
    return split(line[len(mark[0].rstrip("\t")) :] if mark else line, separator)


def split_cells(path: Path, text: str, separator: str | None = None) -> Cells:
    """The cells of ``text``, which was read from ``path``. The separator is found unless it is given."""
    lines = _lines(text)
    filled = [place for place, line in enumerate(lines) if line.strip('\t;|, "\xa0')]
    if not filled:
        raise FastsrError(f"{path} is empty.")
    line_numbers = np.array(filled) + 1
    lines = [lines[place] for place in filled]

    sample = [line for line in _spread(lines) if _HASHED_NAME.match(line) or not _COMMENT.match(line)]
    separator = separator or choose_separator(sample)
    if separator == " ":
        lines = [_close_up(line) for line in lines]
    rows = [first_cells(line, separator) for line in sample]
    counts = [count_numbers(cells) for cells in rows]
    typical = typical_count(np.array(counts))
    if not typical:
        raise no_numbers(path)
    # Among rows that start with a name, #12 is one too.
    starts = [count_numbers(cells[:1]) for cells, count in zip(rows, counts, strict=True) if count == typical]
    is_comment = _comments(lines, hashes_are_names=sum(starts) < len(starts) / 2)

    def is_data(row: int) -> bool:
        return not is_comment[row] and count_numbers(first_cells(lines[row], separator)) > typical / 2

    # Titles, headings and footers are few, and would make pandas take whole columns for text.
    first = next(filter(is_data, range(min(len(lines), MAX_TITLE_LINES))), None)
    last = next(filter(is_data, reversed(range(len(lines))[-MAX_TITLE_LINES:])), None)
    if first is None or last is None:
        raise FastsrError(f"{path} starts or ends with over {MAX_TITLE_LINES:,} lines that hold no numbers.")
    inside = (first + np.flatnonzero(~is_comment[first : last + 1])).tolist()
    decimal = choose_decimal(path, ((line_numbers[row], lines[row]) for row in inside), separator)
    around = [*range(first + 1), *range(last + 1, len(lines))]
    outer = [_cells_of(lines[row], separator, is_comment[row]) for row in around]
    frame = _parse(path, [lines[row] for row in inside[1:]], separator, decimal)

    width = max(frame.shape[1], *map(len, outer))
    _check_size(path, len(around) + len(frame), width, len(text))
    numbers = np.full((len(around) + len(frame), width), np.nan, order="F")
    is_text = np.zeros(numbers.shape, bool, order="F")
    inner = slice(first + 1, first + 1 + len(frame))
    _fill(frame, decimal, numbers[inner], is_text[inner])
    for row, cells in zip([*range(inner.start), *range(inner.stop, len(numbers))], outer, strict=True):
        numbers[row, : len(cells)], is_text[row, : len(cells)] = _numbers_of(cells, decimal)
    kept = [*around[: first + 1], *inside[1:], *around[first + 1 :]]
    if len(kept) < len(lines):
        return Cells(
            numbers, is_text, is_comment[kept], line_numbers[kept], [lines[i] for i in kept], separator
        )
    return Cells(numbers, is_text, is_comment, line_numbers, lines, separator)


def typical_count(counts: np.ndarray) -> int:
    """How many numbers are in the row of the typical number: titles with few of them count for little."""
    counts = np.sort(counts)
    return int(counts[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]) if len(counts) else 0


def no_numbers(path: Path) -> FastsrError:
    return FastsrError(
        f"{path} holds no rows of numbers. If it is not a table, it is no kind of file that is read: "
        "see docs/formats.md."
    )


def _lines(text: str) -> list[str]:
    """The text's lines. A quoted cell's further lines are joined to its first, and left empty."""
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\0", ""), ("\x1a", ""), ("\ufeff", "")):
        if old[0] in text:
            text = text.replace(old, new)
    lines = text.split("\n")
    for row, line in enumerate(lines if '"' in text else ()):
        if line.count('"') % 2 == 0:
            continue
        following = range(row + 1, min(row + _LINES_IN_A_CELL, len(lines)))
        end = next((other for other in following if '"' in lines[other]), None)
        if end and lines[end].count('"') % 2 and _OPEN_QUOTE.search(line) and not _COMMENT.match(line):
            lines[row : end + 1] = [" ".join(lines[row : end + 1])] + [""] * (end - row)
        else:  # An inch mark or a stray quote, which must not swallow the lines after it.
            lines[row] = line.replace('"', "")
    return lines


def _spread(lines: list[str]) -> list[str]:
    return lines[:: -(len(lines) // _SAMPLED_LINES + 1)]


def _close_up(line: str) -> str:
    """A line of cells between spaces, without the spaces that stand before a unit or within a name."""
    if line.lstrip()[0].isdigit() and "m" not in line and "%" not in line:
        return line
    line = re.sub(r" (?=[(\[]|[nuµ]m\b|%( |$))", "", " ".join(line.split()))
    name = None if _COMMENT.match(line) else _NAME_WITH_SPACES.match(line)
    return f'"{name[0]}"{line[name.end() :]}' if name else line


def _comments(lines: list[str], hashes_are_names: bool) -> np.ndarray:
    is_comment = np.zeros(len(lines), bool)
    for row in [row for row, line in enumerate(lines) if line[0] in "#/%! " and _COMMENT.match(line)]:
        is_comment[row] = not (hashes_are_names and _HASHED_NAME.match(lines[row]))
    return is_comment


def _check_size(path: Path, rows: int, columns: int, characters: int) -> None:
    if columns > MAX_COLUMNS:
        raise FastsrError(f"{path} has over {MAX_COLUMNS:,} columns. Give each sample a row instead.")
    if rows * columns > 4 * characters + 10**6:
        raise FastsrError(f"{path} is not a table: one line has {columns:,} cells, and most have far fewer.")


def _parse(path: Path, lines: list[str], separator: str, decimal: str) -> Any:
    """The lines as a DataFrame, in which a column is of text unless all its cells are plain numbers."""
    import pandas as pd

    if not lines:
        return pd.DataFrame()
    content = "\n".join(lines).encode(errors="replace")

    def parse(widest_of: Sequence[str]) -> pd.DataFrame:
        width = max(len(split(line, separator)) for line in widest_of)
        _check_size(path, len(lines), width, len(content))
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if separator == " " else separator,
            decimal="." if decimal == separator else decimal,
            names=range(width),
            skipinitialspace=True,
            skip_blank_lines=False,
            na_values=MISSING,
            low_memory=False,
        )

    try:
        return parse([lines[0], lines[-1]])
    except pd.errors.ParserError:  # Some line is wider than these two.
        return parse(lines)


def _fill(frame: Any, decimal: str, numbers: np.ndarray, is_text: np.ndarray) -> None:
    for column, series in frame.items():
        if series.dtype.kind in "iuf":
            numbers[:, column] = series.to_numpy()
            continue
        cells = series.astype(str).to_numpy(object, na_value="").tolist()
        if _LINE_LIKE_A_NUMBER.search("\n".join(["", *cells, ""])):
            numbers[:, column], is_text[:, column] = _numbers_of(cells, decimal)
        else:
            is_text[:, column] = True


def _numbers_of(cells: list[str], decimal: str) -> tuple[np.ndarray, list[bool]]:
    """The cells' values, and which of them are text."""
    known = {cell: number(cell, decimal) for cell in set(cells)}
    values = [known[cell] for cell in cells]
    return np.array(values, np.float64), [value is None for value in values]
