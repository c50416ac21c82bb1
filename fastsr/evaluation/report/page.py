"""The report: one HTML page that needs no network and runs no script."""

import platform
import shlex
from importlib.metadata import version
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from fastsr.evaluation.report import figures, published, tables
from fastsr.evaluation.results import Evaluation
from fastsr.optics.wavelengths import describe_wavelengths
from fastsr.version import VERSION

LIBRARIES = ("numpy", "scipy", "numba", "dask", "zarr")
_REPEATED = ("groups", "scenes", "predictions")
"""Options that are given once for each value. Other lists have commas."""


def command_of(evaluation: Evaluation) -> list[str]:
    """Its words, quoted for a shell."""
    settings = dict(evaluation.settings)
    words = ["crossval", "-o", "results"] if evaluation.groups else ["evaluate", *settings.pop("models")]
    for name, value in settings.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words += ["--no-guard"] * (not value) if name == "guard" else [option] * value
        elif name in _REPEATED:
            words += [word for one in value for word in (option, one)]
        elif value not in (None, [], ()):
            words += [option, ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
    return list(map(shlex.quote, ["fastsr", *words]))


def page_of(evaluation: Evaluation, paint: figures.Paint) -> bytes:
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    versions = {"fastsr": VERSION, "Python": platform.python_version()} | {n: version(n) for n in LIBRARIES}
    best = min(evaluation.results, key=lambda result: result.mrae)
    page = environment.from_string(template).render(
        evaluation=evaluation,
        store=Path(evaluation.settings["store"]).name,
        best=best,
        bands=describe_wavelengths(evaluation.wavelengths),
        left_out=tables.left_out(evaluation),
        theirs=published.is_their_experiment(evaluation),
        tables=tables.main_tables(evaluation),
        exposures=tables.exposure_table(evaluation),
        scenes=tables.scene_table(best),
        plots=[*figures.error_plots(evaluation), *figures.example_spectra(evaluation)],
        maps=figures.error_maps(evaluation, paint),
        command=command_of(evaluation),
        versions=", ".join(f"{name} {number}" for name, number in versions.items()),
        machine=f"{platform.system()} {platform.machine()}",
    )
    return page.encode(errors="replace")
