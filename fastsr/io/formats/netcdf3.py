"""Classic netCDF, which xarray writes where only SciPy is installed."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import netcdf_file

from fastsr.io.cf import with_default_fill
from fastsr.io.file_arrays import FileArray, loaded_array


def _attributes(item: Any) -> dict[str, Any]:
    return {
        key: value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in item._attributes.items()
    }


def _load(path: Path, name: str) -> np.ndarray:
    with netcdf_file(path, mmap=False) as file:
        return file.variables[name].data


def list_arrays(path: Path) -> tuple[str, dict[str, FileArray]]:
    with netcdf_file(path, mmap=False) as file:
        return "netCDF-3", {
            name: replace(
                loaded_array(path, variable.shape, variable.data.dtype, partial(_load, path, name)),
                dimensions=variable.dimensions,
                attributes=with_default_fill(_attributes(variable), variable.data.dtype),
                inherited=_attributes(file),
            )
            for name, variable in file.variables.items()
            if variable.shape and variable.data.size and variable.data.dtype.kind in "uif"
        }
