"""Passes that keep some pixels: all that a Reading gives, or a draw by leverage."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsr.engine.passes import Work
from fastsr.engine.reading import Batch
from fastsr.engine.sums import Expandable, for_kernels
from fastsr.kernels.leverage import pick, root_leverage
from fastsr.kernels.losses import Pixels
from fastsr.kernels.tiles import TILE, aligned, padded

MOST_SHARES = 16
"""No chunk gives more than this many times its share of a sample, however unlike the pilot it is."""
CANDIDATES = 8
"""A sample in memory is drawn from this many times its size, which spares a large store's other pixels."""


def take(pixels: Pixels, rows: np.ndarray) -> Pixels:
    responses, spectra, gain, floor, weight = pixels
    return Pixels(responses.take(rows, axis=0), spectra.take(rows, axis=0), gain, floor[rows], weight[rows])


def of_bands(pixels: Pixels, bands: slice) -> Pixels:
    return pixels._replace(spectra=np.ascontiguousarray(pixels.spectra[:, bands]))


def join(samples: list[Pixels]) -> Pixels:
    """One sample from several. Integers stay integers where all have the same scale."""
    if len(samples) == 1:
        return samples[0]
    if len({sample.gain for sample in samples}) > 1:
        samples = [Pixels(r, np.multiply(s, g, dtype=np.float64), 1.0, f * g, w) for r, s, g, f, w in samples]
    responses, spectra, gains, floor, weight = zip(*samples, strict=True)
    return Pixels(
        np.concatenate(responses),
        np.concatenate(spectra),
        gains[0],
        np.concatenate(floor),
        np.concatenate(weight),
    )


class Collect(Work):
    """Every pixel that the Reading gives."""

    keeps = True

    def on_chunk(self, batch: Batch) -> list[Pixels]:
        return [batch.pixels._replace(spectra=batch.pixels.spectra.copy())]

    def combine(self, results: list[list[Pixels]]) -> list[Pixels]:
        return [sample for samples in results for sample in samples]

    def finish(self, result: list[Pixels]) -> Pixels:
        return join(result)


@dataclass
class Leverage:
    """Scores pixels by the root of their leverage on a relative fit."""

    features: Expandable
    probe: np.ndarray
    """(directions, features), in the precision to compute in."""
    typical: np.ndarray
    """(bands,): the mean spectrum."""
    squared: bool = False
    """The root suits a sample of errors, and the leverage itself a sample of Gram matrices."""

    def __call__(self, pixels: Pixels) -> np.ndarray:
        dtype: Any = self.probe.dtype
        probe = padded(self.probe, dtype)  # Only now: workers may have vectors of different widths.
        typical = padded(self.typical[None] / pixels.gain, dtype)
        tile = aligned((2, TILE), dtype)
        scores = np.empty(len(pixels.weight))
        root_leverage(self.features.design(dtype), for_kernels(pixels), probe, typical, tile, scores)
        return np.square(scores, out=scores) if self.squared else scores


@dataclass
class Draw(Collect):
    """Keeps each pixel with a chance that grows with its leverage, and weighs it by the inverse."""

    leverage: Leverage
    base: float
    """Added to every score, so that no pixel's weight gets out of hand."""
    threshold: float
    """The score at which a pixel is sure to be kept."""
    share: float
    """The share of all pixels that is expected."""
    purpose: str = "draw"
    """Draws for different purposes are independent."""

    def on_chunk(self, batch: Batch) -> list[Pixels]:
        return [self(batch.pixels, batch.random(self.purpose))]

    def on_pixels(self, pixels: Pixels) -> Pixels:
        return self(pixels, np.random.default_rng(0))

    def __call__(self, pixels: Pixels, random: np.random.Generator) -> Pixels:
        chances = self.leverage(pixels)
        chances += self.base
        chances *= pixels.weight
        chances *= 1 / self.threshold
        offset = random.random()
        rows = np.empty(len(chances), np.intp)
        count = pick(chances, offset, rows)
        most = MOST_SHARES * (self.share * pixels.weight.sum() + 16)
        if count > most + 1:
            chances /= sure_score(chances, np.ones(len(chances)), most)
            count = pick(chances, offset, rows)
        sample = take(pixels, rows[:count])
        return sample._replace(weight=sample.weight / np.minimum(chances[rows[:count]], 1))


def sure_score(scores: np.ndarray, counts: np.ndarray, size: float) -> float:
    """The threshold for which ``sum(counts * min(1, scores / threshold))`` is ``size``."""
    order = np.argsort(scores)[::-1]
    scores = scores[order]
    counts = counts[order]
    sure = np.cumsum(counts) - counts
    rest = np.cumsum((counts * scores)[::-1])[::-1]
    first_unsure = np.argmax(sure + rest / scores >= size)
    return float(rest[first_unsure] / (size - sure[first_unsure]))


def plan_draw(leverage: Leverage, pilot: Pixels, size: int, thinning: bool = False) -> Draw:
    """A draw of about ``size`` from the pixels that ``pilot`` stands for or, in ``thinning``, from itself."""
    if not len(pilot.weight):
        return Draw(leverage, 1.0, 1.0, 1.0)
    scores = leverage(pilot)
    base = float(np.median(scores)) / 2 or 1.0
    if thinning:
        return Draw(
            leverage, base, sure_score((scores + base) * pilot.weight, np.ones(len(scores)), size), 1.0
        )
    return Draw(leverage, base, sure_score(scores + base, pilot.weight, size), size / pilot.weight.sum())
