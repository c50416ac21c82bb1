"""Tables of spectra or responses: which way they run, and which columns are bands."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, rgb_order
from fastsr.io.source import NO_HINTS, Hints, Source, read_array
from fastsr.io.tables.body import Body, counts_up, find_body
from fastsr.io.tables.cells import Cells, read_cells
from fastsr.io.units import (
    look_like_wavelengths,
    means_wavelength,
    nanometres,
    unit_in,
    wavelengths_in_names,
)

_NAMING = re.compile(
    r"((sample|patch)[ _]?)?(name|label|id|no|nr|number)?\W*|index|unnamed: 0", re.IGNORECASE
)
_PLACING = ("row", "col", "column")
_PERCENT = re.compile(r"%\s*[)\]]|%R\b|R\s*%|\bin ?%|percent|ance\W*%", re.IGNORECASE)


def open_table(path: Path, hints: Hints = NO_HINTS) -> Source:
    """A text table as a raster of (samples, 1, bands). It is read whole, here."""
    cells = read_cells(path)
    body = find_body(path, cells)
    across = wavelengths_in_names(body.header) if body.header else None
    named = places_of(hints.channels, body.header or ())
    down = None if named else _wavelength_column(cells, body, hints, across)
    table = (
        _bands_down(path, cells, body, down)
        if down is not None
        else _bands_across(path, cells, body, hints, named)
    )
    if table.wavelengths is not None and len(np.unique(table.wavelengths)) < len(table.wavelengths):
        values, counts = np.unique(table.wavelengths, return_counts=True)
        raise FastsrError(
            f"{path} lists {values[counts.argmax()]:g} nm more than once. Keep one, or if the samples are "
            "stacked, give each a column of its own."
        )
    return _with_scale(table, f"{path.name} {body.titles}") if hints.spectra else table


def _table(path: Path, values: np.ndarray, layout: str) -> Source:
    return Source(
        name=path.stem,
        path=str(path),
        shape=(len(values), 1, values.shape[1]),
        dtype=values.dtype,
        layout=layout,
        reader=partial(read_array, values[:, None]),
        scale=1.0,
        is_table=True,
    )


def _wavelength_column(
    cells: Cells, body: Body, hints: Hints, across: tuple[list[int], np.ndarray] | None
) -> int | None:
    """The column that holds wavelengths, by its name or else by its values."""
    if len(body.columns) < 2:
        return None
    for column in body.columns:
        name, values = body.header[column] if body.header else "", cells.numbers[body.rows, column]
        if means_wavelength(name) and not re.search(r"\d", name) and not (across and counts_up(values)):
            return column
    if hints.bands in (len(body.columns), len(body.columns) - 1) and hints.bands != len(body.rows):
        return None
    for column in (*body.columns[:2], body.columns[-1]):
        values = cells.numbers[body.rows, column]
        others = cells.numbers[body.rows][:, [other for other in body.columns if other != column]]
        name = body.header[column] if body.header else ""
        if not look_like_wavelengths(values) or (name and _NAMING.fullmatch(name)):
            continue
        # Samples may be numbered 401, 402...; and a grey ramp rises evenly in every column.
        numbered = across and (np.all(np.diff(values) == 1) or column in across[0])
        if not numbered and not all(map(look_like_wavelengths, others.T)):
            return column
    return None


def _bands_down(path: Path, cells: Cells, body: Body, column: int) -> Source:
    stated = cells.numbers[body.rows, column]
    wavelengths = nanometres(stated, unit_in(body.header[column]) if body.header else None)
    if wavelengths is None:
        row = body.rows[np.argmax(~(stated >= 100))]
        raise FastsrError(
            f"{path}, line {cells.lines[row]}: {cells.row(row)[column]!r} is not a wavelength. "
            "Give every row one, in nm."
        )
    columns = [other for other in _measured(cells, body, None) if other != column]
    table = _table(path, cells.numbers[body.rows][:, columns].T, "table, a sample in each column")
    names = tuple(body.header[other] for other in columns) if body.header else None
    return replace(table, wavelengths=wavelengths, sample_names=names if names and all(names) else None)


def _bands_across(path: Path, cells: Cells, body: Body, hints: Hints, named: list[int] | None) -> Source:
    """``named`` are the columns of the channels expected, where the header has them all."""
    columns, wavelengths, remarks = _measured(cells, body, hints.bands), None, list[str]()
    if named:
        columns = named
    elif across := wavelengths_in_names(body.header or ()):
        filled = (~np.isnan(cells.numbers[body.rows]) | cells.is_text[body.rows]).any(axis=0)[across[0]]
        if body.header and not hints.spectra and (others := sorted(set(columns) - set(across[0]))):
            names = ", ".join(body.header[column] for column in others)
            remarks.append(f"Only the columns named by a wavelength are taken for channels, not {names}.")
        columns, wavelengths = np.array(across[0])[filled].tolist(), across[1][filled]
    elif body.header and (rgb := rgb_order(body.header)) and 3 in (hints.bands, len(columns)):
        columns = rgb
    if stray := sorted(set(columns) - set(body.columns)):
        raise FastsrError(f"{path}: column {stray[0] + 1} is a band but holds no numbers. Correct it.")
    values = cells.numbers[body.rows][:, columns]
    if wavelengths is None and hints.bands == len(values) != len(columns) and hints.spectra:
        return _table(path, values.T, "table, a sample in each column")

    spare = [column for column in range(cells.numbers.shape[1]) if column not in columns]
    spare = [c for c in spare if not body.header or body.header[c].lower() not in _PLACING]
    labelled = [c for c in spare if body.header and body.header[c] and _NAMING.fullmatch(body.header[c])]
    worded = [c for c in labelled + spare if cells.is_text[body.rows, c].any()]
    numbered = [c for c in labelled + spare[:1] if c in body.columns and (c in labelled or c == 0)]
    naming = [c for c in worded if c in labelled] + [c for c in numbered if c in labelled] + worded + numbered
    return replace(
        _table(path, values, "table, a sample in each row"),
        wavelengths=wavelengths,
        sample_names=tuple(cells.row(row)[naming[0]] for row in body.rows) if naming else None,
        band_names=tuple(body.header[column] for column in columns) if body.header else None,
        remarks=tuple(remarks),
    )


def _measured(cells: Cells, body: Body, expected: int | None) -> list[int]:
    """The columns of numbers, without those that only number or place the samples."""
    values = cells.numbers[body.rows]
    if body.header:
        whole = [column for column in body.columns if np.all(values[:, column] % 1 == 0)]
        names = {column: body.header[column].lower() for column in whole}
        spare = [column for column, name in names.items() if name in _PLACING or _NAMING.fullmatch(name)]
        return [column for column in body.columns if column not in spare] or body.columns
    first, *rest = body.columns
    index = rest and counts_up(values[:, first]) and not counts_up(values[:, rest[0]])
    if index and (len(rest) == expected or (len(values) > 3 and len(body.columns) != expected)):
        return rest
    return body.columns


def _with_scale(table: Source, titles: str) -> Source:
    """Spectra that reach from 2 to 200 may be percent. Unless the file tells, their scale is unknown."""
    values = table.read().values
    peak = values[np.isfinite(values)].max(initial=0)
    if not 2 < peak <= 200:
        return table
    if _PERCENT.search(titles) or "reflect" in titles.lower():
        return replace(table, scale=100.0, layout=f"{table.layout}, in percent")
    return replace(table, scale=None)
