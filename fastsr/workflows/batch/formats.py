"""The output formats by name. Each is imported when it is asked for, with the library that it needs."""

from collections.abc import Collection
from functools import cache
from importlib import import_module

from fastsr.errors import FastsrError
from fastsr.files.writers.canvas import Canvas

CANVASES = {
    "zarr": ("store.result", "ZarrCanvas"),
    "envi": ("files.writers.envi", "EnviCanvas"),
    "tiff": ("files.writers.tiff", "TiffCanvas"),
    "mat": ("files.writers.matlab", "MatlabCanvas"),
    "npy": ("files.writers.npy", "NpyCanvas"),
    "csv": ("files.writers.text", "CsvCanvas"),
    "png": ("files.writers.png", "PngCanvas"),
}


@cache
def canvas_for(format: str) -> type[Canvas]:
    module, name = CANVASES[format]
    return getattr(import_module(f"fastsr.{module}"), name)


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value is not None and value not in choices:
        raise FastsrError(f"{option} cannot be {value!r}. Choose from {', '.join(map(str, choices))}.")
