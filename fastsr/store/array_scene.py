"""Arrays in memory as a store of one scene, so that ``fastsr.fit`` trains with the same code as ``train``."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastsr.errors import FastsrError
from fastsr.io.source import all_valid, check_positive, usual_scale
from fastsr.store.grid import Grid, chunk_dtype
from fastsr.store.scene import Chunk, Scene, Store


@dataclass(frozen=True, kw_only=True, eq=False)
class ArrayScene(Scene):
    """The arrays are (..., columns, depth): all the leading dimensions count as rows."""

    spectra: np.ndarray
    responses: np.ndarray | None

    def read(self, index: int) -> Chunk:
        rows, columns = self.grid.window(index)
        arrays = []
        mask = None
        for array in (self.spectra, self.responses):
            if array is None:
                continue
            # Merging the leading dimensions of a strided array would copy all of it.
            lead = (rows,) if array.ndim == 3 else np.unravel_index(np.r_[rows], array.shape[:-2])
            part = array[(*lead, columns)]
            values = np.require(np.ma.getdata(part, subok=False), chunk_dtype(array.dtype), ("C", "A"))
            arrays.append(values.reshape(-1, array.shape[-1]))
            if np.ma.is_masked(part):
                mask = all_valid(mask, ~np.ma.getmaskarray(part).any(axis=-1).ravel())
        return Chunk(self.grid.span(index)[0], arrays[0], arrays[1] if len(arrays) > 1 else None, mask)


def full_scale(dtype: np.dtype, scale: float | None, what: str) -> float:
    check_positive("The scale", scale)
    if known := scale or usual_scale(dtype):
        return float(known)
    raise FastsrError(
        f"The {what} are {dtype.name}, with no usual full scale. Give the value that means 1.0 as scale=."
    )


def _numbers(values: ArrayLike, what: str) -> np.ndarray:
    array = values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    if array.dtype.kind not in "uif":
        raise FastsrError(f"The {what} must be real numbers, not {array.dtype}.")
    if array.ndim < 2 or not array.size:
        raise FastsrError(
            f"The {what} have the shape {array.shape}. Give one row for each sample, or an image."
        )
    return array


def store_of_arrays(
    responses: ArrayLike | None, spectra: ArrayLike, wavelengths: ArrayLike, scale: float | None = None
) -> Store:
    """``spectra`` (..., bands) and any ``responses`` (..., channels). Two dimensions make a table.

    ``scale`` is the value that means 1.0. Where one array holds integers and the other floats, it speaks
    of the integers; otherwise of both. A pixel that a masked array masks in any band is left out.
    """
    cube = _numbers(spectra, "spectra")
    measured = None if responses is None else _numbers(responses, "responses")
    nm = np.asarray(wavelengths, float)
    if nm.shape != cube.shape[-1:]:
        raise FastsrError(
            f"The spectra have the shape {cube.shape}, and there are {nm.size} wavelengths. "
            "Give one wavelength for each band, and put the bands last."
        )
    if not np.isfinite(nm).all() or (np.diff(nm) <= 0).any():
        raise FastsrError("The wavelengths must be finite and rising. Sort them, and the bands with them.")
    if measured is not None and measured.shape[:-1] != cube.shape[:-1]:
        raise FastsrError(
            f"The responses have the shape {measured.shape} and the spectra {cube.shape}. "
            "They must agree in all but the last dimension."
        )
    any_integers = any(array is not None and array.dtype.kind != "f" for array in (cube, measured))

    def scale_of(array: np.ndarray, what: str) -> float:
        return full_scale(array.dtype, None if any_integers and array.dtype.kind == "f" else scale, what)

    is_table = cube.ndim == 2
    if is_table:
        cube = cube[:, None]
        measured = None if measured is None else measured[:, None]
    shape = (math.prod(cube.shape[:-2]), cube.shape[-2])
    scene = ArrayScene(
        name="arrays",
        is_table=is_table,
        scale=scale_of(cube, "spectra"),
        response_scale=1.0 if measured is None else scale_of(measured, "responses"),
        float_responses=measured is not None and measured.dtype.kind == "f",
        grid=Grid.of(shape, len(nm)),
        spectra=cube,
        responses=measured,
    )
    channels = None if measured is None else measured.shape[-1]
    encoding = None if measured is None else "linear"
    return Store(
        location="arrays", scenes=(scene,), wavelengths=nm, channels=channels, response_encoding=encoding
    )
