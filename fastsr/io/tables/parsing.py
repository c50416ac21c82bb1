"""The rows of a table's block, parsed by pandas a few thousand at a time."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.dialect import MISSING, number, split
from fastsr.io.tables.lines import Lines

MAX_COLUMNS = 500_000

_LINE_LIKE_A_NUMBER = re.compile(r"\n[ ']*([-+\u2212.,\d?#\n]|[nN][aAuUoO/]|[iI][nN][fF]|\s)")


class Piece(NamedTuple):
    """Consecutive rows."""

    numbers: np.ndarray
    """(rows, columns) float64, NaN where a cell is text or missing."""
    is_text: np.ndarray
    words: dict[int, list[str]]
    """The cells of the columns that may name the rows."""


def check_size(path: Path, rows: int, columns: int, characters: int) -> None:
    if columns > MAX_COLUMNS:
        raise FastsrError(f"{path} has over {MAX_COLUMNS:,} columns. Give each sample a row instead.")
    if rows * columns > 4 * characters + 10**6:
        raise FastsrError(f"{path} is not a table: one line has {columns:,} cells, and most have far fewer.")


def parse_cells(cells: list[str], decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The values of cells that are not all plain numbers, and which of them are text."""
    known = {cell: number(cell, decimal) for cell in set(cells)}
    values = [known[cell] for cell in cells]
    return np.array(values, np.float64), np.array([value is None for value in values], bool)


def parse_lines(path: Path, lines: Lines, separator: str, decimal: str) -> Piece:
    frame = _frame(path, lines, separator, decimal)
    piece = Piece(np.empty(frame.shape, order="F"), np.zeros(frame.shape, bool, order="F"), {})
    for column, series in frame.items():
        if series.dtype.kind in "iuf":
            piece.numbers[:, column] = series.to_numpy()
            if column == 0 and series.dtype.kind == "i" and split(lines[0], separator)[0] == str(series[0]):
                piece.words[0] = list(map(str, series.tolist()))  # These may be the names of the rows.
            continue
        cells = series.astype(str).to_numpy(object, na_value="").tolist()
        if _LINE_LIKE_A_NUMBER.search("\n".join(["", *cells, ""])):
            piece.numbers[:, column], piece.is_text[:, column] = parse_cells(cells, decimal)
        else:
            piece.numbers[:, column] = np.nan
            piece.is_text[:, column] = True
        if series.dtype.kind != "b" and piece.is_text[:, column].all():
            piece.words[column] = cells
    return piece


def _frame(path: Path, lines: Lines, separator: str, decimal: str) -> Any:
    """The lines as a DataFrame, in which a column is of text unless all its cells are plain numbers."""
    import pandas as pd

    content = lines.joined()

    def parse(widest_of: Iterable[str]) -> pd.DataFrame:
        width = max(len(split(line, separator)) for line in widest_of)
        check_size(path, len(lines), width, len(content))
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
        return parse(lines.only(slice(2)))
    except pd.errors.ParserError:  # Some line is wider than the first.
        return parse(lines)
