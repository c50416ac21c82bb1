"""``fastsr apply``: a batch of pictures, arrays or tables to files of spectra."""

import math
import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fastsr.batch.formats import SPECTRA_BITS, SPECTRA_FORMATS
from fastsr.batch.planning import plan_jobs
from fastsr.batch.reconstruction import Counts, Reconstruction, Tally, add_counts, total
from fastsr.batch.runner import Batch, output_folder, run_batch
from fastsr.choices import ENCODINGS, check_choice
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs
from fastsr.io.source import Hints, check_positive
from fastsr.io.stamps import digest
from fastsr.models.model import Model, load
from fastsr.progress import log

MOST_REMARKS = 10
FAR_SHARE = 0.25
DARK_SHARE = 0.1
"""A batch is far from the training range if so many of its pixels are beyond it, or if its peak is so low."""


@dataclass
class Applied(Counts, Batch):
    """The counts are of the pixels that this run wrote."""

    wavelengths: list[float] = field(default_factory=list)


def _sixteen_bits(model: Model, format: str | None) -> tuple[np.dtype, float | None]:
    """The type of the output, and the integer that means 1.0."""
    brightest = np.asarray(model.range, np.float32)[1:]
    peak = np.abs(model.apply(brightest, scale=1.0, encoding="linear", workers=1)).max() or 1.0
    if format != "npy":  # A power of two that leaves room for two to four times that spectrum.
        return np.dtype("uint16"), 2.0 ** math.floor(math.log2(2**15 / peak))
    if not 2**-7 < peak < 2**14:  # NumPy's format has no place for a scale.
        raise FastsrError(
            f"This model's spectra reach about {peak:.2g}, which is out of float16's range. "
            "Leave out --bits, or choose a --format that records a scale."
        )
    return np.dtype("float16"), None


def _remark(tally: Tally, model: Model) -> None:
    for remark in tally.remarks[:MOST_REMARKS]:
        log.warning("%s", remark)
    counted, trained = tally.pixels - tally.masked - tally.not_finite, float(np.max(model.range))
    cure = "Check --scale and --encoding, and that the model is for this camera."
    if counted and tally.peak < DARK_SHARE * trained:
        log.warning(
            "The batch is far below the training range: it peaks at %.3g, not %.3g. %s",
            tally.peak,
            trained,
            cure,
        )
    elif tally.beyond_range > FAR_SHARE * counted:
        log.warning(
            "%.0f%% of the pixels are beyond the training range. %s", 100 * tally.beyond_range / counted, cure
        )
    if tally.clipped_values:
        log.warning(
            "%d values were negative or too large for --bits 16, and were clipped.", tally.clipped_values
        )


def apply(
    model: Model | str | os.PathLike[str],
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    bits: int = 32,
    encoding: str | None = None,
    scale: float | None = None,
    variable: str | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Applied:
    """Reconstruct every input into ``output/STEM.EXT``: zarr by default, and CSV for tables.

    Outputs that an earlier run finished with the same model, options and input are kept. A bad input raises
    nothing: it is logged, and listed in the result's ``failed``.
    """
    check_choice("--format", format, SPECTRA_FORMATS)
    check_choice("--bits", bits, SPECTRA_BITS)
    check_choice("--encoding", encoding, ENCODINGS)
    check_positive("--scale", scale)
    model = model if isinstance(model, Model) else load(model)
    result = Applied(str(output_folder(output)), wavelengths=model.wavelengths.tolist())
    hints = Hints(bands=model.channels, variable=variable, channels=model.channel_names)
    jobs = plan_jobs(inputs, hints, format, result)
    if bits == 16 and any(job.canvas.suffixes == (".csv",) for job in jobs):
        raise FastsrError(
            "CSV is text, and has no 16-bit form. Leave out --bits, or choose another --format."
        )
    dtype, output_scale = (np.dtype("float32"), None) if bits == 32 else _sixteen_bits(model, format)
    scale = scale and float(scale)
    make = Reconstruction(model, replace(hints, at_once=True), encoding, scale, dtype, output_scale)
    recipe = f"{model.fingerprint} {bits} {encoding} {scale} {variable} {digest(model.channel_names)}"
    tally = total(
        run_batch(jobs, make, result, recipe=recipe, force=force, workers=workers, scheduler=scheduler)
    )
    add_counts([tally], result)
    _remark(tally, model)
    return result
