"""MATLAB's files. v5 is read through SciPy. v7.3, which is HDF5 with the axes reversed, is also written."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.io.containers import open_container
from fastsr.io.facts import FACT_PREFIX, facts_of
from fastsr.io.file_arrays import FileArray, loaded_array
from fastsr.io.formats.base import FormatWriter, Write
from fastsr.io.scratch import scratch
from fastsr.io.source import Header

SIGNATURE = b"MATLAB 7.3 MAT-file, Created by fastsr, HDF5 schema 1.00 .".ljust(116) + bytes(8) + b"\0\2IM"
USER_BLOCK = 512
_CLASSES = {"float32": "single", "float64": "double"}
_TYPES = {"double": "f8", "single": "f4", "logical": "u1"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_ATTRIBUTES = {"full_scale": "full_scale", "no_data": "missing_value"}
"""Variables of one number that describe the cube, and the attributes that they stand for."""

open_file = open_container


def list_arrays(path: Path) -> tuple[str, dict[str, FileArray]]:
    with path.open("rb") as file:
        start = file.read(USER_BLOCK + 4)
    facts: dict[str, Any] = {}
    if b"\x89HDF" in (start[:4], start[USER_BLOCK:]):
        from fastsr.io.formats import hdf5

        kind, arrays = hdf5.list_arrays(path)
        if not start.startswith(b"MATLAB"):
            return kind, arrays
        kind = "MATLAB v7.3"
        arrays = {name: array.transposed() for name, array in arrays.items()}
        with hdf5.opened(path) as file:
            texts = [name for name in file if name.startswith(FACT_PREFIX)]
            facts = {name: file[name][:].tobytes().decode("utf-16-le") for name in texts}
    else:
        kind = "MATLAB v5"
        arrays = _v5_arrays(path)
    for name, attribute in _ATTRIBUTES.items():
        if name in arrays and max(arrays[name].shape) == 1:
            facts[attribute] = arrays.pop(name).load()
    return kind, {name: replace(array, inherited=facts) for name, array in arrays.items()}


def _loaded(path: Path, names: list[str] | None) -> dict[str, Any]:
    from scipy.io import loadmat

    # MATLAB saves doubles that are whole as small integers, which would get another full scale.
    with warnings.catch_warnings(action="ignore", category=np.exceptions.ComplexWarning):
        return loadmat(path, variable_names=names, mat_dtype=True)


def _numbers(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays of numbers in a variable, which may be a struct of structs."""
    if type(value) is not np.ndarray:
        return
    if value.dtype.kind in "uifb":
        yield name, value
    elif value.shape == (1, 1):
        for key in value.dtype.names or ():
            yield from _numbers(f"{name}/{key}", value[0, 0][key])


def _v5_arrays(path: Path) -> dict[str, FileArray]:
    from scipy.io import whosmat

    try:
        listed = whosmat(path)
        structs = [name for name, shape, kind in listed if kind == "struct" and shape == (1, 1)]
        variables = _loaded(path, structs) if structs else {}
    except TypeError:  # SciPy cannot list a file that holds an object, such as a string, but it can load it.
        listed = []
        variables = _loaded(path, None)
    found = {name: (shape, np.dtype(_TYPES[kind])) for name, shape, kind in listed if kind in _TYPES}
    for variable, value in variables.items():
        found |= {name: (values.shape, values.dtype) for name, values in _numbers(variable, value)}
    return {
        name: loaded_array(path, shape, dtype, partial(_load_v5, path, name))
        for name, (shape, dtype) in found.items()
        if all(shape) and not name.startswith("__")
    }


def _load_v5(path: Path, name: str) -> np.ndarray:
    from scipy.io import loadmat

    variable, *keys = name.split("/")
    values = loadmat(path, variable_names=[variable])[variable]
    for key in keys:
        values = values[0, 0][key]
    if np.iscomplexobj(values):
        raise ValueError(f"{name} is complex")
    return values


class MatlabWriter(FormatWriter):
    """Unlike v5, v7.3 takes any size, a few rows at a time. Each piece is one chunk."""

    piece_values = 1 << 19

    def _add_array(self, file: Any, name: str, header: Header) -> None:
        # MATLAB has no arrays of one axis.
        rows, *others = header.array_shape if len(header.array_shape) > 1 else header.shape[:2]
        shape = (*others[::-1], rows)
        chunks = (*others[::-1], self.height)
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

    def create(self) -> None:
        import h5py

        # Through a Python file, a full disk raises OSError. HDF5's own driver fails obscurely, while closing.
        with self.path.open("w+b") as raw:
            with h5py.File(raw, "w", userblock_size=USER_BLOCK) as file:
                for name, header in {"cube": self.header, **self.extras}.items():
                    self._add_array(file, name, header)
                self._add_facts(file)
            raw.seek(0)
            raw.write(SIGNATURE)

    @contextmanager
    def open(self) -> Iterator[Write]:
        import h5py

        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            for name, rows in {"cube": values, **extras}.items():
                array, axes = arrays[name]
                chunk = scratch("reversed", (rows.shape[2], rows.shape[1], self.height), rows.dtype)
                for start in range(0, len(rows), self.height):
                    piece = rows[start : start + self.height]
                    chunk[..., : len(piece)] = piece.T
                    chunk[..., len(piece) :] = 0
                    # h5py holds one lock for the whole process, and a slice would hold it for longer.
                    array.write_direct_chunk((0,) * (axes - 1) + (top + start,), chunk)

        with self.path.open("r+b") as raw, h5py.File(raw, "r+") as file:
            arrays = {name: (file[name].id, file[name].ndim) for name in ("cube", *self.extras)}
            yield write
