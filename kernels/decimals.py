"""Numbers as CSV text, without a Python object for each."""

import numpy as np

from fastsr.kernels.jit import kernel, subroutine

NUMBER_BYTES = 16
"""The longest number with its comma: ``-1.23456789e-01,``."""
LEAST = -47
POWERS = np.array([float(f"1e{exponent}") for exponent in range(LEAST, 58)])
ZERO, COMMA, POINT, MINUS, PLUS, EXPONENT, NEWLINE = b"0,.-+e\n"
NAN, INFINITY = tuple(b"nan"), tuple(b"inf")


@subroutine
def _print_digits(number: int, digits: int, text: np.ndarray, at: int) -> None:
    rest = np.uint64(np.uint32(number))
    for place in range(digits):
        tens = rest * np.uint64(0xCCCCCCCD) >> np.uint64(35)  # rest // 10
        text[np.uint64(at + digits - 1 - place)] = np.uint64(ZERO) + rest - tens * np.uint64(10)
        rest = tens


@kernel
def print_rows(values: np.ndarray, top: int, powers: np.ndarray, text: np.ndarray) -> int:
    """Print a line for each pixel of float32 (rows, columns, bands), as ``%.8e``. Returns the bytes used.

    Unless ``top`` is negative, a line starts with the pixel's row, counted from ``top``, and its column.
    """
    at = 0
    bits = values.view(np.uint32)
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            for index in (top + row, column):
                if top >= 0:
                    digits = 1
                    while index >= powers[digits - LEAST]:
                        digits += 1
                    _print_digits(index, digits, text, at)
                    text[at + digits] = COMMA
                    at += digits + 1
            for band in range(values.shape[2]):
                value = np.float64(values[row, column, band])
                text[at] = MINUS
                at += int(value < 0)
                size = abs(value)
                if not size < np.inf:
                    text[at], text[at + 1], text[at + 2] = INFINITY if size == np.inf else NAN
                    text[at + 3] = COMMA
                    at += 4
                    continue
                # 1233 / 4096 is the logarithm of 2, so this is the decimal exponent or one less.
                exponent = (np.int64(bits[row, column, band] >> 23 & 255) - 127) * 1233 >> 12 if size else 0
                exponent += size >= powers[np.uint64(exponent + 1 - LEAST)]
                while 0 < size < powers[np.uint64(exponent - LEAST)]:
                    exponent -= 1
                mantissa = int(np.rint(size * powers[np.uint64(8 - exponent - LEAST)]))
                if mantissa == 10**9:
                    mantissa, exponent = 10**8, exponent + 1
                _print_digits(mantissa // 10**4, 5, text, at + 1)
                _print_digits(mantissa % 10**4, 4, text, at + 6)
                text[at], text[at + 1] = text[at + 1], POINT
                text[at + 10], text[at + 11] = EXPONENT, MINUS if exponent < 0 else PLUS
                _print_digits(abs(exponent), 2, text, at + 12)
                text[at + 14] = COMMA
                at += 15
            text[at - 1] = NEWLINE
    return at
