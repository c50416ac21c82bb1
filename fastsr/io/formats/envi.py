"""ENVI cubes and spectral libraries: a text header beside a file of bare values."""

import glob
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.axes import array_source
from fastsr.io.facts import escaped, facts_of, with_facts
from fastsr.io.file_arrays import flat_array
from fastsr.io.formats.base import FlatWriter
from fastsr.io.formats.envi_header import EnviHeader
from fastsr.io.source import Hints, Source
from fastsr.io.stages import calibrated, ignoring
from fastsr.io.suffixes import ENVI_DATA, envi_header, envi_name
from fastsr.io.units import stated_nanometres, unit_in, wavelengths_in_names

_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_BAND_AXIS = {"bsq": 0, "bil": 1, "bip": 2}
_MAP_FIELDS = (
    "map info",
    "coordinate system string",
    "projection info",
    "geo points",
    "rpc info",
    "pixel size",
    "x start",
    "y start",
)
_OTHER_FORMATS = re.compile("tiff|hdf|nitf|jpeg|png|bmp|meta")
RED_GREEN_BLUE = (610, 550, 460)


def open_file(path: Path, hints: Hints) -> Source:
    """``path`` is the header."""
    header = EnviHeader(path)
    file_type = header.fields.get("file type", "")
    if _OTHER_FORMATS.search(file_type.lower()):  # ENVI writes a header beside any file that it annotates.
        raise FastsrError(
            f"{path} describes a file of type {file_type}, not bare values. Name that file instead of the "
            "header, or save it as ENVI Standard."
        )
    data = _data_file(path)
    remarks = []
    rows, columns, bands = (header.count(key) for key in ("lines", "samples", "bands"))
    code = header.count("data type")
    order = header.count("byte order", 0)
    interleave = (header.words("interleave") or ["bsq" if bands == 1 else data.suffix[1:]])[0].lower()
    padding = np.append(header.numbers("major frame offsets"), header.numbers("minor frame offsets"))
    for sound, cure in (
        (code in _TYPES, f"`data type` must be one of the real types {', '.join(map(str, _TYPES))}"),
        (order in (0, 1), "`byte order` must be 0 or 1"),
        (interleave in _BAND_AXIS, "`interleave` must be bsq, bil or bip"),
        (not header.count("file compression", 0), "unzip the data, and delete the line `file compression`"),
        (not padding.any(), "frame offsets are not read. Convert the cube with `gdal_translate -of ENVI`"),
    ):
        if not sound:
            raise FastsrError(f"{path}: {cure}.")
    if "byte order" not in header.fields and code != 1:
        remarks.append("The header gives no byte order; little-endian is assumed.")

    dtype = np.dtype("<>"[order] + _TYPES[code])
    offset = header.count("header offset", 0)
    library = "library" in file_type.lower() and bands == 1
    shape = [rows, columns]
    if not library:
        shape.insert(_BAND_AXIS[interleave], bands)
    array = flat_array(data, offset, dtype, tuple(shape))
    needed = rows * columns * bands * dtype.itemsize
    size = data.stat().st_size - offset
    if needed and size - needed >= max(needed // rows, needed // 100):
        raise FastsrError(
            f"{data} has {size:,} bytes of data, but {path.name} describes only {needed:,}. "
            "Correct its lines, samples, bands, data type or header offset."
        )
    kind = "ENVI spectral library" if library else f"ENVI {interleave}"
    source = array_source(array, kind, 1 if library else _BAND_AXIS[interleave])

    good = header.numbers("bbl")
    names = header.words("spectra names")
    if len(good) not in (0, source.shape[2]):
        raise FastsrError(f"{path}: `bbl` has {len(good)} entries for {source.shape[2]} bands.")
    source = replace(
        source,
        name=envi_name(path),
        path=str(path),
        layout=kind,
        wavelengths=_wavelengths(header, source.shape[2], remarks),
        bad_bands=tuple(np.flatnonzero(good == 0).tolist()),
        map_info={key: header.fields[key] for key in _MAP_FIELDS if key in header.fields},
        sample_names=tuple(names) if library and len(names) == rows else None,
        band_names=_band_names(header, source.shape[2]),
        saturation=next(iter(header.numbers("ceiling").tolist()), None) or None,
        files=(path, data),
        remarks=tuple(remarks),
    )
    source = with_facts(source, {key: unquote(text.strip("{}")) for key, text in header.fields.items()})
    return _scaled(ignoring(source, next(iter(header.numbers("data ignore value").tolist()), None)), header)


def _may_be_data(path: Path) -> bool:
    return path.suffix.lower() not in (".hdr", ".xml", ".sta", ".log") and envi_header(path) is not None


def _data_file(header: Path) -> Path:
    names = [header.stem + spelling for suffix in ("", *ENVI_DATA) for spelling in {suffix, suffix.upper()}]
    found = [path for name in names if (path := header.with_name(name)).is_file()]
    if not found:  # Makers have suffixes of their own.
        namesakes = header.parent.glob(f"{glob.escape(header.stem)}.*")
        found = [path for path in sorted(namesakes) if path.stem == header.stem and _may_be_data(path)]
    if not found:
        raise FastsrError(f"{header} has no data file beside it, such as {header.stem}.img or .raw.")
    others = [path for path in found[1:] if not path.samefile(found[0])]
    others = [path for path in others if not path.with_name(f"{path.name}.hdr").exists()]
    if others and found[0].name != header.stem:
        raise FastsrError(f"{header} may describe {found[0].name} or {others[0].name}. Rename the other.")
    return found[0]


def _band_names(header: EnviHeader, bands: int) -> tuple[str, ...] | None:
    names = header.words("band names")
    unnamed = names == [f"Band {band + 1}" for band in range(bands)]  # GDAL always writes these.
    return tuple(map(unquote, names)) if len(names) == bands and not unnamed else None


def _wavelengths(header: EnviHeader, bands: int, remarks: list[str]) -> np.ndarray | None:
    stated = header.numbers("wavelength")
    unit = " ".join(header.words("wavelength units")).lower()
    if not stated.any():
        named = wavelengths_in_names(header.words("band names"))
        return named[1] if named and len(named[0]) == bands else None
    nm = stated_nanometres(stated, unit)
    if nm is not None and not unit_in(unit) and "wavenumber" not in unit:
        assumed = "nanometres" if stated[0] >= 100 else "micrometres"
        remarks.append(f"The header gives no wavelength unit; {assumed} are assumed.")
    return nm


def _scaled(source: Source, header: EnviHeader) -> Source:
    """A reflectance scale factor says all. Without one, gains apply: those to radiance, if it has both."""
    factor = header.numbers("reflectance scale factor")
    if factor.any():  # Some programs write 0 for none.
        if len(factor) > 1 or not 0 < factor[0] < np.inf:
            raise FastsrError(f"{header.path}: `reflectance scale factor` must be one positive number.")
        return replace(source, scale=float(factor[0]))
    kind = next((k for k in ("data", "data reflectance") if f"{k} gain values" in header.fields), "data")
    gain = header.numbers(f"{kind} gain values")
    offset = header.numbers(f"{kind} offset values")
    if not len(gain) and not offset.any():
        return source
    return calibrated(source, gain if len(gain) else 1.0, offset if len(offset) else 0.0)


def _listed(words: Iterable[str]) -> str:
    """A line for each word: GDAL reads no more than 10,000 characters of one."""
    return "{\n " + ",\n ".join(word.replace(",", "%2C") for word in map(escaped, words)) + "}"


def _wavelength_fields(wavelengths: np.ndarray) -> dict[str, str]:
    shown = np.abs(np.subtract.outer(RED_GREEN_BLUE, wavelengths)).argmin(axis=1)
    if len(set(shown)) < 3:
        shown = np.linspace(len(wavelengths) - 1, 0, 3).astype(int)
    return {
        "default bands": "{" + ", ".join(str(band + 1) for band in shown) + "}",  # ENVI counts from 1.
        "wavelength units": "Nanometers",
        "wavelength": _listed(f"{nm:.10g}" for nm in wavelengths),
    }


class EnviWriter(FlatWriter):
    """Band-interleaved by pixel."""

    @property
    def paths(self) -> list[Path]:
        return [self.path.with_suffix(".img"), self.path]

    def create(self) -> None:
        header = self.header
        fields = {
            "description": f"{{{escaped(header.description)}}}",
            **dict(zip(("lines", "samples", "bands"), header.shape, strict=True)),
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": {name: code for code, name in _TYPES.items()}[header.dtype.str[1:]],
            "interleave": "bip",
            "byte order": 0,
            **header.map_info,
            **({} if header.wavelengths is None else _wavelength_fields(header.wavelengths)),
            "band names": header.band_names and _listed(header.band_names),
            "reflectance scale factor": header.scale,
            "data ignore value": header.no_data,
            **{key: f"{{{escaped(text)}}}" for key, text in facts_of(header).items()},
        }
        lines = "".join(f"{key} = {value}\n" for key, value in fields.items() if value not in (None, ()))
        self.path.write_bytes(f"ENVI\n{lines}".encode())
        with self.paths[0].open("wb") as file:
            file.truncate(header.nbytes)
