"""Trains models on a store. Models that one Trainer makes at once share their passes and their fits."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from fastsr.engine.census import Census, Seen, with_levels
from fastsr.engine.jobs import Call, Job, Shared, Together
from fastsr.engine.reading import Reading
from fastsr.engine.samples import join
from fastsr.engine.sums import Accumulate
from fastsr.errors import FastsrError
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.models.features import FeatureMap, Shape
from fastsr.models.model import Model
from fastsr.models.regression import Predictor, Regression
from fastsr.models.safeguard import CEILING, Safeguard, learn_safeguard
from fastsr.optics.camera import Camera
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Scene, Store
from fastsr.training.anchors import train_anchored
from fastsr.training.data import Scenes, require_pixels
from fastsr.training.record import record
from fastsr.training.settings import METHODS, Settings
from fastsr.training.solvers.problem import Fold, Problem, Solution
from fastsr.training.split import Parts, Split, by_pixels

PHOTOGRAPHS: dict[str, Any] = {"noise": 0.005, "bits": 8, "stops": 1.0}
"""The defaults for a camera whose pictures are sRGB-encoded."""


def _unit(peak: float) -> float:
    """The paper's penalty depends on the data's units, so data far from 1 are brought to it."""
    return 1.0 if 0.1 <= peak <= 10 or peak <= 0 else peak


def _learn(kind: type[FeatureMap], shape: Shape, pilots: list[Pixels]) -> FeatureMap:
    if not any(pilot.responses.any() for pilot in pilots):
        raise FastsrError("Every training response is zero. Check --camera, or the measured responses.")
    return kind.learn(shape, join(pilots))


async def _features(kind: type[FeatureMap], shape: Shape, training: tuple[Scenes, ...]) -> FeatureMap:
    return await Call(
        _learn, kind, shape, await Together(data.pilot() for data in training), title="Features"
    )


def _is_lit(pixels: Pixels) -> bool:
    return bool((pixels.spectra.max(axis=1) > pixels.floor).any())


async def _census(data: Scenes) -> Seen:
    return await data.total(Census(), "Reading")


async def _above_floor(data: Scenes, features: FeatureMap) -> np.ndarray:
    return (await data.total(Accumulate(features, RELATIVE_SQUARES, derivatives=0), "Reading")).counted


def _regression(features: FeatureMap, coefficients: np.ndarray, pilots: list[Pixels]) -> Regression:
    return Regression(features, coefficients, features.precision(coefficients, join(pilots).responses))


def _safe(
    predictor: Predictor, pilots: list[Pixels], guard: bool, peak: float, brightest: float
) -> tuple[Predictor, Safeguard | None]:
    if isinstance(predictor, Regression):
        ceiling = CEILING * peak if guard else np.inf
        if (safe := predictor.features.made_safe(predictor.coefficients, ceiling, brightest)) is not None:
            return replace(predictor, coefficients=safe), None
    return predictor, learn_safeguard(join(pilots), peak, brightest) if guard else None


@dataclass(eq=False)
class Trainer:
    store: Store
    camera: Camera | None
    """None to use the store's measured responses."""
    shared: Shared = field(default_factory=Shared)

    def complete(self, settings: Settings) -> Settings:
        """The settings, checked against the store and with every default filled in."""
        if self.camera is None:
            if given := [option for option in PHOTOGRAPHS if getattr(settings, option)]:
                raise FastsrError(f"--{given[0]} is for simulated responses, and these were measured.")
            if settings.consistent:
                raise FastsrError("--consistent needs a camera's curves, and these responses were measured.")
        elif self.camera.encoding == "srgb":
            unset = {k: v for k, v in PHOTOGRAPHS.items() if getattr(settings, k) is None}
            settings = replace(settings, **unset)
        channels = self.store.channels or 0 if self.camera is None else self.camera.curves.shape[1]
        return settings.completed(channels, len(self.store.wavelengths))

    async def train(self, settings: Settings, split: Split) -> Model:
        """For completed settings."""
        training, validation = await self.shared(
            self._data, self._reading(settings), settings.validation_sample, split
        )
        features = await self.shared(_features, settings.kind.features, settings.shape, training)
        folds = tuple(
            Fold(tuple(other for other in training if other.parts != one.parts), one) for one in validation
        )
        problem = Problem(
            features,
            len(self.store.wavelengths),
            training,
            folds,
            self.shared,
            settings.gamma,
            settings.components,
            seed=settings.seed,
        )
        fitted = Job(self._fit(settings, split, problem))
        seen = Job(Together(self.shared(_census, data) for data in training))
        # Anchors count only their own neighbours, which overlap.
        recounted = training if settings.anchors and METHODS[settings.method].relative else ()
        values = Job(Together(self.shared(_above_floor, data, features) for data in recounted))
        await Together[Any]([fitted, seen, values])
        (predictor, solution), census = fitted.result, Census().combine(seen.result)
        if recounted:
            solution.report["values"] = np.sum(values.result, axis=0)
        units = training[0].reading.units
        coefficients = solution.point.raw.mT * (units[1] / units[0] ** features.degrees)[:, None]
        scenes = list(dict.fromkeys(part.scene for data in training for part in data.parts))
        scale = None if self.camera else _picture_scale(scenes)
        pilots = await Together(data.pilot() for data in training)
        peak = max(scene.levels.peak for scene in scenes if scene.levels) / units[1]
        predictor, safeguard = await Call(
            _safe, predictor, pilots, settings.guard, peak, census.range[1].max()
        )
        return Model(
            safeguard=safeguard,
            white=self.camera.curves.sum(axis=0) * units[0] / units[1] if self.camera else None,
            predictor=predictor,
            wavelengths=self.store.wavelengths,
            coefficients=coefficients.astype(np.float32) if settings.anchors else coefficients[0],
            gamma=solution.gamma.astype(np.float32) if settings.anchors else solution.gamma[0],
            camera=self.camera,
            encoding=self.camera.encoding if self.camera else self.store.response_encoding or "linear",
            scale=scale,
            float_scale=scale if scale and all(scene.float_responses for scene in scenes) else 1.0,
            range=census.range * units[0],
            units=units,
            quantity=self.store.quantity,
            settings={
                key: value.item() if isinstance(value, np.generic) else value
                for key, value in asdict(settings).items()
            },
            training=record(solution, training, validation, census.pixels)
            | {"channel_names": () if self.camera else self.store.channel_names},
        )

    async def _fit(self, settings: Settings, split: Split, problem: Problem) -> tuple[Predictor, Solution]:
        if problem.gamma is not None and not settings.anchors:
            problem = replace(problem, folds=())
        if settings.anchors and settings.neighbours:
            estimate = None
            if settings.kind.guide:
                model, method = settings.kind.guide
                reset: dict[str, Any] = dict.fromkeys(
                    ("solver", "gamma", "anchors", "neighbours", "order", "intercept")
                )
                guide = self.complete(replace(settings, model=model, method=method, **reset))
                estimate = self.shared(self._predictor, guide, split)
            return await train_anchored(
                problem, settings.solve, settings.anchors, settings.neighbours, estimate
            )
        solution = await settings.solve(problem)
        pilots = await Together(data.pilot() for data in problem.training)
        return await Call(_regression, problem.features, solution.point.coefficients[0], pilots), solution

    async def _predictor(self, settings: Settings, split: Split) -> Predictor:
        return (await self.shared(self.train, settings, split)).predictor

    def _reading(self, settings: Settings) -> Reading:
        sensor = None
        if self.camera and (settings.noise or settings.bits or settings.stops):
            sensor = Sensor(
                settings.noise or 0.0, settings.bits or 0, settings.stops or 0.0, self.camera.encoding
            )
        return Reading(self.camera, sensor, settings.floor, sample=settings.sample, seed=settings.seed)

    async def _measured(self, parts: Parts) -> Parts:
        scenes = await self.shared(with_levels, tuple(part._replace(fold=0, folds=1) for part in parts))
        return tuple(part._replace(scene=scenes[part.position]) for part in parts)

    async def _data(
        self, given: Reading, validation_sample: int | None, split: Split
    ) -> tuple[tuple[Scenes, ...], ...]:
        """The training groups, and the validation groups that can tune, with their floors and units."""
        groups = await Together(map(self._measured, (*split.training, *split.validation)))
        count = len(split.training)
        levels = [part.scene.levels for group in groups[:count] for part in group if part.scene.levels]
        spectra = _unit(max(one.peak for one in levels))
        if self.camera is None:
            responses = _unit(max(one.response_peak or 0 for one in levels))
        else:  # A picture of so many bits has a full scale of its own, whatever the spectra's units.
            responses = 1.0 if given.sensor and given.sensor.bits else spectra
        reading = replace(given, units=(responses, spectra))
        checking = replace(reading, sample=validation_sample or reading.sample)
        training = tuple(Scenes(parts, reading, self.shared) for parts in groups[:count])
        validation = tuple(Scenes(parts, checking, self.shared) for parts in groups[count:])
        pilots = await Together(data.pilot() for data in (*training, *validation))
        await Call(require_pixels, pilots[:count])
        lit = dict(
            zip((*training, *validation), await Together(Call(_is_lit, p) for p in pilots), strict=True)
        )
        usable = tuple(
            one
            for one in validation
            if lit[one] and any(lit[other] for other in training if other.parts != one.parts)
        )
        if validation and not usable:
            return await self._data(given, validation_sample, by_pixels(split))
        return training, usable


def _picture_scale(scenes: list[Scene]) -> float | None:
    """The full scale of measured responses, where it is one and the same, and not that of floats."""
    scales = {scene.response_scale for scene in scenes}
    return scales.pop() if len(scales) == 1 and scales != {1.0} else None
