"""``fastsr simulate``."""

from typing import Any

import click

from fastsr.choices import PICTURE_BITS
from fastsr.cli import batches, options
from fastsr.cli.help_groups import HeadedCommand, heading


@click.command(cls=HeadedCommand)
@options.combine(options.store, batches.output, options.camera)
@click.option("--scenes", multiple=True, metavar="GLOB", help="Only these scenes.  [default: all]")
@options.camera_and_light
@heading(
    "The pictures",
    click.option(
        "--format",
        type=options.one_of(PICTURE_BITS),
        help="[default: png for three channels of integers, else tiff]",
    ),
    click.option(
        "--bits",
        type=options.one_of((8, 16, 32)),
        help="32 is floats, which are never clipped.  [default: 8 for srgb, else the most that fit]",
    ),
    click.option("--exposure", type=float, default=1.0, metavar="K", help="Multiply the light by K."),
)
@options.running
def simulate(as_json: bool, **arguments: Any) -> None:
    """Render a store's scenes through a camera into pictures.

    `fastsr apply` and `fastsr ingest --responses` read them back. A table gives a table.
    """
    from fastsr.api.simulate import simulate

    result = simulate(**arguments)
    kind = f"{result.bits}-bit {'sRGB-encoded' if result.encoding == 'srgb' else 'linear'}"
    clipped = f"{result.clipped_values:,} of {result.values:,} values were clipped."
    lines = [f"Channels {', '.join(result.channels)} of {result.camera}, {kind}. {clipped}"]
    if result.white:
        lines.append(f"A perfect white gives {','.join(f'{value:.6g}' for value in result.white)}, linear.")
    batches.print_batch(result, as_json, lines)
