"""From an array to a source: which of its axes hold the rows, the columns and the bands."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io import stages
from fastsr.io.file_arrays import FileArray
from fastsr.io.source import (
    Read,
    Rows,
    Source,
    check_plausible,
    native_dtype,
    reading,
    usual_encoding,
    usual_scale,
)
from fastsr.io.units import names_bands

CHANNEL_NAMES = ("channel", "channels", "rgb", "c")
ROW_NAMES = ("y", "row", "rows", "line", "lines", "lat", "latitude", "height")
COLUMN_NAMES = ("x", "column", "columns", "col", "lon", "longitude", "width")


def band_axis(shape: tuple[int, ...], bands: int | None) -> int:
    """The last axis, unless only another has ``bands`` entries, or none has and another is far shorter."""
    last = len(shape) - 1
    if bands in shape:
        return next(axis for axis in (last, *range(last)) if shape[axis] == bands)
    shortest = int(np.argmin(shape))
    return shortest if last == 2 and shape[last] > 64 and 1 < shape[shortest] <= shape[last] / 2 else last


def named_band_axis(dimensions: tuple[str, ...]) -> int | None:
    """The axis whose name says that it holds the bands, or the one that is left beside y and x."""
    named = [
        axis for axis, name in enumerate(dimensions) if names_bands(name) or name.lower() in CHANNEL_NAMES
    ]
    others = [axis for axis, name in enumerate(dimensions) if name.lower() not in ROW_NAMES + COLUMN_NAMES]
    if named:
        return named[-1]
    return others[0] if len(dimensions) == 3 and len(others) == 1 else None


def plane_axes(array: FileArray, band: int) -> list[int]:
    """The axes of the rows and of the columns, which a table lacks: by name, or else the last two."""
    others = [axis for axis in range(len(array.shape)) if axis != band]
    names = {axis: name.lower() for axis, name in enumerate(array.dimensions) if axis != band}
    rows = [axis for axis, name in names.items() if name in ROW_NAMES]
    columns = [axis for axis, name in names.items() if name in COLUMN_NAMES]
    return [rows[0], columns[0]] if rows and columns else others[-2:]


def array_source(array: FileArray, kind: str, band: int, plane: list[int] | None = None) -> Source:
    """A cube from three axes and a table from fewer. ``band`` is the axis of the bands."""
    path = Path(array.path)
    if not 1 <= len(array.shape) <= 3:
        raise FastsrError(
            f"{array.path} holds an array of shape {array.shape}. "
            "Save one (row, column, band) array in each file."
        )
    check_plausible(array.path, math.prod(array.shape) * array.dtype.itemsize)
    plane = plane or plane_axes(array, band)
    rows, columns, *_ = [*(array.shape[axis] for axis in plane), 1, 1]
    is_table = len(plane) < 2
    roles = dict(zip(plane, ["sample"] if is_table else ["row", "column"], strict=False)) | {band: "band"}
    dtype = native_dtype(array.dtype, array.path)
    return Source(
        name=path.stem,
        path=array.path,
        shape=(rows, columns, array.shape[band]),
        dtype=dtype,
        layout=f"{kind}, ({', '.join(roles[axis] for axis in sorted(roles))})",
        reader=partial(_read, array, plane, band),
        slab=array.chunks[plane[0]] if plane else 1,
        scale=usual_scale(dtype),
        encoding=usual_encoding(dtype, array.shape[band]),
        is_table=is_table,
    )


@contextmanager
def _read(array: FileArray, plane: list[int], band: int) -> Iterator[Read]:
    def read(start: int, stop: int) -> Rows:
        box = [slice(0, size) for size in array.shape]
        if plane:
            box[plane[0]] = slice(start, stop)
        with reading(array.path, "an array"):
            values = fetch(tuple(box)).transpose([*plane, band])
        return Rows(values.reshape(stop - start, -1, array.shape[band]))

    with ExitStack() as stack:
        with reading(array.path, "an array"):
            fetch = stack.enter_context(array.opener())
        if not plane or array.chunks[plane[0]] == 1:
            yield read
        else:
            height = array.shape[plane[0]]
            row_bytes = math.prod(array.shape) // height * array.dtype.itemsize
            yield stages.in_slabs(read, height, array.chunks[plane[0]], row_bytes)
