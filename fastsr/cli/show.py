"""``fastsr show``."""

import json
from typing import Any

import click

from fastsr.choices import MAPS
from fastsr.cli import options
from fastsr.cli.help_groups import HeadedCommand, heading


@click.command(cls=HeadedCommand)
@click.argument("cube")
@click.option(
    "-o",
    "--output",
    metavar="PICTURE",
    help="A .png; for --bands, --map and --at also .svg or .pdf; for --at also .csv.",
)
@click.option("--bands", metavar="LIST|all", help="Draw the bands nearest these wavelengths: 450,550,650.")
@click.option(
    "--at",
    multiple=True,
    metavar="ROW,COLUMN",
    help="The spectrum at a point, counted from 0. Repeat it for more.",
)
@click.option("--map", type=options.one_of(MAPS), help="Draw the flags, or the width of the intervals.")
@heading(
    "Reading the cube",
    options.wavelengths,
    options.scale,
    click.option(
        "--variable", "--scene", metavar="NAME", help="The array or scene, where there are several."
    ),
)
@heading("Running", options.force, options.as_json, options.verbosity)
def show(as_json: bool, **arguments: Any) -> None:
    """Draw a cube in colour, its bands, its flags, or the spectra at points.

    With --at and no -o, the spectra are printed as CSV.
    """
    from fastsr.api.show import show
    from fastsr.io.json_values import for_json

    shown = show(**arguments)
    if as_json:
        click.echo(json.dumps(for_json(shown), indent=2))
    else:
        click.echo(f"Wrote {shown.picture}.\n" if shown.picture else shown.table(), nl=False)
