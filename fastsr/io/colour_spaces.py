"""The colour space that a picture declares, and its conversion to linear sRGB by Little CMS."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import NamedTuple

import imagecodecs
import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import BY_FLAGS, CLIPPED, Hints, Rows, Source
from fastsr.io.stages import changed

SRGB = (0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
"""Chromaticities: x and y of the white, and of the red, green and blue primaries."""
ADOBE_RGB = (0.3127, 0.3290, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
_CICP_PRIMARIES = {
    1: ("sRGB", SRGB),
    2: ("sRGB", SRGB),  # Unspecified.
    5: ("BT.601 PAL", (0.3127, 0.3290, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06)),
    6: ("BT.601 NTSC", (0.3127, 0.3290, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    9: ("BT.2020", (0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046)),
    11: ("DCI-P3", (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)),
    12: ("Display P3", (0.3127, 0.3290, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)),
}
_CICP_CURVES: dict[int, float | str] = {2: "srgb", 4: 2.2, 5: 2.8, 8: 1.0, 13: "srgb"}
_CICP_CURVES |= dict.fromkeys((1, 6, 14, 15), "bt709")
_CICP_HDR = {16: "PQ", 18: "HLG"}
_RELATIVE_COLORIMETRIC = 1
TOLERANCE = 0.004
"""Of linear values. The many profiles of sRGB differ by less, in their rounding."""


class ColourSpace(NamedTuple):
    name: str
    profile: bytes | None
    """ICC, or None where no profile can describe the space."""


def _transform(values: np.ndarray, profile: bytes) -> np.ndarray:
    """(..., 3) linear sRGB from values of 0 to 1. In floats, nothing is clipped to sRGB's gamut."""
    pixels = np.ascontiguousarray(values, np.float32).reshape(1, -1, 3)
    linear = imagecodecs.cms_transform(
        pixels, profile, _profile(SRGB, 1.0), colorspace="rgb", intent=_RELATIVE_COLORIMETRIC
    )
    return linear.reshape(values.shape)


@cache
def _profile(chromaticities: tuple[float, ...], curve: float | str) -> bytes:
    """``curve`` is an exponent, ``srgb`` or ``bt709``."""
    if (chromaticities, curve) == (SRGB, "srgb"):
        return imagecodecs.cms_profile("srgb")
    white, *primaries = np.c_[np.reshape(chromaticities, (4, 2)), np.ones(4)].tolist()
    profile = partial(
        imagecodecs.cms_profile, "rgb", whitepoint=white, primaries=np.ravel(primaries).tolist()
    )
    if not isinstance(curve, str):
        return profile(gamma=curve)
    levels = np.linspace(0, 1, 4096)
    if curve == "bt709":
        table = np.where(levels < 0.081, levels / 4.5, ((levels + 0.099) / 1.099) ** (1 / 0.45))
    else:
        table = _curve(levels, _profile(SRGB, "srgb"))
    return profile(transferfunction=table.astype(np.float32))


def space_of(name: str, chromaticities: Sequence[float], curve: float | str) -> ColourSpace:
    try:
        return ColourSpace(name, _profile(tuple(chromaticities), curve))
    except imagecodecs.CmsError:  # Such as primaries that lie on one line.
        return ColourSpace(name, None)


def cicp_space(primaries: int, transfer: int) -> ColourSpace:
    """By the code points of ITU-T H.273, as PNG and HEIC give them."""
    name, chromaticities = _CICP_PRIMARIES.get(primaries, (f"the primaries {primaries} of H.273", None))
    if chromaticities is None or transfer not in _CICP_CURVES:
        return ColourSpace(f"{name} with the transfer function {_CICP_HDR.get(transfer, transfer)}", None)
    return space_of(name, chromaticities, _CICP_CURVES[transfer])


class _Behaviour(NamedTuple):
    """What a profile does to some test colours."""

    is_srgb: bool
    is_linear: bool
    matrix: np.ndarray | None
    """(3, 3), where it is only one curve for all the channels and then ``values @ matrix``."""


def _curve(levels: np.ndarray, profile: bytes) -> np.ndarray:
    return _transform(levels.repeat(3).reshape(-1, 3), profile)[:, 1]


@lru_cache(16)
def _behaviour(profile: bytes) -> _Behaviour:
    colours = np.random.default_rng(0).random((200, 3))
    linear = _transform(colours, profile)
    curved = _curve(colours.ravel(), profile).reshape(-1, 3)
    matrix = _transform(np.eye(3), profile)
    return _Behaviour(
        is_srgb=np.allclose(linear, _transform(colours, _profile(SRGB, "srgb")), rtol=0, atol=TOLERANCE),
        is_linear=np.allclose(curved, colours, rtol=0, atol=TOLERANCE),
        matrix=matrix if np.allclose(curved @ matrix, linear, rtol=0, atol=2e-4) else None,
    )


@lru_cache(16)
def _table(profile: bytes, levels: int, scale: float) -> np.ndarray:
    return _curve(np.arange(levels) / scale, profile)


def _linear_srgb(profile: bytes, scale: float, values: np.ndarray) -> np.ndarray:
    """Little CMS takes ten times as long as a table and a matrix, so it only supplies those where it can."""
    _, is_linear, matrix = _behaviour(profile)
    if matrix is not None and values.dtype in (np.uint8, np.uint16):
        curved = _table(profile, np.iinfo(values.dtype).max + 1, scale).take(values)
    elif matrix is not None and is_linear:
        curved = np.divide(values, scale, dtype=np.float32)
    else:
        return _transform(values / scale, profile)
    return (curved.reshape(-1, 3) @ matrix).reshape(values.shape)


def _convert(profile: bytes, scale: float, saturation: float, rows: Rows, start: int) -> Rows:
    full = rows.values >= saturation
    clipped = full[..., 0] | full[..., 1] | full[..., 2]
    return Rows(_linear_srgb(profile, scale, rows.values), rows.mask, clipped * np.uint8(CLIPPED))


def undeclared_encoding(dtype: np.dtype) -> str | None:
    """Floats are linear and eight bits suggest sRGB. Sixteen could be either."""
    return "linear" if dtype.kind == "f" else "srgb" if dtype == np.uint8 else None


def in_space(source: Source, space: ColourSpace | None, hints: Hints) -> Source:
    """The picture with the encoding that its space implies, or as linear sRGB if the hints ask for that."""
    if space is None:
        return replace(source, encoding=undeclared_encoding(source.dtype))
    profile = space.profile
    is_rgb = source.shape[2] == 3 and profile is not None and profile[16:20] == b"RGB "
    is_linear = "linear" in space.name.lower()
    if profile and is_rgb:
        try:
            is_srgb, is_linear, _ = _behaviour(profile)
        except imagecodecs.CmsError:  # A damaged profile matters only where the colours do.
            is_srgb = is_rgb = False
        if is_srgb:
            return replace(source, encoding="srgb", icc_profile=profile)
    # Linear values with no primaries may be any camera's, so they are left for the user to vouch for.
    is_overruled = not is_rgb if is_linear else hints.encoding == "linear"
    if not hints.srgb or source.shape[2] != 3 or is_overruled:
        encoding = "other" if not is_linear else "linear" if source.dtype.kind == "f" else None
        return replace(
            source, encoding=encoding, icc_profile=profile, layout=f"{source.layout}, in {space.name}"
        )
    if not (profile and is_rgb):
        raise FastsrError(
            f"{source.path} is in {space.name}, which cannot be converted to sRGB. Export it as sRGB."
        )
    scale = source.scale or 1.0
    saturation = hints.saturation or (BY_FLAGS if source.dtype.kind == "f" else scale)
    return replace(
        changed(source, partial(_convert, profile, scale, saturation)),
        dtype=np.dtype(np.float32),
        layout=f"{source.layout}, converted from {space.name} to linear sRGB",
        scale=1.0,
        encoding="linear",
        saturation=BY_FLAGS,
        linearise=partial(_linear_srgb, profile, scale),
        white=None,
    )
