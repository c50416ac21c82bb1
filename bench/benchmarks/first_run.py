"""The first commands after installing, which compile the kernels."""

import os
from pathlib import Path

import fastsr

from . import measure, scenes
from .measure import QUICK, RELEASE, Timing, benchmark


def _store(folder):
    """Ten scenes of CAVE's size: its own, where FASTSR_DATA has them."""
    if QUICK or not os.environ.get("FASTSR_DATA"):
        return scenes.mosaics(10, *(8, 8) if QUICK else (512, 512))
    fastsr.ingest(sorted(Path(os.environ["FASTSR_DATA"], "cave").iterdir()), folder / "cave.zarr")
    return folder / "cave.zarr"


def _first(job, words, env):
    """``words`` gives the command, from a folder for its output."""
    runs = []
    for run in measure.command, measure.released:
        with measure.scratch() as folder:
            runs.append(run(*words(folder), env=env | {"NUMBA_CACHE_DIR": str(folder / "kernels")}))
    return Timing(job, runs[0].seconds, RELEASE, runs[1].seconds)


def _first_runs(suffix, env):
    yield _first(f"The first `demo`{suffix}", lambda out: ("demo", out / "demo"), env)
    with measure.scratch(1) as folder:
        store = _store(folder)
        job = f"The first `train`, on ten scenes of 512 x 512, with each version's defaults{suffix}"
        yield _first(job, lambda out: ("train", "--store", store, "-o", out / "model.npz"), env)


@benchmark("Starting")
def track_first_runs():
    yield from _first_runs("", {})
    yield Timing("`fastsr --help`", measure.best(lambda: measure.command("--help"), 3).seconds)


@benchmark(None)
def track_narrow_vectors():
    """The same on the last of the instruction sets."""
    yield from _first_runs(*list(measure.instruction_sets().items())[-1])
