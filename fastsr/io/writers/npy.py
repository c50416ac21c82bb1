"""NumPy's own format, which has no place for wavelengths."""

import io
from functools import lru_cache

import numpy as np

from fastsr.io.writers.flat import FlatCanvas


@lru_cache(64)
def _header(shape: tuple[int, ...], dtype: str) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


class NpyCanvas(FlatCanvas):
    suffixes = (".npy",)

    def start(self) -> None:
        header = _header(tuple(map(int, self.sheet.array_shape)), self.sheet.dtype.str)
        self.open_values(len(header), [(0, header)])
