"""The lattice against the other models, in the four trials on the CAVE scenes that FASTSR_DATA names."""

import os
from pathlib import Path

import fastsr

from . import measure, scenes
from .measure import QUICK, Figure, benchmark

CASES = (0, None), (1, None), (2, None), (0, "Nikon_D7000_ssf.csv")
"""The seed that groups the scenes, and the camera."""


def _case(store, folder, job, **options):
    def results(name, **more):
        return fastsr.crossval(store, folder / name, **options, **more).results

    (paper,) = results("bare", models="pr", methods="rels", guard=False)
    *others, lattice = results("guarded", methods="rels") + results(
        "guarded", models="rpr,pr,lattice", methods="relad"
    )
    others = [other for other in others if other.model != "lattice"]
    ours, theirs = lattice.mean("mrae"), paper.mean("mrae")
    yield Figure(
        f"{job}: MRAE",
        100 - 100 * ours / theirs,
        "% under bare PR-RELS",
        detail=f"{ours:.4f} against {theirs:.4f}",
    )
    for score, name in (("mrae", "MRAE"), ("mrae_p99", "99th percentile")):
        rival = min(others, key=lambda other, score=score: other.mean(score))
        ours, theirs = lattice.mean(score), rival.mean(score)
        yield Figure(
            f"{job}: {name}",
            ours / theirs,
            f"x {rival.name}",
            detail=f"{ours:.4f} against {theirs:.4f}",
        )
    half, usual, twice = lattice.mean("by_exposure")
    yield Figure(f"{job}: MRAE at half the exposure", half / usual, "x")
    yield Figure(f"{job}: MRAE at twice the exposure", twice / usual, "x")


@benchmark(None)
def track_lattice():
    if QUICK or not os.environ.get("FASTSR_DATA"):
        with measure.scratch() as folder:
            yield from _case(scenes.icvl_like(4, 16, 16), folder, "Lattice, synthetic scenes")
        return
    data = Path(os.environ["FASTSR_DATA"])
    with measure.scratch(2) as folder:
        store = folder / "cave.zarr"
        fastsr.ingest(sorted((data / "cave").iterdir()), store)
        for case, (seed, camera) in enumerate(CASES):
            job = f"Lattice, seed {seed}, {'Nikon D7000' if camera else 'CIE 1964'}"
            yield from _case(
                store, folder / str(case), job, seed=seed, camera=camera and data / "cameras" / camera
            )
