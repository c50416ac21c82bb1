"""The table of file formats. A format's module is imported only when it is used, with its library.

A new format is a module here and a row of ``FORMATS``. The module has ``open_file(path, hints)``, which gives
a Source, and the row may name a subclass of FormatWriter in it.
"""

import os
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:  # --help lists the formats, and must not load NumPy.
    from fastsr.io.formats.base import FormatWriter
    from fastsr.io.source import Header

Contents = Literal["cube", "arrays", "picture", "raw", "table", "folder"]
"""A module for ``arrays`` also has ``list_arrays(path)``. One for a ``folder`` has only ``open_folder``."""

EXTRAS = ("flags", "low", "high")
"""The further arrays of a result, which lie inside it or else in folders of these names."""
MASK_NAME = "true where the pixel is valid"
"""The ``long_name`` of our own mask, which stays with a scene that is copied out of its store."""


class Format(NamedTuple):
    module_name: str
    suffixes: str
    """Those of the files that it reads, between spaces. The first is the one that it writes."""
    kinds: tuple[Contents, ...]
    writer_name: str | None = None
    has_room: bool = False
    """Further arrays, such as flags, can lie in the same output."""
    data_suffix: str | None = None
    """That of a second file which it writes, for the values."""

    @property
    def module(self) -> ModuleType:
        return import_module(self.module_name, __name__)

    @property
    def suffix(self) -> str:
        return self.suffixes.split()[0]

    def files(self, stem: str) -> list[str]:
        """The names of an output's files. Readers are given the last, so it is put in place last."""
        return [stem + suffix for suffix in (self.data_suffix, self.suffix) if suffix]

    def writer(
        self, path: str | os.PathLike[str], header: Header, extras: Mapping[str, Header] | None = None
    ) -> FormatWriter:
        """``path`` is the last of the output's ``files``. ``extras`` are for a format that has room."""
        if self.writer_name is None or (extras and not self.has_room):
            raise ValueError(f"{self.suffix} cannot hold that.")
        return getattr(self.module, self.writer_name)(Path(path), header, dict(extras or {}))


_SPREADSHEETS = ".xlsx .xls .xlsm .xlsb .ods"
_COLOUR_TOOLS = ".ti3 .cie .sp .cgats .it8 .cxf .mxf"
_INSTRUMENTS = ".sed .sig .jaz .jazirrad .transmission .reflection .ttt .trt .irr"

FORMATS = {
    # The store keeps its own strict reader, and is tried first: it is also a zarr.
    "store": Format("fastsr.store.sources", ".zarr", ("folder",)),
    "zarr": Format(".zarr", ".zarr", ("folder",), "ZarrWriter", has_room=True),
    "envi": Format(".envi", ".hdr", ("cube",), "EnviWriter", data_suffix=".img"),
    "tiff": Format(".tiff", ".tif .tiff", ("cube", "picture"), "TiffWriter"),
    "mat": Format(".matlab", ".mat", ("cube", "arrays"), "MatlabWriter", has_room=True),
    "npy": Format(".npy", ".npy .npz", ("cube", "arrays"), "NpyWriter"),
    "hdf5": Format(".hdf5", ".h5 .hdf5 .hdf .he5 .nc .nc4", ("cube", "arrays")),
    "csv": Format(".csv", ".csv .tsv .txt .dat .tab .asc .prn", ("table",), "CsvWriter"),
    "spreadsheet": Format(".csv", _SPREADSHEETS, ("table",)),
    "export": Format(".csv", f"{_COLOUR_TOOLS} {_INSTRUMENTS}", ("table",)),
    "png": Format(".png", ".png", ("picture",), "PngWriter"),
    "exr": Format(".pictures", ".exr", ("cube", "picture")),
    "picture": Format(".pictures", ".jpg .jpeg .jpe .jfif .gif .bmp .webp .ppm .pgm .jp2 .jxl", ("picture",)),
    "heic": Format(".heic", ".heic .heif .hif", ("picture",)),
    "raw": Format(".raw", ".dng .cr2 .cr3 .nef .nrw .arw .raf .orf .rw2 .pef .srw .3fr .iiq", ("raw",)),
}


def suffixes_of(kind: Contents) -> set[str]:
    return {suffix for row in FORMATS.values() if kind in row.kinds for suffix in row.suffixes.split()}


def format_of(path: Path) -> Format:
    """A file's format, by its suffix. Instruments give their tables any suffix, so all others are tables."""
    files = (row for row in FORMATS.values() if "folder" not in row.kinds)
    return next((row for row in files if path.suffix.lower() in row.suffixes.split()), FORMATS["csv"])
