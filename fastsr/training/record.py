"""What a model keeps of its training, and what is said of it aloud."""

from typing import Any

import numpy as np

from fastsr.models.model import Model
from fastsr.progress import log
from fastsr.training.data import Scenes
from fastsr.training.solvers.problem import Solution

_OVER_ANCHORS: dict[str, Any] = {"objective": np.sum, "converged": np.all}
"""How the anchors' reports become one. For the others, the greatest stands for all."""


def record(
    solution: Solution, training: tuple[Scenes, ...], validation: tuple[Scenes, ...], pixels: int
) -> dict[str, Any]:
    scenes, held_out = (
        {part.scene.name: part.scene for data in group for part in data.parts}
        for group in (training, validation)
    )
    names = tuple(sorted(scenes))
    result: dict[str, Any] = {
        "scenes": names,
        "validation_scenes": tuple(sorted(held_out)),
        "fingerprints": {name: scene.fingerprint for name, scene in sorted((held_out | scenes).items())},
        "floors": np.array([training[0].reading.floor_of(scenes[name]) for name in names]),
        "pixels": pixels,
    }
    result |= {key: _OVER_ANCHORS.get(key, np.max)(value, axis=0) for key, value in solution.report.items()}
    if "values" in result:
        result["left_out"] = np.maximum(pixels - np.rint(result.pop("values")), 0).astype(int)
    if "components" in result:
        result["components"] = int(result["components"][0])
    if solution.curve is not None:
        result["curve"] = solution.curve.mean(axis=0)
    return result


def remark(model: Model) -> None:
    training, nm = model.training, model.wavelengths

    def at(bands: np.ndarray) -> str:
        return "every band" if bands.all() else ", ".join(f"{band:g}" for band in nm[bands]) + " nm"

    if "left_out" in training and (empty := training["left_out"] >= training["pixels"]).any():
        log.warning("No training value is above the floor at %s, where %s predicts 0.", at(empty), model.name)
    if (short := ~training.get("converged", np.ones(len(nm), bool))).any():
        if "gap" in training:
            reason = f"its objective may be up to {100 * training['gap'][short].max():.2g}% above the optimum"
        else:
            reason = "Algorithm 1 reached its last step while the error was still changing"
        log.warning("%s stopped short at %s: %s.", model.name, at(short), reason)
