"""Blocked NumPy: what a careful user would write. Each core takes blocks that fit its cache.

That is faster than one thread with a threaded BLAS, since the elementwise work runs in parallel too. Each
baseline computes the same features as the model that it is given, so it gives the same answer. The block
sizes are the fastest found.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from fastsr.models.polynomial import Polynomial, monomials
from fastsr.models.rbfn import RadialBasis
from fastsr.models.root_polynomial import RootPolynomial, root_monomials
from fastsr.threads import blas_libraries, count_workers


def in_blocks(function: Callable[[slice], Any], count: int, block: int) -> Any:
    """The sum of the function over blocks of ``count`` pixels, on all cores."""
    cores = count_workers(None)
    starts = range(0, count, block)
    if len(starts) == 1:
        return function(slice(count))
    shares = np.array_split(starts, cores)
    with blas_libraries().limit(limits=1), ThreadPoolExecutor(cores) as pool:
        return sum(pool.map(lambda share: sum(function(slice(i, i + block)) for i in share), shares))


def _monomials(variables: np.ndarray, order: int, one: Any) -> np.ndarray:
    """(terms, pixels) with the constant first. The monomials that start with one variable are one product."""
    count = len(variables)
    out = np.empty((len(monomials(count, order, True)), variables.shape[1]), variables.dtype)
    out[0] = one
    starts = [0] * count
    end = 1
    for _ in range(order):
        last = end
        for variable in range(count):
            size = last - starts[variable]
            np.multiply(out[starts[variable] : last], variables[variable], out[end : end + size])
            starts[variable] = end
            end = end + size
    return out


def _roots(features: RootPolynomial, x: np.ndarray) -> np.ndarray:
    terms = root_monomials(features.channels, features.order, features.intercept)
    exponents = np.array([np.bincount(term, minlength=len(x)) / len(term) for term in terms])
    out = exponents @ np.log(np.maximum(x, 1e-300))
    return np.exp(out, out)


def _gaussians(features: RadialBasis, x: np.ndarray, gain: Any) -> np.ndarray:
    centres = features.centres
    rate = -0.5 / features.width**2
    factors = np.column_stack([-2 * centres, np.ones(len(centres)), (centres**2).sum(axis=1)]) * rate
    out = np.pad(factors, ((0, 1), (0, 0))) @ np.vstack([x, (x * x).sum(axis=0), np.ones(x.shape[1])])
    np.exp(out, out)
    out *= gain
    return out


def expand(features: Any, responses: np.ndarray) -> np.ndarray:
    """(features, pixels), in the responses' precision."""
    x = np.ascontiguousarray(responses.T)
    gain = 1
    dtype = responses.dtype
    if features.guard is not None:
        white = features.guard.ellipsoid.astype(dtype) @ x
        length = np.sqrt((white * white).sum(axis=0))
        gain = np.maximum(length, 1)
        if features.guard.hollow:
            gain = np.minimum(np.maximum(length / features.guard.hollow, 1e-30), gain)
        if len(features.guard.facets):
            gain = np.maximum(gain, (features.guard.facets.astype(dtype) @ white).max(axis=0))
        x = x / gain
    if isinstance(features, Polynomial):
        return _monomials(features.whitening.astype(dtype) @ x, features.order, gain)[
            0 if features.intercept else 1 :
        ]
    terms = _roots(features, x) if isinstance(features, RootPolynomial) else _gaussians(features, x, gain)
    return terms if features.mixing is None else features.mixing @ terms


def _inverse(values: np.ndarray, floor: float) -> np.ndarray:
    return np.divide(1, values, out=np.zeros_like(values), where=values > floor)


def rels_gram(
    features: Any, curves: np.ndarray, spectra: np.ndarray, scale: float, floor: float, block: int = 2048
) -> np.ndarray:
    """(bands, features + 1, features): each band's H'H, by syrk, and then H'1."""

    def on_block(rows: slice) -> np.ndarray:
        values = spectra[rows] / scale
        design = expand(features, values @ curves)
        inverse = np.ascontiguousarray(_inverse(values, floor).T)
        sums = np.empty((len(inverse), len(design) + 1, len(design)))
        weighted = np.empty_like(design)
        for band, weights in enumerate(inverse):
            np.multiply(design, weights, weighted)
            np.matmul(weighted, weighted.T, sums[band, :-1])
        sums[:, -1] = inverse @ design.T
        return sums

    return in_blocks(on_block, len(spectra), block)


def reconstruct(regression: Any, responses: np.ndarray, block: int = 8192) -> np.ndarray:
    """In float32 where that is accurate enough, as fastsr does."""
    features, coefficients = regression.features.folded(regression.coefficients)
    matrix = np.ascontiguousarray(coefficients.T, regression.precision)
    pixels = responses.reshape(-1, responses.shape[-1])
    out = np.empty((len(pixels), matrix.shape[1]), np.float32)

    def on_block(rows: slice) -> int:
        design = expand(features, pixels[rows].astype(matrix.dtype, copy=False))
        np.matmul(design.T, matrix, out[rows], casting="same_kind")
        return 0

    in_blocks(on_block, len(pixels), block)
    return out.reshape(*responses.shape[:-1], -1)


def anchored(local: Any, responses: np.ndarray, search: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A+ or A++, where ``search`` gives the anchor nearest to each key."""
    pixels = responses.reshape(-1, responses.shape[-1])
    keys = reconstruct(local.guide, pixels)
    out = np.empty((len(pixels), local.maps.shape[2]), np.float32)

    def on_block(rows: slice) -> int:
        lengths = np.sqrt(np.vecdot(keys[rows], keys[rows]))[:, None]
        maps = local.maps.take(search(keys[rows] / np.maximum(lengths, 1e-35)), axis=0)
        np.einsum("ic,icb->ib", pixels[rows], maps, out=out[rows])
        return 0

    in_blocks(on_block, len(pixels), 4096)
    return out.reshape(*responses.shape[:-1], -1)
