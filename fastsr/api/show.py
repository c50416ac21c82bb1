"""``fastsr show``: a cube as a colour preview, a sheet of bands, or the spectra at points."""

import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.api.preview import PREVIEW_SIDE, brightest, preview, shrunk
from fastsr.errors import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.formats.csv import text_cell
from fastsr.io.opening import open_source
from fastsr.io.outputs import check_writable, written_aside
from fastsr.io.source import Header, Hints, Source, check_positive
from fastsr.optics.wavelengths import Wavelengths, describe_wavelengths, parse_wavelengths
from fastsr.progress import log

THUMBNAIL_SIDE = 320
MAX_PANELS = 64
MAX_POINTS = 1000
TABLE_SAMPLES = 10
FIGURES = (".png", ".svg", ".pdf")

Point = str | int | Sequence[int]


@dataclass
class Shown:
    picture: str | None
    wavelengths: list[float] | None
    spectra: dict[str, list[float]]
    """At each point, divided by the full scale. A masked value is NaN."""

    def table(self) -> str:
        """The spectra as CSV, a column for each point."""
        columns = list(self.spectra.values())
        first = self.wavelengths or range(1, len(columns[0]) + 1)
        lines = [",".join(["wavelength (nm)" if self.wavelengths else "band", *map(text_cell, self.spectra)])]
        lines += [",".join(f"{value:.9g}" for value in row) for row in zip(first, *columns, strict=True)]
        return "\n".join(lines) + "\n"


def _pick_bands(source: Source, bands: Wavelengths) -> np.ndarray:
    nm, count = source.wavelengths, source.shape[2]
    if isinstance(bands, str) and bands.lower() == "all":
        if count > MAX_PANELS:
            log.info("Showing %d of the %d bands, evenly spread.", MAX_PANELS, count)
        return np.linspace(0, count - 1, min(count, MAX_PANELS)).round().astype(int)
    if nm is None:
        raise FastsrError(
            f"{source.path} does not say what its bands are. Give --wavelengths, or --bands all."
        )
    wanted = parse_wavelengths(bands, "--bands")
    distances = np.abs(wanted[:, None] - nm)
    if distances.min(axis=1).max() > np.diff(np.sort(nm)).max(initial=1) / 2 or len(wanted) > MAX_PANELS:
        raise FastsrError(
            f"{source.path} has {describe_wavelengths(nm)}. Give --bands up to {MAX_PANELS} of those."
        )
    return distances.argmin(axis=1)


def _place(source: Source, point: Point) -> tuple[int, int]:
    rows, columns, _ = source.shape
    if source.sample_names and point in source.sample_names:
        return source.sample_names.index(point), 0
    try:
        numbers = [
            int(number) for number in (point.split(",") if isinstance(point, str) else np.ravel(point))
        ]
        row, column = [*numbers, 0] if source.is_table else numbers
    except ValueError:
        row = column = -1
    if not (0 <= row < rows and 0 <= column < columns):
        form = (
            f"a sample's name, or its row from 0 to {rows - 1}"
            if source.is_table
            else f"ROW,COLUMN from 0,0 to {rows - 1},{columns - 1}"
        )
        raise FastsrError(f"--at {point} is not a point of {source.path}. Give {form}.")
    return row, column


def _places(source: Source, at: Point | Sequence[Point]) -> list[tuple[int, int]]:
    points: list[Any] = list(at) if isinstance(at, Iterable) and not isinstance(at, str) else [at]
    if not source.is_table and points and all(isinstance(point, Integral) for point in points):
        points = [at]  # A lone (row, column).
    if len(points) > MAX_POINTS:
        raise FastsrError(f"--at takes up to {MAX_POINTS} points, not {len(points)}.")
    if source.is_table and not points:
        samples = source.shape[0]
        points = list(range(min(samples, TABLE_SAMPLES)))
        if samples > TABLE_SAMPLES:
            log.info("Showing the first %d of %d samples. Choose others with --at.", TABLE_SAMPLES, samples)
    return [_place(source, point) for point in points]


def _spectra(source: Source, places: list[tuple[int, int]]) -> dict[str, list[float]]:
    found, spectra = {}, dict[str, list[float]]()
    with source.open() as read:
        for row, column in sorted(places):
            values, mask, _ = read(row, row + 1)
            found[row, column] = values[0, column].astype(float) / (source.scale or 1)
            found[row, column][list(source.bad_bands) if mask is None or mask[0, column] else ...] = np.nan
    for row, column in dict.fromkeys(places):
        label = f"row {row}" if source.is_table else f"row {row} column {column}"
        name = source.sample_names[row] if source.sample_names else label
        spectra[f"{name} ({label})" if name in spectra else name] = found[row, column].tolist()
    return spectra


def _open(
    cube: str | os.PathLike[str], variable: str | None, wavelengths: Wavelengths | None, scale: float | None
) -> Source:
    nm = None if wavelengths is None else parse_wavelengths(wavelengths)
    check_positive("--scale", scale)
    source = open_source(cube, Hints(bands=None if nm is None else len(nm), variable=variable, spectra=True))
    for remark in source.remarks:
        log.info("%s", remark)
    return replace(source, wavelengths=source.wavelengths if nm is None else nm, scale=scale or source.scale)


def _output_path(output: str | os.PathLike[str], source: Source, force: bool) -> Path:
    path = check_writable(output, force)
    if path.suffix.lower() not in (*FIGURES, ".csv"):
        raise FastsrError(f"{path} must end in {', '.join(FIGURES)} or .csv.")
    if path.exists() and any(map(path.samefile, filter(Path.exists, (Path(source.path), *source.files)))):
        raise FastsrError(f"{path} is the input. Choose another name with -o.")
    return path


def _draw(
    source: Source, path: Path, bands: Wavelengths | None, places: list[tuple[int, int]], shown: Shown
) -> None:
    if not places and bands is None and path.suffix.lower() == ".png":
        colours = preview(source)
        header = Header(shape=(len(colours), colours.shape[1], 3), dtype=colours.dtype, encoding="srgb")
        FORMATS["png"].writer(path, header).save(colours)
        return
    from fastsr.evaluation.report import cube_figures

    nm = source.wavelengths
    if bands is not None:
        picked = _pick_bands(source, bands)
        side = max(THUMBNAIL_SIDE, PREVIEW_SIDE // 2 // math.isqrt(len(picked)))
        planes = shrunk(source, np.equal.outer(np.arange(source.shape[2]), picked).astype(float), side)
        titles = [f"band {band + 1}" if nm is None else f"{nm[band]:g} nm" for band in picked]
        figure = cube_figures.band_sheet(planes, titles, brightest(planes))
    elif places:
        backdrop = None if source.is_table or nm is None else preview(source)
        figure = cube_figures.spectra_plot(
            nm, shown.spectra, backdrop, source.shape[:2], list(dict.fromkeys(places))
        )
    else:
        raise FastsrError(f"{path.suffix} is for --bands and --at. Give a preview a name that ends in .png.")
    cube_figures.save(figure, path, source.name, source.quantity or "value")


def show(
    cube: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    bands: Wavelengths | None = None,
    at: Point | Sequence[Point] = (),
    wavelengths: Wavelengths | None = None,
    scale: float | None = None,
    variable: str | None = None,
    scene: str | None = None,
    force: bool = False,
) -> Shown:
    """Draw a preview; or the ``bands`` nearest some wavelengths, or ``"all"``; or the spectra ``at`` points.

    Points are (row, column), from 0. Their spectra are returned too, and are written as a table if ``output``
    ends in .csv. A table of spectra is always drawn as spectra. ``scene`` is another name for ``variable``.
    """
    source = _open(cube, variable or scene, wavelengths, scale)
    path = None if output is None else _output_path(output, source, force)
    places = _places(source, at)
    if places and bands is not None:
        raise FastsrError(
            "--bands draws a cube's planes, and --at or a table its spectra. Ask for one at a time."
        )
    as_table = path is None or path.suffix.lower() == ".csv"
    if as_table and not places:
        raise FastsrError("Name a picture with -o PICTURE.png, or points with --at ROW,COLUMN.")
    nm = None if source.wavelengths is None else source.wavelengths.tolist()
    shown = Shown(None if path is None else str(path), nm, _spectra(source, places) if places else {})
    if path is not None:
        with written_aside(path) as aside:
            if as_table:
                aside.write_text(shown.table(), encoding="utf-8")
            else:
                _draw(source, aside, bands, places, shown)
    return shown
