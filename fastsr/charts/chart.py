"""A chart: its patches' names and measured spectra, and how many rows and columns they make."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.curves import read_curves
from fastsr.io.opening import open_source
from fastsr.io.source import Hints
from fastsr.io.tables.scale import guess_scale
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix
from fastsr.progress import log

CLASSIC = "classic"
CLASSIC_GRID = (4, 6)
USUAL_GRIDS = {24: CLASSIC_GRID, 140: (10, 14)}
"""Of the ColorChecker Classic and Digital SG, by the number of their patches."""
FEWEST_PATCHES = 8
MOST_PATCHES = 5000
VISIBLE_GRID = np.arange(380.0, 781, 10)

GridSize = str | Sequence[int]


@dataclass(frozen=True, eq=False)
class Chart:
    name: str
    patch_names: tuple[str, ...]
    wavelengths: np.ndarray
    """(points,) in nm: the table's own."""
    reflectances: np.ndarray
    """(patches, points), row by row."""

    def __len__(self) -> int:
        return len(self.patch_names)

    def at(self, wavelengths: np.ndarray) -> np.ndarray:
        """(patches, bands)."""
        if not covered(self.wavelengths, wavelengths).all():
            raise FastsrError(
                f"The chart {self.name} is measured at {describe_wavelengths(self.wavelengths)}, and is not "
                f"extrapolated to {describe_wavelengths(wavelengths)}. Give --resample within its range."
            )
        weights = resampling_matrix(self.wavelengths, wavelengths)
        used = weights.any(axis=1)
        for patch in np.flatnonzero(~np.isfinite(self.reflectances[:, used]).all(axis=1))[:1]:
            raise FastsrError(
                f"The chart {self.name} lacks values for {self.patch_names[patch]}. Fill them in."
            )
        return self.reflectances[:, used] @ weights[used]

    def seen_by_camera(self, bands: np.ndarray) -> np.ndarray:
        """The wavelengths at which a camera may see the patches: the visible, and any other ``bands``."""
        measured = self.wavelengths[np.isfinite(self.reflectances).all(axis=0)]
        visible = VISIBLE_GRID[covered(measured, VISIBLE_GRID)]
        beyond = bands[~covered(visible, bands)] if len(visible) else bands
        return np.union1d(visible, beyond[:: len(beyond) // 40 + 1])


def load_chart(
    chart: str | os.PathLike[str],
    bands: np.ndarray,
    columns: tuple[str, ...] = (),
    variable: str | None = None,
) -> Chart:
    """``classic``, or a table of reflectances. ``bands`` are those that will be used."""
    if isinstance(chart, str) and chart.lower() == CLASSIC:
        if columns:
            raise FastsrError("--columns picks from a chart's table, and classic is built in. Leave it out.")
        return _classic()
    path = Path(chart).expanduser()
    if not path.is_file():
        raise FastsrError(f"{chart} is neither a chart nor a file. Give classic, or a table of spectra.")
    hints = Hints(
        spectra=True,
        columns=columns,
        variable=variable,
        quantity="reflectance",
        kept=(bands.min(), bands.max()),
    )
    found = (
        _from_arrays(path, hints) if path.suffix.lower() in suffixes.CONTAINERS else _from_table(path, hints)
    )
    if not FEWEST_PATCHES <= len(found) <= MOST_PATCHES:
        raise FastsrError(
            f"{path} holds {len(found):,} spectra, and a chart has from {FEWEST_PATCHES} to {MOST_PATCHES:,}."
        )
    return found


def has_variables(chart: str | os.PathLike[str]) -> bool:
    """Whether its file may hold several tables."""
    return Path(chart).suffix.lower() in suffixes.SPREADSHEETS | {".cxf", ".mxf"}


def _classic() -> Chart:
    with warnings.catch_warnings(action="ignore"):
        from colour import SDS_COLOURCHECKERS

    patches = SDS_COLOURCHECKERS["BabelColor Average"]
    names = tuple(name.partition(" (")[0] for name in patches)
    spectra = list(patches.values())
    return Chart(CLASSIC, names, spectra[0].wavelengths, np.array([spectrum.values for spectrum in spectra]))


def _from_table(path: Path, hints: Hints) -> Chart:
    table = open_source(path, hints)
    if not table.is_table or table.wavelengths is None:
        raise FastsrError(f"{path} is no table of spectra with their wavelengths, which a chart must be.")
    log.info("%s: %s; %s.", path, table.layout, table.size_in_words)
    return _chart(path, table.sample_names or (), table.wavelengths, table.read().values[:, 0], table.scale)


def _from_arrays(path: Path, hints: Hints) -> Chart:
    if hints.columns:
        raise FastsrError(f"--columns picks from text tables and spreadsheets, and {path} is none.")
    wavelengths, values, _ = read_curves(path)
    return _chart(path, (), wavelengths, values.T, guess_scale(values.T, wavelengths, hints, True))


def _chart(
    path: Path, names: Sequence[str], wavelengths: np.ndarray, values: np.ndarray, scale: float | None
) -> Chart:
    if scale is None:
        raise FastsrError(
            f"{path} is neither all fractions nor all percent. Save its reflectances as one of them."
        )
    names = [name or str(number) for number, name in enumerate(names or [""] * len(values), 1)]
    return Chart(path.name, tuple(names), wavelengths, values / scale)


def parse_grid(grid: GridSize | None, option: str) -> tuple[int, int] | None:
    """Rows and columns, from ``10x14`` or a pair."""
    if grid is None:
        return None
    text = grid if isinstance(grid, str) else "x".join(map(str, grid))
    match = re.fullmatch(r"\s*(\d{1,4})\s*[x\u00d7,*]\s*(\d{1,4})\s*", text, re.IGNORECASE)
    if not match or min(map(int, match.groups())) < 2:
        raise FastsrError(
            f"{option} {text} is not a chart's rows and columns. Give two or more of each, as in 10x14."
        )
    return int(match[1]), int(match[2])


def grid_of(chart: Chart, given: tuple[int, int] | None, option: str) -> tuple[int, int]:
    grid = given or USUAL_GRIDS.get(len(chart))
    if grid is None or grid[0] * grid[1] != len(chart):
        said = f", not the {grid[0] * grid[1]} of {option} {grid[0]}x{grid[1]}" if grid else ""
        raise FastsrError(
            f"The chart {chart.name} has {len(chart)} spectra{said}. Give its rows and columns as {option} "
            "ROWSxCOLUMNS; if its table holds other spectra too, pick the patches with --columns."
        )
    return grid
