"""MATLAB's files. v5 is read through SciPy. v7.3, which is HDF5 with the axes reversed, is also written."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastsr.io.formats.base import FormatWriter, Write, facts_of
from fastsr.io.source import Header

SIGNATURE = b"MATLAB 7.3 MAT-file, Created by fastsr, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
USER_BLOCK = 512
_CLASSES = {"float32": "single", "float64": "double"}


class MatlabWriter(FormatWriter):
    """Unlike v5, v7.3 takes any size, a few rows at a time. Each piece is one chunk."""

    piece_values = 1 << 19

    def _add_array(self, file: Any, name: str, header: Header) -> None:
        # MATLAB has no arrays of one axis.
        rows, *others = header.array_shape if len(header.array_shape) > 1 else header.shape[:2]
        shape, chunks = (*others[::-1], rows), (*others[::-1], self.height)
        array = file.create_dataset(name, shape, header.dtype, chunks=chunks, fill_time="never")
        array.attrs["MATLAB_class"] = np.bytes_(_CLASSES.get(header.dtype.name, header.dtype.name))

    def _add_facts(self, file: Any) -> None:
        header = self.header
        numbers = {"bands": header.wavelengths, "full_scale": header.scale, "no_data": header.no_data}
        for name, values in numbers.items():
            if values is not None:
                file[name] = np.array(values, float).reshape(-1, 1)
                file[name].attrs["MATLAB_class"] = np.bytes_("double")
        texts = facts_of(header) | ({} if header.wavelengths is None else {"bands_unit": "nm"})
        for name, text in texts.items():
            file[name] = np.frombuffer(text.encode("utf-16-le", "replace"), "<u2")[:, None]
            file[name].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=np.int32(2))

    @contextmanager
    def open(self) -> Iterator[Write]:
        import h5py

        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            for name, rows in {"cube": values, **extras}.items():
                array = file[name]
                array[..., top : top + len(rows)] = rows.T.copy().reshape(*array.shape[:-1], len(rows))

        # Through a Python file, a full disk raises OSError. HDF5's own driver fails obscurely, while closing.
        with self.path.open("w+b") as raw:
            with h5py.File(raw, "w", userblock_size=USER_BLOCK, rdcc_nbytes=0) as file:
                for name, header in {"cube": self.header, **self.extras}.items():
                    self._add_array(file, name, header)
                self._add_facts(file)
                yield write
            raw.seek(0)
            raw.write(SIGNATURE)
