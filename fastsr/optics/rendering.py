"""Spectra as the colours that a viewer sees: weights to a linear space, and that space's encoding."""

import struct
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastsr.errors import FastsrError
from fastsr.optics import cie, srgb
from fastsr.optics.colour_difference import spans_the_visible
from fastsr.optics.wavelengths import describe_wavelengths

D65 = (0.3127, 0.3290)
D50 = (0.3457, 0.3585)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
"""From XYZ to the cone responses in which ICC profiles adapt one white to another."""
CURVE_POINTS = 1024
PROFILE_DATE = slice(24, 36)
FIXED_DATE = struct.pack(">6H", 2000, 6, 1, 0, 0, 0)

Chromaticity = tuple[float, float]


def xyz_of(chromaticity: Chromaticity) -> np.ndarray:
    """The XYZ with Y = 1."""
    x, y = chromaticity
    return np.array([x, y, 1 - x - y]) / y


def adaptation(seen: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """(3, 3): from XYZ under the white ``seen`` to the XYZ that looks the same under the white ``shown``."""
    gains = (BRADFORD @ shown) / (BRADFORD @ seen)
    return np.linalg.solve(BRADFORD, gains[:, None] * BRADFORD)


def romm_encode(linear: np.ndarray) -> np.ndarray:
    """The transfer function of ProPhoto RGB (ISO 22028-2)."""
    return np.where(linear < 1 / 512, 16 * linear, np.maximum(linear, 0) ** (1 / 1.8))


def romm_decode(encoded: np.ndarray) -> np.ndarray:
    return np.where(encoded < 1 / 32, encoded / 16, np.maximum(encoded, 0) ** 1.8)


@dataclass(frozen=True)
class RgbSpace:
    title: str
    primaries: tuple[Chromaticity, Chromaticity, Chromaticity]
    white: Chromaticity
    encode: Callable[[np.ndarray], np.ndarray]
    decode: Callable[[np.ndarray], np.ndarray]

    def from_xyz(self, white: np.ndarray) -> np.ndarray:
        """(3, 3): to linear RGB from XYZ, adapted so that the XYZ ``white`` becomes the space's own."""
        primaries = np.transpose([xyz_of(primary) for primary in self.primaries])
        to_xyz = primaries * np.linalg.solve(primaries, xyz_of(self.white))
        return np.linalg.solve(to_xyz, adaptation(white, xyz_of(self.white)))

    def icc_profile(self) -> bytes:
        """With a fixed date in place of the moment it was made, so that a picture's bytes never change."""
        profile = self._fresh_profile()
        return profile[: PROFILE_DATE.start] + FIXED_DATE + profile[PROFILE_DATE.stop :]

    def _fresh_profile(self) -> bytes:
        from imagecodecs import cms_profile

        if self.title == "sRGB":
            return cms_profile("srgb")
        curve = self.decode(np.linspace(0, 1, CURVE_POINTS)).astype(np.float32)
        primaries = [value for primary in self.primaries for value in (*primary, 1.0)]
        profile = cms_profile(
            "rgb", whitepoint=(*self.white, 1.0), primaries=primaries, transferfunction=curve
        )
        # Little CMS takes no name for the profiles that it makes.
        untitled = "RGB built-in"
        return profile.replace(
            untitled.encode("utf-16-be"), self.title.ljust(len(untitled)).encode("utf-16-be")
        )


RGB_SPACES = {
    "srgb": RgbSpace("sRGB", ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)), D65, srgb.encode, srgb.decode),
    "display-p3": RgbSpace(
        "Display P3", ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)), D65, srgb.encode, srgb.decode
    ),
    "prophoto": RgbSpace(
        "ProPhoto RGB", ((0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001)), D50, romm_encode, romm_decode
    ),
}


def colour_weights(space: str, wavelengths: np.ndarray, light: np.ndarray | None) -> np.ndarray:
    """(bands, 3): from spectra to linear RGB, to XYZ, or for ``lab`` to XYZ divided by the white's.

    Reflectance is lit by the (bands,) power of ``light``, and seen by the CIE 1931 observer, adapted to it.
    With no light the spectra are radiance, and the observer is adapted to D65. A flat 1 has Y = 1.
    """
    if not spans_the_visible(wavelengths):
        raise FastsrError(
            f"Colours need bands from 420 to 680 nm, at most 40 nm apart, and these are "
            f"{describe_wavelengths(wavelengths)}. Use --bands instead."
        )
    power = np.gradient(wavelengths) * (1 if light is None else light)
    weights = cie.observer("cie1931", wavelengths) * power[:, None]
    if not (weights.sum(axis=0) > 0).all():
        raise FastsrError("The light gives no white. Give --illuminant one that covers the visible range.")
    weights /= weights[:, 1].sum()
    white = xyz_of(D65) if light is None else weights.sum(axis=0)
    if space == "xyz":
        return weights
    return weights / white if space == "lab" else weights @ RGB_SPACES[space].from_xyz(white).T


def lab(relative: np.ndarray) -> np.ndarray:
    """CIE 1976 L*, a* and b* (..., 3), from XYZ divided by the white's."""
    roots = np.where(relative > (6 / 29) ** 3, np.cbrt(relative), relative * (841 / 108) + 4 / 29)
    x, y, z = np.moveaxis(roots, -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)
