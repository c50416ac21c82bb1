"""CSV: a line for each sample or pixel, and a column for each band. Every other table is read here too."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import orjson

from fastsr.io.formats.base import FormatWriter, Write
from fastsr.io.source import Hints, Source


def open_file(path: Path, hints: Hints) -> Source:
    from fastsr.io.tables.table import open_table

    return open_table(path, hints)


def text_cell(text: str) -> str:
    """A cell that a spreadsheet takes for text, never for a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"\t\r\n') else text


def band_heading(wavelength: float) -> str:
    return f"{wavelength:.10g}nm"


def _lines(table: np.ndarray) -> list[bytes]:
    """Each row's numbers between commas, in the fewest digits that are read back exactly.

    orjson prints them four times as fast as ``numpy.savetxt``. What is not finite becomes ``nan``.
    """
    text = orjson.dumps(table, option=orjson.OPT_SERIALIZE_NUMPY)
    if not np.isfinite(table).all():
        text = text.replace(b"null", b"nan")
    return text[2:-2].split(b"],[")


class CsvWriter(FormatWriter):
    piece_values = 1 << 16

    def _headings(self) -> list[str]:
        header = self.header
        labels = ["sample"] if header.sample_names else []
        if not header.is_table:
            labels = ["row", "column"]
        if header.wavelengths is not None:
            return [*labels, *map(band_heading, header.wavelengths)]
        names = header.band_names or [f"channel {band + 1}" for band in range(header.shape[2])]
        return [*labels, *map(text_cell, names)]

    def _labels(self, top: int, bottom: int) -> list[bytes]:
        """The cells that say which sample or pixel each line is, if any do."""
        if self.header.is_table:
            return [text_cell(name).encode() for name in (self.header.sample_names or ())[top:bottom]]
        places = np.mgrid[top:bottom, : self.header.shape[1]]
        return _lines(places.reshape(2, -1).T.copy())

    @contextmanager
    def open(self) -> Iterator[Write]:
        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
            lines = _lines(values.reshape(-1, values.shape[2]))
            if labels := self._labels(top, top + len(values)):
                lines = list(map(b",".join, zip(labels, lines, strict=True)))
            file.write(b"\n".join([*lines, b""]))

        with self.path.open("wb") as file:
            file.write(",".join(self._headings()).encode() + b"\n")
            yield write
