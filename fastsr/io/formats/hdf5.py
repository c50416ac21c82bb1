"""The arrays of an HDF5 file, which MATLAB v7.3 and netCDF-4 files are too."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import imagecodecs
import numpy as np

from fastsr.io.source import check_fits
from fastsr.io.stored import Box, Fetch, Stored, binary, within_chunk

_SHUFFLE, _DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE


def hdf5_arrays(path: Path, matlab: bool) -> dict[str, Stored]:
    """Every array of numbers, with its attributes and those of the groups above it."""
    arrays: dict[str, Stored] = {}

    def visit(name: str, item: Any) -> None:
        if not isinstance(item, h5py.Dataset) or name.startswith("#") or item.dtype.kind not in "uifb":
            return
        attributes = {**_attributes(file), **_attributes(item.parent), **_attributes(item)}
        opaque = attributes.keys() & {"MATLAB_empty", "MATLAB_object_decode"}
        if not item.shape or not item.size or opaque or attributes.get("MATLAB_class") == "char":
            return
        if item.chunks is None and item.id.get_offset() is not None:
            stored = binary(path, item.id.get_offset(), item.dtype, item.shape)
        else:
            chunks = item.chunks or (1, *item.shape[1:])
            stored = Stored(path, item.shape, item.dtype, partial(_open, path, name), chunks)
        arrays[name] = replace(stored, fortran=matlab, attributes=attributes)

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(visit)
    return arrays


def _attributes(item: Any) -> dict[str, Any]:
    plain = [
        key for key in item.attrs if item.attrs.get_id(key).dtype.kind in "uifS" or "unit" in key.lower()
    ]
    values = {key: item.attrs[key] for key in plain}
    return {key: v.decode(errors="replace") if isinstance(v, bytes) else v for key, v in values.items()}


@contextmanager
def _open(path: Path, name: str) -> Iterator[Fetch]:
    with h5py.File(path, "r", locking=False) as file:
        dataset = file[name]
        settings = dataset.id.get_create_plist()
        filters = [settings.get_filter(i)[0] for i in range(settings.get_nfilters())]
        chunks, dtype, identifier = dataset.chunks, dataset.dtype, dataset.id
        nbytes = math.prod(chunks or ()) * dtype.itemsize
        check_fits(path, nbytes)

        def inflate(box: Box) -> np.ndarray:
            """h5py inflates under one lock for the whole process; libdeflate needs none, and is faster."""
            index, part = within_chunk(box, chunks)
            try:
                skipped, packed = identifier.read_direct_chunk(
                    [i * n for i, n in zip(index, chunks, strict=True)]
                )
            except (RuntimeError, OSError, ValueError):  # A chunk that was never written.
                skipped = True
            if skipped:
                return dataset[box]
            data = np.frombuffer(imagecodecs.deflate_decode(packed, out=nbytes), np.uint8)
            if _SHUFFLE in filters:
                data = np.stack(np.split(data, dtype.itemsize), axis=1)
            return data.view(dtype).reshape(chunks)[part]

        yield inflate if filters in ([_DEFLATE], [_SHUFFLE, _DEFLATE]) else dataset.__getitem__
