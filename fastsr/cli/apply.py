"""``fastsr apply``."""

from typing import Any

import click

from fastsr.batch.formats import SPECTRA_BITS, SPECTRA_FORMATS
from fastsr.cli import batches, options


@click.command()
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@batches.output
@click.option("--format", type=options.one_of(SPECTRA_FORMATS), help="[default: zarr, and csv for tables]")
@click.option(
    "--bits", type=options.one_of(SPECTRA_BITS), default=32, help="16 halves the size.  [default: 32]"
)
@options.combine(options.encoding, options.scale, options.variable)
@options.combine(options.force, options.workers, options.scheduler, options.as_json, options.verbosity)
def apply(as_json: bool, **arguments: Any) -> None:
    """Turn pictures, arrays or tables into spectra.

    Each INPUT is a file, a folder or a glob, and each file gives DIR/STEM.EXT. A bad input is named and
    skipped. Running the same command again does only what is missing.
    """
    import numpy as np

    from fastsr.api.apply import apply
    from fastsr.optics.wavelengths import describe_wavelengths

    result = apply(**arguments)
    masked = f", {result.masked:,} masked" if result.masked else ""
    lines = [
        f"Bands: {describe_wavelengths(np.array(result.wavelengths))}.",
        f"Of {result.pixels:,} pixels, {result.saturated:,} were saturated, {result.not_finite:,} not finite"
        f"{masked} and {result.beyond_range:,} beyond the training range.",
    ]
    batches.print_batch(result, as_json, lines)
