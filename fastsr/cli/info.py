"""``fastsr info``."""

import json
from collections.abc import Iterator
from typing import Any

import click

from fastsr.cli import options
from fastsr.cli.train_summary import held_out_in_words

MOST_LISTED = 8
COLUMNS = ("name", "layout", "shape", "dtype", "scale", "wavelengths", "floor", "peak")


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", callback=options.expand_patterns)
@options.combine(options.variable, options.as_json, options.verbosity)
def info(paths: tuple[str, ...], variable: str | None, as_json: bool) -> None:
    """Describe stores, models or input files."""
    from fastsr.api.info import info

    for path in paths:
        facts = info(path, variable=variable)
        click.echo(json.dumps(facts, indent=2) if as_json else "\n".join(_lines(facts)))


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    yield f"{facts['path']}: {facts['kind']}"
    for key, value in facts.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            known = [name for name in COLUMNS if any(row.get(name) is not None for row in value)]
            keys = known or list(value[0])
            rows = [keys, *([_words(name, row.get(name)) for name in keys] for row in value)]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            yield f"  {key:<18} {len(value)}"
            yield from ("    " + "  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
        elif key in ("wavelengths", "scale") or (key not in ("kind", "path") and value not in (None, [], {})):
            yield f"  {key.replace('_', ' '):<18} {_words(key, value)}"


def _words(key: str, value: Any) -> str:
    if value is None:
        return "unknown"
    if key == "held_out":
        return held_out_in_words(value)
    if key == "wavelengths":
        import numpy as np

        from fastsr.optics.wavelengths import describe_wavelengths

        return describe_wavelengths(np.array(value))
    if isinstance(value, dict):
        return ", ".join(f"{name} {_words(name, item)}" for name, item in value.items() if item is not None)
    if isinstance(value, list):
        more = f" and {len(value) - MOST_LISTED:,} more" * (len(value) > MOST_LISTED)
        return (" x " if key == "shape" else ", ").join(_words("", v) for v in value[:MOST_LISTED]) + more
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.5g}" if isinstance(value, float) else str(value)
