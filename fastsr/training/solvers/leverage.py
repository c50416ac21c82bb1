"""Plans samples that favour the pixels which can move a fit: rare colours, and dark values."""

import numpy as np

from fastsr.engine.samples import Draw, Leverage, join, plan_draw, take
from fastsr.engine.sums import Accumulate
from fastsr.kernels.losses import RELATIVE_SQUARES, Pixels
from fastsr.models.features import FeatureMap
from fastsr.training.solvers.penalty import penalty_of

GRAM_PIXELS = 2**14
"""Enough for a Gram matrix that only steers a sample."""
DIRECTIONS = 16


def learn_leverage(features: FeatureMap, samples: list[Pixels]) -> Leverage:
    """Leverage on the mean of the bands' RELS Gram matrices, each brought to the same scale."""
    pixels = join(samples)
    pixels = take(pixels, np.arange(0, len(pixels.weight), max(1, len(pixels.weight) // GRAM_PIXELS)))
    typical = np.average(np.abs(pixels.spectra), axis=0, weights=pixels.weight) * pixels.gain
    gram = typical**2 @ Accumulate(features, RELATIVE_SQUARES)(pixels).gram[0] / pixels.weight.sum()
    dtype = np.float32 if features.single else np.float64
    directions = np.random.default_rng(0).standard_normal((features.count, DIRECTIONS))
    return Leverage(features, penalty_of(features).probe(gram, directions).astype(dtype), typical)


def draw_for(features: FeatureMap, training: list[Pixels], pilot: Pixels, size: int) -> Draw:
    return plan_draw(learn_leverage(features, training), pilot, size)


def thin(features: FeatureMap, samples: list[Pixels], size: int, seed: int) -> Pixels:
    """The samples as one, drawn from again if it has more than ``size`` pixels."""
    pixels = join(samples)
    if len(pixels.weight) <= size:
        return pixels
    draw = plan_draw(learn_leverage(features, [pixels]), pixels, size, thinning=True)
    return draw(pixels, np.random.default_rng(seed))
