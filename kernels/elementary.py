"""Exponentials and roots of vectors. Numba's own stay scalar calls."""

from typing import Any

import numpy as np

from fastsr.kernels.jit import inlined
from fastsr.kernels.vectors import bits_of, from_bits, where

_ONE = 1023.0 * 2**52
_OCTAVE = 2.0**52
"""The bits of 1.0 in float64, and what doubling adds to them."""
_EXP2 = tuple(
    np.polynomial.Chebyshev.interpolate(np.exp2, 8, (0, 1)).convert(kind=np.polynomial.Polynomial).coef
)
"""Within 2e-12 of 2^x from 0 to 1."""


@inlined
def exp2(x: Any) -> Any:
    """2^x for a float64 vector that is at most 0. It stops at 2^-200, so no product is subnormal."""
    x = max(x, -200.0)
    whole = np.floor(x)
    part = x - whole
    c = _EXP2
    square = part * part  # Even and odd powers apart, which halves the wait.
    even = (((square * c[8] + c[6]) * square + c[4]) * square + c[2]) * square + c[0]
    odd = ((square * c[7] + c[5]) * square + c[3]) * square + c[1]
    return (odd * part + even) * from_bits(whole * _OCTAVE + _ONE)


@inlined
def _power(x: Any, n: int) -> Any:
    result = x
    for _ in range(n - 1):
        result = result * x
    return result


@inlined
def root(x: Any, n: int) -> Any:
    """The nth root of a float64 vector, for n of 2 or odd, and 0 where it is not positive."""
    x = where(x > 1e-200, x, 0.0)
    if n == 2:
        return np.sqrt(x)
    # Start within 3% of x^(-1/n), and correct by the series of (1 - miss)^(-1/n), which needs no division.
    share = 1 / n
    inverse = from_bits((_ONE - 0.045 * _OCTAVE) * (1 + share) - bits_of(max(x, 1e-200)) * share)
    second = share * (share + 1) / 2
    third = share * (share + 1) * (share + 2) / 6
    for _ in range(2 if n <= 3 else 3):
        miss = 1.0 - x * _power(inverse, n)
        inverse = inverse + inverse * miss * (share + miss * (second + miss * third))
    return x * _power(inverse, n - 1)
