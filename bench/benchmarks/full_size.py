"""The paper's full size: every cell on 100 training and 50 validation scenes, through the command."""

from fastsr.training.settings import MODELS

from . import scenes
from .measure import QUICK, Figure, benchmark
from .training import train, unit

SCENES = 4 if QUICK else 150
SPLIT = "--validate", "scene_003" if QUICK else "scene_1*"
METHODS = "ls", "ls-pc", "rels", "relad"


def _figure(job, run, at_most=None):
    detail = f"{run.seconds:.0f} s, {run.gibibytes:.2f} GiB"
    return Figure(
        f"`train`, 100 + 50 scenes, {job}",
        run.seconds / unit(SCENES),
        "units",
        at_most=at_most,
        detail=detail,
    )


@benchmark
def track_cells():
    runs = {}
    for model in ["pr", "lattice"] if QUICK else MODELS:
        for method in METHODS:
            runs[model, method] = run = train(
                scenes.icvl_like(SCENES), *SPLIT, "--model", model, "--method", method
            )
            yield _figure(
                f"{MODELS[model].label} {method}", run, 3 if (model, method) == ("pr", "relad") else 8
            )
    yield Figure("The most memory of any cell", max(run.gibibytes for run in runs.values()), "GiB", at_most=2)
    ratio = runs["lattice", "relad"].seconds / runs["pr", "relad"].seconds
    yield Figure("Lattice RELAD, time", ratio, "x PR-RELAD", at_most=1)


@benchmark
def track_growth():
    """With default settings, so that the final fit uses every scene."""
    few, many = (train(scenes.icvl_like(count), "--workers", 2) for count in (2 if QUICK else 10, SCENES))
    detail = f"{many.seconds:.3g} s against {unit(SCENES):.3g} s"
    yield Figure(
        "`train`, PR-RELAD, 150 scenes", many.seconds / unit(SCENES), "units", at_most=3, detail=detail
    )
    yield Figure("Its peak memory, on two workers", many.gibibytes, "GiB", at_most=1.5)
    detail = f"{many.gibibytes:.2f} GiB against {few.gibibytes:.2f} GiB"
    yield Figure(
        "Its peak memory", many.gibibytes / few.gibibytes, "x 10 scenes", at_most=1.25, detail=detail
    )
    detail = f"{many.seconds:.3g} s against {few.seconds:.3g} s"
    yield Figure("Its time", many.seconds / few.seconds, "x 10 scenes", at_most=15, detail=detail)


@benchmark
def track_recipe():
    options = "--solver", "irls", "--sample", 100 if QUICK else 30000, *(("--order", 2) if QUICK else ())
    yield _figure("PR, `--solver irls --sample 30000`", train(scenes.icvl_like(SCENES), *SPLIT, *options))
