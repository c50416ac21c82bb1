"""The output formats by name. Each is imported when it is asked for, with the library that it needs."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # --help lists the formats, and must not load NumPy.
    from fastsr.io.writers.canvas import Canvas

CANVASES = {
    "zarr": ("store.result", "ZarrCanvas"),
    "envi": ("io.writers.envi", "EnviCanvas"),
    "tiff": ("io.writers.tiff", "TiffCanvas"),
    "mat": ("io.writers.matlab", "MatlabCanvas"),
    "npy": ("io.writers.npy", "NpyCanvas"),
    "csv": ("io.writers.text", "CsvCanvas"),
    "png": ("io.writers.png", "PngCanvas"),
}
SPECTRA_FORMATS = tuple(name for name in CANVASES if name != "png")
SPECTRA_BITS = (32, 16)
PICTURE_BITS = {"png": (16, 8), "tiff": (32, 16, 8), "npy": (32, 16, 8), "csv": (32,)}
"""The formats that hold responses, and the bits that each can have, its default first."""
PICTURE_DTYPES = {8: "uint8", 16: "uint16", 32: "float32"}


@cache
def canvas_for(format: str) -> "type[Canvas]":
    module, name = CANVASES[format]
    return getattr(import_module(f"fastsr.{module}"), name)
