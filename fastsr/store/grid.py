"""How a scene is cut into chunks, and which types its chunks may have."""

from functools import cache
from typing import NamedTuple

import numpy as np

CHUNK_PIXELS = 1 << 16
CHUNK_VALUES = 1 << 21
"""A few MiB: enough to hide the cost of a task, and little enough to stay in the last-level cache."""


def _even_share(total: int, most: int) -> int:
    """The size of equal parts of at most ``most``, which keeps the padding of the last one small."""
    return -(-total // -(-total // most))


class Grid(NamedTuple):
    """Chunks of whole rows, or of parts of one row where a row is too long."""

    rows: int
    columns: int
    height: int
    width: int

    @classmethod
    def of(cls, shape: tuple[int, int], bands: int) -> Grid:
        rows, columns = map(int, shape)
        pixels = max(1, min(CHUNK_PIXELS, CHUNK_VALUES // bands))
        return cls(rows, columns, _even_share(rows, max(1, pixels // columns)), _even_share(columns, pixels))

    @property
    def across(self) -> int:
        return -(-self.columns // self.width)

    @property
    def chunks(self) -> int:
        return -(-self.rows // self.height) * self.across

    def window(self, index: int) -> tuple[slice, slice]:
        """The rows and columns of a chunk."""
        down, along = divmod(index, self.across)
        rows = slice(down * self.height, min((down + 1) * self.height, self.rows))
        columns = slice(along * self.width, min((along + 1) * self.width, self.columns))
        return rows, columns

    def covering(self, start: int, stop: int) -> range:
        """The chunks that hold these rows."""
        return range(start // self.height * self.across, -(-stop // self.height) * self.across)

    def span(self, index: int) -> tuple[int, int]:
        """A chunk's first pixel, and how many it has."""
        rows, columns = self.window(index)
        first = rows.start * self.columns + columns.start
        return first, (rows.stop - rows.start) * (columns.stop - columns.start)


@cache
def chunk_dtype(dtype: np.dtype) -> np.dtype:
    """The smallest of uint8, uint16, float32 and float64 that holds the values of ``dtype``."""
    kept = (np.dtype(name) for name in ("uint8", "uint16", "float32"))
    return next((candidate for candidate in kept if np.can_cast(dtype, candidate)), np.dtype("float64"))
