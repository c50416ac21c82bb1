"""Delimited text, as people, instruments and spreadsheets save it, split into cells and numbers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.dialect import choose_decimal, choose_separator, count_numbers, first_cells, split
from fastsr.io.tables.lines import COMMENT, Lines, filled_lines
from fastsr.io.tables.parsing import ParsedLines

MAX_TITLE_LINES = 10_000
_SAMPLED_LINES = 30

_HASHED_NAME = re.compile(r"#(\d|[0-9a-f]{6}\b)", re.IGNORECASE)
"""Such as #12 or #ff8800."""
_NAME_WITH_SPACES = re.compile(r'[^\s"]+( (?![-+]?[.,]?\d[\d.,eE+-]*(%|nm)?( |$))[^\s"]+){1,50}(?= [-+.,\d])')


@dataclass(frozen=True)
class TableCells:
    """The lines of a file that hold something, padded to one width."""

    numbers: np.ndarray
    """(rows, columns) float64, NaN where a cell is text or missing."""
    is_text: np.ndarray
    is_comment: np.ndarray
    lines: Lines
    separator: str
    words: dict[int, list[str | None]]
    """The cells of some columns, so that their lines need not be split again. Unknown ones are None."""

    def row(self, row: int) -> list[str]:
        """The cells that the line has, without a comment's mark."""
        return _tidy(_cells_of(self.lines[row], self.separator, self.is_comment[row]))

    def column(self, column: int, rows: np.ndarray) -> list[str]:
        known: list[Any] = [None] * len(rows)
        if column in self.words:
            picked = as_slice(rows)
            words = self.words[column]
            known = words[picked] if isinstance(picked, slice) else [words[row] for row in rows]
        place = -1
        for _ in range(known.count(None)):
            place = known.index(None, place + 1)
            cells = split(self.lines[rows[place]], self.separator)
            known[place] = cells[column] if column < len(cells) else ""
        return _tidy(known)


def _tidy(cells: list[str]) -> list[str]:
    """The cells with single spaces between their words, and none around them."""
    text = " ".join(cells)
    untidy = not text.isascii() or "  " in text or "\t" in text or text != text.strip()
    return [" ".join(cell.split()) for cell in cells] if untidy else cells


def as_slice(indices: np.ndarray) -> slice | np.ndarray:
    """A slice where the indices are consecutive, since that copies nothing."""
    return slice(indices[0], indices[-1] + 1) if len(indices) and np.all(np.diff(indices) == 1) else indices


def count_in_rows(marks: np.ndarray) -> np.ndarray:
    return marks.sum(axis=1, dtype=np.uint8 if marks.shape[1] < 256 else int).astype(int)


def _cells_of(line: str, separator: str, is_comment: bool) -> list[str]:
    mark = COMMENT.match(line) if is_comment else None
    return split(line[len(mark[0].rstrip("\t")) :] if mark else line, separator)


def split_cells(path: Path, text: str, separator: str | None = None) -> TableCells:
    """The cells of ``text``, which was read from ``path``. The separator is found unless it is given."""
    lines = filled_lines(text)
    if not lines:
        raise FastsrError(f"{path} is empty.")
    separator = separator or choose_separator(_sample(lines))
    if separator == " ":
        lines = lines.rewritten([_close_up(line) for line in lines])
    is_comment, block = _find_rows(path, lines, separator)
    kept = ~is_comment
    kept[: block.start] = kept[block.stop :] = True  # A comment around the numbers may hold their headings.
    block = range(block.start, block.stop - np.count_nonzero(~kept))
    lines = lines.only(kept)
    is_comment = is_comment[kept]
    decimal = choose_decimal(path, lines.only(slice(block.start, block.stop)), separator)

    # Titles, headings and footers are few, and would make pandas take whole columns for text.
    around = (*range(block.start + 1), *range(block.stop, len(lines)))
    outer = {row: _cells_of(lines[row], separator, is_comment[row]) for row in around}
    width = max(len(split(lines[block[-1]], separator)), *map(len, outer.values()))
    parsed = ParsedLines(path, lines, separator, decimal, width)
    if (widest := parsed.fill_block(block[1:])) > width:
        parsed = ParsedLines(path, lines, separator, decimal, widest)
        parsed.fill_block(block[1:])
    for row, cells in outer.items():
        parsed.fill_row(row, cells)
    return TableCells(parsed.numbers, parsed.is_text, is_comment, lines, separator, parsed.words)


def typical_count(counts: np.ndarray) -> int:
    """How many numbers are in the row of the typical number: titles with few of them count for little."""
    shares = np.cumsum(np.bincount(counts, counts, minlength=1))
    return int(np.searchsorted(shares, shares[-1] / 2))


def no_numbers(path: Path) -> FastsrError:
    return FastsrError(
        f"{path} holds no rows of numbers. If it is not a table, it is no kind of file that is read: "
        "see docs/formats.md."
    )


def _sample(lines: Lines) -> list[str]:
    spread = lines.only(slice(None, None, -(len(lines) // _SAMPLED_LINES + 1)))
    return [line for line in spread if _HASHED_NAME.match(line) or not COMMENT.match(line)]


def _close_up(line: str) -> str:
    """A line of cells between spaces, without the spaces that stand before a unit or within a name."""
    is_plain = line.isprintable() and "m" not in line and "%" not in line
    if is_plain and line.lstrip()[:1].isdigit():
        return line
    line = re.sub(r" (?=[(\[]|[nuµ]m\b|%( |$))", "", " ".join(line.split()))
    name = None if COMMENT.match(line) else _NAME_WITH_SPACES.match(line)
    return f'"{name[0]}"{line[name.end() :]}' if name else line


def _find_rows(path: Path, lines: Lines, separator: str) -> tuple[np.ndarray, range]:
    """Which lines are comments; and the lines from the first row of numbers to the last."""
    rows = [first_cells(line, separator) for line in _sample(lines)]
    counts = [count_numbers(cells) for cells in rows]
    typical = typical_count(np.array(counts, int))
    if not typical:
        raise no_numbers(path)
    # Among rows that start with a name, #12 is one too.
    starts = [count_numbers(cells[:1]) for cells, count in zip(rows, counts, strict=True) if count == typical]
    named = sum(starts) < len(starts) / 2
    is_comment = np.zeros(len(lines), bool)
    for row in lines.may_start_with("#/%!"):
        is_comment[row] = bool(COMMENT.match(lines[row])) and not (named and _HASHED_NAME.match(lines[row]))

    def is_data(row: int) -> bool:
        return not is_comment[row] and count_numbers(first_cells(lines[row], separator)) > typical / 2

    first = next(filter(is_data, range(len(lines))[:MAX_TITLE_LINES]), None)
    last = next(filter(is_data, reversed(range(len(lines))[-MAX_TITLE_LINES:])), None)
    if first is None or last is None:
        if len(lines) <= MAX_TITLE_LINES:
            raise no_numbers(path)
        raise FastsrError(f"{path} starts or ends with over {MAX_TITLE_LINES:,} lines that hold no numbers.")
    return is_comment, range(first, last + 1)
