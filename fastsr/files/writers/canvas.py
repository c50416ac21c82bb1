"""What every output format has in common."""

import errno
import os
import threading
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

RESERVE_BYTES = 1 << 20
"""Larger files get their disk space at once: they are then written faster, or fail before any work is done."""


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """Everything about a result but its values."""

    shape: tuple[int, int, int]
    """Rows, columns, and bands or channels. A table has one column."""
    dtype: np.dtype
    source: str = ""
    """What made it, in words of our own."""
    wavelengths: np.ndarray | None = None
    quantity: str | None = None
    channel_names: tuple[str, ...] = ()
    """For responses, which have no wavelengths."""
    encoding: str = "linear"
    scale: float | None = None
    """The integer that means 1.0, where the file should record it."""
    is_table: bool = False
    sample_names: tuple[str, ...] | None = None
    map_info: dict[str, str] = field(default_factory=dict)

    no_data: ClassVar[int] = 65535
    """Stands for NaN among scaled integers."""

    @property
    def array_shape(self) -> tuple[int, ...]:
        return self.shape[::2] if self.is_table else self.shape

    @property
    def row_bytes(self) -> int:
        return self.shape[1] * self.shape[2] * self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.row_bytes


class Canvas(ABC):
    """An output while it is written, as a context manager. Rows come in pieces of ``height``."""

    suffixes: ClassVar[tuple[str, ...]]
    """One for each of its files. Readers are given the last, which is therefore put in place last."""
    piece: ClassVar[int] = 1 << 13
    """The pixels of 31 bands in a piece. These stay in the cache from the model to the write."""
    in_order: ClassVar[bool] = False
    """Pieces must come from the top down. Otherwise several threads may write at once."""

    def __init__(self, paths: list[str], sheet: Sheet) -> None:
        self.paths, self.sheet = paths, sheet
        rows, columns, bands = sheet.shape
        pieces = -(-rows // max(1, self.piece * 31 // (columns * bands)))
        self.height = -(-rows // pieces)
        self.resources = ExitStack()

    def __enter__(self) -> Self:
        with self.resources:
            self.start()
            self.resources = self.resources.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self.resources.close()

    @staticmethod
    def owns(folder: str) -> bool:
        """Whether a folder is an output of this kind, which --force may delete."""
        return False

    @abstractmethod
    def start(self) -> None:
        """Write all but the values. What must be closed goes into ``resources``."""

    @abstractmethod
    def write(self, top: int, values: np.ndarray) -> None:
        """Write the piece that starts at row ``top``: (rows, columns, bands), C-ordered, of the sheet's type."""


class FlatCanvas(Canvas):
    """A file in which the values follow a header, pixel by pixel."""

    def open_values(self, offset: int | None = None, header: bytes = b"") -> None:
        """Open the first file, whose values start at ``offset``, or else make it with ``header``."""
        self.file = self.resources.enter_context(open(self.paths[0], "wb" if offset is None else "r+b"))  # noqa: PTH123, SIM115
        self.offset, self.lock = len(header) if offset is None else offset, threading.Lock()
        if self.sheet.nbytes > RESERVE_BYTES and hasattr(os, "posix_fallocate"):
            try:
                os.posix_fallocate(self.file.fileno(), 0, self.offset + self.sheet.nbytes)
            except OSError as error:
                if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                    raise
        self.file.write(header)

    def put(self, offset: int, values: np.ndarray) -> None:
        with self.lock:  # The operating system takes writes to one file in turn anyway.
            self.file.seek(offset)
            self.file.write(values.data)

    def write(self, top: int, values: np.ndarray) -> None:
        self.put(self.offset + top * self.sheet.row_bytes, values)
