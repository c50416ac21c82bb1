"""Learns how far a model can be trusted: which colours it knows, and how it errs on unseen pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastsr.kernels.lattice import LIFT
from fastsr.models.model import Model
from fastsr.models.trust.assessor import DARK_SHARE
from fastsr.models.trust.error_table import ErrorTable, interpolate, node_positions
from fastsr.models.trust.palette import MARGIN, ColourAxes, Palette, Places

MOST_VALUES = 2**20
"""More residuals than this change nothing that matters."""
FOLDS = 10
RANGE = (0.001, 0.999)
"""The quantiles of the training pixels that the tables span."""
CELLS = 64
BANDWIDTHS = (1, 2, 4, 8)
"""In cells. The density takes the one under which groups that are left out are most likely."""
HALOS = {1: 0.9, 2.5: 0.09, 6: 0.01}
"""The share of the density at each multiple of the bandwidth, so that it keeps falling far from training."""
UNFAMILIAR_SHARE = 0.03
"""Of the pixels of groups that are left out, this share is flagged."""
NODES = (17, 17, 6)
BLURS = ((2.0, 2.0, 0.8), (0.7, 0.7, 0.5))
"""In nodes. Where pixels are few, the first falls back on one relative error, and the second on the first."""
SATURATING = 2
"""A group's n pixels at a node count as n / (n + this), since pixels of one surface share their error."""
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


def with_trust(model: Model, held_out: Sequence[HeldOut]) -> Model:
    """The model with flags and intervals, where the held-out pixels also show its training colours."""
    joined = HeldOut(*map(np.concatenate, zip(*held_out, strict=True)))
    palette = learn_palette(joined.responses, joined.groups)
    return replace(model, palette=palette, error_table=learn_error_table(palette, joined))


def learn_palette(responses: np.ndarray, groups: np.ndarray) -> Palette:
    """From a uniform sample of the training responses, with their groups as in `HeldOut`."""
    axes = _colour_axes(responses)
    places = _places(axes, responses)
    dark = DARK_SHARE * float(np.quantile(places.brightness, RANGE[1], method="higher"))
    lit = places.brightness > dark
    places = Places(*(values[lit] for values in places))
    folds = _folds(groups[lit])
    cells = places.cells(CELLS)
    counts = np.bincount(folds * CELLS**2 + cells, minlength=(folds.max() + 1) * CELLS**2)
    counts = counts.reshape(-1, CELLS, CELLS)
    others = counts.sum(axis=0) - counts
    left_out = {
        width: _log_density(others, width).reshape(len(counts), -1)[folds, cells] for width in BANDWIDTHS
    }
    bandwidth = max(BANDWIDTHS, key=lambda width: left_out[width].mean())
    likelihoods = left_out[bandwidth] + axes.log_falloff(places)
    return Palette(
        axes=axes,
        log_density=_log_density(counts.sum(axis=0), bandwidth).astype(np.float32),
        typical=float(likelihoods.mean()),
        unfamiliar=float(np.quantile(likelihoods, UNFAMILIAR_SHARE, method="lower")),
        dark=dark,
    )


def _colour_axes(responses: np.ndarray) -> ColourAxes:
    responses = np.maximum(responses, 0, dtype=np.float64)
    channels = responses.shape[1]
    means = responses.mean(axis=0)
    balance = 1 / np.maximum(means, 1e-3 * means.max()) / channels
    terms = responses[responses.any(axis=1)] * balance
    roots = np.sqrt(terms / terms.sum(axis=1, keepdims=True) + LIFT)
    # Roots of shares lie on a sphere, so the direction of grey says nothing that the others do not.
    across_grey = np.linalg.svd(np.ones((1, channels)))[2][1:]
    centred = (roots - roots.mean(axis=0)) @ across_grey.T
    variances, directions = np.linalg.eigh(centred.T @ centred / len(roots))
    axes = np.zeros((max(channels - 1, 2), channels))
    axes[: channels - 1] = directions.T[::-1] @ across_grey
    low, high = np.quantile(roots @ axes[:2].T, RANGE, axis=0)
    axes[:2] *= ((1 - 2 * MARGIN) / np.maximum(high - low, 0.05))[:, None]
    if channels > 3:  # Few samples understate the smallest variances, and the means of patches have no noise.
        off_plane = variances[::-1][2:]
        axes[2:] /= np.sqrt(off_plane + off_plane.mean() + 1e-4)[:, None]
    origin = axes @ roots.mean(axis=0)
    origin[:2] = np.quantile(roots @ axes[:2].T, RANGE, axis=0).mean(axis=0) - 0.5
    return ColourAxes(balance, axes, origin)


def _places(axes: ColourAxes, responses: np.ndarray) -> Places:
    return axes.places(np.ascontiguousarray(responses, np.float32), np.eye(responses.shape[1]))


def _folds(groups: np.ndarray) -> np.ndarray:
    """A fold for each pixel, which keeps each group whole. A lone group is cut into stretches."""
    names, numbers = np.unique(groups, return_inverse=True)
    return numbers % FOLDS if len(names) > 1 else np.arange(len(groups)) * FOLDS // len(groups)


def _gaussian(size: int, deviation: float) -> np.ndarray:
    """(size, size): a blur along one axis, with 1 on its diagonal."""
    steps = np.arange(size)
    return np.exp(-0.5 * np.minimum(((steps[:, None] - steps) / deviation) ** 2, 50))


def _log_density(counts: np.ndarray, bandwidth: float) -> np.ndarray:
    """Of (..., CELLS, CELLS) counts, over a plane whose area is 1."""
    density = np.full(counts.shape, 1e-6)
    shares = counts / np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1)
    for multiple, share in HALOS.items():
        blur = _gaussian(CELLS, multiple * bandwidth)
        blur *= CELLS / blur.sum(axis=0)
        density += share * (blur @ shares @ blur.T)
    return np.log(density)


def learn_error_table(palette: Palette, held_out: HeldOut) -> ErrorTable:
    """A table of mean errors, and the quantiles of errors divided by a table that lacks their own groups."""
    step = -(-len(held_out.spectra) // max(MOST_VALUES // held_out.spectra.shape[1], 4096))
    responses, spectra, estimates, groups = (values[::step] for values in held_out)
    places = _places(palette.axes, responses)
    darkest, brightest = np.quantile(places.brightness, RANGE).tolist()
    darkest = max(darkest, palette.dark)
    brightest = max(brightest, 2 * darkest)
    positions = node_positions(places, NODES, darkest, brightest)
    magnitudes = np.abs(estimates, dtype=np.float32)
    means = magnitudes.mean(axis=1, keepdims=True)
    least = max(float(np.quantile(means, RANGE[0])), DARK_SHARE * float(np.quantile(means, RANGE[1])), 1e-30)
    errors = np.subtract(spectra, estimates, dtype=np.float32) / ((magnitudes + np.maximum(means, least)) / 2)
    folds = _folds(groups)
    sums = _sums_at_nodes(abs(errors), positions, groups, folds)
    total = sums.sum(axis=0)
    for fold in np.unique(folds):
        inside = folds == fold
        errors[inside] /= interpolate(_mean_errors(total - sums[fold]), positions[:, inside])
    tails, quantiles = _quantiles(errors)
    return ErrorTable(_mean_errors(total).astype(np.float16), darkest, brightest, least, tails, quantiles)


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
    """(*NODES, bands), from one fold's worth of `_sums_at_nodes`."""
    overall = sums.sum(axis=(0, 1, 2))
    table = overall[:-1] / max(overall[-1], 1e-30)
    for deviations in BLURS:
        blurred = sums
        for axis, deviation in enumerate(deviations):
            blur = _gaussian(NODES[axis], deviation).astype(np.float32)
            blurred = blur @ blurred.reshape(int(np.prod(NODES[:axis])), NODES[axis], -1)
        blurred = blurred.reshape(sums.shape)
        table = (blurred[..., :-1] + table) / (blurred[..., -1:] + 1)
    return table.clip(1e-4, 1e4)  # The range of float16.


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
