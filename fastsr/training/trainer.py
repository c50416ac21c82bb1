"""Trains models on a store. Models that one Trainer makes at once share their passes and their fits."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fastsr.engine.census import Census, Count
from fastsr.engine.jobs import Call, Job, Shared, Together
from fastsr.engine.reading import Reading
from fastsr.engine.samples import join
from fastsr.engine.sums import Accumulate
from fastsr.errors import FastsrError
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.models.description import Capture, Training
from fastsr.models.features import FeatureMap
from fastsr.models.model import Model
from fastsr.models.regression import Predictor
from fastsr.optics.camera import Camera
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Store
from fastsr.training.augment import Groups, augmented, responsivity
from fastsr.training.auto import compare_candidates, takes_lattice
from fastsr.training.data import Scenes
from fastsr.training.fitting import Fit, fit, pilots_of
from fastsr.training.held_out import estimate_folds, folds_of_pilot, summarise
from fastsr.training.record import record_of_data, record_of_solution
from fastsr.training.safety import learn_safety
from fastsr.training.settings import AUTO, MODEL_OPTIONS, Settings
from fastsr.training.solvers.problem import Data, Fold
from fastsr.training.split import Split
from fastsr.training.survey import Surveyed, survey
from fastsr.training.trust.folds import error_table_of_folds, palette_of_scenes

PHOTOGRAPHS: dict[str, Any] = {"noise": 0.005, "bits": 8, "stops": 1.0}
"""The defaults for a camera whose pictures are sRGB-encoded."""


@dataclass(eq=False)
class Trainer:
    store: Store
    camera: Camera | None
    """None to use the store's measured responses."""
    shared: Shared = field(default_factory=Shared)
    workers: int | None = None
    checkpoint: Path | None = None
    """These two are for a network, which trains in one long task with threads of its own."""

    @property
    def channels(self) -> int:
        return self.store.channels or 0 if self.camera is None else self.camera.curves.shape[1]

    @property
    def bands(self) -> int:
        return len(self.store.wavelengths)

    def complete(self, settings: Settings) -> Settings:
        """The settings, checked against the store and with every default filled in."""
        if self.camera is None:
            if given := [option for option in PHOTOGRAPHS if getattr(settings, option)]:
                raise FastsrError(f"--{given[0]} is for simulated responses, and these were measured.")
            if settings.consistent:
                raise FastsrError("--consistent needs a camera's curves, and these responses were measured.")
        elif self.camera.encoding == "srgb":
            unset = {
                option: value for option, value in PHOTOGRAPHS.items() if getattr(settings, option) is None
            }
            settings = replace(settings, **unset)
        return settings.completed(self.channels, self.bands)

    async def survey(self, settings: Settings, split: Split) -> Surveyed:
        """The split's scenes, as a model with these settings sees them."""
        sensor = None
        if self.camera and (settings.noise or settings.bits or settings.stops):
            sensor = Sensor(
                settings.noise or 0.0, settings.bits or 0, settings.stops or 0.0, self.camera.encoding
            )
        reading = Reading(self.camera, sensor, settings.floor, sample=settings.sample, seed=settings.seed)
        return await self.shared(
            survey, reading, settings.validation_sample, split, self.store.quantity, self.shared
        )

    async def train(self, settings: Settings, split: Split) -> Model:
        """For completed settings."""
        if settings.model != AUTO and settings.kind.trained_by:
            return await resolve_name(settings.kind.trained_by)(self, settings, split)
        surveyed = await self.survey(settings, split)
        census = Job(Together(self.shared(_census, data) for data in surveyed.training))
        chosen = Job(self._choose_and_fit(settings, split, surveyed))
        await Together[Any]([chosen, census])
        settings, fitted, folds, record = chosen.result
        count = Census().combine(census.result)
        units = surveyed.reading.units

        pilots = await pilots_of(surveyed.training)
        safety = await Call(
            learn_safety, pilots, surveyed.peak / units[1], count.range[1].max(), settings.guard
        )
        predictor, safeguard = safety.applied_to(fitted.predictor)
        estimated = await estimate_folds(fitted.of_folds, folds, safety)
        if held_out := await summarise(estimated, folds, units[1]):
            record["held_out"] = held_out
        palette = await self.shared(palette_of_scenes, surveyed.training)
        record |= record_of_data(surveyed, count)
        record |= record_of_solution(fitted.solution, count.pixels)
        record["channel_names"] = () if self.camera else self.store.channel_names

        coefficients = (
            fitted.solution.point.raw.mT * (units[1] / units[0] ** fitted.features.degrees)[:, None]
        )
        gamma = fitted.solution.gamma
        scale, float_scale = self._picture_scales(split)
        return Model(
            predictor=predictor,
            safeguard=safeguard,
            wavelengths=self.store.wavelengths,
            coefficients=coefficients.astype(np.float32) if settings.anchors else coefficients[0],
            gamma=gamma.astype(np.float32) if settings.anchors else gamma[0],
            camera=self.camera,
            white=await self._white(surveyed),
            encoding=self.camera.encoding if self.camera else self.store.response_encoding or "linear",
            scale=scale,
            float_scale=float_scale,
            range=count.range * units[0],
            units=units,
            quantity=self.store.quantity,
            capture=None if self.camera else Capture.of(self.store.capture),
            palette=palette,
            error_table=await error_table_of_folds(
                palette, surveyed.training, folds, estimated, fitted.predictor, safety
            ),
            settings=settings.as_options(),
            training=record,
        )

    async def _choose_and_fit(
        self, settings: Settings, split: Split, surveyed: Surveyed
    ) -> tuple[Settings, Fit, tuple[Fold, ...], Training]:
        """The settings that ``auto`` stood for, their fit, the folds of real pixels, and what was decided."""
        training = surveyed.training
        folds = tuple(
            Fold(tuple(other for other in training if other.parts != one.parts), one)
            for one in surveyed.validation
        )
        record: Training = {}
        if settings.model == AUTO:
            pixels = round(await Call(_total_weight, await pilots_of(training)))
            if takes_lattice(settings, self.channels, pixels):
                settings = self.complete(replace(settings, model="lattice"))
            else:
                shape = (pixels, self.channels, self.bands)
                settings, record["candidates"] = await compare_candidates(
                    settings, shape, training, folds, self.shared
                )

        groups = Groups(training, folds)
        varied = (
            await augmented(settings, groups, surveyed.reading, self.store.wavelengths, self.shared)
            if settings.augment
            else None
        )
        record["augmented"] = varied is not None
        if not folds and not settings.anchors:
            folds = await self.shared(folds_of_pilot, training[0])
        training_groups, fitted_folds = varied or (training, folds)
        arguments = (settings, self.bands, training_groups, fitted_folds, self.shared)
        if settings.kind.guide:
            fitted = await fit(*arguments, partial(self.shared, self._guide, settings, split))
        else:
            fitted = await self.shared(fit, *arguments)

        if settings.anchors and settings.loss.relative:  # They count only their neighbours, which overlap.
            counts = await Together(self.shared(_above_floor, data, fitted.features) for data in training)
            fitted.solution.report["values"] = np.sum(counts, axis=0)
        elif varied and settings.loss.relative:  # The copies are no data.
            counts = await Together(
                _above_floor(data, fitted.features) for data in varied.training[len(training) :]
            )
            fitted.solution.report["values"] = fitted.solution.report["values"] - np.sum(counts, axis=0)
        return settings, fitted, folds, record

    async def _guide(self, settings: Settings, split: Split) -> Predictor:
        """The first estimate of a model that needs one, such as A++."""
        assert settings.kind.guide is not None
        model, method = settings.kind.guide
        reset: dict[str, Any] = dict.fromkeys(("solver", "gamma", *MODEL_OPTIONS))
        guide = self.complete(replace(settings, model=model, method=method, **reset))
        return (await self.shared(self.train, guide, split)).predictor

    async def _white(self, surveyed: Surveyed) -> np.ndarray | None:
        """The scaled responses to a perfect white."""
        response_unit, spectral_unit = surveyed.reading.units
        if self.camera is not None:
            return self.camera.white * response_unit / spectral_unit
        white = await Call(_implied_white, await pilots_of(surveyed.training)) * response_unit / spectral_unit
        return white if (white > 0).all() else None

    def _picture_scales(self, split: Split) -> tuple[float | None, float]:
        """The full scale of measured responses, where all share one, and that of new ones in floats."""
        scenes = [part.scene for parts in split.training for part in parts]
        scales = {scene.response_scale for scene in scenes}
        if self.camera is not None or len(scales) != 1 or scales == {1.0}:
            return None, 1.0
        (scale,) = scales
        return scale, scale if all(scene.float_responses for scene in scenes) else 1.0


async def _census(data: Scenes) -> Count:
    return await data.total(Census(), "Reading")


async def _above_floor(data: Data, features: FeatureMap) -> np.ndarray:
    return (await data.total(Accumulate(features, RELATIVE_SQUARES, derivatives=0), "Reading")).counted


def _total_weight(pilots: list[Pixels]) -> float:
    return float(sum(pilot.weight.sum() for pilot in pilots))


def _implied_white(pilots: list[Pixels]) -> np.ndarray:
    pixels = join(pilots)
    spectra = pixels.spectra * np.float64(pixels.gain)
    return responsivity(spectra, pixels.responses).sum(axis=0)
