"""``fastsr ingest``."""

import json
from dataclasses import asdict
from typing import Any

import click

from fastsr.choices import QUANTITIES
from fastsr.cli import options
from fastsr.cli.help_groups import HeadedCommand, heading
from fastsr.wording import counted


@click.command(cls=HeadedCommand)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@options.store
@options.wavelengths
@click.option("--quantity", type=options.one_of(QUANTITIES), help="What the spectra are.")
@heading(
    "Reading the spectra",
    click.option("--resample", metavar="400:700:10", help="The store's bands.  [default: the sources']"),
    options.scale,
    options.variable,
    click.option("--columns", metavar="NAMES", help="The columns to read of a table: headings, or 2,5:8."),
)
@heading(
    "Measured responses",
    click.option(
        "--responses", multiple=True, metavar="SOURCE", help="Measured responses, paired by name or row."
    ),
    options.encoding,
    click.option("--response-scale", type=float, metavar="S", help="The response that means 1.0."),
    click.option("--response-columns", metavar="NAMES", help="The channels in a table of responses."),
)
@options.capture_options
@options.running
def ingest(as_json: bool, **keywords: Any) -> None:
    """Put cubes, folders of bands or tables into a store.

    A SOURCE is a file, a folder or a glob. Run the command again to add scenes, or to finish after an
    interruption.
    """
    import numpy as np

    from fastsr.api.ingest import ingest
    from fastsr.optics.wavelengths import describe_wavelengths

    done = ingest(**keywords)
    facts = [
        describe_wavelengths(np.array(done.wavelengths)),
        done.quantity,
        done.channels and f"{done.channels} measured channels",
    ]
    kept = f" Kept {len(done.kept):,} finished earlier." * bool(done.kept)
    scenes = counted(len(done.added), "scene")
    words = f"Added {scenes} to {done.store}: {', '.join(map(str, filter(None, facts)))}.{kept}"
    click.echo(json.dumps(asdict(done), indent=2) if as_json else words)
