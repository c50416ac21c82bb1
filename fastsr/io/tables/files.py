"""The kinds of file that hold a table, each brought to cells."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.source import Hints, reading
from fastsr.io.tables.cells import TableCells, split_cells
from fastsr.io.tables.cgats import cgats_rows
from fastsr.io.tables.cxf import cxf_rows
from fastsr.io.tables.spreadsheets import sheet_rows
from fastsr.io.text import read_text

_NOT_READ = {
    "JCAMP-DX": (".jdx", ".dx", ".jcm", ".jcamp"),
    "an ASD FieldSpec file": (".asd",),
    "a Galactic SPC file": (".spc",),
    "an Ocean Optics archive": (".procspec",),
    "an Avantes binary file": (".rfl8", ".trm8", ".abs8", ".raw8", ".irr8", ".roh", ".drk"),
    "an Apple Numbers document": (".numbers",),
}
_START = 4096
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")


def read_cells(path: Path, hints: Hints) -> tuple[TableCells, float | None]:
    """The cells of a file, and the value that means 1.0 where its format fixes that."""
    suffix = path.suffix.lower()
    for kind in (kind for kind, endings in _NOT_READ.items() if suffix in endings):
        raise _not_read(path, kind)
    with reading(path, "a table"):
        if suffix in suffixes.SPREADSHEETS:
            return _from_rows(path, sheet_rows(path, hints.variable)), None
        text = read_text(path)
        start = text[:_START].lstrip()
        if len(_CONTROL.findall(start)) > 10:
            raise FastsrError(
                f"{path} is not text, nor any other kind of file that is read. See docs/formats.md."
            )
        if re.search(r"^## ?JCAMP", start, re.MULTILINE):
            raise _not_read(path, "JCAMP-DX")
        if start.startswith("<") and "CxF" in start:
            return _from_rows(path, cxf_rows(path, hints.variable)), None
        if "BEGIN_DATA_FORMAT" in text[: 64 * _START]:
            rows, scale = cgats_rows(path, text, hints.spectra)
            return _from_rows(path, rows), scale
        return split_cells(path, text), None


def _not_read(path: Path, kind: str) -> FastsrError:
    return FastsrError(f"{path} is {kind}, which is not read. Export it as text or CSV.")


def _from_rows(path: Path, rows: Iterable[Sequence[object]]) -> TableCells:
    """Rows of values go the way of text, since their cells too may hold units, words and decimal commas."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    return split_cells(path, text.getvalue(), "\t")
