"""What every output format has in common."""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np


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
    is_folder: ClassVar[bool] = False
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
        """Write the piece that starts at row ``top``: C-ordered (rows, columns, bands) of ``dtype``."""
