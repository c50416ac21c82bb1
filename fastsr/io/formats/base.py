"""The interface of a format's writer."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol

import numpy as np

from fastsr.io.source import Header


class Write(Protocol):
    def __call__(self, top: int, values: np.ndarray, **extras: np.ndarray) -> None:
        """Write C-ordered (rows, columns, bands), and the same rows of the extra arrays, from row ``top``.

        ``top`` is a multiple of the writer's ``height``, as is the count of all rows but the last.
        """


@dataclass(frozen=True)
class FormatWriter(ABC):
    """An output that is written a few rows at a time. It holds no open file, and it pickles.

    ::

        writer.create()
        with writer.open() as write:
            write(0, values)
    """

    path: Path
    header: Header
    extras: dict[str, Header]

    in_parts: ClassVar[bool] = False
    """Several tasks may open it at once, each for its own rows. Otherwise one writes from the top down."""
    piece_values: ClassVar[int] = 1 << 18
    """So many stay in the cache from the model to the write."""

    @property
    def paths(self) -> list[Path]:
        return [self.path]

    @property
    def height(self) -> int:
        """The rows of a piece."""
        rows, columns, bands = self.header.shape
        most = max(1, self.piece_values // (columns * bands))
        pieces = -(-rows // most)
        return -(-rows // pieces)

    def create(self) -> None:  # noqa: B027
        """Make what all the tasks share. It is called once, before any of them opens the output."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Write]: ...

    def save(self, values: np.ndarray, **extras: np.ndarray) -> None:
        """Write the whole output at once."""
        self.create()
        with self.open() as write:
            write(0, np.ascontiguousarray(values), **extras)


class FlatWriter(FormatWriter):
    """For formats whose first file ends in the values, as they lie in memory. ``create`` leaves room."""

    in_parts = True

    @contextmanager
    def open(self) -> Iterator[Write]:
        with self.paths[0].open("r+b") as file:
            start = file.seek(0, os.SEEK_END) - self.header.nbytes

            def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
                file.seek(start + top * self.header.row_bytes)
                file.write(values.data)

            yield write
