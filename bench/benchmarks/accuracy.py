"""How accurate the models are: trained on ten CAVE scenes in FASTSR_DATA, and tested on ten others."""

import os
from pathlib import Path

import numpy as np

import fastsr

from . import measure, scenes
from .measure import QUICK, Figure, benchmark

FLOOR = 1e-3
MODELS = {
    "the default": {},
    "--no-augment": {"augment": False},
    "--model pr": {"model": "pr"},
    "--model aplusplus --method rels": {"model": "aplusplus", "method": "rels"},
    "--model aplus --method rels": {"model": "aplus", "method": "rels"},
    "--model rbfn": {"model": "rbfn"},
    "--model rpr --method rels": {"model": "rpr", "method": "rels"},
    "--model pr --method rels --no-guard": {"model": "pr", "method": "rels", "guard": False},
    "--model lr": {"model": "lr"},
    "--model lr --method ls": {"model": "lr", "method": "ls"},
}


def stores(folder: Path) -> tuple[Path, Path]:
    """To train on, and to test on."""
    if QUICK or not os.environ.get("FASTSR_DATA"):
        return scenes.icvl_like(4, 16, 16), scenes.icvl_like(2, 24, 24)
    for name in "cave", "cave-half":
        sources = sorted(Path(os.environ["FASTSR_DATA"], name).iterdir())
        fastsr.ingest(sources, folder / f"{name}.zarr", quantity="reflectance")
    return folder / "cave.zarr", folder / "cave-half.zarr"


def figure(job: str, model: fastsr.Model, test: Path) -> Figure:
    (result,) = fastsr.evaluate(model, test, floor=FLOOR).results
    detail = f"99th percentile {result.mrae_p99:.3f}, RMSE {result.rmse:.4f}"
    return Figure(job, result.mrae, "MRAE", detail)


@benchmark(None)
def track_models():
    with measure.scratch(1) as folder:
        training, test = stores(folder)
        for job, options in list(MODELS.items())[-1 if QUICK else 0 :]:
            yield figure(job, fastsr.train(training, **options), test)


@benchmark(None)
def track_faulty_training_data():
    """The default model, on a quarter of the pixels held as floats."""
    import zarr

    random = np.random.default_rng(0)

    def with_hot_value(cube: np.ndarray, first: bool) -> np.ndarray:
        cube[5, 5, 5] = 1e6 if first else cube[5, 5, 5]
        return cube

    faults = {
        "clean": lambda cube, first: cube,
        "one value of 1e6": with_hot_value,
        "noise of 0.01": lambda cube, first: cube + random.normal(0, 0.01, cube.shape).astype(np.float32),
    }
    with measure.scratch(1) as folder:
        training, test = stores(folder)
        arrays = [group["spectra"] for _, group in sorted(zarr.open_group(training, mode="r").groups())]
        for number, (job, spoil) in enumerate(faults.items()):
            cubes = folder / f"cubes{number}"
            cubes.mkdir()
            for index, array in enumerate(arrays):
                cube = array[::2, ::2] / np.float32(array.attrs["full_scale"])
                np.save(cubes / f"{index}.npy", spoil(cube, index == 0))
            fastsr.ingest(cubes, cubes.with_suffix(".zarr"), wavelengths=scenes.wavelengths())
            options = {"model": "lr", "method": "rels"} if QUICK else {}
            yield figure(job, fastsr.train(cubes.with_suffix(".zarr"), **options), test)
