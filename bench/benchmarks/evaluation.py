"""``evaluate`` against blocked NumPy, which reads with fastsr's own reader and pays no start-up."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

import fastsr
from fastsr.store.reading import open_store

from . import baselines, measure, scenes
from .measure import Figure, benchmark, speedup

SCENES, SHAPE = (2, (40, 50)) if measure.QUICK else (16, (1392, 1300))
ROUNDS = 1 if measure.QUICK else 3
"""The sides take turns, so that both meet the same drift in the machine's speed. Each counts at its best."""
BLOCK = 4096
MEASURES = ("mrae", "mrae_p99", "rmse", "angle")


def numpy_scores(model: Any, scene: Any) -> list[float]:
    """One scene's MEASURES, in float32."""
    features, coefficients = model.predictor.features.folded(model.predictor.coefficients)
    matrix = np.ascontiguousarray(coefficients.T, model.predictor.precision)
    curves, ones = model.camera.curves.astype(matrix.dtype), np.ones(matrix.shape[1], np.float32)
    floor, mrae = int(scene.levels.floor * scene.scale), np.empty(scene.pixels, np.float32)

    def on_block(spectra: np.ndarray, start: int) -> np.ndarray:
        truth = spectra * np.float32(1 / scene.scale)
        estimates = (baselines.expand(features, truth @ curves).T @ matrix).astype(np.float32, copy=False)
        miss, kept = estimates - truth, (spectra > floor).astype(np.float32)
        with np.errstate(all="ignore"):
            lengths = np.sqrt(_dot(truth, truth) * _dot(estimates, estimates))
            angle = np.arccos(np.minimum(_dot(truth, estimates) / lengths, 1))
            rmse = np.sqrt(_dot(miss, miss) / len(ones))
            counts = kept @ ones
            kept /= np.maximum(truth, 1e-9, out=truth)
            errors = _dot(np.abs(miss, miss), kept)
            mrae[start : start + len(spectra)] = errors / counts
        lit = counts > 0
        return np.array([errors.sum(), counts.sum(), rmse.sum(), angle.sum(where=lit), lit.sum()], float)

    def on_chunk(index: slice) -> Any:
        start, spectra, _, _ = scene.read(index.stop - 1)
        return sum(on_block(spectra[i : i + BLOCK], start + i) for i in range(0, len(spectra), BLOCK))

    errors, values, rmse, angle, lit = baselines.in_blocks(on_chunk, scene.chunks, 1)
    worst = float(np.percentile(mrae[~np.isnan(mrae)], 99))
    return [errors / values, worst, rmse / scene.pixels, np.degrees(angle / lit)]


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


@benchmark
def track_evaluate() -> Iterator[Figure]:
    """Mean and 99th-percentile MRAE, RMSE and spectral angle of the order-6 polynomial."""
    path = scenes.icvl_like(SCENES, *SHAPE)
    model = fastsr.train(path, train="scene_00[01]", method="rels", sample=20_000)
    model.training["fingerprints"] = {}  # No remark that two of the scenes were trained on.
    stored, expected = open_store(path).scenes, []

    def baseline() -> None:
        expected[:] = [numpy_scores(model, scene) for scene in stored]

    with measure.scratch() as folder:
        model.save(folder / "model.npz")
        command = "evaluate", folder / "model.npz", "--store", path, "--json"
        rounds = []
        for _ in range(ROUNDS):
            run = measure.command(*command)
            rounds.append(
                (
                    run.seconds,
                    measure.command(*command, "--scenes", "scene_000").seconds,
                    measure.seconds(lambda: fastsr.evaluate(model, path), 1),
                    measure.seconds(baseline, 1),
                )
            )
    whole, single, in_python, theirs = np.min(rounds, axis=0).tolist()
    ours = json.loads(run.output)["results"][0]["scenes"]
    np.testing.assert_allclose([[one[name] for name in MEASURES] for one in ours], expected, rtol=1e-3)
    added = (whole - single) / (SCENES - 1)
    yield speedup(f"`fastsr.evaluate`, PR, {SCENES} scenes", in_python, theirs, "NumPy")
    yield speedup("`evaluate`, PR, per added scene", added, theirs / SCENES, "NumPy")
    yield speedup(f"`evaluate`, PR, {SCENES} scenes, with start-up", whole, theirs, "NumPy")
