"""The sRGB primaries and transfer function of IEC 61966-2-1."""

from functools import cache

import numpy as np

XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
"""Linear sRGB is ``xyz @ XYZ_TO_SRGB.T``."""
PLOT_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""


def decode(encoded: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """Linear values from encoded ones in which ``scale`` means 1.0: float64 from float64, else float32."""
    encoded = np.asarray(encoded)
    if encoded.dtype in (np.uint8, np.uint16):
        from fastsr.kernels.arrays import read_only
        from fastsr.kernels.look_up import look_up  # Not at the top: `show` and `info` need no Numba.

        linear = np.empty(encoded.shape, np.float32)
        table = decoding_table(np.iinfo(encoded.dtype).max + 1, scale)
        look_up(read_only(encoded.ravel()), table, linear.reshape(-1))
        return linear
    values = np.divide(encoded, scale, dtype=np.float64 if encoded.dtype == np.float64 else np.float32)
    return np.where(values <= 0.04045, values / 12.92, ((np.maximum(values, 0) + 0.055) / 1.055) ** 2.4)


@cache
def decoding_table(levels: int, scale: float) -> np.ndarray:
    """(levels,) float32: the linear value of each integer."""
    return decode(np.arange(levels, dtype=np.float64), scale).astype(np.float32)


def encode(linear: np.ndarray) -> np.ndarray:
    """Encoded values from linear ones, with 1.0 for white in both. Nothing is clipped or rounded."""
    linear = np.asarray(linear)
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def eight_bits(linear: np.ndarray) -> np.ndarray:
    """As a screen shows these linear values. NaN becomes black."""
    return np.rint(255 * encode(np.fmin(np.fmax(linear, 0), 1))).astype(np.uint8, order="C")
