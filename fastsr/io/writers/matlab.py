"""MATLAB v7.3, which is HDF5 with the axes reversed. Unlike v5, it takes any size, a few rows at a time."""

import io
from functools import cache
from pathlib import Path

import h5py
import numpy as np

from fastsr.io.scratch import scratch
from fastsr.io.writers.flat import FramedCanvas
from fastsr.kernels.outputs import reverse_axes

SIGNATURE = b"MATLAB 7.3 MAT-file, Created by fastsr, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
USER_BLOCK = 512
CLASSES = {"float32": "single", "float64": "double", "uint16": "uint16"}


@cache
def _addresses_count_user_block() -> bool:
    """Whether this HDF5 gives a chunk's address from the start of the file, as it has since 2024."""
    with h5py.File(io.BytesIO(), "w", userblock_size=1 << 16) as file:
        return file.create_dataset("probe", data=[1], chunks=(1,)).id.get_chunk_info(0).byte_offset >= 1 << 16


class MatlabCanvas(FramedCanvas):
    """Each piece is one chunk of the HDF5 dataset, and is filled in without that library's global lock."""

    suffixes = (".mat",)
    piece = 1 << 14

    def lay_out(self) -> list[tuple[int, int]]:
        sheet, shape = self.sheet, self.sheet.array_shape[::-1]
        chunks: list[h5py.h5d.StoreInfo] = []
        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        # Through a Python file, a full disk raises OSError. HDF5's own driver fails obscurely, while closing.
        with Path(self.paths[0]).open("w+b") as raw:
            with h5py.File(raw, "w", userblock_size=USER_BLOCK) as file:
                options = {"chunks": (*shape[:-1], self.height), "dcpl": layout, "fill_time": "never"}
                file.create_dataset("cube", shape, sheet.dtype, **options).id.chunk_iter(chunks.append)
                file["bands"] = np.asarray(sheet.wavelengths, float)[:, None]
                if sheet.scale is not None:
                    file["full_scale"] = [[sheet.scale]]
                    file["no_data"] = [[float(sheet.no_data)]]
                for variable in file.values():
                    variable.attrs["MATLAB_class"] = np.bytes_(CLASSES[variable.dtype.name])
                file["bands_unit"] = np.array([[ord(letter)] for letter in "nm"], np.uint16)
                file["bands_unit"].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=np.int32(2))
            raw.seek(0)
            raw.write(SIGNATURE)
        uncounted = 0 if _addresses_count_user_block() else USER_BLOCK
        return [(c.byte_offset + uncounted, c.size) for c in sorted(chunks, key=lambda c: c.chunk_offset)]

    def write(self, top: int, values: np.ndarray) -> None:
        chunk = scratch("reversed", (values.shape[2], values.shape[1], self.height), values.dtype)
        reverse_axes(values, chunk)
        self.put(self.places[top // self.height], chunk)
