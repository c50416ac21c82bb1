"""The named arrays of a NumPy, MATLAB or HDF5 file, listed without reading them."""

import struct
import warnings
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from fastsr.errors import FastsrError
from fastsr.io.source import reading
from fastsr.io.stored import Stored, binary, whole

_MATLAB_TYPES = {"double": "f8", "single": "f4", "logical": "u1"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_HDF5_SIGNATURE = b"\x89HDF"
_NOT_HDF5 = {b"CDF": ("netCDF-3", "nccopy -k nc4"), b"\x0e\x03\x13": ("HDF4", "h4toh5")}


def list_arrays(path: Path) -> tuple[str, dict[str, Stored]]:
    """The kind of file in words, and its arrays of numbers by name."""
    suffix = path.suffix.lower()
    with path.open("rb") as file, reading(path, f"a {suffix} file"):
        if suffix == ".npy":
            shape, fortran, dtype = _npy_header(file)
            return "NumPy", {"": binary(path, file.tell(), dtype, shape[:: -1 if fortran else 1], fortran)}
        if suffix == ".npz":
            return "NumPy", _npz_arrays(path, file)
        start = file.read(516)
        if suffix == ".mat" and _HDF5_SIGNATURE not in (start[:4], start[512:]):
            return "MATLAB v5", _matlab_arrays(path)
        if start[:3] in _NOT_HDF5:
            kind, tool = _NOT_HDF5[start[:3]]
            raise FastsrError(f"{path} is {kind}, which is not read. Convert it with `{tool}`.")
        from fastsr.io.formats.hdf5 import hdf5_arrays

        matlab = start.startswith(b"MATLAB")
        return "MATLAB v7.3" if matlab else "HDF5", hdf5_arrays(path, matlab)


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)


def _npz_arrays(path: Path, file: IO[bytes]) -> dict[str, Stored]:
    arrays = {}
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as stream:
                shape, fortran, dtype = _npy_header(stream)
                skipped = stream.tell()
            if dtype.kind not in "uifb" or not shape:
                continue
            if member.compress_type == zipfile.ZIP_STORED:
                # The local header's name and extra field precede the data.
                file.seek(member.header_offset + 26)
                offset = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4))) + skipped
                arrays[name] = binary(path, offset, dtype, shape[:: -1 if fortran else 1], fortran)
            else:
                arrays[name] = whole(path, shape, dtype, partial(_load_npz, path, name))
    return arrays


def _load_npz(path: Path, name: str) -> np.ndarray:
    with np.load(path) as archive:
        return archive[name]


def _matlab_arrays(path: Path) -> dict[str, Stored]:
    from scipy.io import loadmat, whosmat

    found = {}
    for name, shape, kind in whosmat(path):
        if kind in _MATLAB_TYPES:
            found[name] = shape, np.dtype(_MATLAB_TYPES[kind])
        elif kind == "struct" and shape == (1, 1):
            # MATLAB saves doubles that are whole as small integers, which would get another full scale.
            with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
                record = loadmat(path, variable_names=[name], mat_dtype=True)[name][0, 0]
            for key in record.dtype.names or ():
                if isinstance(record[key], np.ndarray) and record[key].dtype.kind in "uif":
                    found[f"{name}/{key}"] = record[key].shape, record[key].dtype
    return {
        name: replace(whole(path, shape[::-1], dtype, partial(_load_matlab, path, name)), fortran=True)
        for name, (shape, dtype) in found.items()
        if all(shape)
    }


def _load_matlab(path: Path, name: str) -> np.ndarray:
    from scipy.io import loadmat

    variable, _, key = name.partition("/")
    values = loadmat(path, variable_names=[variable])[variable]
    values = values[0, 0][key] if key else values
    if np.iscomplexobj(values):
        raise ValueError(f"{name} is complex")
    return values.T
