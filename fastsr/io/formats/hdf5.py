"""HDF5, which netCDF-4 and MATLAB v7.3 files are too."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import imagecodecs
import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.cf import with_default_fill
from fastsr.io.containers import open_container
from fastsr.io.file_arrays import Fetch, FileArray, from_chunks
from fastsr.io.source import check_fits

_SHUFFLE = h5py.h5z.FILTER_SHUFFLE
_DEFLATE = h5py.h5z.FILTER_DEFLATE
_NOT_READ = {b"CDF\5": ("CDF-5", "nccopy -k nc4"), b"\x0e\x03\x13\1": ("HDF4", "h4toh5")}
_MERE_DIMENSION = "This is a netCDF dimension but not"

open_file = open_container


def list_arrays(path: Path) -> tuple[str, dict[str, FileArray]]:
    with path.open("rb") as file:
        start = file.read(4)
    if start in _NOT_READ:
        kind, tool = _NOT_READ[start]
        raise FastsrError(f"{path} is {kind}, which is not read. Convert it with `{tool}`.")
    if start.startswith(b"CDF"):
        from fastsr.io.formats import netcdf3

        return netcdf3.list_arrays(path)
    arrays: dict[str, FileArray] = {}

    def visit(name: str, item: Any) -> None:
        if _holds_numbers(item) and not name.startswith("#"):
            attributes = _attributes(item)
            arrays[name] = FileArray(
                str(path),
                item.shape,
                item.dtype,
                partial(_open, path, name),
                chunks=item.chunks or (1,) * item.ndim,
                dimensions=_dimensions(item),
                attributes=with_default_fill(attributes, item.dtype) if is_netcdf else attributes,
                inherited=_attributes(item.file) | _attributes(item.parent),
            )

    with opened(path) as file:
        is_netcdf = "_NCProperties" in file.attrs or path.suffix.lower().startswith(".nc")
        file.visititems(visit)
    return "netCDF-4" if is_netcdf else "HDF5", arrays


def opened(path: Path) -> Any:
    """Without a lock, which shared disks refuse; unless this process has it open, and HDF5 insists."""
    try:
        return h5py.File(path, "r", locking=False)
    except OSError as error:
        if "locking" not in str(error):
            raise
    return h5py.File(path, "r")


def _dimensions(item: Any) -> tuple[str, ...]:
    """By their labels, or by the scales that netCDF attaches to them. A scale is its own dimension."""
    if item.is_scale and item.ndim == 1:
        return (item.name.rpartition("/")[2],)
    names = [one.label or (one[0].name.rpartition("/")[2] if len(one) else "") for one in item.dims]
    return tuple(names) if any(names) else ()


def _holds_numbers(item: Any) -> bool:
    if not isinstance(item, h5py.Dataset) or item.dtype.kind not in "uifb" or not (item.shape and item.size):
        return False
    opaque = item.attrs.keys() & {"MATLAB_empty", "MATLAB_object_decode"}
    if _MERE_DIMENSION in str(item.attrs.get("NAME")):
        return False
    return not opaque and item.attrs.get("MATLAB_class") not in ("char", b"char")


def _attributes(item: Any) -> dict[str, Any]:
    """Its numbers and texts. Others, such as references, may not be readable."""
    types = {key: item.attrs.get_id(key).dtype for key in item.attrs}
    plain = [key for key, dtype in types.items() if dtype.kind in "uif" or h5py.check_string_dtype(dtype)]
    values = {key: item.attrs[key] for key in plain}
    return {key: v.decode(errors="replace") if isinstance(v, bytes) else v for key, v in values.items()}


@contextmanager
def _open(path: Path, name: str) -> Iterator[Fetch]:
    with opened(path) as file:
        dataset = file[name]
        settings = dataset.id.get_create_plist()
        filters = [settings.get_filter(i)[0] for i in range(settings.get_nfilters())]
        chunks = dataset.chunks
        dtype = dataset.dtype
        nbytes = math.prod(chunks or ()) * dtype.itemsize
        check_fits(path, nbytes)

        def inflate(index: tuple[int, ...]) -> np.ndarray:
            """h5py inflates under one lock for the whole process; libdeflate needs none, and is faster."""
            corner = [i * size for i, size in zip(index, chunks, strict=True)]
            try:
                skipped, packed = dataset.id.read_direct_chunk(corner)
            except RuntimeError, OSError, ValueError:  # A chunk that was never written.
                skipped = True
            if skipped:
                return dataset[tuple(slice(i, i + size) for i, size in zip(corner, chunks, strict=True))]
            data = np.frombuffer(imagecodecs.deflate_decode(packed, out=nbytes), np.uint8)
            if _SHUFFLE in filters:
                data = np.stack(np.split(data, dtype.itemsize), axis=1)
            return data.view(dtype).reshape(chunks)

        deflated = filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE])
        yield partial(from_chunks, inflate, chunks, dtype) if deflated else dataset.__getitem__
