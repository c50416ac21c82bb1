"""One input through a model and into one output, a few rows at a time."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.batch.runner import Job, Maker
from fastsr.errors import FastsrError
from fastsr.io.opening import open_file
from fastsr.io.scratch import scratch
from fastsr.io.source import Hints, Read, Rows, Source, usual_scale
from fastsr.io.writers.canvas import Canvas, Sheet
from fastsr.kernels.outputs import quantise, survey
from fastsr.models.model import Model
from fastsr.optics import srgb
from fastsr.progress import progress
from fastsr.store.grid import chunk_dtype
from fastsr.threads import checkpoint, thread_pool
from fastsr.version import VERSION

BLOCK_VALUES = 1 << 19
"""Responses are read in blocks of about this many values."""
MAX_ROW_BYTES = 1 << 28


@dataclass(kw_only=True)
class Counts:
    pixels: int = 0
    masked: int = 0
    saturated: int = 0
    not_finite: int = 0
    beyond_range: int = 0
    clipped_values: int = 0
    """Values that 16 bits could not hold."""


@dataclass(kw_only=True)
class Tally(Counts):
    peak: float = 0.0
    """The largest response, scaled and linear."""
    remarks: tuple[str, ...] = ()


def add_counts(parts: Sequence[Counts], into: Counts) -> None:
    for count in fields(Counts):
        setattr(into, count.name, sum(getattr(part, count.name) for part in parts))


def total(tallies: Sequence[Tally]) -> Tally:
    remarks = dict.fromkeys(remark for tally in tallies for remark in tally.remarks)
    whole = Tally(peak=max((tally.peak for tally in tallies), default=0.0), remarks=tuple(remarks))
    add_counts(tallies, whole)
    return whole


@lru_cache(1024)
def _decoded(value: float, scale: float) -> float:
    return float(srgb.decode(np.array(value), scale))


class _Reading(NamedTuple):
    """How an input's values are taken, and the limits that its pixels are counted against, unscaled."""

    scale: float
    encoding: str
    low: np.ndarray
    high: np.ndarray
    full: float


@dataclass(frozen=True)
class Reconstruction(Maker):
    model: Model
    hints: Hints
    encoding: str | None
    scale: float | None
    dtype: np.dtype
    output_scale: float | None
    """The integer that means 1.0, where ``dtype`` is uint16."""
    _readings: dict[tuple, _Reading] = field(default_factory=dict)

    def _encoding_of(self, raster: Source) -> str:
        expected, eight_bits = self.model.encoding, raster.dtype == np.uint8
        if self.encoding is not None:
            return self.encoding
        if expected == "srgb" and raster.encoding in ("srgb", "linear"):
            return "srgb" if eight_bits else raster.encoding
        if expected == "linear" and not raster.may_be_encoded:
            return "linear"
        raise FastsrError(
            f"{raster.path} is a picture of {8 * raster.dtype.itemsize} bits, which may be sRGB-encoded or "
            f"linear, and the model was trained for {expected} ones. Say which "
            "with --encoding srgb or --encoding linear. For ordinary photographs, train with --camera srgb."
        )

    def _scale_of(self, raster: Source) -> float:
        trained, stated = self.model.scale, raster.scale != usual_scale(raster.dtype)
        if self.scale is not None:
            return self.scale
        if raster.dtype.kind == "f" and not stated:
            return self.model.float_scale
        if trained is None or stated:
            if raster.scale is not None:
                return raster.scale
            problem = "which has no usual full scale"
        elif (raster.dtype.itemsize == 1) == (trained <= 255):
            return trained
        else:
            problem = f"and the model was trained on pictures with a full scale of {trained:g}"
        raise FastsrError(
            f"{raster.path} holds {raster.dtype}, {problem}. Give the value that means 1.0 as --scale."
        )

    def _reading(self, raster: Source) -> _Reading:
        if raster.shape[2] != self.model.channels:
            spectra = raster.shape[2] == len(self.model.wavelengths)
            raise FastsrError(
                f"{raster.path} has {raster.shape[2]} channels, and the model takes {self.model.channels}. "
                "Give responses from the camera that the model was trained for."
                + " If these are spectra, `fastsr evaluate` scores the model on a store of them."
                * spectra
            )
        key = scale, encoding, whole = (
            self._scale_of(raster),
            self._encoding_of(raster),
            raster.dtype.kind != "f",
        )
        if key not in self._readings:
            limits = np.array(self.model.range, float)
            low, high = (srgb.encode(limits) if encoding == "srgb" else limits) * scale
            slack = 0.5 if whole else 1e-6 * np.abs(high)  # Rounding does not take a pixel out of range.
            full = scale if whole or scale != 1 else np.inf  # Plain floats have no ceiling.
            self._readings[key] = _Reading(scale, encoding, low - slack, high + slack, float(full))
        return self._readings[key]

    def _write_block(self, top: int, block: Rows, reading: _Reading, canvas: Canvas) -> Tally:
        values, mask = np.asarray(block.values, chunk_dtype(block.values.dtype)), block.mask
        valid = values.reshape(-1, values.shape[2]) if mask is None else values[mask]
        saturated, not_finite, beyond, peak = survey(valid, reading.low, reading.high, reading.full)
        clipped = 0
        for start in range(0, len(values), canvas.height):
            checkpoint()
            piece = values[start : start + canvas.height]
            spectra = scratch("reconstructed", (*piece.shape[:2], canvas.sheet.shape[2]), np.float32)
            self.model.apply(piece, spectra, scale=reading.scale, encoding=reading.encoding, workers=1)
            if mask is not None:
                spectra[~mask[start : start + canvas.height]] = np.nan
            if self.output_scale is not None:
                levels = scratch("quantised", spectra.shape, np.uint16)
                clipped += quantise(
                    spectra.ravel(), self.output_scale, Sheet.no_data - 1, Sheet.no_data, levels.ravel()
                )
                spectra = levels
            canvas.write(top + start, spectra.astype(self.dtype, copy=False))
        pixels = values.shape[0] * values.shape[1]
        peak = peak / reading.scale if reading.encoding == "linear" else _decoded(peak, reading.scale)
        return Tally(
            pixels=pixels,
            masked=pixels - len(valid),
            saturated=saturated,
            not_finite=not_finite,
            beyond_range=beyond,
            clipped_values=clipped,
            peak=peak,
        )

    def _write_all(
        self, read: Read, reading: _Reading, canvas: Canvas, threads: int, title: str
    ) -> list[Tally]:
        rows, columns, _ = canvas.sheet.shape
        height = canvas.height * max(1, BLOCK_VALUES // (canvas.height * columns * self.model.channels))
        tops = range(0, rows, height)
        if threads == 1 or canvas.in_order or len(tops) == 1:
            return [self._write_block(top, read(top, top + height), reading, canvas) for top in tops]
        waiting, lock = iter(tops), threading.Lock()

        def next_block(_: int) -> Tally:
            with lock:  # Files are read from the top down, while other threads compute and write.
                top = next(waiting)
                block = read(top, top + height)
            return self._write_block(top, block, reading, canvas)

        tallies = []
        with thread_pool(threads) as pool, progress(title, len(tops)) as advance:
            for tally in pool.map(next_block, tops):
                tallies.append(tally)
                advance()
        return tallies

    def prepare(self, job: Job) -> Source:
        return job.payload if isinstance(job.payload, Source) else open_file(Path(job.payload), self.hints)

    def write(self, job: Job, raster: Source, paths: list[str], threads: int) -> Tally:
        reading = self._reading(raster)
        sheet = Sheet(
            shape=(*raster.shape[:2], len(self.model.wavelengths)),
            dtype=self.dtype,
            source=f"Reconstructed by fastsr {VERSION} with model {self.model.fingerprint}",
            wavelengths=self.model.wavelengths,
            quantity=self.model.quantity,
            scale=self.output_scale,
            is_table=raster.is_table,
            sample_names=raster.sample_names,
            map_info=raster.map_info,
        )
        if sheet.row_bytes > MAX_ROW_BYTES:
            raise FastsrError(
                f"{raster.path} has rows of {raster.shape[1]:,} pixels, and a row of spectra may take only "
                f"{MAX_ROW_BYTES >> 20} MiB. If it is a list of pixels, save it with one in each row."
            )
        with raster.open() as read, job.canvas(paths, sheet) as canvas:
            tallies = self._write_all(read, reading, canvas, threads, job.name)
        tallies[0].remarks = raster.remarks
        return tallies[0] if len(tallies) == 1 else total(tallies)
