"""``fastsr show``."""

import json
import math
from typing import Any

import click

from fastsr.cli import options


@click.command()
@click.argument("cube")
@click.option(
    "-o",
    "--output",
    metavar="PICTURE",
    help="A .png; for --bands and --at also .svg or .pdf; for --at also .csv.",
)
@click.option("--bands", metavar="LIST|all", help="Draw the bands nearest these wavelengths: 450,550,650.")
@click.option(
    "--at",
    multiple=True,
    metavar="ROW,COLUMN",
    help="The spectrum at a point, counted from 0. Repeat it for more.",
)
@options.wavelengths
@options.scale
@click.option("--variable", "--scene", metavar="NAME", help="The array or scene, where there are several.")
@options.combine(options.force, options.as_json, options.verbosity)
def show(as_json: bool, **arguments: Any) -> None:
    """Draw a cube in colour, its bands, or the spectra at points.

    With --at and no -o, the spectra are printed as CSV.
    """
    from fastsr.api.show import show

    shown = show(**arguments)
    if as_json:
        spectra = {
            name: [v if math.isfinite(v) else None for v in values] for name, values in shown.spectra.items()
        }
        click.echo(json.dumps(vars(shown) | {"spectra": spectra}, indent=2))
    else:
        click.echo(f"Wrote {shown.picture}.\n" if shown.picture else shown.table(), nl=False)
