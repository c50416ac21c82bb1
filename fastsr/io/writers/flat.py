"""Formats whose values lie uncompressed at known places in one file, so that pieces go straight there."""

import errno
import os
import threading
from abc import abstractmethod
from collections.abc import Sequence
from io import FileIO
from typing import ClassVar, NamedTuple

import numpy as np

from fastsr.io.writers.canvas import Canvas
from fastsr.io.writers.direct import DirectStream

RESERVE_BYTES = 1 << 20
"""Larger files get their space at once: they are then written faster, or fail before any work is done."""
MAX_FRAMES = 64


def write_all(file: FileIO, content: bytes | memoryview) -> None:
    """A file without a buffer costs fewer system calls, but may take only part of what it is given."""
    while content:
        content = content[file.write(content) :]


class FlatCanvas(Canvas):
    def open_values(self, offset: int = 0, frame: Sequence[tuple[int, bytes]] = ()) -> None:
        """Make the first file, whose values start at ``offset``. ``frame`` is the rest of it, by offsets."""
        self.file = self.resources.enter_context(open(self.paths[0], "wb", buffering=0))  # noqa: PTH123, SIM115
        self.offset, self.position, self.lock = offset, 0, threading.Lock()
        self.stream, self.frame = None, frame
        if self.sheet.nbytes > RESERVE_BYTES and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(self.file.fileno(), 0, offset + self.sheet.nbytes)
                self.stream = DirectStream.open(self.paths[0], self.sheet.nbytes)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                    raise
        if self.stream is None:
            self._write_frame()
        else:
            self.resources.callback(self._end_stream)

    def _write(self, offset: int, content: memoryview) -> None:
        if offset != self.position:
            self.file.seek(offset)
        self.position = offset + len(content)
        write_all(self.file, content)

    def _write_frame(self) -> None:
        for offset, content in self.frame:
            self._write(offset, memoryview(content))

    def _end_stream(self) -> None:
        stream, self.stream = self.stream, None
        if stream is not None:
            self._write(*stream.close())
            self._write_frame()

    def put(self, offset: int, values: np.ndarray) -> None:
        content = values.reshape(-1).view(np.uint8).data
        with self.lock:  # The operating system takes writes to one file in turn anyway.
            if self.stream is not None and self.stream.takes(offset, len(content)):
                self.stream.put(offset, content)
            else:
                self._end_stream()
                self._write(offset, content)

    def write(self, top: int, values: np.ndarray) -> None:
        self.put(self.offset + top * self.sheet.row_bytes, values)


class _Frame(NamedTuple):
    """All of a file but its values."""

    parts: list[tuple[int, bytes]]
    places: list[int]


class FramedCanvas(FlatCanvas):
    """A library lays the file out. That costs more than a thumbnail's pixels, so like files share it."""

    _frames: ClassVar[dict[tuple, _Frame]] = {}

    @abstractmethod
    def lay_out(self) -> list[tuple[int, int]]:
        """Write the file without its values, and return the offset and size of each place left for them."""

    def _new_frame(self) -> _Frame:
        places, parts, start = self.lay_out(), [], 0
        with open(self.paths[0], "rb") as file:  # noqa: PTH123
            for offset, size in [*sorted(places), (file.seek(0, os.SEEK_END), 0)]:
                if offset > start:
                    file.seek(start)
                    parts.append((start, file.read(offset - start)))
                start = offset + size
        # Were it truncated instead, ext4 would flush it to the disk on closing.
        os.unlink(self.paths[0])  # noqa: PTH108
        return _Frame(parts, [offset for offset, _ in places])

    def start(self) -> None:
        sheet = self.sheet
        bands = None if sheet.wavelengths is None else sheet.wavelengths.tobytes()
        key = (type(self), sheet.shape, sheet.is_table, sheet.dtype, sheet.scale, sheet.source, bands)
        frame = self._frames.get(key)
        if frame is None:
            if len(self._frames) > MAX_FRAMES:
                self._frames.clear()
            frame = self._frames[key] = self._new_frame()
        self.places = frame.places
        self.open_values(frame.places[0], frame.parts)
