"""``fastsr apply``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fastsr.choices import RENDERINGS
from fastsr.cli import batches, options
from fastsr.cli.help_groups import HeadedCommand, heading
from fastsr.io.formats import FORMATS

if TYPE_CHECKING:
    from fastsr.api.apply import Applied

WRITTEN = [name for name, format in FORMATS.items() if format.writer_name]

white = heading(
    "Other ways to give the white",
    click.option("--white-colour", metavar="R,G,B|FILE", help="A white that is known only up to a factor."),
    click.option("--card", metavar="ROW,COL,SIZE", help="The centre and side of a square on a grey card."),
    click.option("--card-reflectance", type=float, metavar="R", help="That card's.  [default: 0.18]"),
)
products = heading(
    "What is written",
    click.option("--camera", metavar="NAME|FILE", help="Write what the camera with these curves would see."),
    click.option(
        "--regions",
        metavar="LABELS|TABLE",
        help="Write mean spectra, for a picture of labels or a table of name, row, column and size.",
    ),
    click.option("--intervals", type=float, metavar="0.9", help="Also write bounds that hold this share."),
    click.option("--illuminant", metavar="NAME|FILE", help="The light for --render (D65) and --camera."),
    click.option("--channels", metavar="LIST", help="Pick and order the curves of --camera."),
    options.camera_wavelengths,
    click.option("--bits", type=options.one_of((8, 16, 32)), help="32 is floats.  [default: 32 for spectra]"),
)


@click.command(cls=HeadedCommand)
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@batches.output
@click.option(
    "--format",
    type=options.one_of(WRITTEN),
    help="Of the outputs.  [default: zarr for spectra, png or tiff for pictures, csv for tables]",
)
@click.option("--bands", metavar="450,550,650", help="Write only these wavelengths.")
@click.option("--render", type=options.one_of(RENDERINGS), help="Write a picture in this colour space.")
@click.option(
    "--white",
    metavar="R,G,B|FILE|auto|balanced",
    help="What a perfect white gives, in the file's values; or a table of picture names and those.",
)
@white
@products
@options.capture_options
@heading(
    "Reading the inputs",
    click.option(
        "--channel-order", metavar="B,G,R", help="The inputs' channels, if not in the model's order."
    ),
    options.encoding,
    options.scale,
    options.saturation,
    options.variable,
)
@options.running
def apply(as_json: bool, **arguments: Any) -> None:
    """Turn pictures, arrays or tables into spectra, or into bands, pictures or tables made of those.

    MODEL is a file from `fastsr train`, or srgb for ordinary photographs. Each INPUT is a file, a folder or a
    glob, and each file gives DIR/STEM.EXT. A bad input is named and skipped. Running the same command again
    does only what is missing.
    """
    from fastsr.api.apply import apply

    result = apply(**arguments)
    batches.print_batch(result, as_json, _summary(result))


def _summary(result: Applied) -> Iterator[str]:
    import numpy as np

    from fastsr.optics.wavelengths import describe_wavelengths

    camera = f"the camera {result.camera}" if result.camera else "measured responses"
    yield f"Model {result.model}, for {camera}."
    if result.whites:
        ways = dict.fromkeys(white["white_from"] for white in result.whites.values())
        values = {white["white"] for white in result.whites.values()}
        factors = {white["reflectance"] for white in result.whites.values()}
        shown = values.pop() if len(values) == 1 else "each picture's own"
        yield f"White: {shown} ({', '.join(ways)}). The reflectance is {max(factors)}."
    if result.wavelengths:
        yield f"Bands: {describe_wavelengths(np.array(result.wavelengths))}."
    else:
        yield f"Channels: {', '.join(result.channels)}."
    counts = {
        "saturated": result.saturated,
        "of an unfamiliar colour": result.unfamiliar,
        "too dark": result.too_dark,
        "not finite": result.not_finite,
        "masked": result.masked,
        "filled in": result.filled_in,
        "beyond the training range": result.beyond_range,
    }
    listed = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    yield f"Of {result.pixels:,} pixels: {listed or 'none flagged'}."
