"""Finds the header and the rows of numbers among a table's titles, comments and footers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import rgb_order
from fastsr.io.tables.cells import Cells
from fastsr.io.units import look_like_wavelengths, wavelengths_in_names

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|std|stdev)\W*", re.IGNORECASE)
_NUMBER = r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?%?"
_JOINED = {-1: r"{number}\s*[{marks}].*", 1: r".*[{marks}]\s*{number}"}
"""Text that hides a number behind a second separator, by the side on which the other numbers are."""


@dataclass(frozen=True)
class Body:
    rows: np.ndarray
    """Indices into the cells, as are ``columns``."""
    columns: list[int]
    """Those that hold numbers."""
    header: list[str] | None
    """A name for every column of the cells."""
    titles: str
    """All that stands above the numbers."""


def find_body(path: Path, cells: Cells) -> Body:
    is_number = ~np.isnan(cells.numbers)
    counts = np.where(cells.is_comment, 0, is_number.sum(axis=1))
    if not counts.any():
        raise FastsrError(f"{path} holds no rows of numbers.")
    typical = np.sort(counts)[np.searchsorted(np.cumsum(np.sort(counts)), counts.sum() / 2)]
    busy = counts > typical / 2
    numeric = is_number[busy].sum(axis=0) > cells.is_text[busy].sum(axis=0)
    if not numeric.any():
        raise FastsrError(f"{path} has no column of numbers.")
    wrong = cells.is_text[:, numeric].sum(axis=1)
    busy = is_number[:, numeric].sum(axis=1) > typical / 2
    sound = np.flatnonzero(busy & (wrong == 0) & ~cells.is_comment)
    if not len(sound):
        raise _not_a_number(path, cells, int(np.argmax(busy & (wrong > 0))), numeric)
    first, last = sound[0], sound[-1]

    if len(sound) > 1 and _is_numeric_header(cells, first, sound[1:], numeric):
        first = sound[1]
    header_row = _find_header(cells, first, numeric)
    header = None if header_row is None else _aligned(cells, header_row, sound[-1])
    titles = " ".join(cells.joined[:first]).replace("\0", " ")

    # A name such as #12 starts no comment.
    comment = cells.is_comment & (numeric[0] | ~busy | (wrong > 0))
    rows = np.flatnonzero(~comment & (is_number | cells.is_text)[:, numeric].any(axis=1))
    rows = rows[rows > (-1 if header_row is None else header_row)]
    rows = rows[busy[rows] | ((rows >= first) & (rows <= last)) | ((rows > last) & (wrong[rows] == 0))]
    if header_row is not None:  # Files joined end to end repeat their header.
        rows = rows[[cells.joined[row] != cells.joined[header_row] for row in rows]]
    while len(rows) > 1 and _SUMMARY.fullmatch(cells.row(rows[-1])[0]):
        rows = rows[:-1]
    if not len(rows):
        raise FastsrError(f"{path} has a header but no rows of numbers.")

    numeric &= is_number[rows].any(axis=0)
    for row in rows[wrong[rows] > 0][:1]:
        raise _not_a_number(path, cells, row, numeric)
    needed = np.flatnonzero(numeric)[-1] + 1
    short = cells.widths[rows] < needed
    if short.any():
        usual = np.bincount(cells.widths[rows]).argmax()
        row = rows[np.argmax(short if usual >= needed else ~short)]
        raise FastsrError(
            f"{path}, line {cells.lines[row]} has {cells.widths[row]} cells where other rows have {usual}. "
            "Complete the row or delete it."
        )
    _check_separators(path, cells, rows, numeric)
    return Body(rows, np.flatnonzero(numeric).tolist(), header, titles)


def _check_separators(path: Path, cells: Cells, rows: np.ndarray, numeric: np.ndarray) -> None:
    """Refuse rows such as ``0.1 0.2 0.3,note``, whose last number would pass for part of a label."""
    sample = rows[:: len(rows) // 100 + 1]
    marks = ",;|\t".replace(cells.delimiter, "")  # A cell that holds the table's own was quoted.
    for side, form in _JOINED.items():
        pattern = re.compile(form.format(number=_NUMBER, marks=marks), re.IGNORECASE | re.DOTALL)
        for column in np.flatnonzero(numeric) - side:
            if not 0 <= column < len(numeric) or numeric[column]:
                continue
            texts = {
                row: cells.joined[row].split("\0")[column] for row in sample[cells.is_text[sample, column]]
            }
            joined = [row for row, text in texts.items() if pattern.fullmatch(text.strip())]
            if len(joined) > len(texts) / 2:
                raise FastsrError(
                    f"{path}, line {cells.lines[joined[0]]}: {texts[joined[0]][:40]!r} looks like two cells, "
                    "one of them a number. Use the same separator between all cells, or if this is a label, "
                    "take the separator out of it."
                )


def counts_up(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2... or 1, 2, 3..."""
    return len(values) > 1 and values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _is_numeric_header(cells: Cells, row: int, others: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether the first row of numbers names its columns, by wavelength or by counting."""
    values, below = cells.numbers[row, numeric], cells.numbers[others][:, numeric]
    if row and rgb_order(cells.row(row - 1)):
        return False
    cornered = bool(np.isnan(values[0]) or (not cells.row(row)[0] and cells.row(others[0])[0]))
    values = values[1:] if np.isnan(values[0]) else values
    fractions = bool(np.any(below % 1 > 0))
    if counts_up(values):
        return cornered or len(values) >= 5 or (fractions and "." not in cells.joined[row])
    if not look_like_wavelengths(values) or (values.min() < 3 and look_like_wavelengths(below[0])):
        return False
    steps = np.diff(values)
    even = len(values) >= 5 and np.ptp(steps) < 0.25 * abs(steps.mean())
    return cornered or bool(even or np.nanmax(below) < 0.7 * values.min())


def _find_header(cells: Cells, first: int, numeric: np.ndarray) -> int | None:
    """The last row above the numbers that names most columns differently; a row of units does not."""
    wide = []
    for row in range(first - 1, max(first - 50, -1), -1):
        names = _names(cells, row)
        filled = [name for name, wanted in zip(names, numeric, strict=True) if wanted and name]
        numbers = cells.numbers[row, numeric]
        numbers = numbers[~np.isnan(numbers)]
        data = len(numbers) > numeric.sum() / 2 and not (counts_up(numbers) or wavelengths_in_names(names))
        if data and not cells.is_comment[row] and np.all(numbers % 1 == 0) and row == first - 1:
            # Numbered samples under a label, unless the rows below are whole numbers too.
            data = not (cells.is_text[row, 0] and np.any(cells.numbers[first] % 1 > 0))
        if len(filled) >= max(numeric.sum() - 1, min(numeric.sum(), 2)) * 0.75 and not data:
            if len(set(filled)) > len(filled) / 2 and len(set(filled[1:])) >= min(len(filled) - 1, 2):
                return row
            wide.append(row)
    return wide[0] if wide else None


def _names(cells: Cells, row: int) -> list[str]:
    first, *rest = cells.row(row)
    return [(first.lstrip("#/%! ") or first) if cells.is_comment[row] else first, *rest]


def _aligned(cells: Cells, header_row: int, data_row: int) -> list[str]:
    """The header's names over their columns. R and pandas write none over the column of row names."""
    names = _names(cells, header_row)
    if (
        cells.widths[header_row] == cells.widths[data_row] - 1
        and cells.row(data_row)[cells.widths[header_row]]
    ):
        return ["", *names[:-1]]
    return names


def _not_a_number(path: Path, cells: Cells, row: int, numeric: np.ndarray) -> FastsrError:
    column = int(np.argmax(cells.is_text[row] & numeric))
    return FastsrError(
        f"{path}, line {cells.lines[row]}, column {column + 1}: {cells.row(row)[column][:40]!r} is not a "
        "number. Correct it, or start the line with # to leave it out."
    )
