"""The options that several commands share, each declared once."""

import glob
import logging
import os
from collections.abc import Callable, Iterable
from typing import Any

import click

from fastsr.choices import ENCODINGS
from fastsr.cli.help_groups import heading
from fastsr.progress import display, log

Decorator = Callable[[Any], Any]


def combine(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def one_of(choices: Iterable[Any]) -> click.Choice:
    return click.Choice(tuple(choices), case_sensitive=False)


def expand_patterns(ctx: click.Context, argument: click.Parameter, words: tuple[str, ...]) -> tuple[str, ...]:
    """The files that these words match, as a POSIX shell would give them. Those of Windows do not."""
    paths = []
    for word in map(os.path.expanduser, words):
        paths += [word] if os.path.lexists(word) else sorted(glob.glob(word)) or [word]  # noqa: PTH207
    return tuple(paths)


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _set_verbosity(ctx: click.Context, option: click.Parameter, value: bool) -> None:
    ctx.meta[str(option.name)] = value
    quiet = ctx.meta.get("quiet")
    verbose = ctx.meta.get("verbose")
    log.handlers = [_Remarks()]
    log.setLevel(logging.DEBUG if verbose else logging.WARNING if quiet else logging.INFO)
    display.bars = not quiet


_level: dict[str, Any] = {"is_flag": True, "expose_value": False, "callback": _set_verbosity}
verbosity = combine(
    click.option("-q", "--quiet", help="Show no progress, and only the remarks that matter.", **_level),
    click.option("-v", "--verbose", help="Say what is being done.", **_level),
)
workers = click.option(
    "--workers", type=click.IntRange(min=1), metavar="N", help="Threads to use.  [default: all cores]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this dask.distributed scheduler.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force = click.option("--force", is_flag=True, help="Replace output that exists.")
running = heading("Running", force, workers, scheduler, as_json, verbosity)
store = click.option(
    "--store", required=True, metavar="STORE", help="A zarr store: a folder or an fsspec URL."
)
wavelengths = click.option(
    "--wavelengths", metavar="400:700:10", help="What the bands are, where the files do not say."
)
scale = click.option(
    "--scale", type=float, metavar="S", help="The input value that means 1.0, such as 4095 for 12 bits."
)
variable = click.option("--variable", metavar="NAME", help="The array to read, in files that hold several.")
encoding = click.option(
    "--encoding", type=one_of(ENCODINGS), help="How the responses are encoded, where that is in doubt."
)
saturation = click.option(
    "--saturation", type=float, metavar="LEVEL", help="The input value at which the camera clips."
)
capture_options = heading(
    "Several shots, darks and flats",
    click.option("--stack", metavar="A,B|1:16", help="Join the shots x_A and x_B into one picture x."),
    click.option("--dark", multiple=True, metavar="GLOB", help="Dark frames to take away, in quotes."),
    click.option("--flat", multiple=True, metavar="GLOB", help="Frames of an even white, in quotes."),
)
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seeds every random choice."
)
floor = click.option(
    "--floor",
    type=click.FloatRange(min=0),
    metavar="F",
    help="Leave true values at or below F out of relative errors.  [default: each scene's own]",
)
camera = click.option(
    "--camera", metavar="NAME|FILE", help="cie1964 (the default), cie1931, srgb, or a file of curves."
)
camera_wavelengths = click.option(
    "--camera-wavelengths", metavar="400:700:10", help="The points of the camera's curves, in a bare array."
)
camera_and_light = heading(
    "The camera and the light",
    click.option("--channels", metavar="LIST", help="Pick and order the file's curves: R,G1,B or 2,1,3."),
    click.option(
        "--illuminant",
        metavar="NAME|5000K|FILE",
        help="The light on reflectance data, such as D65 or the flat E. "
        "Training also takes any, its default for a file of curves.",
    ),
    camera_wavelengths,
)
sensor = heading(
    "A simulated sensor",
    click.option(
        "--noise", type=float, metavar="SIGMA", help="Add sensor noise: its deviation at full scale."
    ),
    click.option(
        "--bits", type=int, metavar="N", help="Clip and round the responses to this depth; 0 for none."
    ),
    click.option(
        "--stops", type=float, metavar="S", help="Vary the exposure by up to this many stops each way."
    ),
)
