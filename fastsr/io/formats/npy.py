"""NumPy's .npy, and archives of them. They have no place for wavelengths or other facts."""

import struct
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from fastsr.io.containers import open_container
from fastsr.io.file_arrays import FileArray, flat_array, loaded_array
from fastsr.io.formats.base import FlatWriter

open_file = open_container


def list_arrays(path: Path) -> tuple[str, dict[str, FileArray]]:
    with path.open("rb") as file:
        return "NumPy", _members(path, file) if path.suffix.lower() == ".npz" else {"": _flat(path, file)}


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _flat(path: Path, file: IO[bytes]) -> FileArray:
    """The array that starts where ``file`` stands."""
    shape, fortran, dtype = _header(file)
    array = flat_array(path, file.tell(), dtype, (shape[::-1] if fortran else shape) or (1,))
    return array.transposed() if fortran else array


def _members(path: Path, file: IO[bytes]) -> dict[str, FileArray]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                shape, _, dtype = _header(stream)
            if dtype.kind not in "uifb" or not shape:
                continue
            if member.compress_type == zipfile.ZIP_STORED:
                # The local header's name and extra field precede the data.
                file.seek(member.header_offset + 26)
                file.seek(sum(struct.unpack("<HH", file.read(4))), 1)
                arrays[name] = _flat(path, file)
            else:
                arrays[name] = loaded_array(path, shape, dtype, partial(_load, path, name))
    return arrays


def _load(path: Path, name: str) -> np.ndarray:
    with np.load(path) as archive:
        return archive[name]


class NpyWriter(FlatWriter):
    def create(self) -> None:
        header = self.header
        shape = tuple(map(int, header.array_shape))
        with self.path.open("wb") as file:
            npy.write_array_header_1_0(
                file, {"descr": header.dtype.str, "fortran_order": False, "shape": shape}
            )
            file.truncate(file.tell() + header.nbytes)
