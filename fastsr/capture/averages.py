"""The mean of several frames, by rows, without holding any frame in memory for long."""

import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import IO, Any

import numpy as np

from fastsr.io.outputs import explaining
from fastsr.io.source import Read, Rows, Source
from fastsr.threads import checkpoint

MOST_READ_TOGETHER = 3
"""More frames are averaged once, into a temporary file, and not again for each picture."""
BLOCK_BYTES = 1 << 22


def streams(source: Source) -> bool:
    """Whether any of its rows can be had without decoding the others."""
    return source.slab < source.shape[0]


def average(frames: Sequence[Source]) -> Source:
    """The mean of frames of one shape, which is float32 unless there is only one."""
    dtype = frames[0].dtype if len(frames) == 1 else np.dtype(np.float32)
    mean = replace(frames[0], dtype=dtype, slab=1, has_mask=False)
    if len(frames) > MOST_READ_TOGETHER or not all(map(streams, frames)):
        return replace(mean, reader=_TemporaryMean(frames, dtype))
    return mean if len(frames) == 1 else replace(mean, reader=partial(_read_together, frames))


@contextmanager
def _read_together(frames: Sequence[Source]) -> Iterator[Read]:
    def read_mean(start: int, stop: int) -> Rows:
        first, second, *others = (read(start, stop).values for read in reads)
        total = np.add(first, second, dtype=np.float32)
        for values in others:
            total += values
        total /= len(frames)
        return Rows(total)

    with ExitStack() as stack:
        reads = [stack.enter_context(frame.reader()) for frame in frames]
        yield read_mean


class _TemporaryMean:
    """A reader that decodes the frames in turn when it is first opened, and keeps their sum on disk.

    The file has no name, so it goes with this object or with the process. A worker's copy makes its own.
    """

    def __init__(self, frames: Sequence[Source], dtype: np.dtype) -> None:
        self.frames = frames
        self.dtype = dtype
        self._lock = threading.RLock()
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.frames, self.dtype)

    def _sum(self, file: Any, start: int, stop: int) -> np.ndarray:
        values = np.empty((stop - start, *self.frames[0].shape[1:]), self.dtype)
        with self._lock:
            file.seek(start * values[0].nbytes)
            file.readinto(values.data)
        return values

    def _add_up(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        rows = self.frames[0].shape[0]
        height = max(1, BLOCK_BYTES // self.frames[0].row_bytes)
        for index, frame in enumerate(self.frames):
            with frame.open() as read:
                for top in range(0, rows, height):
                    checkpoint()
                    values = read(top, top + height).values.astype(self.dtype, copy=False)
                    if index:
                        values = values + self._sum(file, top, top + len(values))
                    with explaining(f"A temporary file in {tempfile.gettempdir()}"):
                        file.seek(top * values[0].nbytes)
                        file.write(values.data)
        return file

    @contextmanager
    def __call__(self) -> Iterator[Read]:
        def read(start: int, stop: int) -> Rows:
            total = self._sum(self._file, start, stop)
            return Rows(total if len(self.frames) == 1 else total / len(self.frames))

        with self._lock:
            self._file = self._file or self._add_up()
        yield read
