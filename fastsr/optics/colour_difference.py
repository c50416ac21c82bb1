"""How different two reflectances look under a light: CIEDE2000."""

import os
from dataclasses import dataclass

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels.ciede2000 import ciede2000
from fastsr.optics import cie
from fastsr.optics.lights import load_light
from fastsr.optics.wavelengths import describe_wavelengths


def spans_the_visible(wavelengths: np.ndarray) -> bool:
    """Whether bands reach from 420 to 680 nm, with no gap there wider than 40 nm."""
    inside = np.clip(wavelengths, 420, 680)
    return bool(inside[0] == 420 and inside[-1] == 680 and np.diff(inside).max() <= 40)


@dataclass(frozen=True, eq=False)
class Light:
    """An illuminant and an observer, at some bands."""

    name: str
    weights: np.ndarray
    """(3, bands): from a reflectance to its XYZ, each divided by that of a perfect white."""

    @classmethod
    def of(cls, illuminant: str | os.PathLike[str], observer: str, wavelengths: np.ndarray) -> Light:
        name, power = load_light(illuminant, wavelengths)
        power = power * np.gradient(wavelengths)
        weights = cie.observer(observer, wavelengths).T * power
        white = weights.sum(axis=1, keepdims=True)
        if not (white > 0).all():
            raise FastsrError(
                f"The illuminant {illuminant} gives no white at {describe_wavelengths(wavelengths)}. "
                "Give one that covers the visible range."
            )
        return cls(name, weights / white)


def colour_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(pixels,) CIEDE2000, between two arrays (3, pixels) of XYZ relative to the white."""
    out = np.empty(first.shape[1])
    ciede2000(np.ascontiguousarray(first), np.ascontiguousarray(second), out)
    return out
