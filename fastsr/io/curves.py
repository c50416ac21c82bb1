"""Curves against wavelength: a camera's sensitivities, or an illuminant."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.source import reading
from fastsr.io.units import look_like_wavelengths, nanometres


class Curves(NamedTuple):
    wavelengths: np.ndarray
    """(points,) in nm, rising."""
    values: np.ndarray
    """(points, curves) float64."""
    names: tuple[str, ...]


def read_curves(path: Path) -> Curves:
    """Read a text table, rawtoaces JSON, or the arrays of a NumPy, MATLAB or HDF5 file."""
    suffix = path.suffix.lower()
    read = _from_json if suffix == ".json" else _from_arrays if suffix in suffixes.CONTAINERS else _from_table
    wavelengths, values, names = read(path)
    if wavelengths is None or len(np.unique(wavelengths)) < max(len(wavelengths), 2):
        raise FastsrError(
            f"{path} gives no wavelengths for its curves. Put them in the first column, in nm, once each."
        )
    names = names or tuple(str(i + 1) for i in range(values.shape[1]))
    for point, curve in np.argwhere(~np.isfinite(values))[:1]:
        raise FastsrError(
            f"{path} has no value for curve {names[curve]} at {wavelengths[point]:g} nm. Fill it in."
        )
    order = np.argsort(wavelengths)
    return Curves(wavelengths[order], np.asarray(values, np.float64)[order], names)


Found = tuple[np.ndarray | None, np.ndarray, tuple[str, ...] | None]


def _from_table(path: Path) -> Found:
    from fastsr.io.tables.table import open_table

    table = open_table(path)
    return table.wavelengths, table.read().values[:, 0].T, table.sample_names


def _from_json(path: Path) -> Found:
    with reading(path, "rawtoaces JSON, with spectral_data.index.main and spectral_data.data.main"):
        spectral = json.loads(path.read_bytes())["spectral_data"]
        names, points = tuple(map(str, spectral["index"]["main"])), spectral["data"]["main"]
        values = np.array(list(points.values()), np.float64).reshape(len(points), len(names))
        return nanometres([float(key) for key in points]), values, names


def _from_arrays(path: Path) -> Found:
    from fastsr.io.containers import wavelength_lists
    from fastsr.io.variables import list_arrays

    arrays = list_arrays(path)[1]
    listed = wavelength_lists(arrays)
    found: dict[str, Found] = {}
    for name, array in arrays.items():
        if name in listed or len(array.sizes) > 2 or max(array.sizes, default=0) < 3:
            continue
        values = array.load().reshape(array.sizes[0], -1)
        for way in (values.T, values):
            if way.shape[1] > 1 and look_like_wavelengths(way[:, 0].astype(np.float64)):
                found[name] = nanometres(way[:, 0]), way[:, 1:], None
            elif fitting := [nm for nm in listed.values() if len(nm) == len(way)]:
                found[name] = fitting[0], way, None
    if len(found) == 1:
        return found.popitem()[1]
    shapes = {values.shape for _, values, _ in found.values()}
    if len(shapes) == 1 and shapes.pop()[1] == 1:  # A vector for each channel.
        return next(iter(found.values()))[0], np.hstack([v for _, v, _ in found.values()]), tuple(found)
    shown = ", ".join(f"{name} {arrays[name].sizes}" for name in found or arrays)
    raise FastsrError(
        f"{path} must hold one array of curves, with wavelengths in its first column or in a variable called "
        f"wavelengths or bands. It holds {shown or 'no numbers'}."
    )
