"""The CIE's observers and illuminants, from tables kept here because colour-science is slow to import."""

from functools import cache
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.curves import Curves

OBSERVERS = ("cie1964", "cie1931")


@cache
def table(name: str) -> Curves:
    """One of ``observers``, ``illuminants`` and ``lamps``."""
    _, header, *rows = Path(__file__).with_name(f"{name}.csv").read_text(encoding="utf-8").splitlines()
    values = np.loadtxt(rows, delimiter=",")
    return Curves(values[:, 0], values[:, 1:], tuple(header.split(",")[1:]))


def observer(name: str, wavelengths: np.ndarray) -> np.ndarray:
    """(bands, 3): the colour-matching functions, point-sampled, and zero outside 360 to 830 nm."""
    if name not in OBSERVERS:
        raise FastsrError(f"There is no observer called {name}. Choose from {', '.join(OBSERVERS)}.")
    grid, values, names = table("observers")
    curves = [values[:, names.index(f"{name}_{channel}")] for channel in "XYZ"]
    return np.stack([np.interp(wavelengths, grid, curve, 0, 0) for curve in curves], axis=1)
