"""Curves against wavelength: a camera's sensitivities, or an illuminant."""

from pathlib import Path
from typing import NamedTuple

import numpy as np


class Curves(NamedTuple):
    wavelengths: np.ndarray
    """(points,) in nm, rising."""
    values: np.ndarray
    """(points, curves) float64."""
    names: tuple[str, ...]


def read_curves(path: Path) -> Curves:
    """Read a table with wavelengths down its first column."""
    table = np.loadtxt(path, delimiter=",")
    return Curves(table[:, 0], table[:, 1:], tuple(map(str, range(1, table.shape[1]))))
