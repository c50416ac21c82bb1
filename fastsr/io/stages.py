"""Stages of reading: each takes a source, and gives one whose rows are changed as they are read."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.file_arrays import FileArray
from fastsr.io.source import Read, Reader, Rows, Source, all_valid, check_fits, joined, reading

SLAB_BYTES = 2**28
"""The most that one open source keeps decoded, where its chunks are taller than the rows asked for."""
LEAST_SLAB_BYTES = 2**21


def changed(source: Source, change: Callable[[Rows, int], Rows]) -> Source:
    """The source with ``change(rows, start)`` applied to all that is read."""
    return replace(source, reader=partial(_read_changed, source.reader, change))


@contextmanager
def _read_changed(reader: Reader, change: Callable[[Rows, int], Rows]) -> Iterator[Read]:
    with reader() as read:
        yield lambda start, stop: change(read(start, stop), start)


def with_bands(source: Source, bands: list[int]) -> Source:
    """The source with only these bands, in this order."""
    if bands == list(range(source.shape[2])):
        return source
    return replace(
        changed(source, partial(_take, bands)),
        shape=(*source.shape[:2], len(bands)),
        wavelengths=None if source.wavelengths is None else source.wavelengths[bands],
        band_names=source.band_names and tuple(source.band_names[band] for band in bands),
        white=source.white and tuple(source.white[band] for band in bands),
        bad_bands=tuple(place for place, band in enumerate(bands) if band in source.bad_bands),
    )


def _take(bands: list[int], rows: Rows, start: int) -> Rows:
    return rows._replace(values=rows.values.take(bands, axis=2))


def ignoring(source: Source, value: float | None) -> Source:
    """Mask the pixels that hold ``value`` in any good band."""
    if value is None or np.isnan(value):
        return source
    if source.dtype.kind == "f":  # A header's -3.40282347e+38 is rounded, and lies beyond float32.
        limit = float(np.finfo(source.dtype).max)
        value = source.dtype.type(min(max(value, -limit), limit))
    return replace(changed(source, partial(_mask_value, value, source.good_bands)), has_mask=True)


def _mask_value(value: float, good: np.ndarray, rows: Rows, start: int) -> Rows:
    return rows._replace(mask=all_valid(rows.mask, ~((rows.values == value) & good).any(axis=2)))


def within(source: Source, low: float, high: float) -> Source:
    """Mask the pixels that lie outside a range in any good band."""
    return replace(changed(source, partial(_mask_beyond, low, high, source.good_bands)), has_mask=True)


def _mask_beyond(low: float, high: float, good: np.ndarray, rows: Rows, start: int) -> Rows:
    beyond = ((rows.values < low) | (rows.values > high)) & good
    return rows._replace(mask=all_valid(rows.mask, ~beyond.any(axis=2)))


def calibrated(source: Source, gain: float | np.ndarray, offset: float | np.ndarray = 0.0) -> Source:
    """The source as ``values * gain + offset``. One gain for all bands only sets the full scale."""
    gain = np.asarray(gain, np.float64).ravel()
    offset = np.asarray(offset, np.float64).ravel()
    if {len(gain), len(offset)} - {1, source.shape[2]} or not np.isfinite([*gain, *offset]).all():
        raise FastsrError(f"{source.path} needs one finite gain and offset for each of its bands.")
    if not offset.any() and np.all(gain == gain[0]) and gain[0] > 0:
        return replace(source, scale=float(f"{1 / gain[0]:.7g}"))
    dtype = np.result_type(source.dtype, np.float32)
    return replace(changed(source, partial(_calibrate, gain, offset)), dtype=dtype, scale=1.0)


def _calibrate(gain: np.ndarray, offset: np.ndarray, rows: Rows, start: int) -> Rows:
    return rows._replace(values=rows.values * gain + offset)


def with_alpha(source: Source, channels: list[int], alpha: int | None, premultiplied: bool = False) -> Source:
    """Keep these channels, and mask the pixels that are wholly transparent."""
    opaque = source.scale if premultiplied else None
    return replace(
        changed(source, partial(_pick, channels, alpha, opaque)),
        shape=(*source.shape[:2], len(channels)),
        layout=source.layout + ("" if alpha is None else ", alpha as the mask"),
        has_mask=source.has_mask or alpha is not None,
    )


def _pick(channels: list[int], alpha: int | None, opaque: float | None, rows: Rows, start: int) -> Rows:
    values = rows.values.take(channels, axis=2)
    if alpha is None:
        return rows._replace(values=values)
    cover = rows.values[..., alpha]
    if opaque:
        partly = (cover > 0) & (cover < opaque)
        restored = values[partly] * (opaque / cover[partly].astype(float))[:, None]
        values[partly] = restored if values.dtype.kind == "f" else np.rint(restored).clip(0, opaque)
    return rows._replace(values=values, mask=all_valid(rows.mask, cover > 0))


def turned(array: np.ndarray, orientation: int) -> np.ndarray:
    """Turned and mirrored as an Exif orientation, 1 to 8, says."""
    array = array.swapaxes(0, 1) if orientation > 4 else array
    return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def upright(source: Source, orientation: int) -> Source:
    """The picture as its Exif orientation says. That needs all of it in memory."""
    if orientation not in range(2, 9):
        return source
    check_fits(source.path, source.nbytes)
    rows, columns, channels = source.shape
    return replace(
        source,
        shape=(columns, rows, channels) if orientation > 4 else source.shape,
        layout=f"{source.layout}, turned upright",
        slab=max(rows, columns),
        reader=partial(_read_upright, source.reader, rows, orientation),
    )


@contextmanager
def _read_upright(reader: Reader, height: int, orientation: int) -> Iterator[Read]:
    with reader() as read:
        stored = read(0, height)
    yield stored.each(partial(turned, orientation=orientation)).between


def masked_by(source: Source, plane: FileArray) -> Source:
    """Mask the pixels where an array of (rows, columns), or of a table's samples, is zero."""
    return replace(source, reader=partial(_read_masked, source.reader, plane), has_mask=True)


@contextmanager
def _read_masked(reader: Reader, plane: FileArray) -> Iterator[Read]:
    def read_masked(start: int, stop: int) -> Rows:
        rows = read(start, stop)
        with reading(plane.path, "a mask"):
            valid = fetch((slice(start, stop), *(slice(0, size) for size in plane.shape[1:]))) != 0
        return rows._replace(mask=all_valid(rows.mask, valid.reshape(rows.values.shape[:2]).copy()))

    with reader() as read, plane.opener() as fetch:
        yield read_masked


def in_slabs(read: Read, height: int, grain: int, row_bytes: int) -> Read:
    """Serve any rows from slabs of ``grain`` rows, so that reading in order decodes each slab once."""
    grain = min(grain, height, max(SLAB_BYTES // row_bytes, 1))
    tall = grain * max(LEAST_SLAB_BYTES // (grain * row_bytes), 1)
    locks = [threading.Lock() for _ in range(16)]

    @lru_cache(min(max(SLAB_BYTES // (tall * row_bytes), 1), 4))
    def slab(index: int) -> Rows:
        return read(index * tall, min(index * tall + tall, height))

    def read_any(start: int, stop: int) -> Rows:
        is_aligned = start % grain == 0 and (stop % grain == 0 or stop == height)
        if is_aligned or (stop - start) * row_bytes >= SLAB_BYTES // 8:
            return read(start, stop)
        parts = []
        for index in range(start // tall, -(-stop // tall)):
            with locks[index % len(locks)]:
                parts.append(slab(index).between(max(start - index * tall, 0), stop - index * tall))
        return joined(parts)

    return read_any
