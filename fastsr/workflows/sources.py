"""Opens any input, choosing the reader by its suffix.

::

    for path in find_inputs(["photos/", "more/*.tif"]):
        for raster in open_rasters(path, Hints(bands=3)):
            values, mask = raster.read()
"""

import os
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.files.cube import NO_HINTS, Hints, Raster, read_array, usual_scale
from fastsr.files.finding import find_inputs as find_inputs
from fastsr.files.finding import is_zarr
from fastsr.files.pictures import open_picture


def open_rasters(path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> list[Raster]:
    """The rasters of one input of ``find_inputs``. Only zarr holds several, and only tables are read here."""
    if is_zarr(os.fspath(path)):
        from fastsr.store.zarr_cubes import open_zarr_cubes

        return list(open_zarr_cubes(os.fspath(path)))
    file = Path(path)
    if file.suffix == ".npy":
        a = np.load(file, mmap_mode="r")
        reader = partial(read_array, a)
        return [Raster(name=file.stem, path=str(file), shape=a.shape, dtype=a.dtype, layout="NumPy",
                       reader=reader, scale=usual_scale(a.dtype))]  # fmt: skip
    return [open_picture(file, hints)]


def open_raster(path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> Raster:
    """The one raster at ``path``. In a zarr store with several, ``hints.variable`` names it."""
    rasters = open_rasters(path, hints)
    if len(rasters) != 1:
        names = ", ".join(raster.name for raster in rasters[:10])
        raise FastsrError(f"{path} holds {len(rasters)} scenes ({names}). Choose one with --variable.")
    return rasters[0]


def input_name(path: str | os.PathLike[str]) -> str:
    """The name that the input's raster will have, without opening it: its file's stem, or its folder."""
    file = Path(os.path.abspath(path))  # noqa: PTH100
    return file.name if file.is_dir() and file.suffix != ".zarr" else file.stem
