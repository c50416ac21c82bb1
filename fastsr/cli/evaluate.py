"""``fastsr evaluate``."""

from typing import Any

import click

from fastsr.cli import options, scores
from fastsr.cli.help_groups import HeadedCommand, heading


@click.command(cls=HeadedCommand)
@click.argument("model", nargs=-1, metavar="[MODEL]...", callback=options.expand_patterns)
@options.store
@click.option("--scenes", multiple=True, metavar="GLOB", help="Scenes to score.  [default: all]")
@click.option("--report", metavar="FILE.html", help="Also write a page with error maps and plots.")
@heading(
    "The conditions",
    scores.lights,
    click.option("--exposure", type=float, default=1.0, metavar="K", help="Multiply the scenes' light by K."),
    click.option(
        "--noise", type=float, metavar="SIGMA", help="Sensor noise, or 0.  [default: the model's own]"
    ),
    click.option(
        "--bits", type=int, metavar="N", help="The pictures' depth, or 0.  [default: the model's own]"
    ),
)
@heading(
    "The scores",
    options.floor,
    scores.crop,
    click.option(
        "--illuminants",
        metavar="LIST",
        help="Names or files to give CIEDE2000 under, or none.  [default: D65,F2 for reflectance]",
    ),
    scores.observer,
)
@scores.predictions
@scores.running
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Score models on the scenes of a store.

    Each scene gets its mean and 99th-percentile MRAE, RMSE, spectral angle and PSNR.
    Reflectance adds CIEDE2000.
    """
    from fastsr.api.evaluate import evaluate

    scores.print_scores(evaluate(**arguments), as_json, arguments["report"])
