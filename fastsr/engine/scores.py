"""The pass that scores estimates of a scene. Whatever made them, they meet the same values and rules."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from time import thread_time
from typing import NamedTuple

import numpy as np

from fastsr.engine.passes import Work
from fastsr.engine.reading import Batch, name_key
from fastsr.engine.samples import Collect
from fastsr.io.scratch import scratch
from fastsr.kernels.arrays import read_only
from fastsr.kernels.losses import Pixels
from fastsr.kernels.scores import BINS, bin_by_brightness, compare, conclude, survey
from fastsr.kernels.tiles import aligned, padded_columns
from fastsr.optics.colour_difference import Light, colour_difference
from fastsr.optics.sensor import Sensor
from fastsr.store.scene import Scene

BLOCK_VALUES = 2**18
"""Estimates that stay in the cache between being made and being scored."""
PERCENTILE = 99

Estimate = Callable[[slice], np.ndarray]
"""The (pixels, bands) float32 estimates of some of a chunk's valid pixels."""


class Stack(NamedTuple):
    """Models that reconstruct together."""

    reconstruct: Callable[[np.ndarray, np.ndarray], object]
    """From the responses in its first argument, fills its second with each model's spectra, side by side."""
    size: int


@dataclass(frozen=True, eq=False)
class Rules:
    """How one scene is scored."""

    scene: Scene
    """With its levels."""
    exposure: float = 1.0
    lights: tuple[Light, ...] = ()
    mapped: np.ndarray = field(default_factory=lambda: np.arange(0))
    """The positions, rising, of the pixels whose MRAE and true spectra are kept."""
    examples: np.ndarray = field(default_factory=lambda: np.arange(0))
    """Likewise of those whose true and estimated spectra are kept."""

    @property
    def unit(self) -> float:
        """The scene's peak as exposed. Errors are summed in this unit."""
        assert self.scene.levels is not None
        return self.exposure * (self.scene.levels.peak or 1.0)


class Known(NamedTuple):
    """What is counted of the truth."""

    pixels: int
    by_band: np.ndarray
    """Values above the floor."""
    by_brightness: np.ndarray
    """(2, BINS): the pixels with any such value, and the values."""
    mapped: np.ndarray
    mapped_spectra: np.ndarray
    examples: np.ndarray
    example_spectra: np.ndarray


class Missed(NamedTuple):
    """What is summed of one estimate's errors."""

    seconds: float
    """To make it, and any others in its stack."""
    by_band: np.ndarray
    by_brightness: np.ndarray
    """Both are of the relative errors of the values above the floor."""
    angle: float
    moments: np.ndarray
    """(1 + lights, 2): the sum and the sum of squares of RMSE, then of each colour difference."""
    greatest: np.ndarray
    worst: np.ndarray
    """The highest MRAEs: enough of them for the exact percentile."""
    mapped: np.ndarray
    example_spectra: np.ndarray


Tallies = tuple[Known, list[Missed]]


def mean_relative_error(known: Known, missed: Missed) -> float:
    """Over all the values above the floor, so that a pixel with few of them counts for less."""
    return float(missed.by_brightness.sum() / (known.by_band.sum() or np.nan))


def _worst(errors: np.ndarray, scene: Scene) -> np.ndarray:
    count = math.ceil(scene.pixels * (100 - PERCENTILE) / 100) + 2
    return (np.partition(errors, -count)[-count:] if len(errors) > count else errors).copy()


def _rows_at(positions: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isin(positions, wanted, kind="table")) if len(wanted) else wanted


def _rounded_down(floor: float, dtype: np.dtype) -> float:
    """So that values of this type lie on the same side of it as they do of the floor itself."""
    nearest = dtype.type(min(floor, float(np.finfo(dtype).max)))
    return float(np.nextafter(nearest, dtype.type(0)) if float(nearest) > floor else nearest)


class Truth:
    """Some valid pixels of a scene, ready for any number of estimates."""

    def __init__(self, pixels: Pixels, positions: np.ndarray, rules: Rules) -> None:
        self.rules, self.spectra = rules, read_only(pixels.spectra)
        count, bands = self.spectra.shape
        self.dtype = np.result_type(self.spectra, np.float32)
        self.gain = pixels.gain * rules.exposure
        self.floor = _rounded_down(pixels.floor[0] if count else 0.0, self.dtype)
        self.surveyed = scratch("surveyed", (2, padded_columns(count, np.float32)), np.float32)
        self.surveyed.fill(0)
        by_band = self._for_bands()
        survey(self.spectra, self.floor, self.gain / rules.unit, by_band, self.surveyed)
        self.bins, by_brightness = scratch("bins", (count,), np.int32), np.zeros((2, BINS), np.int64)
        bin_by_brightness(self.surveyed, self.bins, by_brightness)
        self.mapped, self.examples = _rows_at(positions, rules.mapped), _rows_at(positions, rules.examples)
        self.known = Known(
            count,
            by_band[:bands].astype(np.int64),
            by_brightness,
            positions[self.mapped],
            (self.spectra[self.mapped] * self.gain).astype(np.float32),
            positions[self.examples],
            self.spectra[self.examples] * self.gain,
        )
        step = max(1, BLOCK_VALUES // bands)
        self.blocks = [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def _for_bands(self, *leading: int) -> np.ndarray:
        return aligned((*leading, padded_columns(self.spectra.shape[1], self.dtype)), self.dtype)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.concatenate([light.weights for light in self.rules.lights], dtype=np.float32)

    def _colours(self, spectra: np.ndarray) -> np.ndarray:
        """(lights, 3, pixels)."""
        return (self._weights @ spectra.T).reshape(-1, 3, len(spectra))

    @cached_property
    def _true_colours(self) -> list[np.ndarray]:
        return [self._colours(self.spectra[rows].astype(np.float32)) * self.gain for rows in self.blocks]

    def score(self, estimate: Estimate, count: int = 1) -> list[Missed]:
        """The errors of ``count`` estimates that come side by side."""
        rules, (pixels, bands) = self.rules, self.spectra.shape
        errors = scratch("errors", (count, 3, self.surveyed.shape[1]), np.float32)
        errors.fill(0)
        differences = scratch("differences", (count, len(rules.lights), pixels), np.float64)
        sums, gains = self._for_bands(len(self.blocks), count), (self.gain / rules.unit, 1 / rules.unit)
        seconds, examples = 0.0, np.empty((len(self.examples), count, bands), np.float32)
        for block, rows in enumerate(self.blocks):
            start = thread_time()
            estimates = read_only(estimate(rows))
            seconds += thread_time() - start
            compare(self.spectra, estimates, rows.start, self.floor, *gains, sums[block], errors)
            apart = estimates.reshape(-1, count, bands)
            for one in range(count if rules.lights else 0):
                pairs = zip(self._true_colours[block], self._colours(apart[:, one]), strict=True)
                differences[one, :, rows] = [colour_difference(*pair) for pair in pairs]
            if len(self.examples):
                inside = (self.examples >= rows.start) & (self.examples < rows.stop)
                examples[inside] = apart[self.examples[inside] - rows.start]
        by_band = sums[..., :bands].sum(axis=0, dtype=np.float64)
        return [
            self._concluded(seconds, by_band[one], errors[one], differences[one], examples[:, one])
            for one in range(count)
        ]

    def _concluded(
        self,
        seconds: float,
        by_band: np.ndarray,
        errors: np.ndarray,
        differences: np.ndarray,
        examples: np.ndarray,
    ) -> Missed:
        rules, (count, bands) = self.rules, self.spectra.shape
        by_brightness = np.zeros(BINS)
        conclude(self.surveyed, self.bins, bands, errors, by_brightness)
        mrae, rmse, angle = errors[:, :count]
        spreads = [rmse.astype(np.float64), *differences]
        return Missed(
            seconds,
            np.where(np.isnan(by_band), np.inf, by_band),
            by_brightness,
            float(angle.sum()),
            np.array([(values.sum(), values @ values) for values in spreads]),
            np.array([values.max(initial=0) for values in spreads]),
            _worst(mrae, rules.scene),
            mrae[self.mapped],
            examples,
        )


def combine_tallies(results: Sequence[Tallies], scene: Scene) -> Tallies:
    def merged(parts: Sequence[Missed]) -> Missed:
        *sums, greatest, worst, mapped, examples = zip(*parts, strict=True)
        kept = np.max(greatest, axis=0), _worst(np.concatenate(worst), scene)
        return Missed._make([*map(sum, sums), *kept, np.concatenate(mapped), np.concatenate(examples)])

    truths, estimates = zip(*results, strict=True)
    fields = list(zip(*truths, strict=True))
    known = Known._make([*map(sum, fields[:3]), *map(np.concatenate, fields[3:])])
    return known, [merged(parts) for parts in zip(*estimates, strict=True)]


@dataclass(frozen=True)
class Capture:
    """From a scene's ideal responses to those that a model's pictures would hold."""

    sensor: Sensor | None = None
    units: tuple[float, float] = (1.0, 1.0)
    """The model's, where the responses are simulated: its sensor's full scale is 1 in them."""

    def __call__(self, responses: np.ndarray, exposure: float, random: np.random.Generator) -> np.ndarray:
        if self.sensor is None:
            gain = exposure * self.units[0] / self.units[1]
            return responses if gain == 1 else responses * gain
        return self.sensor.capture(responses * (exposure / self.units[1]), random)[0] * self.units[0]


@dataclass(eq=False)
class Scoring(Work):
    """Scores any number of models on one scene."""

    rules: Rules
    capture: Capture
    stacks: Sequence[Stack]

    def tally(self, pixels: Pixels, positions: np.ndarray, random: np.random.Generator) -> Tallies:
        truth = Truth(pixels, positions, self.rules)
        responses = self.capture(pixels.responses, self.rules.exposure, random)

        def estimate(stack: Stack, rows: slice) -> np.ndarray:
            count, bands = truth.spectra[rows].shape
            out = scratch("estimates", (count, stack.size * bands), np.float32)
            stack.reconstruct(responses[rows], out)
            return out

        scored = (truth.score(partial(estimate, stack), stack.size) for stack in self.stacks)
        return truth.known, [missed for several in scored for missed in several]

    def on_chunk(self, batch: Batch) -> Tallies:
        return self.tally(batch.pixels, batch.positions, batch.random("scoring"))

    def combine(self, results: list[Tallies]) -> Tallies:
        return combine_tallies(results, self.rules.scene)


@dataclass(eq=False)
class Bracketing(Work):
    """Gathers a scene's sample, then gives the MRAE of each model at each exposure: (exposures, models)."""

    scorings: Sequence[Scoring]
    seed: int

    def on_chunk(self, batch: Batch) -> object:
        return Collect().on_chunk(batch)

    def combine(self, results: list) -> object:
        return Collect().combine(results)

    def finish(self, result: list) -> np.ndarray:
        pixels, table = Collect().finish(result), []
        for scoring in self.scorings:
            random = np.random.default_rng((self.seed, name_key(scoring.rules.scene)))
            known, missed = scoring.tally(pixels, np.arange(0), random)
            table.append([mean_relative_error(known, one) for one in missed])
        return np.array(table)
