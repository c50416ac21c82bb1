"""MATLAB v7.3, which is HDF5 with the axes reversed. Unlike v5, it has no size limit and takes rows in turn."""

import h5py
import numpy as np

from fastsr.files.writers.canvas import FlatCanvas
from fastsr.files.scratch import scratch
from fastsr.kernels.outputs import reverse_axes

SIGNATURE = b"MATLAB 7.3 MAT-file, Created by fastsr, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
USER_BLOCK = 512
CLASSES = {"float32": "single", "float64": "double", "uint16": "uint16"}


class MatlabCanvas(FlatCanvas):
    """HDF5 lays the file out, with a chunk for each piece. Those are filled in without its global lock."""

    suffixes = (".mat",)
    piece = 1 << 15

    def start(self) -> None:
        sheet = self.sheet
        assert sheet.wavelengths is not None
        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        shape, chunks = sheet.array_shape[::-1], []
        # Through a Python file, a full disk raises OSError. HDF5's own driver fails obscurely, while closing.
        with open(self.paths[0], "w+b") as raw, h5py.File(raw, "w", userblock_size=USER_BLOCK) as file:  # noqa: PTH123
            chunk = (*shape[:-1], self.height)
            cube = file.create_dataset(
                "cube", shape, sheet.dtype, chunks=chunk, dcpl=layout, fill_time="never"
            )
            cube.id.chunk_iter(chunks.append)
            file["bands"] = np.asarray(sheet.wavelengths, float)[:, None]
            if sheet.scale is not None:
                file["full_scale"] = [[sheet.scale]]
            for variable in file.values():
                variable.attrs["MATLAB_class"] = np.bytes_(CLASSES[variable.dtype.name])
            file["bands_unit"] = np.array([[ord(letter)] for letter in "nm"], np.uint16)
            file["bands_unit"].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=np.int32(2))
        # Whether HDF5 counts the user block in a chunk's address depends on its version.
        uncounted = USER_BLOCK if h5py.version.hdf5_version_tuple < (1, 14, 3) else 0
        self.offsets = {chunk.chunk_offset[-1]: chunk.byte_offset + uncounted for chunk in chunks}
        self.open_values(offset=0, header=SIGNATURE)

    def write(self, top: int, values: np.ndarray) -> None:
        chunk = scratch("reversed", (values.shape[2], values.shape[1], self.height), values.dtype)
        reverse_axes(values, chunk)
        self.put(self.offsets[top], chunk)
