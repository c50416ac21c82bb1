"""ENVI: the values, band-interleaved by pixel, beside a text header."""

from functools import lru_cache

import numpy as np

from fastsr.io.writers.flat import FlatCanvas, write_all

RED_GREEN_BLUE = (610, 550, 460)


@lru_cache(8)
def _band_fields(wavelengths: tuple[float, ...]) -> dict[str, str]:
    nearest = np.abs(np.subtract.outer(RED_GREEN_BLUE, wavelengths)).argmin(axis=1)
    if len(set(nearest)) < 3:
        nearest = np.linspace(len(wavelengths) - 1, 0, 3).astype(int)
    return {
        "default bands": "{" + ", ".join(str(band + 1) for band in nearest) + "}",  # ENVI counts from 1.
        "wavelength units": "Nanometers",
        # GDAL reads no more than 10,000 characters of a line.
        "wavelength": "{\n " + ",\n ".join(f"{nm:.10g}" for nm in wavelengths) + "}",
    }


class EnviCanvas(FlatCanvas):
    suffixes = (".img", ".hdr")

    def start(self) -> None:
        sheet = self.sheet
        assert sheet.wavelengths is not None
        fields: dict[str, object] = {
            "description": f"{{{sheet.source}}}",
            **dict(zip(("lines", "samples", "bands"), sheet.shape, strict=True)),
            "header offset": 0,
            "file type": "ENVI Standard",
            "data type": 4 if sheet.scale is None else 12,
            "interleave": "bip",
            "byte order": 0,
            **sheet.map_info,
            **_band_fields(tuple(sheet.wavelengths.tolist())),
        }
        if sheet.scale is not None:
            fields |= {"reflectance scale factor": sheet.scale, "data ignore value": sheet.no_data}
        lines = "".join(f"{key} = {value}\n" for key, value in fields.items())
        with open(self.paths[1], "wb", buffering=0) as header:  # noqa: PTH123
            write_all(header, f"ENVI\n{lines}".encode())
        self.open_values()
