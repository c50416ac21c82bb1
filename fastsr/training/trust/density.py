"""The density of the training colours, and how low it is on scenes that it has not seen."""

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels.lattice import LIFT
from fastsr.models.trust.assessor import DARK_SHARE
from fastsr.models.trust.palette import MARGIN, ColourAxes, Palette, Places
from fastsr.training.trust.smoothing import RANGE, deal_folds, gaussian_blur

CELLS = 64
BANDWIDTHS = (1, 2, 4, 8)
"""In cells. The density takes the one under which groups that are left out are most likely."""
HALOS = {1: 0.9, 2.5: 0.09, 6: 0.01}
"""The share of the density at each multiple of the bandwidth, so that it keeps falling far from training."""
UNFAMILIAR_SHARE = 0.03
"""Of the pixels of groups that are left out, this share is flagged."""


def learn_palette(responses: np.ndarray, groups: np.ndarray) -> Palette:
    """From a uniform sample of the training responses, (pixels, channels), and each one's scene."""
    positive = (responses > 0).any(axis=1)
    if not positive.any():
        raise FastsrError("No training response is positive. Check --camera, or the measured responses.")
    responses = responses[positive]
    axes = _colour_axes(responses)
    places = axes.places(responses)
    dark = DARK_SHARE * float(np.quantile(places.brightness, RANGE[1], method="lower"))
    lit = places.brightness > dark
    places = Places(*(values[lit] for values in places))
    folds = deal_folds(groups[positive][lit])
    cells = places.cells(CELLS)
    flat = np.bincount(folds * CELLS**2 + cells, minlength=(folds.max() + 1) * CELLS**2)
    counts = flat.reshape(-1, CELLS, CELLS)
    others = counts.sum(axis=0) - counts
    left_out = {
        width: _log_density(others, width).reshape(len(counts), -1)[folds, cells] for width in BANDWIDTHS
    }
    bandwidth = max(BANDWIDTHS, key=lambda width: left_out[width].mean())
    likelihoods = left_out[bandwidth] + axes.log_falloff(places)
    return Palette(
        axes=axes,
        log_density=_log_density(counts.sum(axis=0), bandwidth),
        typical=float(likelihoods.mean()),
        unfamiliar=float(np.quantile(likelihoods, UNFAMILIAR_SHARE, method="lower")),
        dark=dark,
    )


def _colour_axes(responses: np.ndarray) -> ColourAxes:
    responses = np.maximum(responses, 0, dtype=np.float64)
    channels = responses.shape[1]
    ceiling = np.quantile(responses.max(axis=1), RANGE[1], method="lower")
    means = np.minimum(responses, ceiling).mean(axis=0)
    balance = 1 / np.maximum(means, 1e-3 * means.max()) / channels
    terms = responses * balance
    roots = np.sqrt(terms / terms.sum(axis=1, keepdims=True) + LIFT)
    # Roots of shares lie on a sphere, so the direction of grey says nothing that the others do not.
    across_grey = np.linalg.svd(np.ones((1, channels)))[2][1:]
    centred = (roots - roots.mean(axis=0)) @ across_grey.T
    variances, directions = np.linalg.eigh(centred.T @ centred / len(roots))
    axes = np.zeros((max(channels - 1, 2), channels))
    axes[: channels - 1] = directions.T[::-1] @ across_grey
    low, high = np.quantile(roots @ axes[:2].T, RANGE, axis=0)
    stretch = (1 - 2 * MARGIN) / np.maximum(high - low, 0.05)
    axes[:2] *= stretch[:, None]
    if channels > 3:  # Few samples understate the smallest variances, and the means of patches have no noise.
        off_plane = variances[::-1][2:]
        axes[2:] /= np.sqrt(off_plane + off_plane.mean() + 1e-4)[:, None]
    origin = axes @ roots.mean(axis=0)
    origin[:2] = (low + high) / 2 * stretch - 0.5
    return ColourAxes(balance, axes, origin)


def _log_density(counts: np.ndarray, bandwidth: float) -> np.ndarray:
    """Of (..., CELLS, CELLS) counts, over a plane whose area is 1."""
    density = np.full(counts.shape, 1e-6, np.float32)
    shares = np.divide(counts, np.maximum(counts.sum(axis=(-2, -1), keepdims=True), 1), dtype=np.float32)
    for multiple, share in HALOS.items():
        blur = gaussian_blur(CELLS, multiple * bandwidth)
        blur = blur * (CELLS / blur.sum(axis=0))
        density += share * (blur @ shares @ blur.T)
    return np.log(density)
