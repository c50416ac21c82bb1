"""Which of the rows above a table's numbers name its columns, even where the names are numbers too."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, rgb_order
from fastsr.io.source import Hints
from fastsr.io.tables.cells import TableCells
from fastsr.io.tables.headings import NAMING, UNIT, are_whole, counts_up
from fastsr.io.units import look_like_wavelengths, means_wavelength, wavelengths_in_names

_ROWS_SEARCHED = 50
_ROWS_COMPARED = 200


class Headings(NamedTuple):
    row: int | None
    names: list[str]
    units: list[str]


def is_heading(
    path: Path, cells: TableCells, row: int, others: np.ndarray, numeric: np.ndarray, hints: Hints | None
) -> bool:
    """Whether a row of numbers names the columns of the ``others``, by wavelength or by counting."""
    names = cells.row(row)
    values = cells.numbers[row, numeric]
    values = values[~np.isnan(values)]
    below = cells.numbers[others[:_ROWS_COMPARED]][:, numeric]
    if row and rgb_order(cells.row(row - 1)):
        return False
    is_series = counts_up(values) or look_like_wavelengths(np.unique(values))
    # The corner may say what the labels below it are.
    corner = names[0]
    label = cells.row(others[0])[0]
    is_corner = corner != label and (NAMING.fullmatch(corner) or means_wavelength(corner))
    if is_corner and (is_series or (corner and numeric[0] == 0)):
        return True
    if hints is None:
        return False
    if cells.is_text[row, numeric].any():
        named = counts_up(values) or look_like_wavelengths(values) or are_whole(values) > are_whole(below)
        return bool(
            named and not re.match(r"#|\d", names[numeric[0]] if cells.is_text[row, numeric[0]] else "")
        )
    if counts_up(values):
        return len(values) >= 5 or (not are_whole(below) and "." not in cells.lines[row])
    if not look_like_wavelengths(values) or (values.min() < 3 and look_like_wavelengths(below[0])):
        return False
    below = below[:, -len(values) :]
    steps = np.diff(values)
    if len(values) >= 5 and np.ptp(steps) < 0.25 * abs(steps.mean()):
        return True
    if hints.spectra and len(values) >= 5:
        alone = len(values) >= 30 and not look_like_wavelengths(below[0])
        return alone or not np.any(below >= 0.7 * values.min())
    return bool(places_of(hints.channels, names)) or _names_channels(path, cells, row, values, below)


def _names_channels(path: Path, cells: TableCells, row: int, values: np.ndarray, below: np.ndarray) -> bool:
    """Whether a few rising numbers over responses are their wavelengths, and not the first sample's."""
    if not np.any(below >= 0.1 * values.min()) or are_whole(values) > are_whole(below):
        return True
    round_alone = are_whole(values / 5) and np.mean(below % 5 == 0) < 0.5
    if values.min() >= 350 and values.max() <= 1100 and (round_alone or not np.any(below > 255)):
        raise FastsrError(
            f"{path}, line {cells.lines.numbers[row]} may be the channels' wavelengths or the first sample. "
            f"Write wavelengths as {values[0]:g}nm, or put a row of the channels' names above the samples."
        )
    return False


def find_headings(
    path: Path, cells: TableCells, above: range, data: list[str], numeric: np.ndarray
) -> Headings:
    """The headings, among the rows ``above``, of rows like ``data``; and the units that go with them."""
    width = cells.numbers.shape[1]
    candidates = {}
    for row in reversed(above[-_ROWS_SEARCHED:]):
        names = _over_columns(cells.row(row), data, cells.separator, row == above[-1])
        if names is not None:
            candidates[row] = [*names, *[""] * width][:width]
        elif row == above[-1]:
            _check_not_headings(path, cells, row, len(data))
    needed = 0.75 * max(len(numeric) - 1, min(len(numeric), 2))
    filled = {row: [names[i] for i in numeric if names[i]] for row, names in candidates.items()}
    wide = [row for row in candidates if len(filled[row]) >= needed]
    worded = [row for row in wide if not all(map(UNIT.fullmatch, filled[row]))]
    distinct = [row for row in worded if len(set(filled[row][1:])) >= min(len(filled[row]) - 1, 2)]
    cornered = [row for row in distinct if _has_corner(candidates[row], numeric)]
    chosen = next(iter(cornered or distinct or worded or wide), None)
    if chosen is None:
        return Headings(None, [""] * width, [""] * width)
    beneath = [candidates[row] for row in candidates if row > chosen]
    units = [" ".join(filter(UNIT.fullmatch, texts)) for texts in zip([""] * width, *beneath, strict=True)]
    return Headings(chosen, candidates[chosen], units)


def _has_corner(names: list[str], numeric: np.ndarray) -> bool:
    """Whether the row starts as headings do, unlike a row of dates or settings below them."""
    return means_wavelength(names[numeric[0]]) or bool(names[0] and NAMING.fullmatch(names[0]))


def _over_columns(names: list[str], data: list[str], separator: str, is_next: bool) -> list[str] | None:
    """The names, placed over the cells of a row of data; or None if they are a title."""
    if not names or (names[0].endswith((":", "=")) and not means_wavelength(names[0])):
        return None
    used = max((place + 1 for place, cell in enumerate(data) if cell), default=0)
    # R and pandas write nothing over the names of the rows.
    if len(names) == used - 1 and used > 2 and is_next:
        return ["", *names]
    return names if len(names) == used or (len(names) > used and separator != " ") else None


def _check_not_headings(path: Path, cells: TableCells, row: int, width: int) -> None:
    names = cells.row(row)
    series = wavelengths_in_names(names)
    if not cells.is_comment[row] and (rgb_order(names) or (series and len(series.places) > 2)):
        raise FastsrError(
            f"{path}, line {cells.lines.numbers[row]} has {len(names)} headings, and the rows below it "
            f"{width} cells. Give each column one; put quotes around a cell that holds the separator."
        )
