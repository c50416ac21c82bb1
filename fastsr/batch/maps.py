"""The flags and intervals that ``apply`` wrote with a cube, found again and made into maps."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.batch.preview import PREVIEW_SIDE
from fastsr.errors import FastsrError
from fastsr.io.finding import is_zarr
from fastsr.io.formats import format_of
from fastsr.io.opening import open_source
from fastsr.io.shrinking import shrunk
from fastsr.io.source import Hints, Read, Rows, Source
from fastsr.io.stages import changed

FLAG_NAMES = ("clipped", "unfamiliar colour", "too dark", "no data")
"""By their bits, from the lowest."""


def _open_extra(cube: Source, name: str) -> Source | None:
    """The cube's ``flags``, ``low`` or ``high``, if it has them."""
    path = Path(cube.path)
    hints = Hints() if name == "flags" else Hints(bands=cube.shape[2], spectra=True)
    if is_zarr(path.parent):
        path = path.parent / name
    elif format_of(path).has_room:
        hints = replace(hints, variable=name)
    else:
        path = path.parent / name / path.name
    with suppress(FastsrError):
        return open_source(path, hints)
    return None


def open_interval(cube: Source) -> tuple[Source, Source] | None:
    """The low and the high ends of a cube's intervals, at its scale, if it has them."""
    low = _open_extra(cube, "low")
    high = low and _open_extra(cube, "high")
    if low is None or high is None or not low.shape == high.shape == cube.shape:
        return None
    return replace(low, scale=cube.scale), replace(high, scale=cube.scale)


@contextmanager
def _read_widths(cube: Source, low: Source, high: Source) -> Iterator[Read]:
    def widths(start: int, stop: int) -> Rows:
        rows = [read(start, stop) for read in (read_cube, read_low, read_high)]
        middle, lowest, highest = (one.values.sum(axis=2, keepdims=True, dtype=np.float32) for one in rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            return Rows((highest - lowest) / middle, rows[0].mask)

    with cube.open() as read_cube, low.open() as read_low, high.open() as read_high:
        yield widths


def width_map(cube: Source) -> np.ndarray:
    """(rows, columns), shrunk: the intervals' width over the spectrum, each summed over the bands."""
    interval = open_interval(cube)
    if interval is None:
        raise FastsrError(f"{cube.path} has no intervals. Write it with `fastsr apply --intervals 0.9`.")
    widths = replace(_planes_like(cube, 1), reader=partial(_read_widths, cube, *interval))
    return shrunk(widths, np.eye(1), PREVIEW_SIDE)[..., 0]


def _planes_like(cube: Source, depth: int) -> Source:
    return replace(
        cube, shape=(*cube.shape[:2], depth), dtype=np.dtype("float32"), scale=1.0, wavelengths=None
    )


def _bits(rows: Rows, start: int) -> Rows:
    flags = rows.values.astype(np.uint8).reshape(len(rows.values), -1, 1)
    return Rows(np.unpackbits(flags, axis=2, count=len(FLAG_NAMES), bitorder="little"))


def flag_map(cube: Source) -> np.ndarray:
    """(rows, columns, flags), shrunk: the share of the pixels there that have each of the FLAG_NAMES."""
    flags = _open_extra(cube, "flags")
    if flags is None or flags.array_shape[:2] != cube.shape[:2]:
        raise FastsrError(f"{cube.path} has no flags. `fastsr apply` writes them with each cube.")
    bits = replace(_planes_like(cube, len(FLAG_NAMES)), reader=changed(flags, _bits).reader)
    return shrunk(bits, np.eye(len(FLAG_NAMES)), PREVIEW_SIDE)
