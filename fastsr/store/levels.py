"""A scene's floor and peak, as a reduction over its chunks: ``histogram``, ``merge``, ``levels``."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastsr.store.scene import Chunk, Levels, Scene

FEW = 16384
"""Up to this many values, sorting them is quicker than clearing and scanning the bins."""


class Histogram(NamedTuple):
    """The stored values of valid pixels. Negative values count as zero."""

    values: np.ndarray
    """Distinct and rising: exact for integers, and the middles of bins 0.1% wide for floats."""
    counts: np.ndarray
    peak: float
    response_peak: float | None


def _extremes(chunk: Chunk) -> tuple[list[float], bool]:
    """The largest value of the spectra and of any responses, and whether all values are finite."""
    arrays = [array for array in (chunk.spectra, chunk.responses) if array is not None]
    peaks = [float(array.max(initial=0)) for array in arrays]
    lows = [float(array.min(initial=0)) for array in arrays if array.dtype.kind == "f"]
    return peaks, bool(np.isfinite(peaks + lows).all())


def _keep(chunk: Chunk, valid: np.ndarray) -> Chunk:
    return Chunk(0, chunk.spectra[valid], None if chunk.responses is None else chunk.responses[valid])


def _count(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if values.size <= FEW:
        return np.unique(np.maximum(values, 0), return_counts=True)
    from fastsr.kernels.levels import FLOAT_BINS, SHIFT, count_floats, count_integers

    if values.dtype.kind == "u":
        counts = np.zeros(1 << 8 * values.itemsize, np.uint32)
        count_integers(values, counts)
        bins = np.flatnonzero(counts > 0)
        return bins, counts[bins]
    counts = np.zeros(FLOAT_BINS, np.uint32)
    with np.errstate(over="ignore"):  # Values so large are refused, by the scene's peak.
        count_floats(values.astype(np.float32, copy=False).view(np.int32), counts)
    bins = np.flatnonzero(counts > 0)  # Booleans are scanned several times as fast.
    middles = np.where(bins > 0, (bins << SHIFT) + (1 << SHIFT - 1), 0)
    return middles.astype(np.int32).view(np.float32), counts[bins]


def histogram(chunk: Chunk) -> Histogram:
    """Count a chunk's values, leaving out the pixels that are masked or not finite."""
    if chunk.mask is not None and not chunk.mask.all():
        chunk = _keep(chunk, chunk.mask)
    peaks, finite = _extremes(chunk)
    if not finite:
        valid = np.isfinite(chunk.spectra).all(axis=1)
        if chunk.responses is not None:
            valid &= np.isfinite(chunk.responses).all(axis=1)
        chunk = _keep(chunk, valid)
        peaks, _ = _extremes(chunk)
    values, counts = _count(chunk.spectra.ravel())
    return Histogram(values, counts.astype(np.int64), peaks[0], (*peaks, None)[1])


def merge(parts: Sequence[Histogram]) -> Histogram:
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    counts = np.concatenate([part.counts for part in parts])
    if values.dtype.kind == "f":
        order = np.argsort(values, kind="stable")  # A stable sort merges sorted runs in linear time.
        firsts = np.flatnonzero(np.diff(values[order], prepend=-1))
        values = values[order[firsts]]
        counts = np.add.reduceat(counts[order], firsts)
    else:
        totals = np.bincount(values, counts).astype(np.int64)
        values = np.flatnonzero(totals > 0)
        counts = totals[values]
    response_peaks = [part.response_peak for part in parts if part.response_peak is not None]
    peak = max(part.peak for part in parts)
    return Histogram(values, counts, peak, max(response_peaks, default=None))


def _quantile(counted: Histogram, fraction: float) -> float:
    """As ``numpy.quantile`` interpolates."""
    if not counted.counts.size:
        return 0.0
    ends = np.cumsum(counted.counts)
    rank = fraction * (ends[-1] - 1)
    low, high = counted.values[np.searchsorted(ends, [np.floor(rank), np.ceil(rank)], side="right")].tolist()
    return float(low + (high - low) * (rank % 1))


def levels(counted: Histogram, scene: Scene) -> Levels:
    """The levels of a scene, from the histogram of all its chunks. They are zero if no pixel is valid."""
    floor = min(_quantile(counted, 0.999) / 1000, _quantile(counted, 0.5) / 10)
    response_peak = None if counted.response_peak is None else counted.response_peak / scene.response_scale
    return Levels(floor / scene.scale, counted.peak / scene.scale, response_peak)
