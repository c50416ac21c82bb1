"""From the errors of held-out pixels to a table of mean errors, and the quantiles that calibrate it."""

import math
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
_GRID = (np.indices(NODES).reshape(3, -1) / (np.array(NODES)[:, None] - 1)).astype(np.float32)


class HeldOut(NamedTuple):
    """Pixels, and the estimates of a fit that did not see them."""

    responses: np.ndarray
    """(pixels, channels): scaled and linear, and after any change for the white."""
    spectra: np.ndarray
    """(pixels, bands): the truth, in the units that the model gives."""
    estimates: np.ndarray
    """(pixels, bands)."""
    groups: np.ndarray
    """(pixels,) integers: each pixel's scene, patch, or row of a table."""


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
    samples = len(spectra) if len(spectra) > FEW_SAMPLES else len(np.unique(spectra, axis=0))
    tails, quantiles = _quantiles(errors, samples)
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
    if count > FEW_SAMPLES:
        step = -(-count // max(MOST_VALUES // bands, 4096))
        return HeldOut(*(values[::step] for values in held_out))
    spectra = held_out.spectra.astype(np.float64)
    products = spectra @ spectra.T
    squares = products.diagonal()
    alike = squares[:, None] + squares - 2 * products <= ALIKE**2 * squares
    kept = held_out.groups[alike.argmax(axis=1)] == held_out.groups
    # If most samples are alike, they are shades of one material, and their small differences are the point.
    return HeldOut(*(values[kept] for values in held_out)) if kept.mean() > 0.5 else held_out


def _sums_at_nodes(
    errors: np.ndarray, positions: np.ndarray, groups: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """(folds, nodes, bands + 1): the weighted errors of the pixels nearest each node, then their weight."""
    count = math.prod(NODES)
    nodes = np.ravel_multi_index(tuple(np.rint(positions).astype(np.intp)), NODES)
    _, pairs, sizes = np.unique(groups * count + nodes, return_inverse=True, return_counts=True)
    weights = 1 / (sizes[pairs] + SATURATING)
    bands = np.ascontiguousarray(errors.T)
    np.minimum(bands, np.quantile(bands.max(axis=0), 0.99, method="higher"), out=bands)  # Tames outliers.
    slots = folds * count + nodes
    sums = [np.bincount(slots, weights * band, (folds.max() + 1) * count) for band in (*bands, 1)]
    return np.array(sums, np.float32).T.copy().reshape(-1, count, len(sums))


def _mean_errors(sums: np.ndarray) -> np.ndarray:
    """(*NODES, bands), from the `_sums_at_nodes` of some folds, added up."""
    errors = sums[:, :-1]
    weights = np.maximum(sums[:, -1:], 0)
    trend = _trend(errors, weights[:, 0])
    ratios = errors / trend
    table = np.einsum("nb->b", ratios) / weights.sum()
    for deviations in BLURS:
        table = _blurred(ratios, deviations) + table
        table /= _blurred(weights, deviations) + 1
    table *= trend
    return table.clip(1e-4, 1e4, out=table).reshape(*NODES, -1)  # The range of float16.


def _blurred(values: np.ndarray, deviations: tuple[float, ...]) -> np.ndarray:
    """Of (nodes, anything), along each axis of the grid."""
    for axis, deviation in enumerate(deviations):
        along_axis = values.reshape(math.prod(NODES[:axis]), NODES[axis], -1)
        values = gaussian_blur(NODES[axis], deviation) @ along_axis
    return values.reshape(math.prod(NODES), -1)


def _trend(errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(nodes, bands): how errors grow with the distance from the mean colour, and with the brightness."""
    shares = weights / weights.sum()
    u, v, level = _GRID - (_GRID @ shares)[:, None]
    terms = np.stack([2 * np.sqrt(u**2 + v**2), level])
    terms -= (terms @ shares)[:, None]
    seen = weights > 0.5 / (1 + SATURATING)
    means = errors[seen] / weights[seen, None]
    logs = np.log(means / (means.mean(axis=0) + 1e-30) + 0.1)
    logs = (logs + logs.mean(axis=1, keepdims=True)) / 2  # Each band leans on the others.
    weighted = terms[:, seen] * weights[seen]
    slopes = np.linalg.solve(weighted @ terms[:, seen].T + RIDGE * np.eye(2), weighted @ logs)
    return np.exp(terms.T @ slopes.astype(np.float32))


def _quantiles(errors: np.ndarray, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """`ErrorTable.tails` and `ErrorTable.quantiles`, from (pixels, bands).

    A new error falls under the kth smallest of n with a probability of k / (n + 1), not k / n. That is what
    keeps the intervals of a few samples honest. Each of the n ``samples`` may have several pixels.
    """
    ranks = np.unique(np.maximum(TAILS * (samples + 1), 1))
    positions = (ranks - 0.5) * len(errors) / samples - 0.5
    ordered = np.sort(np.ascontiguousarray(errors.T), axis=1)
    under = np.floor(positions).astype(np.intp)
    over = np.ceil(positions).astype(np.intp)
    share = positions % 1
    ends = [side[:, under] * (1 - share) + side[:, over] * share for side in (ordered, ordered[:, ::-1])]
    return ranks / (samples + 1), np.array(ends, np.float32).mT
