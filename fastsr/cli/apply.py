"""``fastsr apply``."""

from typing import Any

import click

from fastsr.choices import SPECTRA_BITS
from fastsr.cli import batches, options
from fastsr.io.formats import FORMATS

WRITTEN = [name for name, format in FORMATS.items() if format.writer_name]


@click.command()
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@batches.output
@click.option("--format", type=options.one_of(WRITTEN), help="[default: zarr, and csv for tables]")
@click.option("--bits", type=options.one_of(SPECTRA_BITS), help="16 halves the size.  [default: 32]")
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
    camera = f"the camera {result.camera}" if result.camera else "measured responses"
    lines = [
        f"Model {result.model}, for {camera}.",
        f"Bands: {describe_wavelengths(np.array(result.wavelengths))}.",
        f"Of {result.pixels:,} pixels, {result.saturated:,} were saturated, {result.not_finite:,} not finite"
        f"{masked} and {result.beyond_range:,} beyond the training range.",
    ]
    batches.print_batch(result, as_json, lines)
