"""The CIE's observers and illuminants, from tables kept here because colour-science is slow to import."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.curves import Curves, read_curves
from fastsr.optics.wavelengths import resampling_matrix

OBSERVERS = ("cie1964", "cie1931")


@cache
def _table(name: str) -> dict[str, np.ndarray]:
    _, header, *rows = Path(__file__).with_name(f"{name}.csv").read_text(encoding="utf-8").splitlines()
    return dict(zip(header.split(","), np.loadtxt(rows, delimiter=",").T, strict=True))


def observer(name: str, wavelengths: np.ndarray) -> np.ndarray:
    """(bands, 3): the colour-matching functions, point-sampled, and zero outside 360 to 830 nm."""
    if name not in OBSERVERS:
        raise FastsrError(f"There is no observer called {name}. Choose from {', '.join(OBSERVERS)}.")
    table = _table("observers")
    return np.stack([np.interp(wavelengths, table["nm"], table[f"{name}_{c}"], 0, 0) for c in "XYZ"], axis=1)


def illuminant_name(name: str | os.PathLike[str]) -> str:
    return Path(name).name if Path(name).is_file() else str(name).upper()


def illuminant_curve(name: str | os.PathLike[str]) -> Curves:
    """An illuminant on its own grid: one of the CIE's, or a file with one curve."""
    table = _table("illuminants")
    key = str(name).upper().replace("FL", "F")
    if key in table:
        return Curves(table["nm"], table[key][:, None], (key,))
    if not Path(name).is_file():
        raise FastsrError(
            f"{name} is neither an illuminant nor a file. Choose from {', '.join(list(table)[1:])}, "
            "or give a table of wavelengths and power."
        )
    curve = read_curves(Path(name))
    if len(curve.names) != 1:
        raise FastsrError(f"{name} holds {len(curve.names)} curves. An illuminant's file must hold one.")
    return curve


def illuminant(name: str | os.PathLike[str], wavelengths: np.ndarray) -> np.ndarray:
    """(bands,) relative power, and zero outside the illuminant's table (380 to 780 nm for the CIE's).

    It is averaged over each band, so that the lines of a fluorescent lamp are not missed.
    """
    curve = illuminant_curve(name)
    return curve.values[:, 0] @ resampling_matrix(curve.wavelengths, wavelengths)
