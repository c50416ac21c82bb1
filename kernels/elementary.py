"""Exponentials and roots of vectors. Numba's own stay scalar calls."""

import math
from typing import Any

import numpy as np

from fastsr.kernels.jit import subroutine
from fastsr.kernels.vectors import bits_of, from_bits, where

_ONE, _OCTAVE = 1023.0 * 2**52, 2.0**52
"""The bits of 1.0 in float64, and what doubling adds to them."""
_EXP2 = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))


@subroutine
def exp2(x: Any) -> Any:
    """2 to the power of a float64 vector that is at most 0. It stops at 2^-200, so no product is subnormal."""
    x = max(x, -200.0)
    whole = np.floor(x + 0.5)
    part = x - whole
    series = part * _EXP2[0] + _EXP2[1]
    for k in range(2, len(_EXP2)):
        series = series * part + _EXP2[k]
    return series * from_bits(whole * _OCTAVE + _ONE)


@subroutine
def _power(x: Any, n: int) -> Any:
    result = x
    for _ in range(n - 1):
        result = result * x
    return result


@subroutine
def root(x: Any, n: int) -> Any:
    """The nth root of a float64 vector, and 0 where it is not positive."""
    x = where(x > 1e-200, x, 0.0)
    while n % 2 == 0:
        x, n = np.sqrt(x), n // 2
    if n == 1:
        return x
    # Start within 3% of x^(-1/n), and correct by the series of (1 - miss)^(-1/n), which needs no division.
    share = 1 / n
    inverse = from_bits((_ONE - 0.045 * _OCTAVE) * (1 + share) - bits_of(max(x, 1e-200)) * share)
    second, third = share * (share + 1) / 2, share * (share + 1) * (share + 2) / 6
    for _ in range(2 if n <= 3 else 3):
        miss = 1.0 - x * _power(inverse, n)
        inverse = inverse + inverse * miss * (share + miss * (second + miss * third))
    return x * _power(inverse, n - 1)
