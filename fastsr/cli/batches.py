"""What the commands that fill a folder share."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import click

output = click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write to.")


def print_batch(batch: Any, as_json: bool, lines: Iterable[str]) -> None:
    """Print what became of a batch, and end with a failure if any input was skipped."""
    if as_json:
        click.echo(json.dumps(asdict(batch), indent=2))
    else:
        count = len(batch.written)
        wrote = batch.written[0] if count == 1 else f"{count:,} outputs in {batch.folder}"
        kept = f"; kept {len(batch.kept):,} finished earlier" if batch.kept else ""
        skipped = f"; skipped {len(batch.failed):,}" if batch.failed else ""
        click.echo("\n".join([f"Wrote {wrote}{kept}{skipped}.", *(lines if count else ())]))
    if batch.failed:
        click.get_current_context().exit(1)
