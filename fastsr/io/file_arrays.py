"""An array in a file before its axes have a meaning, and the ways to fetch a part of one."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import check_fits, reading
from fastsr.threads import checkpoint

PIECE_BYTES = 2**23
SHORT_RUN_BYTES = 2**14
"""Where the rows that are wanted lie in shorter runs, it is quicker to read past the gaps than to seek."""

Box = tuple[slice, ...]
Fetch = Callable[[Box], np.ndarray]
Opener = Callable[[], AbstractContextManager[Fetch]]


@dataclass(frozen=True)
class FileArray:
    """What a format lists, and ``axes.array_source`` turns into a Source. It pickles."""

    path: str
    shape: tuple[int, ...]
    dtype: np.dtype
    opener: Opener
    """Yields a function that gives the values in a box. Threads share it."""
    chunks: tuple[int, ...]
    """Along each axis, how many entries cost little more to fetch than one."""
    dimensions: tuple[str, ...] = ()
    """The names of the axes, if they have any."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    inherited: Mapping[str, Any] = field(default_factory=dict)
    """The attributes of the groups that hold it."""

    def load(self) -> np.ndarray:
        check_fits(self.path, math.prod(self.shape) * self.dtype.itemsize)
        with reading(self.path, "an array"), self.opener() as fetch:
            return fetch(tuple(slice(0, size) for size in self.shape))

    def transposed(self) -> FileArray:
        """With its axes reversed, as MATLAB and Fortran see them."""
        return replace(
            self,
            shape=self.shape[::-1],
            chunks=self.chunks[::-1],
            dimensions=self.dimensions[::-1],
            opener=partial(_open_transposed, self.opener),
        )

    def at(self, axis: int, index: int) -> FileArray:
        """One entry along an axis, without that axis."""
        return replace(
            self,
            shape=self.shape[:axis] + self.shape[axis + 1 :],
            chunks=self.chunks[:axis] + self.chunks[axis + 1 :],
            dimensions=self.dimensions[:axis] + self.dimensions[axis + 1 :],
            opener=partial(_open_at, self.opener, axis, index),
        )

    def squeezed(self) -> FileArray:
        """Without the axes of length 1 beyond three."""
        if len(self.shape) > 3 and 1 in self.shape:
            return self.at(self.shape.index(1), 0).squeezed()
        return self


@contextmanager
def _open_transposed(opener: Opener) -> Iterator[Fetch]:
    with opener() as fetch:
        yield lambda box: fetch(box[::-1]).T


@contextmanager
def _open_at(opener: Opener, axis: int, index: int) -> Iterator[Fetch]:
    with opener() as fetch:
        yield lambda box: fetch((*box[:axis], slice(index, index + 1), *box[axis:])).squeeze(axis)


def flat_array(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> FileArray:
    """An array that lies in a file as it would in memory, C-ordered."""
    needed = offset + math.prod(shape) * dtype.itemsize
    if (size := path.stat().st_size) < needed:
        raise FastsrError(
            f"{path} has {size:,} bytes, but its header promises {needed:,}. Either it was cut short "
            "and must be copied again, or the header is wrong."
        )
    steps = [max(math.prod(shape[axis + 1 :]) * dtype.itemsize, 1) for axis in range(len(shape))]
    chunks = tuple(max(SHORT_RUN_BYTES // step, 1) if axis else 1 for axis, step in enumerate(steps))
    return FileArray(str(path), shape, dtype, partial(_open_flat, path, offset, dtype, shape), chunks)


@contextmanager
def _open_flat(path: Path, offset: int, dtype: np.dtype, shape: tuple[int, ...]) -> Iterator[Fetch]:
    """It is read, not mapped: a mapped file that is cut short kills the process."""

    def fetch(box: Box) -> np.ndarray:
        cut = (axis for axis, part in enumerate(box) if part.stop - part.start < shape[axis])
        axis = next(cut, 0)
        part = box[axis]
        # The file is a sequence of like blocks, and one run of each block is wanted.
        blocks = math.prod(shape[:axis])
        step = math.prod(shape[axis + 1 :])
        runs = np.empty((blocks, (part.stop - part.start) * step), dtype)
        block_bytes = shape[axis] * step * dtype.itemsize
        with path.open("rb") as file:

            def fill(target: np.ndarray, position: int) -> np.ndarray:
                file.seek(offset + position)
                if file.readinto(target.view(np.uint8).data) < target.nbytes:
                    raise EOFError("it ends early")
                return target

            if block_bytes - runs[0].nbytes > SHORT_RUN_BYTES or blocks == 1:
                for block, run in enumerate(runs):
                    fill(run, block * block_bytes + part.start * step * dtype.itemsize)
            else:
                piece = np.empty((max(PIECE_BYTES // block_bytes, 1), shape[axis] * step), dtype)
                for first in range(0, blocks, len(piece)):
                    whole = fill(piece[: blocks - first], first * block_bytes)
                    runs[first : first + len(whole)] = whole[:, part.start * step : part.stop * step]
        values = runs.reshape(*shape[:axis], -1, *shape[axis + 1 :])
        return values[(slice(None),) * (axis + 1) + box[axis + 1 :]]

    yield fetch


def loaded_array(
    path: Path, shape: tuple[int, ...], dtype: np.dtype, load: Callable[[], np.ndarray]
) -> FileArray:
    """An array that its library can only load in one piece."""
    opener = partial(_open_loaded, path, load, math.prod(shape) * dtype.itemsize)
    return FileArray(str(path), shape, dtype, opener, (1,) * len(shape))


@contextmanager
def _open_loaded(path: Path, load: Callable[[], np.ndarray], nbytes: int) -> Iterator[Fetch]:
    check_fits(path, nbytes)
    yield load().__getitem__


def from_chunks(
    decode: Callable[[tuple[int, ...]], np.ndarray], chunks: tuple[int, ...], dtype: np.dtype, box: Box
) -> np.ndarray:
    """The values in a box, where ``decode`` gives the chunk with an index along each axis."""
    values = np.empty([part.stop - part.start for part in box], dtype)
    overlaps = [_overlaps(part, size) for part, size in zip(box, chunks, strict=True)]
    for overlap in itertools.product(*overlaps):
        checkpoint()
        index, in_chunk, in_box = zip(*overlap, strict=True)
        values[in_box] = decode(index)[in_chunk]
    return values


def _overlaps(part: slice, size: int) -> Iterator[tuple[int, slice, slice]]:
    """Along one axis: each chunk that a part touches, and their overlap, in the chunk and in the part."""
    for index in range(part.start // size, -(-part.stop // size)):
        edge = index * size
        start, stop = max(edge, part.start), min(edge + size, part.stop)
        yield index, slice(start - edge, stop - edge), slice(start - part.start, stop - part.start)
