"""What a command costs before it does any work."""

from . import measure, scenes
from .measure import QUICK, Figure, benchmark


def _least(run):
    return min(run().seconds for _ in range(1 if QUICK else 5))


@benchmark
def track_startup():
    yield Figure("`fastsr --help`", _least(lambda: measure.command("--help")), "s", at_most=0.2)
    bare = _least(lambda: measure.python("-c", "import numba, zarr, dask, click"))
    with measure.scratch() as folder:
        store, model = scenes.icvl_like(4, 16, 16), folder / "model.npz"
        measure.command("simulate", "--store", store, "-o", folder / "in")
        for name, *words in (
            ("train", "--store", store, "-o", model, "--force"),
            ("apply", model, folder / "in", "-o", folder / "out", "--force"),
            ("evaluate", model, "--store", store),
            ("ingest", folder / "out", "--store", folder / "new.zarr", "--force"),
            ("simulate", "--store", store, "-o", folder / "in", "--force"),
            ("info", store),
            ("show", folder / "out/scene_000.zarr", "-o", folder / "a.png", "--force"),
        ):
            ours = _least(lambda name=name, words=words: measure.command(name, *words))
            detail = f"{ours:.2f} s against {bare:.2f} s"
            yield Figure(f"A tiny `{name}`", ours - bare, "s over the bare imports", at_most=1, detail=detail)
