"""``crossval`` against the separate commands that give the same cells, and at the paper's size."""

import json
from collections.abc import Iterator
from pathlib import Path

from fastsr.evaluation.crossval.groups import trials_of

from . import measure, scenes
from .measure import Figure, Run, benchmark

PAPER_HOURS = 4 * 220
"""Lin and Finlayson's Table 5 adds up to about 220 hours for each trial."""
MEMORY = 2
PAPER_CELLS = ("--models", "lr,rpr,aplus,rbfn,pr")
QUICK_CELLS = ("--models", "lr", "--methods", "rels")


def crossval(store: Path, output: Path, *options: str) -> Run:
    cells = QUICK_CELLS if measure.QUICK else options
    return measure.command("crossval", "--store", store, "-o", output, "--json", *cells)


def separately(store: Path, folder: Path, result: dict, trial: tuple) -> float:
    """The time of one cell's ``train`` and ``evaluate``, which must give the grid's scores."""

    def each(option: str, names: tuple[str, ...]) -> list[str]:
        return [word for name in names for word in (option, name)]

    _, training, validation, test = trial
    model, cell = folder / "model.npz", ("--model", result["model"], "--method", result["method"])
    split = *each("--train", training), *each("--validate", validation)
    trained = measure.command("train", "--store", store, *cell, *split, "-o", model, "--force")
    scored = measure.command("evaluate", model, "--store", store, *each("--scenes", test), "--json")
    alone = [scene["mrae"] for scene in json.loads(scored.output)["results"][0]["scenes"]]
    assert alone == [scene["mrae"] for scene in result["scenes"] if scene["scene"] in test]
    return trained.seconds + scored.seconds


def compile_kernels(*options: str) -> None:
    with measure.scratch() as folder:
        crossval(scenes.icvl_like(4, 12, 12), folder, *options)
        if not measure.QUICK:  # Only large data need samples by leverage, and gradient passes.
            for model in ("lr", "rpr", "rbfn", "pr"):
                options = "--model", model, "--gamma", "1e-3", "-o", f"{folder}/{model}.npz"
                measure.command("train", "--store", scenes.icvl_like(1), *options)


@benchmark
def track_sharing() -> Iterator[Figure]:
    """The paper's 20 cells. Trials are alike in size, so each cell runs apart in one, and counts 4 times."""
    shape, options = (20, 20) if measure.QUICK else (512, 512), PAPER_CELLS
    store = scenes.icvl_like(8, *shape)
    compile_kernels(*options)
    with measure.scratch() as folder:
        grid = crossval(store, folder, *options)
        found = json.loads(grid.output)
        trials = trials_of([tuple(group) for group in found["groups"]])
        apart = 4 * sum(
            separately(store, folder, one, trials[i % 4]) for i, one in enumerate(found["results"])
        )
        # The mean of a run before and a run after meets the same drift in the machine's speed.
        together = (grid.seconds + crossval(store, folder / "again", *options).seconds) / 2
    job = f"`crossval`, {len(found['results'])} cells x 4 trials, 8 scenes of {shape[0]} x {shape[1]}"
    yield measure.speedup(job, together, apart, "`train` and `evaluate`", 3)
    yield Figure(f"{job}: memory", grid.gibibytes, "GiB", at_most=MEMORY)


@benchmark
def track_paper_size() -> Iterator[Figure]:
    """The paper's 20 cells on every pixel of 200 scenes of ICVL's size."""
    store = scenes.icvl_like(8, 20, 20) if measure.QUICK else scenes.icvl_like(200)
    if not measure.QUICK:
        compile_kernels(*PAPER_CELLS)
    with measure.scratch(0.5) as folder:
        grid = crossval(store, folder, *PAPER_CELLS)
    results = json.loads(grid.output)["results"]
    job = f"`crossval`, {len(results)} cells x 4 trials, {len(results[0]['scenes'])} scenes of ICVL's size"
    detail = f"the paper's 20 cells took about {PAPER_HOURS} hours, on another machine and other pixels"
    yield Figure(job, grid.seconds / 60, "minutes", detail=detail)
    yield Figure(f"{job}: memory", grid.gibibytes, "GiB", at_most=MEMORY)
