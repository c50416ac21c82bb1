"""From a bare array to a source: which axis holds the bands, and what the values mean."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import (
    Source,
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


def array_source(stored: Stored, kind: str, bands: int | None, axis: int | None = None) -> Source:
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
    return Source(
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
