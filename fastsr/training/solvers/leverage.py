"""Plans samples that favour the pixels which can move a fit: rare colours, and dark values."""

from dataclasses import replace

import numpy as np

from fastsr.engine.jobs import Call, Remote, Shared, Together
from fastsr.engine.samples import Draw, Leverage, join, plan_draw, take
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.models.features import FeatureMap
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Data, Problem, sample_size

GRAM_PIXELS = 2**14
"""Enough for a Gram matrix that only steers a sample."""
SMALL = 40_000
"""Data of no more pixels, such as the augmenting copies, are not worth drawing from."""
REDRAW = 1.5
"""A correction's sample is this much larger, since its error decides whether another pass is needed."""
LEAST_REDRAWN = 1 / 40
"""Below this share of the pixels, a further pass would cost more than a smaller sample saves."""
DIRECTIONS = 6
"""As many as one block of a product has rows, on any CPU."""


def learn_leverage(features: FeatureMap, samples: list[Pixels]) -> Leverage:
    """Leverage on the bands' RELS Gram matrices, each brought to the same scale."""
    pixels = join(samples)
    pixels = take(pixels, np.arange(0, len(pixels.weight), max(1, len(pixels.weight) // GRAM_PIXELS)))
    typical = np.average(np.abs(pixels.spectra), axis=0, weights=pixels.weight) * pixels.gain
    grams = (
        Accumulate(features, RELATIVE_SQUARES)(pixels).gram[0] * (typical**2 / pixels.weight.sum())[:, None]
    )
    dtype = np.float32 if features.single else np.float64
    directions = np.random.default_rng(0).standard_normal((features.count, DIRECTIONS))
    return Leverage(features, penalty_of(features).probe(grams, directions).astype(dtype), typical)


def thin(features: FeatureMap, samples: list[Pixels], size: int, seed: int) -> Pixels:
    """The samples as one, drawn from again if it has more than ``size`` pixels."""
    pixels = join(samples)
    if len(pixels.weight) <= size:
        return pixels
    draw = plan_draw(learn_leverage(features, [pixels]), pixels, size, thinning=True)
    return draw(pixels, np.random.default_rng(seed))


async def _leverage(features: FeatureMap, training: tuple[Data, ...]) -> Leverage:
    return await Call(learn_leverage, features, await Together(data.pilot() for data in training))


async def plan(
    shared: Shared,
    features: FeatureMap,
    training: tuple[Data, ...],
    data: Data,
    size: int,
    squared: bool = False,
) -> Draw:
    """A draw of about ``size`` of the data's pixels."""
    leverage = replace(await shared(_leverage, features, training), squared=squared)
    return await Call(plan_draw, leverage, await data.pilot(), size)


def is_small(data: Data) -> bool:
    return data.size <= SMALL


async def draw_from_all(problem: Problem, data: Data) -> Remote[Pixels]:
    """Another sample than the data's own, for which every pixel is a candidate. Small data come whole."""
    if is_small(data):
        return await data.sample(problem, data.size)
    usual = REDRAW * sample_size(problem, data)
    size = int(min(max(usual * problem.sample_share, data.size * LEAST_REDRAWN), usual, data.size - 1))
    draw = await plan(problem.shared, problem.features, problem.training, data, size)
    return await data.total(replace(draw, purpose="redraw"), "Sampling by leverage")
