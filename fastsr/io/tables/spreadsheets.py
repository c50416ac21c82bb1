"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io.text import MAX_TEXT_BYTES
from fastsr.wording import some_of

MAX_CELLS = 2**25
"""From A1 to a sheet's last row and column, since all of them are held, filled or not."""


def sheet_rows(path: Path, name: str | None) -> list[list[Any]]:
    """The rows of the sheet with this name, or of the only one that holds many numbers."""
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_size(path)
    with CalamineWorkbook.from_path(path) as workbook:
        titles = workbook.sheet_names
        if name is not None:
            titles = [title for title in titles if title.casefold() == name.casefold()]
        if not titles:
            raise FastsrError(f"{path} has no sheet called {name}. It has {some_of(workbook.sheet_names)}.")
        sheets = {
            title: workbook.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in titles
        }
    counts = {
        title: sum(type(cell) in (int, float) for row in rows for cell in row)
        for title, rows in sheets.items()
    }
    full = [title for title, count in counts.items() if count > max(counts.values()) / 10]
    if len(full) > 1:
        raise FastsrError(f"{path} has numbers in the sheets {some_of(full)}. Choose one with --variable.")
    rows = sheets[(full or titles)[0]]
    # A workbook keeps every number as a float, and patch 1 is not called 1.0.
    return [
        [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in row] for row in rows
    ]


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
            raise FastsrError(f"{path} unpacks to over {MAX_TEXT_BYTES >> 20} MiB. Save the sheet as CSV.")
        for name in archive.namelist():
            with archive.open(name) as member:
                last = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
            columns = (
                sum(26**place * (letter - 64) for place, letter in enumerate(last[1][::-1])) if last else 0
            )
            if last and columns * int(last[2]) > MAX_CELLS:
                raise FastsrError(
                    f"{path} has a sheet that reaches {(last[1] + last[2]).decode()}, over {MAX_CELLS:,} "
                    "cells. Delete its stray rows and columns, or save it as CSV."
                )
