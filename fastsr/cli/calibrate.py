"""``fastsr calibrate``."""

import json
from typing import Any

import click

from fastsr.cli import options
from fastsr.cli.help_groups import HeadedCommand, heading

_CORNERS: dict[str, Any] = {"nargs": 4, "metavar": "ROW,COL ROW,COL ROW,COL ROW,COL"}


class _WithManyVerify(HeadedCommand):
    """Lets --verify take all the words after it, as from a shell's pattern. click's options take one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            if words[-2:-1] == ["--verify"] and not word.startswith("-"):
                words.append("--verify")
            words.append(word)
        return super().parse_args(ctx, words)


@click.command(cls=_WithManyVerify)
@click.argument("shots", metavar="SHOT...", nargs=-1, required=True)
@click.option(
    "--chart", required=True, metavar="classic|FILE", help="The chart: classic, or a table of spectra."
)
@click.option(
    "-o", "--output", metavar="FILE", default="model.npz", show_default=True, help="The model file."
)
@click.option("--report", metavar="FILE.html", help="Write a page that shows each patch and its error.")
@heading(
    "The chart",
    click.option("--grid", metavar="10x14", help="Its rows and columns.  [default: 4x6 for 24 patches]"),
    click.option(
        "--corners",
        help="The centres of the first patch, the end of its row, the last patch, and the start of the last "
        "row.  [default: a ColorChecker is looked for]",
        **_CORNERS,
    ),
    click.option(
        "--columns", metavar="NAMES", help="The columns of its table that are patches, as in 13:36."
    ),
    click.option("--resample", metavar="400:700:10", help="The model's bands.  [default: 400:700:10]"),
)
@options.capture_options
@heading("Reading the shots", options.encoding, options.scale, options.saturation, options.variable)
@heading(
    "A second chart",
    click.option(
        "--verify", multiple=True, metavar="SHOT...", help="A picture of a second chart, to score on."
    ),
    click.option("--verify-chart", metavar="classic|FILE", help="That chart."),
    click.option("--verify-grid", metavar="10x14", help="Its rows and columns."),
    click.option(
        "--verify-corners", help="Its corner patches.  [default: where the first chart's are]", **_CORNERS
    ),
)
@heading("Running", options.force, options.as_json, options.verbosity)
def calibrate(as_json: bool, **arguments: Any) -> None:
    """Make a model from a photograph of a chart.

    It gives the reflectance of whatever is photographed in the same light and exposure.
    """
    from fastsr.api.calibrate import calibrate
    from fastsr.charts.chart_report import errors_table
    from fastsr.evaluation.report.terminal import as_text

    done = calibrate(**arguments)
    if as_json:
        click.echo(json.dumps(done.describe(), indent=2))
        return
    usable = done.errors.patches.usable
    model = done.model
    click.echo(
        f"Fitted {usable.sum()} of {len(usable)} patches: {done.fit}, {model.channels} channels to "
        f"{len(model.wavelengths)} bands.\n\n{as_text(errors_table(done))}\n\n"
        f"Wrote {' and '.join(filter(None, (done.output, done.report)))}."
    )
