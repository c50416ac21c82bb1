"""Delimited text, as people and spreadsheets save it, split into cells and numbers."""

import csv
import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import reading
from fastsr.io.text import read_text

MISSING = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_DELIMITERS = "\t;|, "
_COMMENT = re.compile(r"\s*(#(?!N/A|NAME\?|[A-Z/0]+!)|//|%|!)+\s*")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+([.,]\d*)?") for mark in ",."}
_SPACED = re.compile(r"(?<=\d)['\u2019 ](?=\d{3}(\D|$))")


@dataclass(frozen=True)
class Cells:
    """The rows of a file that are not blank, padded to one width."""

    numbers: np.ndarray
    """(rows, columns) float64, NaN where a cell is text or missing."""
    is_text: np.ndarray
    widths: np.ndarray
    is_comment: np.ndarray
    lines: list[int]
    """Each row's line in the file, from 1."""
    joined: list[str]
    delimiter: str

    def row(self, index: int) -> list[str]:
        cells = [" ".join(cell.split()) for cell in self.joined[index].split("\0")]
        return cells + [""] * (self.numbers.shape[1] - len(cells))


def read_cells(path: Path) -> Cells:
    lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)", read_text(path).replace("\x1a", "") + "\n")
    # A quote in a comment must not swallow the lines after it.
    lines = [line.replace('"', "") if '"' in line and _COMMENT.match(line) else line for line in lines]
    sample = [line for line in lines[:: len(lines) // 200 + 1] if not _COMMENT.match(line)]
    flat, texts, widths, comments, numbered, joined = array("d"), bytearray(), [], [], [], []
    with reading(path, "a table"):
        delimiter = max(_DELIMITERS, key=lambda delimiter: _digits_understood(sample, delimiter))
        decimal = _decimal_mark(path, lines, delimiter)
        for line, row in _split(lines, delimiter):
            comment = _COMMENT.match(row[0])
            try:
                if decimal != ".":
                    raise ValueError
                flat.extend(list(map(float, row)))
                texts += bytes(len(row))
            except ValueError:
                first = row[0][comment.end() :] if comment else row[0]
                numbers = [_number(cell, decimal) for cell in (first, *row[1:])]
                flat.extend(math.nan if number is None else number for number in numbers)
                texts.extend(number is None for number in numbers)
            widths.append(len(row))
            comments.append(bool(comment))
            numbered.append(line)
            joined.append("\0".join(row))
    if not widths:
        raise FastsrError(f"{path} is empty.")
    if len(widths) * max(widths) > 100 * len(flat) + 10**6:
        raise FastsrError(f"{path} is not a table: line {numbered[np.argmax(widths)]} is far the longest.")
    present = np.arange(max(widths)) < np.array(widths)[:, None]
    values, is_text = np.full(present.shape, np.nan), np.zeros(present.shape, bool)
    values[present], is_text[present] = flat, np.frombuffer(texts, bool)
    return Cells(values, is_text, np.array(widths), np.array(comments), numbered, joined, delimiter)


def _split(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of its line."""
    tidied = map(_close_up, lines) if delimiter == " " else lines
    reader = csv.reader(tidied, delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if delimiter == " ":
            words = next((i for i, cell in enumerate(row) if _number(cell, ",") is not None), 0)
            if words > 1:  # A name with spaces in it.
                row = [" ".join(row[:words]), *row[words:]]
        if any(map(str.strip, row)):
            yield reader.line_num, row


def _close_up(line: str) -> str:
    """Remove the spaces that do not separate cells: those after a comment mark and before a unit."""
    line = re.sub(r"^(#|//|%) ", r"\1", " ".join(line.split()).rstrip(","))
    return re.sub(r" (?=[(\[]|nm\b|%)", "", line)


def _digits_understood(lines: list[str], delimiter: str) -> int:
    """How many digits end up in numbers if the lines are split so."""
    rows = [row for line in lines if len(line) < 10**6 for _, row in _split([line[: 10**5]], delimiter)]
    cells = [cell for row in rows if len(row) > 1 for cell in row if _number(cell, ",") is not None]
    return sum(map(str.isdigit, "".join(cells)))


def _decimal_mark(path: Path, lines: list[str], delimiter: str) -> str:
    """A point or a comma: the first number that can be read in only one way decides."""
    doubtful = None
    for line, row in _split(lines, delimiter):
        for cell in row if len(row) > 1 or len(lines[line - 1].split()) == 1 else ():
            if (marks := re.findall("[.,]", cell)) and _number(cell, marks[-1]) is not None:
                if len(marks) > 1 or not _GROUPED[marks[0]].fullmatch(cell.strip()):
                    if sum(_number(other, ",") is not None for other in row[1:]) > len(row) / 2 - 1:
                        return marks[-1]
                elif marks[0] == "," or delimiter == ";":
                    doubtful = doubtful or (line, cell)
    if doubtful:
        raise FastsrError(
            f"{path}, line {doubtful[0]}: {doubtful[1]} may have a decimal mark or a thousands separator. "
            "Save the table with commas between cells, decimal points and no thousands separators."
        )
    return "."


def _number(cell: str, decimal: str) -> float | None:
    """The cell's value, NaN if it is missing, or None if it is text."""
    try:
        if decimal == "." or "." not in cell:
            return float(cell.replace(decimal, "."))
    except ValueError:
        pass
    cell = _SPACED.sub("", normalize("NFKC", cell).strip().lstrip("'").replace("\u2212", "-"))
    if cell.lower() in MISSING:
        return math.nan
    digits = cell.removesuffix("%").strip()
    thousands = "," if decimal == "." else "."
    if _GROUPED[thousands].fullmatch(digits):
        digits = digits.replace(thousands, "")
    try:
        return float(digits.replace(",", ".")) / (100 if cell.endswith("%") else 1)
    except ValueError:
        return None
