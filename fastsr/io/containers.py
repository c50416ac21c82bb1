"""Cubes and tables in NumPy, MATLAB and HDF5 files, and the public data sets that come that way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.arrays import array_source
from fastsr.io.source import NO_HINTS, Hints, Read, Reader, Rows, Source, check_positive
from fastsr.io.stages import calibrated, ignoring
from fastsr.io.stored import Stored, read_stored
from fastsr.io.units import means_wavelength, nanometres, unit_in
from fastsr.io.variables import list_arrays

ARAD = "ARAD_1K"
"""How the layout of NTIRE 2022's cubes begins. The JPEGs that pair with them are linear."""


def open_container(path: Path, hints: Hints = NO_HINTS) -> Source:
    kind, arrays = list_arrays(path)
    listed = wavelength_lists(arrays)
    name = choose_array(path, {k: array for k, array in arrays.items() if k not in listed}, hints)
    stored = arrays[name]
    for key, value in stored.attributes.items():
        unit = unit_in(str(stored.attributes.get("wavelength_units", "")))
        if _names_bands(key) and not isinstance(value, str) and (nm := nanometres(value, unit)) is not None:
            listed[key] = nm
    wavelengths = next((nm for nm in listed.values() if len(nm) in stored.sizes), None)
    kind += f" variable {name}" if name else ""
    source = array_source(stored, kind, hints.bands if wavelengths is None else len(wavelengths))
    source = replace(source, wavelengths=wavelengths)

    if name == "rgb" and "rad" in arrays:
        raise FastsrError(
            f"{path} holds spectra and a preview, not responses. Use `fastsr simulate` for those."
        )
    if name == "rad" and "bands" in listed and kind.startswith("MATLAB v7.3") and stored.sizes[-1] > 3:
        return _icvl(source, stored)
    if name == "ref" and "lbl" in arrays and stored.sizes == (*arrays["lbl"].sizes, 31):
        return _harvard(source, arrays["lbl"])
    if name == "cube" and "norm_factor" in arrays:
        return replace(source, layout=f"{ARAD if 'v7.3' in kind else 'NTIRE 2020'}, {source.layout}")
    if "full_scale" in arrays:  # `apply` writes both beside 16-bit values.
        scale, no_data = (_number(arrays, key) for key in ("full_scale", "no_data"))
        check_positive(f"The variable full_scale in {path}", scale)
        return ignoring(replace(source, scale=scale), no_data)
    packing = {key: np.ravel(value) for key, value in stored.attributes.items()}
    for fill in (*packing.get("_FillValue", ()), *packing.get("missing_value", ())):
        source = source if isinstance(fill, str) else ignoring(source, fill)
    return calibrated(source, packing.get("scale_factor", 1.0), packing.get("add_offset", 0.0))


def _number(arrays: dict[str, Stored], name: str) -> float | None:
    if name in arrays and max(arrays[name].shape) > 1:
        raise FastsrError(f"The variable {name} in {arrays[name].path} must be one number. Rename it.")
    return float(arrays[name].load().item()) if name in arrays else None


def _names_bands(name: str) -> bool:
    return means_wavelength(name) or bool(re.fullmatch(r"bands?|w|lam(da)?s?|cent(er|re)s", name.lower()))


def wavelength_lists(arrays: dict[str, Stored]) -> dict[str, np.ndarray]:
    """The vectors that hold wavelengths, by their names and values, in nm."""
    found = {}
    for name, array in arrays.items():
        if _names_bands(name.rpartition("/")[2]) and sum(size > 1 for size in array.shape) <= 1:
            nm = nanometres(array.load(), unit_in(str(array.attributes.get("units", ""))))
            if nm is not None:
                found[name] = nm
    return found


def choose_array(path: Path, arrays: dict[str, Stored], hints: Hints) -> str:
    """The array that was asked for, or the only plausible one."""
    if "" in arrays:
        return ""
    candidates = list(arrays)
    if hints.variable is not None:
        candidates = [name for name in arrays if hints.variable.replace(".", "/").strip("/") == name]
    for fits in (
        lambda sizes: np.prod(sizes) > 1 and len(sizes) <= 3,
        lambda sizes: len(sizes) == 3,
        lambda sizes: sum(size > 1 for size in sizes) > 1,
        lambda sizes: hints.bands in sizes,
        lambda sizes: len(sizes) == 3 and min(sizes) > 4 and (hints.spectra or hints.bands is None),
    ):
        candidates = [name for name in candidates if fits(arrays[name].sizes)] or candidates
    if len(candidates) == 1:
        return candidates[0]
    if not arrays:
        raise FastsrError(f"{path} holds no array of numbers.")
    shown = ", ".join(f"{name} ({' x '.join(map(str, arrays[name].sizes))})" for name in candidates or arrays)
    cause = "several arrays that may be meant" if candidates else f"no {hints.variable}, only"
    raise FastsrError(f"{path} holds {cause}: {shown}. Choose one with --variable.")


def _icvl(source: Source, stored: Stored) -> Source:
    """Reversing the stored axes and turning anticlockwise leaves rows along the middle one, last first."""
    bands, rows, columns = stored.shape
    dtype = np.dtype(np.float32)  # Values of 12 bits lose nothing, and a scene takes half the memory.
    return replace(
        source,
        shape=(rows, columns, bands),
        dtype=dtype,
        layout="ICVL, MATLAB v7.3 variable rad, turned upright",
        reader=partial(read_stored, stored, (1, 2, 0), dtype, upside_down=True),
        scale=4095.0,
        quantity="radiance",
    )


def _harvard(source: Source, labels: Stored) -> Source:
    from fastsr.io.tables.table import open_table

    path = Path(source.path)
    beside = [folder / "calib.txt" for folder in path.absolute().parents[:2]]
    calibration = next(filter(Path.is_file, beside), None)
    if calibration is None:
        raise FastsrError(
            f"{path} is from the Harvard set, whose bands must be divided by the camera's sensitivity. "
            "Put the set's calib.txt beside it."
        )
    sensitivity = open_table(calibration).read().values.ravel()
    if len(sensitivity) != 31 or not np.all(sensitivity > 0):
        raise FastsrError(f"{calibration} must hold 31 positive numbers, one for each band of {path}.")
    source = replace(source, reader=partial(_read_labelled, source.reader, labels))
    return replace(
        calibrated(source, 1 / sensitivity),
        layout=f"Harvard, {source.layout}, divided by calib.txt",
        wavelengths=np.arange(420.0, 721, 10),
        has_mask=True,
        files=(path, calibration),
    )


@contextmanager
def _read_labelled(reader: Reader, labels: Stored) -> Iterator[Read]:
    valid = np.ascontiguousarray(labels.load() != 0)
    with reader() as read:
        yield lambda start, stop: Rows(read(start, stop).values, valid[start:stop])
