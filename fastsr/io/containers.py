"""Files of named arrays (NumPy, MATLAB, HDF5 and zarr): which is meant, and what the others say of it."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastsr.choices import QUANTITIES
from fastsr.errors import FastsrError
from fastsr.io import cf
from fastsr.io.axes import array_source, band_axis, named_band_axis
from fastsr.io.data_sets import as_published
from fastsr.io.facts import with_facts
from fastsr.io.file_arrays import FileArray
from fastsr.io.formats import EXTRAS, format_of
from fastsr.io.source import MAX_BANDS, Hints, Source, reading
from fastsr.io.units import names_bands, stated_nanometres

Arrays = Mapping[str, FileArray]
_ANCILLARY = re.compile(r"(^|[_/])(unc|uncertainty|std|mask|flags|quality|metadata/.*)$", re.IGNORECASE)


def list_arrays(path: Path) -> tuple[str, Arrays]:
    """The kind of file in words, and its arrays of numbers by name, listed without reading them."""
    with reading(path, f"a {path.suffix.lower()} file"):
        kind, arrays = format_of(path).module.list_arrays(path)
    return kind, {name: array.squeezed() for name, array in arrays.items()}


def wavelength_lists(arrays: Arrays) -> dict[str, np.ndarray]:
    """The vectors that hold wavelengths, by their names and values, in nm."""
    found = {}
    for name, array in arrays.items():
        is_vector = math.prod(array.shape) == max(array.shape) <= MAX_BANDS
        if is_vector and array.dtype.kind in "uif" and names_bands(name.rpartition("/")[2]):
            unit = array.attributes.get(
                "units", array.attributes.get("unit", array.attributes.get("Units", ""))
            )
            nm = stated_nanometres(cf.unpacked(array.load(), array.attributes), str(unit))
            if nm is not None:
                found[name] = nm
    return found


def find_bands(
    array: FileArray, arrays: Arrays, listed: Mapping[str, np.ndarray], expected: int | None
) -> tuple[int, np.ndarray | None]:
    """An array's axis of bands, and their wavelengths. ``listed`` are the ``wavelength_lists`` of ``arrays``.

    A coordinate decides, or else the name of a dimension, or else the lengths of the axes.
    """
    for name, nm in listed.items():
        along = arrays[name].dimensions
        if len(along) == 1 and along[0] in array.dimensions:
            return array.dimensions.index(along[0]), nm
    attributes = {**array.inherited, **array.attributes}
    unit = str(attributes.get("wavelength_units", ""))
    candidates = [nm for name, nm in listed.items() if not (arrays[name].dimensions and array.dimensions)]
    stated = [
        stated_nanometres(cf.numbers_in(attributes, key), unit) for key in attributes if names_bands(key)
    ]
    candidates += [nm for nm in stated if nm is not None]
    axis = named_band_axis(array.dimensions)
    lengths = array.shape if axis is None else [array.shape[axis]]
    wavelengths = next((nm for nm in candidates if len(nm) in lengths), None)
    if axis is None:
        axis = band_axis(array.shape, expected if wavelengths is None else len(wavelengths))
    return axis, wavelengths


def _bad_bands(arrays: Arrays, bands: int) -> tuple[int, ...]:
    for name, array in arrays.items():
        if name.rpartition("/")[2] in ("good_wavelengths", "bbl") and array.shape == (bands,):
            return tuple(np.flatnonzero(array.load() == 0).tolist())
    return ()


def variable_source(
    name: str, array: FileArray, kind: str, band: int, wavelengths: np.ndarray | None, arrays: Arrays
) -> Source:
    """The array as a source, with all that its attributes say."""
    attributes = {**array.inherited, **array.attributes}
    source = array_source(array, f"{kind} variable {name}" if name else kind, band)
    own_name = name.rpartition("/")[2].lower().removesuffix("_data")
    quantity = str(array.attributes.get("quantity", own_name))
    source = replace(
        source,
        variable=name,
        wavelengths=wavelengths,
        quantity=quantity if quantity in QUANTITIES else None,
        bad_bands=_bad_bands(arrays, source.shape[2]),
    )
    return with_facts(cf.decoded(source, attributes), attributes)


def choose_array(path: Path, arrays: Arrays, hints: Hints) -> str:
    """The array that was asked for, or the only plausible one."""
    if "" in arrays:
        return ""
    candidates = [name for name in arrays if name not in EXTRAS] or list(arrays)
    if hints.variable is not None:
        candidates = [name for name in arrays if hints.variable.replace(".", "/").strip("/") == name]
    for fits in (
        lambda shape: math.prod(shape) > 1 and len(shape) <= 3,
        lambda shape: len(shape) == 3,
        lambda shape: sum(size > 1 for size in shape) > 1,
        lambda shape: hints.bands in shape,
        lambda shape: len(shape) == 3 and min(shape) > 4 and (hints.spectra or hints.bands is None),
    ):
        candidates = [name for name in candidates if fits(arrays[name].shape)] or candidates
    candidates = [name for name in candidates if not _ANCILLARY.search(name)] or candidates
    if len(candidates) == 1:
        return candidates[0]
    if not arrays:
        raise FastsrError(f"{path} holds no array of numbers.")
    shown = ", ".join(f"{name} ({' x '.join(map(str, arrays[name].shape))})" for name in candidates or arrays)
    cause = "several arrays that may be meant" if candidates else f"no {hints.variable}, only"
    raise FastsrError(f"{path} holds {cause}: {shown}. Choose one with --variable.")


def open_container(path: Path, hints: Hints) -> Source:
    """The cube or table in a file whose format has ``list_arrays``."""
    kind, arrays = list_arrays(path)
    with reading(path, kind):  # An attribute can hold anything.
        listed = wavelength_lists(arrays)
        others = {name: array for name, array in arrays.items() if name not in listed}
        name = choose_array(path, others, hints)
        band, wavelengths = find_bands(arrays[name], arrays, listed, hints.bands)
        source = variable_source(name, arrays[name], kind, band, wavelengths, arrays)
    return as_published(source, arrays)
