"""The options that shape a model and its fit, which ``train`` and ``crossval`` share."""

import click

from fastsr.cli import options
from fastsr.cli.help_groups import heading


def _switch_off(name: str, help: str) -> options.Decorator:
    """``--no-NAME``, for a keyword that is true by default. Click 8.3 misreads a flag_value of False."""
    return click.option(
        f"--no-{name}", name, is_flag=True, callback=lambda _, __, given: not given, help=help
    )


_fit = heading(
    "The fit",
    click.option(
        "--gamma", type=float, metavar="G", help="The penalty's weight.  [default: tuned on validation MRAE]"
    ),
    options.floor,
    click.option(
        "--solver",
        type=str.lower,
        metavar="newton|irls",
        help="For relad: to the optimum (the default), or the paper's Algorithm 1.",
    ),
    click.option(
        "--components", type=int, metavar="L", help="For pls.  [default: chosen on validation error]"
    ),
    _switch_off("guard", "The paper's bare map, whose spectra can be negative or wild."),
    _switch_off("augment", "Train the lattice on the data alone, with no varied copies of them."),
    click.option("--consistent", is_flag=True, help="Make each spectrum give back exactly its responses."),
    click.option(
        "--sample",
        type=int,
        metavar="PIXELS",
        help="Train on this many pixels of each scene.  [default: all]",
    ),
    click.option(
        "--validation-sample",
        type=int,
        metavar="PIXELS",
        help="The same for validation.  [default: --sample]",
    ),
)
_regressions = heading(
    "The size of a regression",
    click.option(
        "--order", type=int, metavar="N", help="For pr and rpr.  [default: 6, or 2 for over three channels]"
    ),
    click.option(
        "--intercept/--no-intercept",
        default=None,
        help="A constant term.  [default: only for pr over three channels]",
    ),
    click.option(
        "--nodes", type=int, metavar="N", help="For lattice, along each colour axis.  [default: 12]"
    ),
    click.option("--centres", type=int, metavar="N", help="For rbfn.  [default: 45]"),
    click.option(
        "--anchors", type=int, metavar="N", help="For aplus and aplusplus.  [default: 1024 and 8192]"
    ),
    click.option("--neighbours", type=int, metavar="N", help="Of each anchor.  [default: 8192 and 1024]"),
)
_network = heading(
    "The network, hscnn-r",
    click.option("--blocks", type=int, metavar="N", help="Its depth.  [default: 16]"),
    click.option("--filters", type=int, metavar="N", help="Its width.  [default: 64]"),
    click.option("--steps", type=int, metavar="N", help="The most steps to train.  [default: 20000]"),
    click.option("--patch-size", type=int, metavar="N", help="Pixels a side.  [default: 50]"),
    click.option("--batch-size", type=int, metavar="N", help="Patches a step.  [default: 64]"),
)
model_options = options.combine(_fit, _regressions, _network)
