"""From a bare array to a raster: which axis holds the bands, and what the values mean."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.cube import (
    Raster,
    Read,
    Reader,
    Rows,
    all_valid,
    check_plausible,
    native_dtype,
    usual_encoding,
    usual_scale,
)
from fastsr.io.stored import Fetch, Stored, read_stored

_ORDERS = ("(band, row, column)", "(row, band, column)", "(row, column, band)")


def band_axis(sizes: tuple[int, ...], bands: int | None) -> int:
    """The last axis, unless only another has ``bands`` entries, or none has and another is far shorter."""
    last = len(sizes) - 1
    if bands in sizes:
        return next(axis for axis in (last, 0, 1) if sizes[axis] == bands)
    shortest = int(np.argmin(sizes))
    return shortest if last == 2 and sizes[last] > 64 and 1 < sizes[shortest] <= sizes[last] / 2 else last


def array_raster(stored: Stored, kind: str, bands: int | None, axis: int | None = None) -> Raster:
    """A cube from three axes and a table from fewer. ``axis`` is the bands' place among ``stored.sizes``."""
    sizes, path = stored.sizes, stored.path
    if not 1 <= len(sizes) <= 3:
        raise FastsrError(
            f"{path} holds an array of shape {sizes}. Save one (row, column, band) array in each file."
        )
    check_plausible(path, math.prod(sizes) * stored.dtype.itemsize)
    if len(sizes) == 1:
        stored = replace(
            stored,
            shape=(1, *stored.shape),
            chunks=(1, *stored.chunks),
            opener=partial(_with_leading_axis, stored),
            fortran=False,
        )
        sizes, axis = stored.sizes, 1
    axis = band_axis(sizes, bands) if axis is None else axis
    axes = stored.axes
    axes.append(axes.pop(axis))
    lengths = [stored.shape[axis] for axis in axes]
    table, dtype = len(sizes) == 2, native_dtype(stored.dtype, path)
    order = ("(band, sample)", "(sample, band)")[axis] if table else _ORDERS[axis]
    return Raster(
        name=path.stem,
        path=str(path),
        shape=(lengths[0], 1 if table else lengths[1], lengths[-1]),
        dtype=dtype,
        layout=f"{kind}, {order}",
        reader=partial(read_stored, stored, tuple(axes), dtype),
        scale=usual_scale(dtype),
        encoding=usual_encoding(dtype, lengths[-1]),
        is_table=table,
    )


@contextmanager
def _with_leading_axis(stored: Stored) -> Iterator[Fetch]:
    with stored.opener() as fetch:
        yield lambda box: fetch(box[1:])[None]


def changed(raster: Raster, change: Callable[[Rows, int], Rows]) -> Raster:
    """The raster with ``change(rows, start)`` applied to all that is read."""
    return replace(raster, reader=partial(_read_changed, raster.reader, change))


@contextmanager
def _read_changed(reader: Reader, change: Callable[[Rows, int], Rows]) -> Iterator[Read]:
    with reader() as read:
        yield lambda start, stop: change(read(start, stop), start)


def with_bands(raster: Raster, bands: list[int]) -> Raster:
    """The raster with only these bands, in this order."""
    if bands == list(range(raster.shape[2])):
        return raster
    return replace(
        changed(raster, partial(_take, bands)),
        shape=(*raster.shape[:2], len(bands)),
        wavelengths=None if raster.wavelengths is None else raster.wavelengths[bands],
        band_names=raster.band_names and tuple(raster.band_names[band] for band in bands),
        bad_bands=tuple(place for place, band in enumerate(bands) if band in raster.bad_bands),
    )


def _take(bands: list[int], rows: Rows, start: int) -> Rows:
    return Rows(rows.values.take(bands, axis=2), rows.mask)


def ignoring(raster: Raster, value: float | None) -> Raster:
    """Mask the pixels that hold ``value`` in any good band."""
    if value is None or np.isnan(value):
        return raster
    if raster.dtype.kind == "f":  # A header's -3.40282347e+38 is rounded, and lies beyond float32.
        limit = float(np.finfo(raster.dtype).max)
        value = raster.dtype.type(min(max(value, -limit), limit))
    return replace(changed(raster, partial(_mask_value, value, raster.good_bands)), has_mask=True)


def _mask_value(value: float, good: np.ndarray, rows: Rows, start: int) -> Rows:
    return Rows(rows.values, all_valid(rows.mask, ~((rows.values == value) & good).any(axis=2)))


def calibrated(raster: Raster, gain: float | np.ndarray, offset: float | np.ndarray = 0.0) -> Raster:
    """The raster as ``values * gain + offset``. One gain for all bands only sets the full scale."""
    gain, offset = np.asarray(gain, np.float64).ravel(), np.asarray(offset, np.float64).ravel()
    if {len(gain), len(offset)} - {1, raster.shape[2]} or not np.isfinite([*gain, *offset]).all():
        raise FastsrError(f"{raster.path} needs one finite gain and offset for each of its bands.")
    if not offset.any() and np.all(gain == gain[0]) and gain[0] > 0:
        return raster if gain[0] == 1 else replace(raster, scale=float(f"{1 / gain[0]:.7g}"))
    dtype = np.result_type(raster.dtype, np.float32)
    return replace(changed(raster, partial(_calibrate, gain, offset)), dtype=dtype, scale=1.0)


def _calibrate(gain: np.ndarray, offset: np.ndarray, rows: Rows, start: int) -> Rows:
    return Rows(rows.values * gain + offset, rows.mask)
