"""``evaluate`` against blocked NumPy on the same reader, and ``crossval`` against separate commands."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

import fastsr
from fastsr.evaluation.crossval.groups import trials_of
from fastsr.store.reader import open_store

from . import baselines, measure, scenes
from .measure import Timing, benchmark

BLOCK = 4096
METRICS = ("mrae", "mrae_p99", "rmse", "angle", "psnr")
CELLS = ("--models", "lr", "--methods", "rels") if measure.QUICK else ("--models", "lr,rpr,aplus,rbfn,pr")


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def numpy_scores(model: Any, scene: Any) -> list[float]:
    """One scene's METRICS, for a bare polynomial, in float32."""
    features, coefficients = model.predictor.features.folded(model.predictor.coefficients)
    matrix = np.ascontiguousarray(coefficients.T, model.predictor.precision)
    curves = model.camera.curves.astype(matrix.dtype)
    ones = np.ones(matrix.shape[1], np.float32)
    floor = int(scene.levels.floor * scene.scale)
    mrae = np.empty(scene.pixels, np.float32)

    @np.errstate(all="ignore")
    def on_block(spectra: np.ndarray, start: int) -> np.ndarray:
        truth = spectra * np.float32(1 / scene.scale)
        estimates = (baselines.expand(features, truth @ curves).T @ matrix).astype(np.float32, copy=False)
        miss = estimates - truth
        lengths = np.sqrt(_dot(truth, truth) * _dot(estimates, estimates))
        angle = np.arccos(np.minimum(_dot(truth, estimates) / lengths, 1))
        squares = _dot(miss, miss) / len(ones)
        kept = (spectra > floor).astype(np.float32)
        counts = kept @ ones
        kept /= np.maximum(truth, 1e-9, out=truth)
        errors = _dot(np.abs(miss, miss), kept)
        mrae[start : start + len(spectra)] = errors / counts
        lit = counts > 0
        sums = errors.sum(), counts.sum(), np.sqrt(squares).sum(), squares.sum(), angle.sum(where=lit)
        return np.array([*sums, lit.sum()], float)

    def on_chunk(index: slice) -> Any:
        chunk = scene.read(index.stop - 1)
        starts = range(0, len(chunk.spectra), BLOCK)
        return sum(on_block(chunk.spectra[i : i + BLOCK], chunk.start + i) for i in starts)

    errors, values, rmse, squares, angle, lit = baselines.in_blocks(on_chunk, scene.chunks, 1)
    worst = float(np.percentile(mrae[~np.isnan(mrae)], 99))
    psnr = -10 * np.log10(squares / scene.pixels)
    return [errors / values, worst, rmse / scene.pixels, np.degrees(angle / lit), psnr]


@benchmark("Evaluating")
def track_evaluate() -> Iterator[Timing]:
    path = scenes.icvl_like(3, 40, 50) if measure.QUICK else scenes.icvl_like(24)
    options = {"model": "pr", "method": "rels", "guard": False, "gamma": 1e-3, "sample": 20_000}
    model = fastsr.train(path, train="scene_00[01]", **options)
    stored = open_store(path).scenes[2:]
    names = [scene.name for scene in stored]
    found, expected = [], []
    ours = measure.seconds(lambda: found.append(fastsr.evaluate(model, path, scenes=names)), 2)
    theirs = measure.seconds(lambda: expected.append([numpy_scores(model, scene) for scene in stored]), 2)
    scores = [[getattr(scene, name) for name in METRICS] for scene in found[0].scenes]
    np.testing.assert_allclose(scores, expected[0], rtol=1e-3)
    yield Timing(f"`fastsr.evaluate`, bare PR, {len(names)} smooth scenes", ours, "NumPy", theirs)


def _each(option: str, names: tuple[str, ...]) -> list[str]:
    return [word for name in names for word in (option, name)]


@benchmark(None)
def track_crossval() -> Iterator[Timing]:
    """The paper's 20 cells. Trials are alike in size, so each cell runs apart in one, and counts 4 times."""
    side = 20 if measure.QUICK else 256
    store = scenes.icvl_like(8, side, side)
    with measure.scratch() as folder:
        grid = measure.best(
            lambda: measure.command("crossval", "--store", store, "-o", folder, "--json", "--force", *CELLS)
        )
        found = json.loads(grid.output)
        trials = trials_of([tuple(group) for group in found["groups"]])
        apart = 0.0
        for number, result in enumerate(found["results"]):
            _, training, validation, test = trials[number % 4]
            cell = "--model", result["model"], "--method", result["method"], "-o", folder / "m.npz", "--force"
            split = *_each("--train", training), *_each("--validate", validation)
            trained = measure.command("train", "--store", store, *cell, *split)
            scored = measure.command(
                "evaluate", folder / "m.npz", "--store", store, *_each("--scenes", test), "--json"
            )
            alone = [scene["mrae"] for scene in json.loads(scored.output)["results"][0]["scenes"]]
            assert alone == [scene["mrae"] for scene in result["scenes"] if scene["scene"] in test]
            apart += 4 * (trained.seconds + scored.seconds)
    job = f"`crossval`, {len(found['results'])} cells x 4 trials, 8 smooth scenes of {side} x {side}"
    yield Timing(job, grid.seconds, "`train` and `evaluate`", apart, grid.gibibytes)
