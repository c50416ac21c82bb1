"""Plain tables with a name and a few numbers in each row, such as pictures' whites or regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import misplaced, places_of, rgb_order
from fastsr.io.source import NO_HINTS
from fastsr.io.tables.block import find_block
from fastsr.io.tables.columns import naming_column
from fastsr.io.tables.files import read_cells
from fastsr.io.tables.headings import counts_up


@dataclass(frozen=True)
class Records:
    path: Path
    names: tuple[str, ...]
    """The first column, or the one that is headed as names are."""
    headings: tuple[str, ...]
    """Of the other columns of numbers, or none."""
    values: np.ndarray
    """(rows, columns) float64, all finite."""

    def pick(self, wanted: Sequence[str]) -> np.ndarray:
        """(rows, wanted): the columns with these headings, or else all of them, in order."""
        places = places_of(wanted, self.headings) or (rgb_order(self.headings) if len(wanted) == 3 else None)
        if places:
            return self.values[:, places]
        if self.values.shape[1] != len(wanted) or misplaced(wanted, self.headings):
            have = ", ".join(self.headings) or f"{self.values.shape[1]} numbers"
            raise FastsrError(
                f"{self.path} must have a name and then {', '.join(wanted)} in each row, not {have}."
            )
        return self.values

    def find(self, name: str) -> int | None:
        """The row of the file with this stem. It may be listed in any case, with its folder or extension."""
        exact, *loose = self._spellings
        for rows in (exact.get(name), *(one.get(name.casefold()) for one in loose)):
            if rows and len(rows) > 1:
                raise FastsrError(f"{self.path} lists {name} more than once. Keep one row.")
            if rows:
                return rows[0]
        return None

    @cached_property
    def _spellings(self) -> list[dict[str, list[int]]]:
        """The rows by their names: as written, without folder or case, and without extension too."""
        spellings: list[dict[str, list[int]]] = [{}, {}, {}]
        for row, name in enumerate(self.names):
            file = PureWindowsPath(name.casefold())  # It splits at both kinds of slash.
            for rows, spelt in zip(spellings, (name, file.name, file.stem), strict=True):
                rows.setdefault(spelt, []).append(row)
        return spellings


@np.errstate(all="ignore")
def read_records(path: Path) -> Records:
    if not path.is_file():
        raise FastsrError(f"There is no file {path}. Check the path.")
    block = find_block(path, read_cells(path, NO_HINTS)[0], None)
    naming = (naming_column(block, []) or 0) if any(block.headings) else 0
    columns = [column for column in block.numeric if column != naming]
    if naming and columns[:1] == [0] and not block.headings[0] and counts_up(block.numbers(0)):
        columns = columns[1:]  # pandas' own index.
    values = block.values(columns)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise FastsrError(f"{block.place(block.rows[row])} has no value for {block.called(columns[column])}.")
    headings = tuple(block.headings[column] for column in columns)
    return Records(path, tuple(block.texts(naming)), headings if any(headings) else (), values)
