"""Scores models and predictions on the scenes of a store, with one read of each scene for all the models."""

from collections import defaultdict
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from fastsr.engine.census import with_levels
from fastsr.engine.jobs import Call, Together
from fastsr.engine.passes import Pass
from fastsr.engine.reading import Part, Reading
from fastsr.evaluation.metrics import METRICS
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.metrics.picture import Picturing
from fastsr.evaluation.outsiders import Outsider
from fastsr.evaluation.pixel_errors import Rules
from fastsr.evaluation.predictions import Predictions, score_file
from fastsr.evaluation.results import EXPOSURES, SAMPLE, Result, SceneScore
from fastsr.evaluation.scoring import ByMetric, Conditions, Scoring
from fastsr.io.stamps import digest
from fastsr.models.model import Model
from fastsr.optics.camera import Camera
from fastsr.optics.colour_difference import Light
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Scene, Store

Subject = Model | Outsider | Predictions
"""What is scored."""


def _earlier_use(model: Model, scene: Scene) -> str | None:
    fingerprints = model.training.get("fingerprints", {})
    names = {name for name, known in fingerprints.items() if known and known == scene.fingerprint}
    if names:
        return "trained" if names & set(model.training.get("scenes", ())) else "tuned"
    return "same name" if scene.name in fingerprints else None


@dataclass(frozen=True, eq=False)
class Scorer:
    store: Store
    _: KW_ONLY
    floor: float | None = None
    exposure: float = 1.0
    illuminants: tuple[Light, ...] = ()
    noise: float | None = None
    bits: int | None = None
    """These two take the place of each model's own."""
    other_exposures: bool = False
    """Also score a sample at half and twice the exposure."""
    seed: int = 0
    crop: int = 0
    _cameras: dict[bytes, Camera] = field(default_factory=dict)
    """Models with the same curves get one Camera, so that they share their responses."""

    @property
    def fingerprint(self) -> str:
        """Changes when a model's scores on a scene would."""
        illuminants = [(one.name, one.weights.tolist()) for one in self.illuminants]
        sensor = self.noise, self.bits, self.seed
        pixels = self.floor, self.crop, self.exposure, self.other_exposures
        return digest((list(METRICS), pixels, illuminants, sensor))

    def conditions(self, subject: Model | Outsider) -> Conditions:
        """A model meets the noise, clipping and rounding that it was trained for, at one exposure."""
        model = subject.peer if isinstance(subject, Outsider) else subject
        if model.camera is None:
            return Conditions()
        camera = self._cameras.setdefault(model.camera.curves.tobytes(), model.camera)
        noise = model.settings.get("noise") if self.noise is None else self.noise
        bits = model.settings.get("bits") if self.bits is None else self.bits
        sensor = Sensor(noise or 0.0, bits or 0, encoding=model.encoding) if noise or bits else None
        return Conditions(camera, sensor, model.units)

    def conditions_in_words(self, model: Model) -> str:
        conditions = self.conditions(model)
        if (camera := model.camera) is None:
            words = ["measured responses"]
        elif camera.name == "custom":  # An array of curves has no name to tell it from another.
            words = [f"camera {digest(camera.curves.tolist())[:6]}"]
        else:
            words = [f"camera {camera.name}"]
        if camera and camera.illuminant:
            words.append(f"light {camera.illuminant}")
        if conditions.sensor and conditions.sensor.noise:
            words.append(f"noise {conditions.sensor.noise:g}")
        if conditions.sensor and conditions.sensor.bits:
            words.append(f"{conditions.sensor.bits} bits")
        if self.exposure != 1:
            words.append(f"exposure {self.exposure:g}")
        if self.crop:
            words.append(f"a border of {self.crop} pixels cropped")
        return ", ".join(words)

    async def _rules(self, part: Part) -> Rules:
        scene = (await with_levels([part]))[part.position]
        floor = Reading(floor=self.floor).floor_of(scene)
        bands = len(self.store.wavelengths)
        return Rules(scene, bands, floor, self.exposure, self.illuminants, self.seed, self.crop)

    async def _measure(
        self,
        subjects: Sequence[Subject],
        part: Part,
        rules: Rules,
        metrics: Mapping[str, Metric],
        sample: int | None = None,
    ) -> dict[Subject, ByMetric]:
        groups: dict[Conditions | Predictions, list] = defaultdict(list)
        for subject in dict.fromkeys(subjects):
            groups[subject if isinstance(subject, Predictions) else self.conditions(subject)].append(subject)
        reading = Reading(floor=rules.floor, sample=sample, seed=self.seed)

        def request(key: Conditions | Predictions) -> Awaitable[list[ByMetric]]:
            if isinstance(key, Conditions):
                scoring = Scoring(rules, metrics, key, groups[key])
                return Pass([part], replace(reading, camera=key.camera), scoring, title="Scoring")
            # No responses are needed, but a pixel without its measured ones is left out, as for models.
            camera = None if self.store.channels else Camera("flat", np.ones((rules.bands, 1)))
            arguments = key.sources[part.scene.name], key.scale, part, replace(reading, camera=camera)
            return Call(score_file, *arguments, Scoring(rules, metrics), title="Scoring")

        found = await Together(map(request, groups))
        return {
            subject: scores
            for group, results in zip(groups.values(), found, strict=True)
            for subject, scores in zip(group, results, strict=True)
        }

    async def _scene(self, subjects: Sequence[Subject], part: Part) -> list[SceneScore]:
        rules = await self._rules(part)
        models = [subject for subject in subjects if not isinstance(subject, Predictions)]
        jobs = [self._measure(subjects, part, rules, {name: kind(rules) for name, kind in METRICS.items()})]
        for factor in EXPOSURES if self.other_exposures else ():
            exposed = replace(rules, exposure=factor * self.exposure)
            jobs.append(self._measure(models, part, exposed, {"mrae": METRICS["mrae"](exposed)}, SAMPLE))
        scores, *by_exposure = await Together(jobs)
        return [
            SceneScore(
                part.scene.name,
                rules.floor * self.exposure,
                scores[subject],
                by_exposure=[found[subject]["mrae"] for found in by_exposure if subject in found] or None,
                seen=_earlier_use(subject, part.scene) if isinstance(subject, Model) else None,
            )
            for subject in subjects
        ]

    async def results(self, subjects: Mapping[str, Subject], parts: Sequence[Part]) -> list[Result]:
        """With one read of each scene."""
        by_scene = await Together(self._scene(list(subjects.values()), part) for part in parts if subjects)
        scores = map(list, zip(*by_scene, strict=True))
        return [
            Result.of(name, subject, scenes, self.conditions_in_words(subject))
            if isinstance(subject, Model)
            else Result(name, scenes)
            for (name, subject), scenes in zip(subjects.items(), scores, strict=True)
        ]

    async def add_pictures(self, subjects: Sequence[Subject], results: Sequence[Result], part: Part) -> None:
        """Give each subject's result what the report draws of one scene. They share their truth."""
        rules = await self._rules(part)
        picturing = Picturing(rules)
        rules = replace(rules, only=np.union1d(picturing.grid, picturing.examples))
        found = await self._measure(subjects, part, rules, {"picture": picturing})
        truth = found[subjects[0]]["picture"].truth
        for subject, result in zip(subjects, results, strict=True):
            result.on(part.scene.name).picture = replace(found[subject]["picture"], truth=truth)
