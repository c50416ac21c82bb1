"""PNG of 8 or 16 bits, grey or with three channels."""

from typing import Any, cast

import numpy as np
import OpenImageIO as oiio

from fastsr.io.writers.canvas import Canvas

FILTER_UP = 32


class PngCanvas(Canvas):
    suffixes = (".png",)
    in_order = True

    def start(self) -> None:
        rows, columns, channels = self.sheet.shape
        spec = oiio.ImageSpec(columns, rows, channels, self.sheet.dtype.name)
        spec.attribute("oiio:ColorSpace", "sRGB" if self.sheet.encoding == "srgb" else "Linear")
        # On noisy pictures, runs in each row's difference from the last are as small as zip, and far quicker.
        spec.attribute("compression", "rle")
        spec.attribute("png:filter", FILTER_UP)
        self.file = cast(Any, oiio.ImageOutput.create("png"))
        self._check(self.file.open(self.paths[0], spec))
        self.resources.callback(self.file.close)

    def write(self, top: int, values: np.ndarray) -> None:
        self._check(self.file.write_scanlines(top, top + len(values), 0, values))
        if top + len(values) == self.sheet.shape[0]:
            self._check(self.file.close())
            # OpenImageIO does not report a failure to write the last bytes.
            with open(self.paths[0], "rb") as file:  # noqa: PTH123
                file.seek(max(file.seek(0, 2) - 8, 0))
                self._check(file.read(4) == b"IEND")

    def _check(self, succeeded: bool) -> None:
        if not succeeded:
            raise OSError(self.file.geterror() or "the file was cut short. Is the disk full?")
