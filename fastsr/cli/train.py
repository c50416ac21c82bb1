"""``fastsr train``."""

import json
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import click

from fastsr.cli import options

if TYPE_CHECKING:
    from fastsr.models.model import Model


def _what_it_takes(model: "Model") -> str:
    """A forgotten --camera, or curves in another order than the pictures', shows nowhere else."""
    pictures = "sRGB pictures" if model.encoding == "srgb" else "linear responses"
    channels = f", with the channels {', '.join(model.channel_names)}" if model.channel_names else ""
    if (camera := model.camera) is None:
        return f"It takes {pictures} like the store's measured ones{channels}."
    light = f" The training scenes were lit by {camera.illuminant}." if camera.illuminant else ""
    return f"It takes {pictures} of the camera {camera.name}{channels}.{light}"


def _summary(model: "Model", output: Path, seconds: float) -> str:
    about = model.describe()
    scenes, bands = len(about["scenes"]), len(about["wavelengths"])
    lines = [
        f"Trained {about['name']} ({about['terms']} terms, {about['channels']} channels to {bands} bands) on "
        f"{about['pixels']:,} pixels of {scenes} scene{'s' * (scenes != 1)} in {seconds:.1f} s. "
        f"Wrote {output}.",
        _what_it_takes(model),
    ]
    if "components" in about:
        lines.append(f"Components: {about['components']}.")
    if left_out := sum(about.get("left_out", ())):
        lines.append(
            f"Left out {left_out:,} values ({left_out / about['pixels'] / bands:.2%}) at or below the floor."
        )
    if "gap" in about:
        lines.append(f"{'nm':>8} {'gamma':>9} {'objective':>13} {'passes':>7} {'above the optimum':>18}")
        columns = (about[key] for key in ("wavelengths", "gamma", "objective", "passes", "gap"))
        for nm, gamma, objective, passes, gap in zip(*columns, strict=True):
            bound = "unknown" if gap is None else f"at most {gap:.3%}"
            lines.append(f"{nm:8g} {gamma:9.3g} {objective or 0:13.7g} {passes:7} {bound:>18}")
    elif any(about["gamma"]):
        low, high = min(about["gamma"]), max(about["gamma"])
        lines.append(f"Gamma: {low:.3g}." if low == high else f"Gamma: {low:.3g} to {high:.3g}, by band.")
    return "\n".join(lines)


@click.command()
@options.store
@click.option(
    "-o", "--output", metavar="FILE", default="model.npz", show_default=True, help="The model file."
)
@click.option(
    "--model",
    type=str.lower,
    metavar="NAME",
    help="lr, pr (the default), rpr, rbfn, aplus, aplusplus or lattice.",
)
@click.option(
    "--method",
    type=str.lower,
    metavar="NAME",
    default="relad",
    help="ls, ls-pc, rels, relad (the default), pls or wiener.",
)
@click.option(
    "--solver",
    type=str.lower,
    metavar="newton|irls",
    help="For relad: to the optimum (the default), or the paper's Algorithm 1.",
)
@click.option(
    "--order", type=int, metavar="N", help="For pr and rpr.  [default: 6, or 2 for over three channels]"
)
@click.option(
    "--intercept/--no-intercept",
    default=None,
    help="A constant term.  [default: only for pr over three channels]",
)
@click.option("--components", type=int, metavar="L", help="For pls.  [default: chosen on validation error]")
@click.option("--centres", type=int, metavar="N", help="For rbfn.  [default: 45]")
@click.option("--nodes", type=int, metavar="N", help="For lattice, along each colour axis.  [default: 12]")
@click.option("--anchors", type=int, metavar="N", help="For aplus and aplusplus.  [default: 1024 and 8192]")
@click.option("--neighbours", type=int, metavar="N", help="Of each anchor.  [default: 8192 and 1024]")
@options.camera
@options.sensor
@click.option("--train", multiple=True, metavar="GLOB", help="Scenes to train on.  [default: all]")
@click.option(
    "--validate",
    multiple=True,
    metavar="GLOB",
    help="Scenes to tune on.  [default: held out, then trained on]",
)
@click.option(
    "--gamma", type=float, metavar="G", help="The penalty's weight.  [default: tuned on validation MRAE]"
)
@options.floor
@options.guard
@options.consistent
@options.sample
@click.option(
    "--validation-sample", type=int, metavar="PIXELS", help="The same for validation.  [default: --sample]"
)
@options.seed
@options.workers
@options.scheduler
@options.as_json
@options.force
@options.verbosity
def train(store: str, output: str, as_json: bool, force: bool, **settings: Any) -> None:
    """Train a model on the scenes of a store."""
    from fastsr.api.train import train
    from fastsr.io.outputs import check_writable

    path = check_writable(output, force)
    start = perf_counter()
    model = train(store, **settings)
    model.save(check_writable(path, force))  # Again: a file may have appeared in the meantime.
    click.echo(json.dumps(model.describe()) if as_json else _summary(model, path, perf_counter() - start))
