"""Lines to numbers: the rows of a table's block by pandas, thousands at a time, and the others by cell."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.dialect import MISSING, number, split
from fastsr.io.tables.lines import Lines
from fastsr.threads import count_workers, thread_pool

MAX_COLUMNS = 500_000
_SPARE_CELLS = 100
_PIECE_LINES = 2**14

_LINE_LIKE_A_NUMBER = re.compile(r"\n[ ']*([-+\u2212.,\d?#\n]|[nN][aAuUoO/]|[iI][nN][fF]|\s)")


class ParsedLines:
    """The values of all the lines, as they are filled in."""

    def __init__(self, path: Path, lines: Lines, separator: str, decimal: str, width: int) -> None:
        self.path = path
        self.lines = lines
        self.separator = separator
        self.decimal = decimal
        _check_width(path, lines, width)
        self.numbers = np.empty((len(lines), width), order="F")
        self.is_text = np.zeros(self.numbers.shape, bool, order="F")
        self.words: dict[int, list[str | None]] = {}

    def fill_row(self, row: int, cells: list[str]) -> None:
        self.numbers[row, : len(cells)], self.is_text[row, : len(cells)] = self._parse_cells(cells)
        self.numbers[row, len(cells) :] = np.nan

    def fill_block(self, rows: range) -> int:
        """Returns the cells in the widest line. If there is no room for so many, some rows are not filled."""
        pieces = (slice(top, min(top + _PIECE_LINES, rows.stop)) for top in rows[::_PIECE_LINES])
        with thread_pool(count_workers(None)) as pool:
            return max(pool.map(self._fill_piece, pieces), default=0)

    def _fill_piece(self, rows: slice) -> int:
        lines = self.lines.only(rows)
        frame = self._frame(lines)
        width = frame.shape[1]
        if width > self.numbers.shape[1]:
            return width
        self.numbers[rows, width:] = np.nan
        for column, series in frame.items():
            if series.dtype.kind in "iuf":
                self.numbers[rows, column] = series.to_numpy()
                if (
                    column == 0
                    and series.dtype.kind == "i"
                    and split(lines[0], self.separator)[0] == str(series[0])
                ):
                    self._keep_words(rows, 0, list(map(str, series.tolist())))
            else:
                self._fill_words(rows, column, series)
        return width

    def _fill_words(self, rows: slice, column: int, series: Any) -> None:
        cells = series.astype(str).to_numpy(object, na_value="").tolist()
        if _LINE_LIKE_A_NUMBER.search("\n".join(["", *cells, ""])):
            self.numbers[rows, column], self.is_text[rows, column] = self._parse_cells(cells)
        else:
            self.numbers[rows, column] = np.nan
            self.is_text[rows, column] = True
        if series.dtype.kind != "b" and self.is_text[rows, column].all():
            self._keep_words(rows, column, cells)

    def _keep_words(self, rows: slice, column: int, cells: list[str]) -> None:
        """They may name the rows."""
        if column not in self.words:
            self.words.setdefault(column, [None] * len(self.lines))  # Another thread may be first.
        self.words[column][rows] = cells

    def _parse_cells(self, cells: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """The values of cells that are not all plain numbers, and which of them are text."""
        known = {cell: number(cell, self.decimal) for cell in set(cells)}
        values = [known[cell] for cell in cells]
        return np.array(values, np.float64), np.array([value is None for value in values], bool)

    def _frame(self, lines: Lines) -> Any:
        """The lines as a DataFrame, in which a column is of text unless all its cells are plain numbers."""
        import pandas as pd

        content = lines.joined()

        def parse(widest_of: Lines) -> pd.DataFrame:
            widths = [len(split(line, self.separator)) for line in widest_of]
            width = max(widths)
            if width > 2 * self.numbers.shape[1] + _SPARE_CELLS:
                raise FastsrError(
                    f"{self.path}, line {widest_of.numbers[widths.index(width)]} has {width:,} cells, far "
                    "more than the other rows. Correct it, or start the line with # to leave it out."
                )
            return pd.read_csv(
                io.BytesIO(content),
                sep=r"\s+" if self.separator == " " else self.separator,
                decimal="." if self.decimal == self.separator else self.decimal,
                names=range(width),
                skipinitialspace=b'"' in content and b' "' in content,  # It takes a third longer.
                skip_blank_lines=False,
                na_values=MISSING,
                low_memory=False,
            )

        for widest_of in (lines.only(slice(2)), lines):  # Mostly no line is wider than the first.
            with suppress(pd.errors.ParserError):
                frame = parse(widest_of)
                if len(frame) == len(lines) and isinstance(frame.index, pd.RangeIndex):
                    return frame
        quoted = (place for place, line in zip(lines.numbers, lines, strict=True) if '"' in line)
        raise FastsrError(
            f"{self.path} has a stray quote, at or below line {next(quoted, lines.numbers[0])}. Delete it, "
            "or put quotes around the whole cell."
        )


def _check_width(path: Path, lines: Lines, width: int) -> None:
    if width > MAX_COLUMNS:
        raise FastsrError(f"{path} has over {MAX_COLUMNS:,} columns. Give each sample a row instead.")
    if len(lines) * width > 4 * len(lines.content) + 10**6:
        raise FastsrError(f"{path} is not a table: one line has {width:,} cells, and most have far fewer.")
