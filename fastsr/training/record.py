"""What a model keeps of its training, and what is said of it aloud."""

from typing import Any, cast

import numpy as np

from fastsr.engine.census import Count
from fastsr.models.description import Training
from fastsr.models.model import Model
from fastsr.progress import log
from fastsr.training.solvers.problem import Solution
from fastsr.training.survey import Surveyed
from fastsr.wording import counted

_OVER_ANCHORS: dict[str, Any] = {"objective": np.sum, "converged": np.all}
"""How the anchors' reports become one. For the others, the greatest stands for all."""


def record_of_data(surveyed: Surveyed, census: Count) -> Training:
    scenes = {part.scene.name: part.scene for data in surveyed.training for part in data.parts}
    held_out = {part.scene.name: part.scene for data in surveyed.validation for part in data.parts}
    names = tuple(sorted(scenes))
    return {
        "scenes": names,
        "validation_scenes": tuple(sorted(held_out)),
        "fingerprints": {name: scene.fingerprint for name, scene in sorted((held_out | scenes).items())},
        "floors": np.array([surveyed.reading.floor_of(scenes[name]) for name in names]),
        "pixels": census.pixels,
        "peak": surveyed.peak,
        "hot_pixels": census.hot,
        "spectral_noise": surveyed.reading.noise,
        "gains": surveyed.gains,
    }


def record_of_solution(solution: Solution, pixels: int) -> Training:
    result = {key: _OVER_ANCHORS.get(key, np.max)(value, axis=0) for key, value in solution.report.items()}
    if "values" in result:
        result["left_out"] = np.maximum(pixels - np.rint(result.pop("values")), 0).astype(int)
    if "components" in result:
        result["components"] = int(result["components"][0])
    if solution.curve is not None:
        result["curve"] = solution.curve.mean(axis=0)
    return cast(Training, result)


def remark(model: Model) -> None:
    """Say what everyone should know of how the model came about."""
    _remark_on_data(model.training)
    _remark_on_bands(model)


def _remark_on_data(training: Training) -> None:
    if hot := training.get("hot_pixels"):
        log.warning(
            "Left out %s with a hot value, far beyond the other values, which reach %.3g.",
            counted(hot, "pixel"),
            training["peak"],
        )
    if noise := training.get("spectral_noise"):
        log.warning("The spectra have noise of about %.2g, which the floor allows for.", noise)
    if gains := training.get("gains"):
        darkest, *_, brightest = sorted(gains, key=gains.__getitem__)
        log.warning(
            "Each picture has an exposure of its own, from a gain of %.2f in %s to %.2f in %s. Training "
            "allowed for them. A picture that is exposed otherwise than their mean gives spectra that are "
            "off by one factor.",
            *(gains[darkest], darkest, gains[brightest], brightest),
        )


def _remark_on_bands(model: Model) -> None:
    training = model.training
    nm = model.wavelengths

    def at(bands: np.ndarray) -> str:
        return "every band" if bands.all() else ", ".join(f"{band:g}" for band in nm[bands]) + " nm"

    if "left_out" in training and (empty := training["left_out"] >= training["pixels"]).any():
        log.warning("No training value is above the floor at %s, where %s predicts 0.", at(empty), model.name)
    if (short := ~training.get("converged", np.ones(len(nm), bool))).any():
        if "gap" in training and training["gap"][short].max() > 0.5:
            reason = "its optimum could not be shown. A larger --floor or --gamma makes that easier"
        elif "gap" in training:
            reason = f"its objective may be up to {100 * training['gap'][short].max():.2g}% above the optimum"
        else:
            reason = "Algorithm 1 reached its last step while the error was still changing"
        log.warning("%s stopped short at %s: %s.", model.name, at(short), reason)
