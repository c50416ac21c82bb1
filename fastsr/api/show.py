"""``fastsr show``: a cube as a colour preview, a sheet of bands, a map of its trust, or spectra at points."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fastsr.batch.maps import FLAG_NAMES, flag_map, open_interval, width_map
from fastsr.batch.points import GivenPoint, Place, named_places, spectra_at
from fastsr.batch.preview import PREVIEW_SIDE, brightest, preview
from fastsr.choices import MAPS, at_most_one, check_choice
from fastsr.errors import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.formats.csv import text_cell
from fastsr.io.opening import open_source
from fastsr.io.outputs import check_writable, written_aside
from fastsr.io.shrinking import shrunk
from fastsr.io.source import Header, Hints, Source, check_positive
from fastsr.optics.wavelengths import Wavelengths, describe_wavelengths, parse_wavelengths
from fastsr.progress import log

THUMBNAIL_SIDE = 320
MAX_PANELS = 64
FIGURES = (".png", ".svg", ".pdf")


@dataclass
class Shown:
    picture: str | None
    wavelengths: list[float] | None
    spectra: dict[str, list[float]]
    """At each point, divided by the full scale. A masked value is NaN."""
    low: dict[str, list[float]] = field(default_factory=dict)
    high: dict[str, list[float]] = field(default_factory=dict)
    """The ends of their intervals, where the cube has those."""

    def table(self) -> str:
        """The spectra as CSV, a column for each point, and then two for its interval."""
        columns = dict(self.spectra)
        for name in self.low:
            columns |= {f"{name} low": self.low[name], f"{name} high": self.high[name]}
        lines = [",".join(["wavelength (nm)" if self.wavelengths else "band", *map(text_cell, columns)])]
        for band, values in enumerate(zip(*columns.values(), strict=True)):
            first = self.wavelengths[band] if self.wavelengths else band + 1
            lines.append(",".join(f"{value:.9g}" for value in (first, *values)))
        return "\n".join(lines) + "\n"


def _pick_bands(source: Source, bands: Wavelengths) -> np.ndarray:
    nm = source.wavelengths
    count = source.shape[2]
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


def _draw_preview(source: Source, path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise FastsrError(
            f"{path.suffix} is for --bands, --map and --at. Give a preview a name ending in .png."
        )
    colours = preview(source)
    header = Header(shape=(len(colours), colours.shape[1], 3), dtype=colours.dtype, encoding="srgb")
    FORMATS["png"].writer(path, header).save(colours)


def _draw_figure(
    source: Source, path: Path, bands: Wavelengths | None, map: str | None, places: list[Place], shown: Shown
) -> None:
    from fastsr.batch import cube_figures

    nm = source.wavelengths
    quantity = source.quantity or "value"
    size = source.shape[:2]
    if bands is not None:
        picked = _pick_bands(source, bands)
        side = max(THUMBNAIL_SIDE, PREVIEW_SIDE // 2 // math.isqrt(len(picked)))
        planes = shrunk(source, np.equal.outer(np.arange(source.shape[2]), picked).astype(float), side)
        titles = [f"band {band + 1}" if nm is None else f"{nm[band]:g} nm" for band in picked]
        figure = cube_figures.band_sheet(planes, titles, brightest(planes), quantity)
    elif map == "width":
        figure = cube_figures.width_figure(width_map(source), size)
    elif map == "flags":
        figure = cube_figures.flag_figure(
            flag_map(source), FLAG_NAMES, None if nm is None else preview(source), size
        )
    else:
        backdrop = None if source.is_table or nm is None else preview(source)
        intervals = {name: (shown.low[name], shown.high[name]) for name in shown.low}
        figure = cube_figures.spectra_plot(nm, shown.spectra, intervals, quantity, backdrop, size, places)
    cube_figures.save(figure, path, source.name)


def show(
    cube: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    bands: Wavelengths | None = None,
    at: GivenPoint | Sequence[GivenPoint] = (),
    map: str | None = None,
    wavelengths: Wavelengths | None = None,
    scale: float | None = None,
    variable: str | None = None,
    scene: str | None = None,
    force: bool = False,
) -> Shown:
    """Draw a cube in colour; or some of its bands, a map of how far to trust it, or its spectra at points.

    Parameters
    ----------
    cube : path
        Any file that is read. A table of spectra is always drawn as spectra.
    output : path, optional
        A .png; for `bands`, `map` and `at` also .svg or .pdf; for `at` also .csv, or none.
    bands : str, sequence of float or "all", optional
        Draw the bands nearest these wavelengths, in nm.
    at : (row, column) or sequence of them, optional
        Draw the spectra at these points, counted from 0, with their intervals where the cube has those.
    map : {"flags", "width"}, optional
        Draw the flags, or the relative width of the intervals, of a cube that `apply` wrote.
    wavelengths : str or sequence of float, optional
        What the bands are, in nm, where the file does not say.
    scale : float, optional
        The value that means 1.0. By default the file's.
    variable, scene : str, optional
        Two names for the array or the scene, in a file that holds several.
    force : bool, default False
        Replace `output` if it exists.

    Returns
    -------
    Shown
        The ``picture`` that was written, and the ``spectra``, ``low`` and ``high`` at each point.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> np.save("cube.npy", np.full((4, 6, 3), 0.25))
    >>> fastsr.show("cube.npy", at=(2, 5), wavelengths=[450, 550, 650]).spectra
    {'row 2 column 5': [0.25, 0.25, 0.25]}
    """
    check_choice("--map", map, MAPS)
    _, variable = at_most_one({"variable=": variable, "scene=": scene})
    source = _open(cube, variable, wavelengths, scale)
    path = None if output is None else _output_path(output, source, force)
    places = named_places(source, at)
    points = "a table, which is drawn as spectra," if source.is_table else "--at"
    view, _ = at_most_one({"--bands": bands, "--map": map, points: places or None})
    as_table = path is None or path.suffix.lower() == ".csv"
    if as_table and not places:
        raise FastsrError("Name a picture with -o PICTURE.png, or points with --at ROW,COLUMN.")
    nm = None if source.wavelengths is None else source.wavelengths.tolist()
    shown = Shown(None if path is None else str(path), nm, spectra_at(source, places) if places else {})
    if places and (interval := open_interval(source)):
        shown.low, shown.high = (spectra_at(end, places) for end in interval)
    if path is not None:
        with written_aside(path) as aside:
            if as_table:
                aside.write_text(shown.table(), encoding="utf-8")
            elif view is None:
                _draw_preview(source, aside)
            else:
                _draw_figure(source, aside, bands, map, list(places.values()), shown)
    return shown
