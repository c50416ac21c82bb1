"""How a table is written: what separates its cells, and how its numbers are spelt."""

import csv
import math
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.lines import Lines
from fastsr.io.units import look_like_wavelengths

MISSING = ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "-nan", "nan(ind)", "-nan(ind)", "null", "none")
SEPARATORS = "\t;|, "
"""The most deliberate first: names and titles hold spaces and commas, and seldom tabs."""

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?")
_DIGIT = re.compile(r"\d")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ",."}
_SPACED = re.compile(r"(?<=\d)['\u2019 ](?=\d{3}(\D|$))")
_LONGEST_NUMBER = 64
_TELLING_CELLS = 100


def split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(None if separator == " " else separator)
    if separator == " ":
        line = " ".join(line.split())
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # A cell is longer than that module allows, and so is no number or name.
        return line.split(separator)


def first_cells(line: str, separator: str) -> list[str]:
    """Enough of a line to tell how it is written."""
    return split(line[: _TELLING_CELLS * _LONGEST_NUMBER], separator)[:_TELLING_CELLS]


def number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is text. 25% is 0.25."""
    cell = normalize("NFKC", cell).strip().lstrip("'").replace("\u2212", "-").lower()
    if cell in MISSING:
        return math.nan
    if len(cell) > _LONGEST_NUMBER or cell.endswith(","):
        return None
    digits = _SPACED.sub("", cell.removesuffix("%").strip())
    thousands = "," if decimal == "." else "."
    if _GROUPED[thousands].fullmatch(digits):
        digits = digits.replace(thousands, "")
    digits = digits.replace(",", ".")
    return float(digits) / (100 if cell.endswith("%") else 1) if _PLAIN.fullmatch(digits) else None


def is_number(cell: str) -> bool:
    """Whether the cell holds a number, with either decimal mark."""
    if len(cell) > _LONGEST_NUMBER or not _DIGIT.search(cell):
        return False
    return bool(_PLAIN.fullmatch(cell)) or any(number(cell, decimal) is not None for decimal in ".,")


def count_numbers(cells: Iterable[str]) -> int:
    return sum(map(is_number, cells))


def numbers_joined_in(cell: str) -> int:
    """How many numbers the cell holds, if it is nothing but numbers and separators."""
    parts = re.findall(r"[^\s;|,]+", cell[: _TELLING_CELLS * _LONGEST_NUMBER])[:_TELLING_CELLS]
    return len(parts) if not is_number(cell) and all(map(is_number, parts)) else 0


def choose_separator(lines: list[str]) -> str:
    """The most deliberate separator that cuts the lines into rows of numbers, all of one width."""
    scores = {separator: _numbers_in_agreeing_rows(lines, separator) for separator in SEPARATORS}
    best = max(scores.values())
    return next(separator for separator, score in scores.items() if score > best / 3) if best else "\t"


def _numbers_in_agreeing_rows(lines: list[str], separator: str) -> int:
    by_width: Counter[int] = Counter()
    for cells in (first_cells(line, separator) for line in lines):
        found = count_numbers(cells) if len(cells) > 1 else 0
        texts = (cell for cell in cells if not _PLAIN.fullmatch(cell[: _LONGEST_NUMBER + 1]))
        if found and found > sum(map(numbers_joined_in, texts)):
            by_width[len(cells)] += found
    return max(by_width.values(), default=0)


def choose_decimal(path: Path, lines: Lines, separator: str) -> str:
    """A point or a comma: the first number in the lines that can be read in only one way decides."""
    may_have_commas = b'"' in lines.content if separator == "," else b"," in lines.content
    if not may_have_commas and separator != ";":
        return "."
    doubtful: tuple[int, str] | None = None
    starts = []
    for line_number, line in zip(lines.numbers, lines, strict=True):
        if "." not in line and "," not in line:
            continue
        cells = [cell.strip() for cell in split(line, separator)]
        starts.append(cells[0])
        for cell in cells:
            marks = re.findall("[.,]", cell)
            if not marks or not is_number(cell):
                continue
            if len(set(marks)) > 1 or not _GROUPED[marks[0]].fullmatch(cell):
                return marks[-1]
            if len(marks) > 1:  # As in 1.234.567.
                return "." if marks[0] == "," else ","
            if marks[0] == "," or separator == ";":
                doubtful = doubtful or (line_number, cell)
            elif not doubtful:
                return "."
    if doubtful is None:
        return "."
    mark = "," if "," in doubtful[1] else "."
    if look_like_wavelengths(np.array([number(cell, mark) for cell in starts], np.float64)):
        return mark
    raise FastsrError(
        f"{path}, line {doubtful[0]}: {doubtful[1]} may have a decimal mark or a thousands separator. "
        "Save the table with commas between cells, decimal points and no thousands separators."
    )
