"""``evaluate`` against blocked NumPy, which is handed its scenes already in memory and pays no start-up."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

import fastsr
from fastsr.store.reading import open_store

from . import baselines, measure, scenes
from .measure import Figure, benchmark, speedup

SCENES, SHAPE = (2, (40, 50)) if measure.QUICK else (16, (1392, 1300))
BLOCK = 4096
MEASURES = ("mrae", "mrae_p99", "rmse", "angle")


def numpy_scores(model: Any, spectra: np.ndarray, floor: float) -> list[float]:
    """One scene's MEASURES, in float32."""
    features, coefficients = model.predictor.features.folded(model.predictor.coefficients)
    matrix = np.ascontiguousarray(coefficients.T, model.predictor.precision)
    curves, ones = model.camera.curves.astype(matrix.dtype), np.ones(spectra.shape[1], np.float32)
    mrae = np.empty(len(spectra), np.float32)

    def on_block(rows: slice) -> np.ndarray:
        truth = spectra[rows] * np.float32(1 / scenes.SCALE)
        estimates = (baselines.expand(features, truth @ curves).T @ matrix).astype(np.float32, copy=False)
        miss, kept = estimates - truth, (spectra[rows] > int(floor * scenes.SCALE)).astype(np.float32)
        with np.errstate(all="ignore"):
            lengths = np.sqrt(_dot(truth, truth) * _dot(estimates, estimates))
            angle = np.arccos(np.minimum(_dot(truth, estimates) / lengths, 1))
            rmse = np.sqrt(_dot(miss, miss) / len(ones))
            counts = kept @ ones
            kept /= np.maximum(truth, 1e-9, out=truth)
            errors = _dot(np.abs(miss, miss), kept)
            mrae[rows] = errors / counts
        lit = counts > 0
        return np.array([errors.sum(), counts.sum(), rmse.sum(), angle.sum(where=lit), lit.sum()], float)

    errors, values, rmse, angle, lit = baselines.in_blocks(on_block, len(spectra), BLOCK)
    worst = float(np.percentile(mrae[~np.isnan(mrae)], 99))
    return [errors / values, worst, rmse / len(spectra), np.degrees(angle / lit)]


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


@benchmark
def track_evaluate() -> Iterator[Figure]:
    """Mean and 99th-percentile MRAE, RMSE and spectral angle of the order-6 polynomial."""
    path = scenes.icvl_like(SCENES, *SHAPE)
    model = fastsr.train(path, train="scene_00[01]", method="rels", sample=20_000)
    theirs, expected = 0.0, []
    for scene in open_store(path).scenes:
        spectra = np.concatenate([scene.read(index).spectra.copy() for index in range(scene.chunks)])
        floor, found = scene.levels.floor, []
        theirs += measure.seconds(lambda: found.append(numpy_scores(model, spectra, floor)), 2)  # noqa: B023
        expected.append(found[0])
    in_python = measure.seconds(lambda: fastsr.evaluate(model, path), 2)
    with measure.scratch() as folder:
        model.save(folder / "model.npz")
        runs = [
            measure.command("evaluate", folder / "model.npz", "--store", path, "--json") for _ in range(2)
        ]
    ours = json.loads(runs[0].output)["results"][0]["scenes"]
    np.testing.assert_allclose([[one[name] for name in MEASURES] for one in ours], expected, rtol=1e-3)
    yield speedup(f"`fastsr.evaluate`, PR, {SCENES} scenes", in_python, theirs, "NumPy")
    yield speedup(f"`fastsr evaluate`, PR, {SCENES} scenes", min(r.seconds for r in runs), theirs, "NumPy")
