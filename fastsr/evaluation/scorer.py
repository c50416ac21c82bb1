"""Scores models and predictions on the scenes of a store, with one read of each scene for all the models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace

import numpy as np

from fastsr.engine.census import with_levels
from fastsr.engine.jobs import Call, Together
from fastsr.engine.passes import Pass
from fastsr.engine.reading import Part, Reading
from fastsr.evaluation.conditions import Conditions, camera_in_words, sensor_in_words, usual_lamps
from fastsr.evaluation.metrics import METRICS
from fastsr.evaluation.metrics.metric import Metric
from fastsr.evaluation.metrics.picture import Picturing
from fastsr.evaluation.outsiders import Outsider
from fastsr.evaluation.pixel_errors import Rules
from fastsr.evaluation.predictions import Predictions, score_file
from fastsr.evaluation.results import EXPOSURES, SAMPLE, Result, SceneScore
from fastsr.evaluation.scoring import ByMetric, Scoring, Setup
from fastsr.io.stamps import digest
from fastsr.models.model import Model
from fastsr.optics.camera import Camera
from fastsr.optics.colour_difference import Light
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Scene, Store

Subject = Model | Outsider | Predictions
"""What is scored."""
Measured = dict[Subject, dict[str, ByMetric]]
"""Scores by lamp. Those under no lamp have an empty name."""


def _uses_by_fingerprint(model: Model) -> dict[str, str]:
    fingerprints = model.training.get("fingerprints", {})
    uses = dict.fromkeys(fingerprints.values(), "tuned")
    uses |= {fingerprints.get(name, ""): "trained" for name in model.training.get("scenes", ())}
    return {fingerprint: use for fingerprint, use in uses.items() if fingerprint}


def _model_of(subject: Model | Outsider) -> Model:
    return subject.peer if isinstance(subject, Outsider) else subject


def _over_lamps(scores: Mapping[str, ByMetric]) -> ByMetric:
    by_lamp = list(scores.values())
    if len(by_lamp) == 1:
        return by_lamp[0]
    return {name: METRICS[name].over_lamps([one[name] for one in by_lamp]) for name in by_lamp[0]}


@dataclass(frozen=True, eq=False)
class Scorer:
    store: Store
    _: KW_ONLY
    floor: float | None = None
    crop: int = 0
    exposure: float = 1.0
    lamps: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Their (bands,) power, by name. With none, each model meets its own light, or the usual lamps."""
    illuminants: tuple[Light, ...] = ()
    """For colour differences."""
    noise: float | None = None
    bits: int | None = None
    """These two take the place of each model's own."""
    other_exposures: bool = False
    """Also score a sample at half and twice the exposure."""
    seed: int = 0
    _cameras: dict[bytes, Camera] = field(default_factory=dict)
    _setups: dict[Model | Outsider, list[Setup]] = field(default_factory=dict)
    _uses: dict[Model, dict[str, str]] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        """Changes when a model's scores on a scene would."""
        illuminants = [(one.name, one.weights.tolist()) for one in self.illuminants]
        lamps = [(name, power.tolist()) for name, power in self.lamps.items()]
        pixels = self.floor, self.crop, self.exposure, self.other_exposures
        return digest((list(METRICS), pixels, illuminants, lamps, self.noise, self.bits, self.seed))

    def _conditions(self, model: Model) -> list[Conditions]:
        """A model meets the noise, clipping and rounding that it was trained for, under each lamp."""
        if model.camera is None:
            return [Conditions()]
        lamps = self.lamps
        if model.needs_white and not lamps:
            lamps = usual_lamps(model.camera, model.wavelengths)
        cameras = {name: model.camera.under(name, power) for name, power in lamps.items()}
        noise = model.settings.get("noise") if self.noise is None else self.noise
        bits = model.settings.get("bits") if self.bits is None else self.bits
        sensor = Sensor(noise or 0.0, bits or 0, encoding=model.encoding) if noise or bits else None
        # The same curves become the same Camera, so that models can share their responses.
        return [
            Conditions(self._cameras.setdefault(camera.curves.tobytes(), camera), sensor, model.units, lamp)
            for lamp, camera in (cameras or {"": model.camera}).items()
        ]

    def _setups_of(self, subject: Model | Outsider) -> list[Setup]:
        if subject not in self._setups:
            self._setups[subject] = [
                Setup(conditions, subject.for_white(conditions.white) if conditions.lamp else subject)
                for conditions in self._conditions(_model_of(subject))
            ]
        return self._setups[subject]

    def conditions_in_words(self, model: Model) -> str:
        conditions = [setup.conditions for setup in self._setups_of(model)]
        lamps = [one.lamp for one in conditions if one.lamp]
        words = [camera_in_words(model.camera, lamps), *sensor_in_words(conditions[0].sensor)]
        if self.exposure != 1:
            words.append(f"exposure {self.exposure:g}")
        if self.crop:
            words.append(f"a border of {self.crop} pixels cropped")
        return ", ".join(words)

    def _earlier_use(self, model: Model, scene: Scene) -> str | None:
        if model not in self._uses:
            self._uses[model] = _uses_by_fingerprint(model)
        by_name = "same name" if scene.name in model.training.get("fingerprints", {}) else None
        return self._uses[model].get(scene.fingerprint, by_name)

    async def _rules(self, part: Part) -> Rules:
        scene = (await with_levels([part]))[part.position]
        floor = Reading(floor=self.floor).floor_of(scene)
        bands = len(self.store.wavelengths)
        return Rules(scene, bands, floor, self.exposure, self.illuminants, self.seed, self.crop)

    async def _measure_file(
        self, predictions: Predictions, part: Part, rules: Rules, metrics: Mapping[str, type[Metric]]
    ) -> Measured:
        # No responses are needed, but a pixel without its measured ones is left out, as it is for models.
        camera = None if self.store.channels else Camera("flat", np.ones((rules.bands, 1)))
        source = predictions.sources[part.scene.name]
        arguments = source, predictions.scale, part, Reading(camera, floor=rules.floor)
        (scores,) = await Call(score_file, *arguments, Scoring(rules, metrics), title="Scoring")
        return {predictions: {"": scores}}

    async def _measure_setups(
        self,
        setups: Sequence[tuple[Subject, Setup]],
        part: Part,
        rules: Rules,
        metrics: Mapping[str, type[Metric]],
        sample: int | None,
    ) -> Measured:
        """In one pass. All have measured responses or none has, and likewise with lamps."""
        first = setups[0][1].conditions
        reading = Reading(first.camera, floor=rules.floor, sample=sample, seed=self.seed)
        truth_rules = replace(rules, exposure=1.0) if first.lamp else rules
        scoring = Scoring(truth_rules, metrics, [setup for _, setup in setups], rules.exposure)
        found = await Pass([part], reading, scoring, title="Scoring")
        measured: Measured = defaultdict(dict)
        for (subject, setup), scores in zip(setups, found, strict=True):
            measured[subject][setup.conditions.lamp] = scores
        return measured

    async def _measure(
        self,
        subjects: Sequence[Subject],
        part: Part,
        rules: Rules,
        metrics: Mapping[str, type[Metric]],
        sample: int | None = None,
        lamps: slice = slice(None),
    ) -> Measured:
        jobs = []
        by_conditions = defaultdict(list)
        for subject in dict.fromkeys(subjects):
            if isinstance(subject, Predictions):
                jobs.append(self._measure_file(subject, part, rules, metrics))
                continue
            for setup in self._setups_of(subject)[lamps]:
                by_conditions[setup.conditions].append((subject, setup))
        by_pass: dict[tuple[bool, bool], list] = defaultdict(list)
        for conditions, setups in by_conditions.items():
            by_pass[conditions.camera is None, bool(conditions.lamp)] += setups
        jobs += [self._measure_setups(setups, part, rules, metrics, sample) for setups in by_pass.values()]
        return {subject: scores for found in await Together(jobs) for subject, scores in found.items()}

    async def _scene(self, subjects: Sequence[Subject], part: Part) -> list[SceneScore]:
        rules = await self._rules(part)
        models = [subject for subject in subjects if not isinstance(subject, Predictions)]
        jobs = [self._measure(subjects, part, rules, METRICS)]
        for factor in EXPOSURES if self.other_exposures else ():
            exposed = replace(rules, exposure=factor * self.exposure)
            jobs.append(self._measure(models, part, exposed, {"mrae": METRICS["mrae"]}, SAMPLE))
        measured, *by_exposure = await Together(jobs)
        scores = []
        for subject in subjects:
            by_light = {lamp: found["mrae"] for lamp, found in measured[subject].items() if lamp}
            floor = rules.floor if by_light else rules.floor * self.exposure
            score = SceneScore(part.scene.name, floor, _over_lamps(measured[subject]), by_light)
            if by_exposure and subject in models:
                score.by_exposure = [_over_lamps(found[subject])["mrae"] for found in by_exposure]
            if isinstance(subject, Model):
                score.seen = self._earlier_use(subject, part.scene)
            scores.append(score)
        return scores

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
        """Give each subject's result what the report draws of one scene, under the first lamp."""
        rules = await self._rules(part)
        picturing = Picturing(rules)
        rules = replace(rules, only=np.union1d(picturing.grid, picturing.examples))
        measured = await self._measure(subjects, part, rules, {"picture": Picturing}, lamps=slice(1))
        pictures = [_over_lamps(measured[subject])["picture"] for subject in subjects]
        for picture, result in zip(pictures, results, strict=True):
            result.on(part.scene.name).picture = replace(picture, truth=pictures[0].truth)
