"""Any report as one HTML page, which needs no network, runs no script, and fits a phone and a printer."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from fastsr.evaluation.report import drawing
from fastsr.evaluation.report.blocks import Section
from fastsr.version import VERSION

LIBRARIES = ("numpy", "scipy", "numba", "dask", "zarr")


def render_page(title: str, headline: str, sections: Sequence[Section], call: Sequence[str]) -> bytes:
    """All text is escaped here. ``call`` is what ``words_of_call`` gives."""
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    versions = {"fastsr": VERSION, "Python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    page = environment.from_string(template).render(
        title=title,
        headline=headline,
        sections=sections,
        call=call,
        drawing=drawing,
        versions=", ".join(f"{name} {number}" for name, number in versions.items()),
        machine=f"{platform.system()} {platform.machine()}",
    )
    return page.encode(errors="replace")
