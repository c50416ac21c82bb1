"""From the errors of held-out pixels to a table of mean errors, and the quantiles that calibrate it."""

from typing import NamedTuple

import numpy as np

from fastsr.models.trust.assessor import DARK_SHARE
from fastsr.models.trust.error_table import ErrorTable, interpolate, node_positions
from fastsr.models.trust.palette import Palette
from fastsr.training.trust.smoothing import RANGE, deal_folds, gaussian_blur

MOST_VALUES = 2**20
"""More errors than this change nothing that matters."""
FEW_SAMPLES = 1000
ALIKE = 0.03
"""Among few samples, those whose spectra differ by less than this share are repeats."""
NODES = (21, 21, 7)
BLURS = ((1.5, 1.5, 1.2), (0.6, 0.6, 0.7))
"""In nodes. Where pixels are few, the first falls back on a smooth trend, and the second on the first."""
SATURATING = 3
"""A group's n pixels at a node count as n / (n + this), since pixels of one surface share their error."""
RIDGE = 0.4
"""Holds the trend of few samples near one relative error for each band."""
TAILS = 0.5 ** np.arange(14, 0.9, -0.25)


class HeldOut(NamedTuple):
    """Pixels, and the estimates of a fit that did not see them."""

    responses: np.ndarray
    """(pixels, channels): scaled and linear, and after any change for the white."""
    spectra: np.ndarray
    """(pixels, bands): the truth, in the units that the model gives."""
    estimates: np.ndarray
    """(pixels, bands)."""
    groups: np.ndarray
    """(pixels,) integers: each pixel's scene, or a number of its own for each sample of a table."""


def learn_error_table(palette: Palette, held_out: HeldOut) -> ErrorTable | None:
    """A table of mean errors, and the quantiles of errors divided by a table that lacks their own groups."""
    if len(held_out.spectra) < 2:
        return None
    responses, spectra, estimates, groups = _thinned(held_out)
    places = palette.axes.places(responses)
    darkest, brightest = _span(places.brightness, palette.dark)
    positions = node_positions(places, NODES, darkest, brightest)
    magnitudes = np.abs(estimates, dtype=np.float32)
    means = magnitudes.mean(axis=1, keepdims=True)
    least = _span(means, 1e-30)[0]
    errors = np.subtract(spectra, estimates, dtype=np.float32) / ((magnitudes + np.maximum(means, least)) / 2)
    folds = deal_folds(groups)
    sums = _sums_at_nodes(abs(errors), positions, groups, folds)
    total = sums.sum(axis=0)
    for fold in np.unique(folds):
        inside = folds == fold
        errors[inside] /= interpolate(_mean_errors(total - sums[fold]), positions[:, inside])
    tails, quantiles = _quantiles(errors)
    return ErrorTable(_mean_errors(total).astype(np.float16), darkest, brightest, least, tails, quantiles)


def _span(values: np.ndarray, floor: float) -> tuple[float, float]:
    """The least and the greatest of the values that are neither too dark nor outliers. They always differ."""
    least, greatest = np.quantile(values, RANGE, method="lower").tolist()
    least = max(least, DARK_SHARE * greatest, floor)
    return least, max(greatest, 2 * least)


def _thinned(held_out: HeldOut) -> HeldOut:
    """No more pixels than are needed, and no repeats, such as the greys around a chart.

    A repeat was not really held out, and many of them would pass for many samples.
    """
    count, bands = held_out.spectra.shape
    if count > FEW_SAMPLES or len(np.unique(held_out.groups)) < count:
        step = -(-count // max(MOST_VALUES // bands, 4096))
        return HeldOut(*(values[::step] for values in held_out))
    spectra = held_out.spectra.astype(np.float64)
    products = spectra @ spectra.T
    squares = products.diagonal()
    alike = squares[:, None] + squares - 2 * products < ALIKE**2 * squares
    first = ~np.tril(alike, -1).any(axis=1)
    # If most samples are alike, they are shades of one material, and their small differences are the point.
    return HeldOut(*(values[first] for values in held_out)) if first.mean() > 0.5 else held_out


def _sums_at_nodes(
    errors: np.ndarray, positions: np.ndarray, groups: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """(folds, *NODES, bands + 1): the weighted errors of the pixels nearest each node, then their weight."""
    count = int(np.prod(NODES))
    nodes = np.ravel_multi_index(tuple(np.rint(positions).astype(np.intp)), NODES)
    _, pairs, sizes = np.unique(groups * count + nodes, return_inverse=True, return_counts=True)
    weights = 1 / (sizes[pairs] + SATURATING)
    tamed = np.minimum(errors, np.quantile(errors.max(axis=1), 0.99, method="higher"))
    slots = folds * count + nodes
    sums = [np.bincount(slots, weights * band, (folds.max() + 1) * count) for band in (*tamed.T, 1)]
    return np.array(sums, np.float32).T.reshape(-1, *NODES, len(sums))


def _mean_errors(sums: np.ndarray) -> np.ndarray:
    """(*NODES, bands), from the `_sums_at_nodes` of some folds, added up."""
    weights = np.maximum(sums[..., -1:], 0)
    trend = _trend(sums[..., :-1].reshape(weights.size, -1), weights.ravel()).reshape(*NODES, -1)
    ratios = np.concatenate([sums[..., :-1] / trend, weights], axis=-1)
    table = ratios[..., :-1].sum(axis=(0, 1, 2)) / weights.sum()
    for deviations in BLURS:
        blurred = ratios
        for axis, deviation in enumerate(deviations):
            blur = gaussian_blur(NODES[axis], deviation).astype(np.float32)
            blurred = blur @ blurred.reshape(int(np.prod(NODES[:axis])), NODES[axis], -1)
        blurred = blurred.reshape(sums.shape)
        table = (blurred[..., :-1] + table) / (blurred[..., -1:] + 1)
    return (table * trend).clip(1e-4, 1e4)  # The range of float16.


def _trend(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(nodes, bands): how errors grow with the distance from the mean colour, and with the brightness."""
    positions = np.indices(NODES).reshape(3, -1).T / (np.array(NODES) - 1)
    u, v, level = (positions - np.average(positions, axis=0, weights=weights)).T
    terms = np.stack([2 * np.hypot(u, v), level], axis=1)
    terms -= np.average(terms, axis=0, weights=weights)
    seen = weights > 0.5 / (1 + SATURATING)
    means = errors[seen] / weights[seen, None]
    logs = np.log(means / (means.mean(axis=0) + 1e-30) + 0.1)
    logs = (logs + logs.mean(axis=1, keepdims=True)) / 2  # Each band leans on the others.
    weighted = terms[seen].T * weights[seen]
    slopes = np.linalg.solve(weighted @ terms[seen] + RIDGE * np.eye(2), weighted @ logs)
    return np.exp(terms @ slopes, dtype=np.float32)


def _quantiles(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`ErrorTable.tails` and `ErrorTable.quantiles`, from (pixels, bands).

    A new error falls under the kth smallest of n with a probability of k / (n + 1), not k / n. That is what
    keeps the intervals of a few samples honest.
    """
    count = len(errors)
    ranks = np.unique(np.maximum(TAILS * (count + 1), 1))
    ordered = np.sort(np.ascontiguousarray(errors.T), axis=1)
    under = np.floor(ranks).astype(np.intp) - 1
    over = np.ceil(ranks).astype(np.intp) - 1
    share = ranks % 1
    ends = [side[:, under] * (1 - share) + side[:, over] * share for side in (ordered, ordered[:, ::-1])]
    return ranks / (count + 1), np.array(ends, np.float32).mT
