"""``fastsr train``."""

import json
from time import perf_counter
from typing import Any

import click

from fastsr.cli import options
from fastsr.cli.help_groups import HeadedCommand, heading
from fastsr.cli.model_options import model_options
from fastsr.cli.train_summary import band_table, summary
from fastsr.progress import log


@click.command(cls=HeadedCommand)
@click.option(
    "--store",
    metavar="STORE",
    help="A zarr store: a folder or an fsspec URL.  [default: built-in reflectances]",
)
@options.camera
@click.option(
    "--model",
    type=str.lower,
    metavar="NAME",
    help="auto (the default), lattice, lr, pr, rpr, rbfn, aplus, aplusplus or hscnn-r.",
)
@click.option(
    "-o", "--output", metavar="FILE", default="model.npz", show_default=True, help="The model file."
)
@options.camera_and_light
@heading(
    "The data",
    click.option("--train", multiple=True, metavar="GLOB", help="Scenes to train on.  [default: all]"),
    click.option(
        "--validate",
        multiple=True,
        metavar="GLOB",
        help="Scenes to tune on.  [default: held out, then trained on]",
    ),
    click.option("--resample", metavar="400:700:10", help="With no store, the model's bands."),
)
@options.sensor
@heading(
    "The fit",
    click.option(
        "--method",
        type=str.lower,
        metavar="NAME",
        help="ls, ls-pc, rels, relad, pls or wiener.  [default: relad, unless auto finds a better one]",
    ),
    options.seed,
)
@model_options
@options.running
def train(store: str | None, output: str, as_json: bool, force: bool, **settings: Any) -> None:
    """Train a model on the scenes of a store, or with none, on built-in reflectances."""
    from fastsr.api.train import train
    from fastsr.io.outputs import check_writable
    from fastsr.models.kinds import MODELS, REGRESSIONS

    path = check_writable(output, force)
    if settings["model"] in MODELS.keys() - REGRESSIONS:
        settings["checkpoint"] = path.with_name(f"{path.name}.checkpoint")
    start = perf_counter()
    model = train(store, **settings)
    model.save(check_writable(path, force))  # Again: a file may have appeared in the meantime.
    if checkpoint := settings.get("checkpoint"):
        checkpoint.unlink(missing_ok=True)
    for line in band_table(model):
        log.debug("%s", line)
    click.echo(
        json.dumps(model.describe()) if as_json else "\n".join(summary(model, path, perf_counter() - start))
    )
