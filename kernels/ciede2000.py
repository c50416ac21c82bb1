"""CIELAB and the CIEDE2000 colour difference, on float64 vectors.

Hues stay unit vectors, so that the formula's cases for angles that wrap, and all but one of its trigonometric
functions, fall away.
"""

import math
from typing import Any

import numpy as np

from fastsr.kernels.elementary import exp2, root
from fastsr.kernels.jit import kernel, subroutine
from fastsr.kernels.scores import angle
from fastsr.kernels.vectors import lanes, load_first, store_first, where

_COS30, _SIN30, _COS6, _SIN6, _COS63, _SIN63 = (
    function(math.radians(degrees)) for degrees in (30, 6, 63) for function in (math.cos, math.sin)
)
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(5, -1, -1))


@subroutine
def _compress(ratio: Any) -> Any:
    return where(ratio > 216 / 24389, root(ratio, 3), ratio * (841 / 108) + 4 / 29)


@subroutine
def _lab(xyz: np.ndarray, pixel: int, like: np.ndarray) -> Any:
    count = xyz.shape[1] - pixel
    x = _compress(load_first(xyz, (0, pixel), count, like))
    y = _compress(load_first(xyz, (1, pixel), count, like))
    z = _compress(load_first(xyz, (2, pixel), count, like))
    return y * 116.0 - 16.0, (x - y) * 500.0, (y - z) * 200.0


@subroutine
def _vividness(chroma: Any) -> Any:
    cube = chroma * chroma * chroma
    seventh = cube * cube * chroma
    return np.sqrt(seventh / (seventh + 25.0**7))


@subroutine
def _polar(a: Any, b: Any) -> Any:
    """The length, and the direction: (0, 0) for a grey."""
    length = np.sqrt(a * a + b * b)
    inverse = 1.0 / max(length, 1e-100)
    return length, a * inverse, b * inverse


@subroutine
def _hue_weight(cos: Any, sin: Any) -> Any:
    """The formula's T, by the rules for multiples of an angle."""
    cos2, sin2 = cos * cos - sin * sin, cos * sin * 2.0
    cos3, sin3 = cos2 * cos - sin2 * sin, sin2 * cos + cos2 * sin
    cos4, sin4 = cos2 * cos2 - sin2 * sin2, cos2 * sin2 * 2.0
    first = cos * _COS30 + sin * _SIN30
    third = cos3 * _COS6 - sin3 * _SIN6
    return 1.0 - first * 0.17 + cos2 * 0.24 + third * 0.32 - (cos4 * _COS63 + sin4 * _SIN63) * 0.2


@subroutine
def _blue_rotation(cos: Any, sin: Any) -> Any:
    """The sine of twice the formula's delta theta."""
    hue = angle(abs(sin), cos) * (180 / math.pi)
    away = (where(sin < 0.0, 360.0 - hue, hue) - 275.0) * (1 / 25)
    turn = exp2(away * away * -math.log2(math.e)) * (math.pi / 3)
    series = turn * turn * _SINE[0] + _SINE[1]
    for k in range(2, len(_SINE)):
        series = series * (turn * turn) + _SINE[k]
    return series * turn


@kernel
def ciede2000(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """``first`` and ``second`` are (3, pixels) of XYZ, each divided by the white's. ``out`` is float64."""
    for pixel in range(0, len(out), lanes(out)):
        l1, a1, b1 = _lab(first, pixel, out)
        l2, a2, b2 = _lab(second, pixel, out)
        stretch = 1.5 - _vividness((np.sqrt(a1 * a1 + b1 * b1) + np.sqrt(a2 * a2 + b2 * b2)) * 0.5) * 0.5
        c1, cos1, sin1 = _polar(a1 * stretch, b1)
        c2, cos2, sin2 = _polar(a2 * stretch, b2)
        _, cos, sin = _polar(cos1 + cos2, sin1 + sin2)
        chord = np.sqrt(c1 * c2 * ((cos2 - cos1) * (cos2 - cos1) + (sin2 - sin1) * (sin2 - sin1)))
        mean_chroma = (c1 + c2) * 0.5
        from_grey = (l1 + l2) * 0.5 - 50.0
        from_grey *= from_grey
        lightness = (l2 - l1) / (1.0 + from_grey * 0.015 / np.sqrt(from_grey + 20.0))
        chroma = (c2 - c1) / (1.0 + mean_chroma * 0.045)
        hue = where(cos1 * sin2 < sin1 * cos2, 0.0 - chord, chord)
        hue /= 1.0 + mean_chroma * _hue_weight(cos, sin) * 0.015
        rotation = _blue_rotation(cos, sin) * _vividness(mean_chroma) * 2.0
        square = lightness * lightness + chroma * chroma + hue * hue - rotation * chroma * hue
        store_first(out, (pixel,), len(out) - pixel, np.sqrt(square))
