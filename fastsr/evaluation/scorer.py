"""Scores models and predictions on the scenes of a store, with one read of each scene for all the models."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastsr.engine.census import with_levels
from fastsr.engine.jobs import Call, Together
from fastsr.engine.passes import Pass
from fastsr.engine.reading import Part, Reading
from fastsr.engine.scores import Bracketing, Capture, Rules, Stack
from fastsr.errors import FastsrError
from fastsr.evaluation.predictions import Predictions, score_file
from fastsr.evaluation.results import EXPOSURE_SAMPLE, EXPOSURES, Result, SceneScore, Tuning
from fastsr.evaluation.stacks import group_alike, stack
from fastsr.evaluation.summary import Summarising, pictured
from fastsr.models.model import Model
from fastsr.optics.camera import Camera
from fastsr.optics.colour_difference import Light
from fastsr.optics.sensor import Sensor
from fastsr.progress import log
from fastsr.store.scene import Store
from fastsr.training.split import Parts


def _mark_seen(model: Model, parts: Parts, scores: list[SceneScore]) -> list[SceneScore]:
    fingerprints, trained = model.training.get("fingerprints", {}), set(model.training.get("scenes", ()))
    uses = {known: "tuned" for known in fingerprints.values() if known}
    uses |= {known: "trained" for name, known in fingerprints.items() if known and name in trained}
    return [
        replace(score, seen=uses.get(scene.fingerprint, "same name" if scene.name in fingerprints else None))
        for score, scene in zip(scores, (part.scene for part in parts), strict=True)
    ]


def result_of(name: str, model: Model, scenes: list[SceneScore]) -> Result:
    band, tuning = len(model.wavelengths) // 2, None
    if "curve" in model.training and np.isfinite(curve := model.training["curve"][band]).any():
        tuning = Tuning(float(model.wavelengths[band]), curve, float(np.median(model.gamma[..., band])))
    return Result(
        name, scenes, model.settings["model"], model.settings["method"], model.settings, tuning=tuning
    )


@dataclass(frozen=True, eq=False)
class Scorer:
    store: Store
    floor: float | None = None
    exposure: float = 1.0
    lights: tuple[Light, ...] = ()
    noise: float | None = None
    bits: int | None = None
    """These two take the place of each model's own."""
    pictured: Collection[str] = ()
    """The scenes whose error maps and example spectra are kept."""
    bracket: bool = False
    """Also score a sample at half and twice the exposure."""
    seed: int = 0

    def _capture(self, model: Model) -> Capture:
        """A model meets the noise, clipping and rounding that it was trained for, at one exposure."""
        if model.camera is None:
            return Capture()
        noise = model.settings.get("noise") if self.noise is None else self.noise
        bits = model.settings.get("bits") if self.bits is None else self.bits
        sensor = Sensor(noise or 0.0, bits or 0, encoding=model.encoding) if noise or bits else None
        return Capture(sensor, model.units)

    async def _rules(self, parts: Parts) -> list[tuple[Part, Rules]]:
        scenes, ruled = await with_levels(parts), []
        for part in parts:
            rules = Rules(scenes[part.position], self.exposure, self.lights)
            if part.scene.name in self.pictured:
                rules = pictured(rules, len(self.store.wavelengths), self.seed)
            ruled.append((part._replace(scene=rules.scene), rules))
        return ruled

    async def _scene(
        self, stacks: list[tuple[list[Model], Stack]], part: Part, rules: Rules
    ) -> dict[Model, SceneScore]:
        models = [model for group, _ in stacks for model in group]
        timed = {group[0] for group, _ in stacks if len(group) == 1}
        reading = Reading(models[0].camera, floor=self.floor, seed=self.seed)
        joints = [joint for _, joint in stacks]
        scoring = Summarising(rules, self._capture(models[0]), joints, reading.floor_of(part.scene))
        passes = [Pass([part], reading, scoring, title="Scoring")]
        if self.bracket:
            others = [replace(scoring, rules=Rules(part.scene, self.exposure * k)) for k in EXPOSURES]
            passes.append(
                Pass([part], replace(reading, sample=EXPOSURE_SAMPLE), Bracketing(others, self.seed))
            )
        scores, *bracketed = await Together[Any](passes)
        return {
            model: replace(
                score,
                by_exposure=tuple(bracketed[0][:, number].tolist()) if bracketed else None,
                seconds=score.seconds if model in timed else None,
            )
            for number, (model, score) in enumerate(zip(models, scores, strict=True))
        }

    async def _same_responses(
        self, models: list[Model], ruled: list[tuple[Part, Rules]]
    ) -> dict[Model, list[SceneScore]]:
        """Each model reconstructs the first scene on its own, to be timed, and the others in a stack."""
        alone = [([model], stack([model])) for model in models]
        stacked = [(group, stack(group)) for group in group_alike(models)]
        scenes = await Together(self._scene(stacked if i else alone, *one) for i, one in enumerate(ruled))
        return {model: [scene[model] for scene in scenes] for model in models}

    async def models(self, models: Sequence[Model], parts: Parts) -> list[list[SceneScore]]:
        """Each model's score on each scene."""
        by_responses = defaultdict(list)
        for model in dict.fromkeys(models):
            by_responses[model.camera and model.camera.curves.tobytes(), self._capture(model)].append(model)
        ruled = await self._rules(parts)
        found = await Together(self._same_responses(group, ruled) for group in by_responses.values())
        scores = ChainMap(*found)
        return [_mark_seen(model, parts, scores[model]) for model in models]

    async def predictions(self, predictions: Predictions, parts: Parts) -> Result:
        # No responses are needed, but a pixel without its measured ones is left out, as it is for models.
        camera = None if self.store.channels else Camera("flat", np.ones((len(self.store.wavelengths), 1)))
        reading, ruled = Reading(camera, floor=self.floor), await self._rules(parts)
        name, rasters, scale = predictions
        scenes = await Together(
            Call(score_file, rasters[part.scene.name], scale, part, reading, rules, title="Scoring")
            for part, rules in ruled
        )
        return Result(name, scenes)


def require_scores(results: Sequence[Result], store: Store) -> None:
    scenes = results[0].scenes
    empty = [scene.scene for scene in scenes if scene.pixels == scene.dark_pixels]
    if len(empty) == len(scenes):
        raise FastsrError(
            f"No scored scene of {store.location} has a valid value above the floor. "
            "Check --scenes and --floor."
        )
    if empty:
        log.warning("With no valid value above the floor, these have no MRAE: %s.", ", ".join(empty))
