"""More spectra from the same data: a copy of the training sample, varied as real materials vary.

The worst errors are on colours that training lacks. Each varied spectrum is mixed with another, as paints
are; raised to a power, as when a dye's concentration changes; and shifted along the wavelengths, as from one
dye to the next. The copy joins the training data only where that lowers the validation error.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastsr.engine.jobs import Call, Remote, Shared, Together, run_here
from fastsr.engine.lamps import simulate_any_light
from fastsr.engine.reading import Reading
from fastsr.engine.samples import of_bands
from fastsr.kernels.losses import Pixels
from fastsr.training.held import Held, in_memory
from fastsr.training.settings import Settings
from fastsr.training.solvers.problem import Data, Fold, Problem, Validation

PIXELS = 2**15
"""In the copies of all the groups together."""
WEIGHT = 0.6
"""Of the copy, beside the data themselves."""
MOST_MIXED = 0.3
POWER = 0.4
"""The deviation of its logarithm."""
SHIFT = 12.0
"""The deviation, in nm."""
LEAST_BANDS = 10
"""Fewer do not show a spectrum's shape well enough to shift it."""

TRIAL_PIXELS = 2**13
TRIAL_BANDS = 8
USUAL_GAMMA = 1.5e-4
"""For each pixel. The question is settled on a sample and a few bands, at a gamma that usually suits."""
WEAK_GAMMA = 1.5e-6
"""Scenes that are much alike want this, and no copies."""


class Groups(NamedTuple):
    training: tuple[Data, ...]
    folds: tuple[Fold, ...]


def vary_spectra(spectra: np.ndarray, wavelengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A variation of each of (pixels, bands) spectra, which are not negative."""
    count = len(spectra)
    tiny = np.finfo(np.float32).tiny
    shapes = spectra / (spectra.mean(axis=1, keepdims=True) + tiny)
    share = random.uniform(0, MOST_MIXED, (count, 1))
    shapes = (1 - share) * shapes + share * shapes[random.permutation(count)]
    shapes /= shapes.max(axis=1, keepdims=True) + tiny
    shapes **= np.exp(random.normal(0, POWER, (count, 1)))

    places = np.interp(
        wavelengths + random.normal(0, SHIFT, (count, 1)), wavelengths, np.arange(len(wavelengths))
    )
    below = np.minimum(places.astype(int), len(wavelengths) - 2)
    left = np.take_along_axis(shapes, below, 1)
    right = np.take_along_axis(shapes, below + 1, 1)
    return (left + (places - below) * (right - left)) * spectra.max(axis=1, keepdims=True)


def responsivity(spectra: np.ndarray, responses: np.ndarray) -> np.ndarray:
    """The camera that the pixels imply: itself where they were simulated, and damped by any noise."""
    gram = spectra.T @ spectra
    cross = spectra.T @ responses
    identity = np.eye(len(gram))
    exact = np.linalg.solve(gram + (1e-12 * np.trace(gram) + 1e-30) * identity, cross)
    noise = np.mean((responses - spectra @ exact) ** 2)
    usual_entry = 3 * np.abs(responses).mean() / (np.abs(spectra).sum(axis=1).mean() + 1e-30) + 1e-30
    return np.linalg.solve(gram + (1e-12 * np.trace(gram) + 1e-30 + noise / usual_entry**2) * identity, cross)


def _varied(pixels: Pixels, reading: Reading, wavelengths: np.ndarray, seed: int) -> Pixels:
    """Stored as the pixels are, so that the two can be joined."""
    if not len(pixels.weight):
        return pixels
    stored = pixels.spectra.astype(np.float64)
    random = np.random.default_rng(seed)
    varied = vary_spectra(np.maximum(stored, 0), wavelengths, random)
    varied = (varied if pixels.spectra.dtype.kind == "f" else np.rint(varied)).astype(pixels.spectra.dtype)
    if reading.camera and reading.camera.adaptation:  # A lamp's effect depends on the spectrum.
        responses = simulate_any_light(varied, reading.camera, pixels.gain, reading.sensor, random)
    else:
        responses = pixels.responses + (varied - stored) @ responsivity(stored, pixels.responses)
    return Pixels(responses, varied, pixels.gain, pixels.floor, WEIGHT * pixels.weight)


async def _copy(data: Data, reading: Reading, size: int, wavelengths: tuple[float, ...], seed: int) -> Held:
    sample = await in_memory([data], size)
    return Held(
        await Call(_varied, sample.pixels, reading, np.array(wavelengths), seed, keep=True), sample.size
    )


def _trial(settings: Settings, gamma_each: float, training: Pixels, validation: Pixels) -> float:
    """The validation MRAE of a quick fit."""
    step = -(-training.spectra.shape[1] // TRIAL_BANDS)
    bands = slice(step // 3, None, step)
    training = of_bands(training, bands)
    features = settings.kind.features.learn(settings.shape, training)
    data = Held(Remote(training), len(training.weight))
    gamma = gamma_each * training.weight.sum() * (1 if settings.loss.relative else training.responses.var())
    solution = run_here(
        settings.solve(Problem(features, training.spectra.shape[1], (data,), (), Shared(), gamma))
    )
    return float(Validation(features, [validation], bands)([solution.point.coefficients]).mean())


async def _validation_error(settings: Settings, gamma_each: float, folds: tuple[Fold, ...]) -> float:
    async def error(fold: Fold) -> float:
        training, validation = await Together(
            in_memory(groups, TRIAL_PIXELS) for groups in (fold.training, [fold.validation])
        )
        return await Call(
            _trial, settings, gamma_each, training.pixels, validation.pixels, title="Augmenting"
        )

    return float(np.mean(await Together(map(error, folds))))


async def augmented(
    settings: Settings, groups: Groups, reading: Reading, wavelengths: np.ndarray, shared: Shared
) -> Groups | None:
    """The groups, each with its varied copy, or None where that does not pay."""
    if not groups.folds or len(wavelengths) < LEAST_BANDS:
        return None
    total = sum(data.size for data in groups.training)
    made = await Together(
        shared(
            _copy, data, reading, PIXELS * data.size // total + 1, tuple(wavelengths), settings.seed + number
        )
        for number, data in enumerate(groups.training)
    )
    copies = dict(zip(groups.training, made, strict=True))

    def with_copies(training: tuple[Data, ...]) -> tuple[Data, ...]:
        return (*training, *(copies[data] for data in training))

    folds = tuple(Fold(with_copies(fold.training), fold.validation) for fold in groups.folds)
    quick = replace(settings, solver=next(iter(settings.loss.solvers)))
    trials = ((USUAL_GAMMA, folds), (USUAL_GAMMA, groups.folds), (WEAK_GAMMA, groups.folds))
    varied, *plain = await Together(_validation_error(quick, *trial) for trial in trials)
    return Groups(with_copies(groups.training), folds) if varied < min(plain) else None
