"""``fastsr crossval``."""

from pathlib import Path
from typing import Any

import click

from fastsr.cli import batches, options, scores
from fastsr.cli.help_groups import HeadedCommand, heading
from fastsr.cli.model_options import model_options


@click.command(cls=HeadedCommand)
@options.store
@batches.output
@click.option(
    "--models", metavar="LIST", help="Such as lr,pr:order=3.  [default: all that suit the channels]"
)
@click.option("--methods", metavar="LIST", help="How each is fitted.  [default: ls,ls-pc,rels,relad]")
@options.camera
@heading(
    "The experiment",
    click.option(
        "--scenes", multiple=True, metavar="GLOB", help="Scenes to deal into groups.  [default: all]"
    ),
    click.option(
        "--groups", multiple=True, metavar="FILE", help="Four times: the names of groups A, B, C and D."
    ),
    click.option(
        "--by-prefix", is_flag=True, help="Keep scenes whose names start with the same word in one group."
    ),
    click.option(
        "--paper", is_flag=True, help="The paper's recipe: no floor, no guard, its samples and Algorithm 1."
    ),
)
@heading(
    "The scores",
    scores.crop,
    scores.lights,
    click.option("--illuminants", metavar="LIST", help="Also give CIEDE2000 under these, such as D65,F2."),
    scores.observer,
    click.option("--example", metavar="SCENE", help="One more scene for the report to picture."),
)
@scores.predictions
@options.camera_and_light
@options.sensor
@model_options
@scores.running
def crossval(as_json: bool, **arguments: Any) -> None:
    """Cross-validate models and methods, and write a report.

    The scenes form four groups, and each of four trials trains on two, tunes on one and tests on the last.
    DIR gets report.html, its tables and figures for LaTeX, the scores as CSV and JSON, and the models.
    The same command resumes a stopped run.
    """
    from fastsr.api.crossval import crossval

    wrote = f"{Path(arguments['output'], 'report.html')}, with the scores and the models beside it"
    scores.print_scores(crossval(**arguments), as_json, wrote)
