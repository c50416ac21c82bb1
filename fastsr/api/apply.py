"""``fastsr apply``: a batch of pictures, arrays or tables to files of spectra."""

import os
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from fastsr.batch.apply import Reconstructor
from fastsr.batch.plan import BatchResult, output_folder, plan_inputs
from fastsr.batch.products import cubes
from fastsr.batch.runner import run_batch
from fastsr.choices import ENCODINGS, check_choice
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs
from fastsr.io.source import Hints, check_positive
from fastsr.io.stamps import digest
from fastsr.models.model import Model, load
from fastsr.progress import log

FAR_SHARE = 0.25
"""A batch with this share of its pixels beyond the training range is remarked on."""


@dataclass
class Applied(BatchResult):
    """The counts are of the pixels that this run wrote."""

    model: str = ""
    """The model's ID, which its outputs carry too."""
    camera: str | None = None
    wavelengths: list[float] = field(default_factory=list)
    pixels: int = 0
    masked: int = 0
    saturated: int = 0
    not_finite: int = 0
    beyond_range: int = 0
    clipped_values: int = 0
    """Values that integers could not hold."""


def _remark(counts: Counter[str]) -> None:
    counted = counts["pixels"] - counts["masked"] - counts["not_finite"]
    cure = "Check --scale and --encoding, and that the model is for this camera."
    if counted and not counts["bright_blocks"]:
        log.warning("The batch is far below the training range: it stays under a tenth of it. %s", cure)
    elif counts["beyond_range"] > FAR_SHARE * counted:
        share = 100 * counts["beyond_range"] / counted
        log.warning("%.0f%% of the pixels are beyond the training range. %s", share, cure)
    if clipped := counts["clipped_values"]:
        log.warning("%d values were negative or too large for --bits 16, and were clipped.", clipped)


def apply(
    model: Model | str | os.PathLike[str],
    inputs: Inputs,
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    bits: int | None = None,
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
    check_choice("--encoding", encoding, ENCODINGS)
    check_positive("--scale", scale)
    scale = scale and float(scale)
    model = model if isinstance(model, Model) else load(model)
    product = cubes(model, format, bits)
    result = Applied(
        str(output_folder(output)),
        model=model.fingerprint,
        camera=model.camera.name if model.camera else None,
        wavelengths=model.wavelengths.tolist(),
    )
    hints = Hints(bands=model.channels, variable=variable, channels=model.channel_names)
    planned = plan_inputs(inputs, hints, result)
    if bits == 16 and any(product.suited(one.is_table).format == "csv" for one in planned):
        raise FastsrError(
            "CSV is text, and has no 16-bit form. Leave out --bits, or choose another --format."
        )
    recipe = digest((model.fingerprint, product.header.dtype.name, encoding, scale, hints))
    reconstructor = Reconstructor(model, product, encoding, scale, recipe)
    counts = run_batch(planned, reconstructor, result, force=force, workers=workers, scheduler=scheduler)
    _remark(counts)
    vars(result).update({name: counts[name] for name in vars(result).keys() & counts})
    return result
