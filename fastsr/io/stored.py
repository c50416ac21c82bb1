"""Arrays in files, in the order that they are stored, and how to read any of them by rows."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Read, Rows, check_fits, joined, reading
from fastsr.threads import checkpoint

SLAB_BYTES = 2**28
"""The most that one open array keeps decoded, where its chunks are taller than the rows asked for."""
PIECE_BYTES = 2**23

Box = tuple[slice, ...]
Fetch = Callable[[Box], np.ndarray]


@dataclass(frozen=True)
class Stored:
    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    opener: Callable[[], AbstractContextManager[Fetch]]
    """Yields a function that gives the values in a box within one chunk. Threads share it."""
    chunks: tuple[int, ...]
    """The shape of the pieces that are read at once."""
    compressed: bool = True
    """Part of a chunk costs as much as all of it."""
    fortran: bool = False
    """The axes are stored in reverse, as MATLAB stores them."""
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def axes(self) -> list[int]:
        """The stored axes in the order that their author saw, without those of length 1 beyond three."""
        axes = list(range(len(self.shape)))[:: -1 if self.fortran else 1]
        for axis in [axis for axis in axes if self.shape[axis] == 1][: max(len(axes) - 3, 0)]:
            axes.remove(axis)
        return axes

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    def load(self) -> np.ndarray:
        """The whole array, with the shape ``sizes``."""
        check_fits(self.path, math.prod(self.shape) * self.dtype.itemsize)
        with reading(self.path, "an array"), self.opener() as fetch:
            values = _assemble(self, fetch, tuple(slice(0, size) for size in self.shape), self.dtype)
        return (values.T if self.fortran else values).reshape(self.sizes)


def binary(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...], fortran: bool = False) -> Stored:
    """An array that lies in a file as it would in memory, C-ordered with this shape."""
    needed, size = offset + math.prod(shape) * dtype.itemsize, path.stat().st_size
    if size < needed:
        raise FastsrError(
            f"{path} has {size:,} bytes, but its header promises {needed:,}. Either it was cut short "
            "and must be copied again, or the header is wrong."
        )
    chunks, room = [], PIECE_BYTES // dtype.itemsize
    for length in reversed(shape):
        chunks.append(max(min(length, room), 1))
        room //= max(length, 1)
    return Stored(
        path, shape, dtype, partial(_map, path, offset, dtype, shape), (*chunks[::-1],), False, fortran
    )


@contextmanager
def _map(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> Iterator[Fetch]:
    # Mapping anew for each piece lets its pages go, which keeps resident memory small.
    yield lambda box: np.asarray(np.memmap(str(path), dtype, "r", offset, shape))[box]


def whole(path: Path, shape: tuple[int, ...], dtype: np.dtype, load: Callable[[], np.ndarray]) -> Stored:
    """An array that its library can only load in one piece."""
    return Stored(
        path, shape, dtype, partial(_load, path, load, math.prod(shape) * dtype.itemsize), shape, False
    )


@contextmanager
def _load(path: Path, load: Callable[[], np.ndarray], nbytes: int) -> Iterator[Fetch]:
    check_fits(path, nbytes)
    yield load().__getitem__


@contextmanager
def read_stored(
    stored: Stored, axes: tuple[int, ...], dtype: np.dtype, upside_down: bool = False
) -> Iterator[Read]:
    """A source's reader. ``axes`` are the stored axes of the rows, the columns (if any) and the bands."""
    height, row_axis = stored.shape[axes[0]], axes[0]
    row_bytes = math.prod(stored.shape) // height * dtype.itemsize
    order = [*(axis for axis in range(len(stored.shape)) if axis not in axes), *axes]
    # Rows that vary fastest in the file lie scattered over all of it: fetch many at a time.
    scattered = math.prod(stored.shape[row_axis + 1 :]) * 64 < stored.shape[row_axis] and row_axis > 0
    grain = (
        stored.chunks[row_axis] if stored.compressed or (scattered and stored.chunks != stored.shape) else 1
    )

    # A chunk of whole spectra is best transposed while it is in the cache.
    spectral = stored.compressed and stored.chunks[axes[-1]] >= stored.shape[axes[-1]]

    def rows(start: int, stop: int) -> Rows:
        box = [slice(0, size) for size in stored.shape]
        box[row_axis] = slice(start, stop)
        with reading(stored.path, "an array"):
            values = _assemble(stored, fetch, tuple(box), dtype, order if spectral else None).transpose(order)
        return Rows(values.reshape(stop - start, -1, values.shape[-1]) if stop > start else values)

    def read(start: int, stop: int) -> Rows:
        return (
            Rows(cached(height - stop, height - start).values[::-1]) if upside_down else cached(start, stop)
        )

    cached = rows if grain == 1 else in_slabs(rows, height, grain, row_bytes)
    opened = stored.opener()
    with reading(stored.path, "an array"):
        fetch = opened.__enter__()
    try:
        yield read
    finally:
        opened.__exit__(None, None, None)


def in_slabs(rows: Read, height: int, grain: int, row_bytes: int) -> Read:
    """Serve any rows from slabs of ``grain`` rows, so that reading in order decodes each slab once."""
    tall = min(grain * max(PIECE_BYTES // 4 // (grain * row_bytes), 1), max(SLAB_BYTES // row_bytes, 1))
    locks = [threading.Lock() for _ in range(16)]

    @lru_cache(min(max(SLAB_BYTES // (tall * row_bytes), 1), 4))
    def slab(index: int) -> Rows:
        return rows(index * tall, min(index * tall + tall, height))

    def read(start: int, stop: int) -> Rows:
        parts = []
        for index in range(start // tall, -(-stop // tall)):
            with locks[index % len(locks)]:
                parts.append(slab(index).between(max(start - index * tall, 0), stop - index * tall))
        return joined(parts)

    return read


def _assemble(
    stored: Stored, fetch: Fetch, box: Box, dtype: np.dtype, order: list[int] | None = None
) -> np.ndarray:
    """The values in any box, from the chunks that it touches. ``order`` is that of the axes in memory."""
    spans = [
        [slice(max(edge, want.start), min(edge + step, want.stop)) for edge in edges]
        for want, step in zip(box, stored.chunks, strict=True)
        for edges in [range(want.start - want.start % step, want.stop, step)]
    ]
    if all(len(span) == 1 for span in spans):
        return fetch(box)
    order = order or list(range(len(box)))
    values = np.empty([box[axis].stop - box[axis].start for axis in order], dtype).transpose(
        np.argsort(order)
    )
    places = [
        [slice(part.start - want.start, part.stop - want.start) for part in span]
        for want, span in zip(box, spans, strict=True)
    ]
    for piece, place in zip(itertools.product(*spans), itertools.product(*places), strict=True):
        checkpoint()
        values[place] = fetch(piece)
    return values


def within_chunk(box: Box, chunks: tuple[int, ...]) -> tuple[tuple[int, ...], Box]:
    """The index of the chunk that holds a box, and where in that chunk the box lies."""
    index, inside = [], []
    for part, step in zip(box, chunks, strict=True):
        number, start = divmod(part.start, step)
        index.append(number)
        inside.append(slice(start, start + part.stop - part.start))
    return tuple(index), tuple(inside)
