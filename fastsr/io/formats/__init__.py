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

Content = Literal["cubes", "pictures", "tables"]


class Format(NamedTuple):
    module_name: str
    suffixes: str
    """Those of the files that it reads, between spaces. The first is the one that it writes."""
    holds: tuple[Content, ...]
    writer_name: str | None = None
    has_room: bool = False
    """Further arrays, such as flags, can lie in the same output."""
    data_suffix: str | None = None
    """That of a second file which it writes, for the values."""

    @property
    def module(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module_name}")

    @property
    def suffix(self) -> str:
        return self.suffixes.split()[0]

    def files(self, stem: str) -> list[str]:
        """The names of an output's files. Readers are given the last, so it is put in place last."""
        return [stem + suffix for suffix in (self.data_suffix, self.suffix) if suffix]

    def writer(
        self, path: str | os.PathLike[str], header: "Header", extras: "Mapping[str, Header] | None" = None
    ) -> "FormatWriter":
        """``path`` is the last of the output's ``files``. ``extras`` are for a format that has room."""
        if self.writer_name is None or (extras and not self.has_room):
            raise ValueError(f"{self.suffix} cannot hold that.")
        return getattr(self.module, self.writer_name)(Path(path), header, dict(extras or {}))


FORMATS = {
    "zarr": Format("zarr", ".zarr", ("cubes",), "ZarrWriter", has_room=True),
    "envi": Format("envi", ".hdr", ("cubes",), "EnviWriter", data_suffix=".img"),
    "tiff": Format("tiff", ".tif .tiff", ("cubes", "pictures"), "TiffWriter"),
    "mat": Format("matlab", ".mat", ("cubes",), "MatlabWriter", has_room=True),
    "npy": Format("npy", ".npy .npz", ("cubes",), "NpyWriter"),
    "csv": Format("csv", ".csv", ("tables",), "CsvWriter"),
    "png": Format("pictures", ".png", ("pictures",), "PngWriter"),
}
