"""Brings the cubes and tables of an ingest to one set of bands, each with a known full scale."""

from dataclasses import replace
from functools import partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Rows, Source, check_positive
from fastsr.io.stages import changed, with_bands
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix, same_wavelengths

LARGEST = 1e30
"""Values and scales stay within this and its inverse, which leaves single precision room to compute."""
STATED_TOLERANCE = 0.51
"""How far, in nm, --wavelengths may be from a file's own. People round them."""


def with_wavelengths(raster: Source, given: np.ndarray | None) -> Source:
    own, bands = raster.wavelengths, raster.shape[2]
    if own is None and given is None:
        raise FastsrError(
            f"{raster.path} does not say which wavelengths its {bands} bands are. "
            "Give them, in nm, as in --wavelengths 400:700:10."
        )
    if own is not None and given is not None:
        if len(own) != len(given) or np.abs(np.sort(own) - np.sort(given)).max() > STATED_TOLERANCE:
            raise FastsrError(
                f"{raster.path} says that its bands are {describe_wavelengths(own)}, not "
                f"{describe_wavelengths(given)}. Leave out --wavelengths; --resample sets the store's."
            )
    elif given is not None:
        if len(given) != bands:
            raise FastsrError(
                f"{raster.path} has {bands} bands ({' x '.join(map(str, raster.shape))}; {raster.layout}), "
                f"but --wavelengths gives {len(given)}. Give one for each band."
            )
        return replace(raster, wavelengths=given)
    return raster


def with_scale(raster: Source, given: float | None, option: str, quantity: str | None = None) -> Source:
    scale = given or raster.scale
    if scale is None and raster.is_table and raster.dtype.kind == "f":
        if quantity is None:
            raise FastsrError(
                f"{raster.path} has values above 2, which may be percent. If they are, add --scale 100 or "
                "--quantity reflectance; if not, --scale 1."
            )
        scale = 100.0 if quantity == "reflectance" else 1.0
    if scale is None:
        raise FastsrError(f"{raster.path} holds {raster.dtype}. Give the value that means 1.0 as {option}.")
    return replace(raster, scale=scale)


def check_one_scale(sources: list[Source], given: float | None, option: str) -> None:
    """Refuse one scale for sources that differ in their own: it cannot be meant for all of them."""
    check_positive(option, given)
    if given is None:
        return
    if not 1 / LARGEST <= given <= LARGEST:
        raise FastsrError(f"{option} must lie between {1 / LARGEST:g} and {LARGEST:g}, not {given:g}.")
    others = {source.scale: source.path for source in sources if source.scale != given}
    if len(others) > 1:
        have = [f"{path} has {f'{scale:g}' if scale else 'none'}" for scale, path in others.items()]
        raise FastsrError(
            f"{option} would apply to all the files, but their own full scales differ: {have[0]}, and "
            f"{have[1]}. Ingest each kind with a command of its own, into the same store."
        )


def _bands(raster: Source) -> tuple[np.ndarray, np.ndarray]:
    """The raster's wavelengths, and which of them are good."""
    assert raster.wavelengths is not None
    return raster.wavelengths, raster.good_bands


def store_wavelengths(rasters: list[Source], resample: np.ndarray | None) -> np.ndarray:
    """The store's bands: those asked for or those that all share, without any that a source calls bad."""
    target = np.sort(_bands(rasters[0])[0] if resample is None else resample)
    keep = np.ones(len(target), bool)
    kinds = {(np.asarray(raster.wavelengths).tobytes(), raster.bad_bands): raster for raster in rasters}
    for raster in kinds.values():
        own, good = _bands(raster)
        words = f"{raster.path} has {describe_wavelengths(own)}"
        if resample is None and not same_wavelengths(np.sort(own), target):
            raise FastsrError(
                f"{words}, but {rasters[0].path} has {describe_wavelengths(target)}. "
                "Choose the store's bands with --resample, within the range of both."
            )
        if not covered(own, target).all():
            raise FastsrError(
                f"{words}, and spectra are not extrapolated. Keep --resample within that range."
            )
        if len(np.unique(own[good])) < good.sum():
            raise FastsrError(
                f"{raster.path} gives two bands the same wavelength. Correct it, or mark one as bad."
            )
        if not good.all():
            keep &= good @ resampling_matrix(own, target) > 0.5
    if not keep.any():
        raise FastsrError(f"No band is good in all of the sources. Check `bbl` in {rasters[0].path}.")
    return target[keep]


def at_wavelengths(raster: Source, target: np.ndarray, resample: np.ndarray | None) -> Source:
    """The raster at ``store_wavelengths``. Integers stay integers unless bands are mixed."""
    own, good = _bands(raster)
    if same_wavelengths(own, target):
        return raster
    shape = (*raster.shape[:2], len(target))
    # Weights are found on the full grids, so that a band does not widen where its neighbour was dropped.
    full = np.sort(own if resample is None else resample)
    weights = resampling_matrix(own, full)[:, np.abs(np.subtract.outer(full, target)).argmin(axis=0)]
    weights[~good] = 0
    if resample is None or np.all(np.count_nonzero(weights, axis=0) == 1):
        return replace(with_bands(raster, weights.argmax(axis=0).tolist()), wavelengths=target)
    used = np.flatnonzero(weights.any(axis=1))
    dtype = np.result_type(raster.dtype, np.float64 if raster.is_table else np.float32)
    mix = partial(_mix, used, (weights / weights.sum(axis=0))[used].astype(dtype))
    return replace(changed(raster, mix), shape=shape, wavelengths=target, dtype=dtype)


def _mix(used: np.ndarray, weights: np.ndarray, rows: Rows, start: int) -> Rows:
    with np.errstate(all="ignore"):  # Masked pixels may hold the largest float.
        return Rows(rows.values[..., used].astype(weights.dtype, copy=False) @ weights, rows.mask)
