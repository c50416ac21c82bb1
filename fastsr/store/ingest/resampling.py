"""Brings the cubes and tables of an ingest to one set of bands."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import real_names
from fastsr.io.source import Read, Reader, Rows, Source, joined
from fastsr.io.stages import changed, with_bands
from fastsr.io.units import STATED_TOLERANCE
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix, same_wavelengths
from fastsr.progress import log
from fastsr.wording import some_of

READ_VALUES = 2**23
"""The most that is read at once, which matters where a source has far more bands than the store."""


def with_wavelengths(source: Source, given: np.ndarray | None) -> Source:
    own = source.wavelengths
    bands = source.shape[2]
    if own is None and given is None and source.is_table and real_names(source.band_names):
        raise FastsrError(
            f"{source.path} names no wavelengths, only {some_of(source.band_names or ())}. If those are "
            "bands, give them, in nm, as in --wavelengths 400:700:10; if not, export the spectra too."
        )
    if own is None and given is None:
        raise FastsrError(
            f"{source.path} does not say which wavelengths its {bands} bands are. "
            "Give them, in nm, as in --wavelengths 400:700:10."
        )
    if own is not None and given is not None:
        if len(own) != len(given) or np.abs(np.sort(own) - np.sort(given)).max() > STATED_TOLERANCE:
            raise FastsrError(
                f"{source.path} says that its bands are {describe_wavelengths(own)}, not "
                f"{describe_wavelengths(given)}. Leave out --wavelengths; --resample sets the store's."
            )
    elif given is not None:
        if len(given) != bands:
            raise FastsrError(
                f"{source.path} has {bands} bands ({' x '.join(map(str, source.shape))}; {source.layout}), "
                f"but --wavelengths gives {len(given)}. Give one for each band."
            )
        return replace(source, wavelengths=given)
    return source


def store_wavelengths(sources: list[Source], resample: np.ndarray | None) -> np.ndarray:
    """The store's bands: those asked for or those that all share, without any that a source calls bad."""
    target = np.sort(np.asarray(sources[0].wavelengths) if resample is None else resample)
    keep = np.ones(len(target), bool)
    kinds = {(np.asarray(source.wavelengths).tobytes(), source.bad_bands): source for source in sources}
    for source in kinds.values():
        own = np.asarray(source.wavelengths)
        good = source.good_bands
        words = f"{source.path} has {describe_wavelengths(own)}"
        if resample is None and not same_wavelengths(np.sort(own), target):
            raise FastsrError(
                f"{words}, but {sources[0].path} has {describe_wavelengths(target)}. "
                "Choose the store's bands with --resample, within the range of both."
            )
        if not covered(own, target).all():
            raise FastsrError(
                f"{words}, and spectra are not extrapolated. Keep --resample within that range."
            )
        if len(np.unique(own[good])) < good.sum():
            raise FastsrError(
                f"{source.path} gives two bands the same wavelength. Correct it, or mark one as bad."
            )
        if not good.all():
            keep &= good @ resampling_matrix(own, target) > 0.5
    if not keep.any():
        raise FastsrError(f"No band is good in all of the sources. Check `bbl` in {sources[0].path}.")
    if not keep.all():
        log.warning("Left out %d bands that are marked as bad.", np.count_nonzero(~keep))
    return target[keep]


def at_wavelengths(source: Source, target: np.ndarray, resample: np.ndarray | None) -> Source:
    """The source at ``store_wavelengths``. Integers stay integers unless bands are mixed."""
    own = np.asarray(source.wavelengths)
    if same_wavelengths(own, target):
        return source
    # Weights are found on the full grids, so that a band does not widen where its neighbour was dropped.
    full = np.sort(own if resample is None else resample)
    weights = resampling_matrix(own, full)[:, np.abs(np.subtract.outer(full, target)).argmin(axis=0)]
    weights[~source.good_bands] = 0
    if resample is None or np.all(np.count_nonzero(weights, axis=0) == 1):
        resampled = with_bands(source, weights.argmax(axis=0).tolist())
    else:
        used = np.flatnonzero(weights.any(axis=1))
        dtype = np.result_type(source.dtype, np.float64 if source.is_table else np.float32)
        mix = partial(_mix, used, (weights / weights.sum(axis=0))[used].astype(dtype))
        shape = (*source.shape[:2], len(target))
        resampled = replace(changed(source, mix), shape=shape, wavelengths=target, dtype=dtype)
    rows = max(READ_VALUES // (source.shape[1] * source.shape[2]), 1)
    return replace(resampled, wavelengths=target, reader=partial(_read_in_steps, resampled.reader, rows))


def _mix(used: np.ndarray, weights: np.ndarray, rows: Rows, start: int) -> Rows:
    with np.errstate(all="ignore"):  # Masked pixels may hold the largest float.
        return rows._replace(values=rows.values[..., used].astype(weights.dtype, copy=False) @ weights)


@contextmanager
def _read_in_steps(reader: Reader, rows: int) -> Iterator[Read]:
    with reader() as read:
        yield lambda start, stop: joined(
            [read(top, min(top + rows, stop)) for top in range(start, stop, rows)]
        )
