"""How a model takes whatever array a user has: of any layout, masked or lazy."""

import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels.tiles import aligned, padded_columns
from fastsr.models.labelled import is_labelled, labelled_like
from fastsr.threads import for_each_block

Step = Callable[[np.ndarray, np.ndarray], None]
"""Fills its second argument, (pixels, depth), from the pixels along all but the last axis of its first."""


def is_lazy(array: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(array, sys.modules["dask.array"].Array)


def as_pixels(values: Any, size: int, what: str, unit: str) -> Any:
    """A NumPy, masked or dask array of real numbers, with ``size`` of them along its last axis."""
    if isinstance(values, str | os.PathLike):
        raise FastsrError(f"The {what} must be an array. For files, use fastsr.apply or fastsr.simulate.")
    array = values if is_lazy(values) or np.ma.isMaskedArray(values) else np.asarray(values)
    if array.dtype.kind not in "uif":
        raise FastsrError(f"The {what} must be real numbers, not {array.dtype}.")
    if array.shape[-1:] != (size,):
        raise FastsrError(
            f"The model takes {size} {unit}, along the last axis, "
            f"and the {what} have the shape {array.shape}."
        )
    return array


def map_pixels(
    step: Step,
    pixels: Any,
    depth: int,
    dtype: type,
    out: np.ndarray | None = None,
    workers: int | None = None,
    wavelengths: np.ndarray | None = None,
    margin: int = 0,
) -> Any:
    """(..., depth) results of a step, on all cores. A dask array stays lazy.

    A DataArray gives one, with any ``wavelengths`` along its last dimension. A step with a ``margin`` looks
    at that many pixels around each, so it is given whole pictures.
    """
    if is_labelled(pixels):
        results = map_pixels(step, pixels.data, depth, dtype, out, workers, margin=margin)
        return labelled_like(pixels, results, wavelengths)
    if margin and pixels.ndim < 3:
        raise FastsrError(
            "A network looks at each pixel's neighbours, so it takes pictures of (rows, columns, channels), "
            f"not the shape {pixels.shape}."
        )
    shape = (*pixels.shape[:-1], depth)
    if is_lazy(pixels):
        if out is not None:
            raise FastsrError("A dask array gives a lazy result, so it takes no out=. Use dask.array.store.")
        return _lazily(step, pixels.rechunk({-1: -1}), depth, dtype, margin)
    if out is None:
        out = np.empty(shape, dtype)
    elif not _fits(out, shape, dtype):
        raise FastsrError(f"out= must be a writable, C-ordered {dtype.__name__} array of shape {shape}.")
    elif np.may_share_memory(out, pixels):
        pixels = pixels.copy()
    if margin:
        for picture in np.ndindex(pixels.shape[:-3] if pixels.size else 0):
            step(pixels[picture], out[picture].reshape(-1, depth))
    else:
        for_each_block(step, pixels, out, workers)
    return out


def _lazily(step: Step, pixels: Any, depth: int, dtype: type, margin: int) -> Any:
    from dask.array.overlap import overlap, trim_internal

    around = {axis: min(margin, pixels.shape[axis]) for axis in range(pixels.ndim)[-3:-1] if margin}
    pixels = overlap(pixels, around, "none") if around else pixels
    results = pixels.map_blocks(
        partial(map_pixels, step, depth=depth, dtype=dtype, workers=1, margin=margin),
        chunks=(*pixels.chunks[:-1], (depth,)),
        meta=np.empty((0,) * pixels.ndim, dtype),
    )
    return trim_internal(results, around, "none") if around else results


def _fits(out: Any, shape: tuple[int, ...], dtype: type) -> bool:
    if not isinstance(out, np.ndarray):
        return False
    return out.shape == shape and out.dtype == dtype and out.flags.c_contiguous and out.flags.writeable


def blank_masked(block: np.ndarray, out: np.ndarray) -> None:
    """Give NaN to each pixel of which any value is masked."""
    if np.ma.is_masked(block):
        out[np.ma.getmaskarray(block).any(axis=-1).ravel()] = np.nan


def padded_bands(values: np.ndarray) -> np.ndarray:
    """A float32 copy, with zeros that fill out the vectors along its last axis."""
    *leading, bands = values.shape
    copy = aligned((*leading, padded_columns(bands, np.float32)), np.float32)
    copy[..., :bands] = values
    return copy
