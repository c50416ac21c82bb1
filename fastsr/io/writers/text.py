"""CSV: a line for each sample or pixel, and a column for each band."""

import numpy as np

from fastsr.io.scratch import scratch
from fastsr.io.writers.canvas import Canvas
from fastsr.kernels.decimals import NUMBER_BYTES, POWERS, print_rows


def text_cell(text: str) -> str:
    """A cell that a spreadsheet takes for text, never for a formula."""
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',;"\t\r\n') else text


def band_heading(wavelength: float) -> str:
    return f"{wavelength:.10g}nm"


class CsvCanvas(Canvas):
    """Nine significant digits, from which a float32 is read back exactly."""

    suffixes = (".csv",)
    piece = 1 << 11
    in_order = True

    def start(self) -> None:
        sheet = self.sheet
        first = ["row", "column"] if not sheet.is_table else ["sample"] if sheet.sample_names else []
        rest = (
            map(text_cell, sheet.channel_names)
            if sheet.wavelengths is None
            else map(band_heading, sheet.wavelengths)
        )
        self.file = self.resources.enter_context(open(self.paths[0], "wb"))  # noqa: PTH123, SIM115
        self.file.write(",".join([*first, *rest]).encode() + b"\n")

    def write(self, top: int, values: np.ndarray) -> None:
        rows, columns, bands = values.shape
        text = scratch("text", (rows * columns * (bands + 2) * NUMBER_BYTES,), np.uint8)
        text = text[: print_rows(values, -1 if self.sheet.is_table else top, POWERS, text)]
        if self.sheet.is_table and self.sheet.sample_names:
            lines = zip(
                self.sheet.sample_names[top : top + rows], text.tobytes().splitlines(True), strict=True
            )
            self.file.writelines(text_cell(name).encode() + b"," + line for name, line in lines)
        else:
            self.file.write(text.data)
