"""What ``evaluate`` and ``crossval`` share."""

import json
from typing import Any

import click

from fastsr.cli import options
from fastsr.cli.help_groups import heading

crop = click.option(
    "--crop", type=int, default=0, metavar="PIXELS", help="Leave this border of each scene out of the scores."
)
lights = click.option(
    "--lights",
    metavar="LIST",
    help="Lamps to score under, such as A,FL2,lamps.csv.  [default: eight, for a model of any light]",
)
observer = click.option(
    "--observer", default="cie1964", metavar="NAME", help="For CIEDE2000: cie1964 (the default) or cie1931."
)
predictions = heading(
    "Another method's cubes",
    click.option(
        "--predictions",
        multiple=True,
        metavar="DIR",
        help="Also score these cubes from another method, each named after its scene.",
    ),
    click.option("--scale", type=float, metavar="S", help="The value in the predictions that means 1.0."),
    options.variable,
)
running = options.combine(heading("Running", options.seed), options.running)


def print_scores(evaluation: Any, as_json: bool, wrote: str | None) -> None:
    from fastsr.evaluation.report.score_report import summary_text

    if as_json:
        click.echo(json.dumps(evaluation.describe()))
    else:
        click.echo(summary_text(evaluation) + (f"\n\nWrote {wrote}." if wrote else ""))
