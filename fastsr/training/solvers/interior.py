"""Equation 24 as a linear program, for the bands whose optimum Newton's steps could not show.

Its rows are made orthonormal first, so no scale of the data can hide a direction. An interior-point method
(Portnoy and Koenker's Frisch-Newton, with Mehrotra's corrector) then closes the gap to the dual.
"""

import numpy as np

from fastsr.engine.samples import of_bands, take
from fastsr.kernels.losses import Pixels
from fastsr.kernels.tiles import padded
from fastsr.models.features import DenseMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.newton import EXACT, Descent

MOST_STEPS = 60
MOST_ENTRIES = 2**24
"""Of one band's matrix, which is held whole."""
RANK_TOLERANCE = 1e-14


def _length(values: np.ndarray, change: np.ndarray) -> float:
    """The longest step, up to 1, that stops just short of making a value negative."""
    return 0.9995 / max(np.max(-change / values), 0.9995)


def _direction(
    basis: np.ndarray, normal: np.ndarray, parts: np.ndarray, slacks: np.ndarray, aims: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Newton's changes to the fit, the parts and the slacks, for ``parts * slacks`` to become ``aims``."""
    wanted = aims / slacks - parts
    pull = wanted[0] - wanted[1]
    weights = 1 / (parts / slacks).sum(axis=0)
    fit = -np.linalg.solve(normal, basis.T @ (weights * pull))
    dual = -weights * (basis @ fit + pull)
    slack_change = np.stack([-dual, dual])
    return fit, wanted - parts / slacks * slack_change, slack_change


def least_absolute(basis: np.ndarray, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """The fit that minimises ``|target - basis @ fit|_1`` for orthonormal columns, and a bound under that.

    A residual is the difference of two positive parts. Its dual u, from -1 to 1, has slacks 1 - u and 1 + u.
    """
    fit = basis.T @ target
    residual = target - basis @ fit
    parts = np.maximum(np.stack([residual, -residual]), 0) + np.abs(residual).mean()
    slacks = np.ones(parts.shape)
    bound = 0.0
    for _ in range(MOST_STEPS):
        checkpoint()
        residual = target - basis @ fit
        dual = slacks[1] - 1
        dual -= basis @ (basis.T @ dual)
        bound = max(bound, dual @ residual / max(np.abs(dual).max(), 1))
        if np.abs(residual).sum() - bound <= tolerance * max(bound, EXACT * np.count_nonzero(target)):
            break
        weighted = basis / np.sqrt((parts / slacks).sum(axis=0))[:, None]
        normal = weighted.T @ weighted
        normal[np.diag_indices_from(normal)] *= 1 + 1e-14
        _, part_change, slack_change = _direction(basis, normal, parts, slacks, np.zeros(parts.shape))
        now = np.mean(parts * slacks)
        predicted = np.mean(
            (parts + _length(parts, part_change) * part_change)
            * (slacks + _length(slacks, slack_change) * slack_change)
        )
        aims = now * (predicted / now) ** 3 - part_change * slack_change
        fit_change, part_change, slack_change = _direction(basis, normal, parts, slacks, aims)
        length = _length(parts, part_change)
        fit = fit + length * fit_change
        parts += length * part_change
        slacks += _length(slacks, slack_change) * slack_change
    return fit, bound


def _solve(matrix: np.ndarray, target: np.ndarray, tolerance: float) -> tuple[np.ndarray, float]:
    """The same for any matrix. Its rank is judged with rows of one length, and the longest rows go first."""
    lengths = np.linalg.norm(matrix, axis=1)
    order = np.argsort(-lengths)
    lengths = np.where(lengths > 0, lengths, 1)[order, None]
    left, strength, right = np.linalg.svd(matrix[order] / lengths, full_matrices=False)
    real = strength > RANK_TOLERANCE * strength[0]
    basis, triangle = np.linalg.qr(left[:, real] * lengths)
    fit, bound = least_absolute(basis, target[order], tolerance)
    return np.linalg.solve(triangle, fit) / strength[real] @ right[real], bound


def _rows(features: DenseMap, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
    """The paper's H and its column of ones, for one band, each row times its pixel's weight."""
    responses, stored, gain, floor, weight = take(pixels, np.flatnonzero(pixels.spectra[:, 0] > pixels.floor))
    expanded = np.empty((len(responses), features.count))
    features.predict(responses, padded(np.eye(features.count), np.float64), expanded)
    scale = weight / np.maximum(stored[:, 0], np.abs(floor))
    return expanded * (scale / gain)[:, None], stored[:, 0] * scale


def finish(features: DenseMap, pixels: Pixels, gamma: np.ndarray, descent: Descent, tolerance: float) -> None:
    """Improve the descent's point and bound in the groups and bands whose gap is over the tolerance."""
    run = len(pixels.weight) // len(gamma)
    if run * len(features.degrees) > MOST_ENTRIES:
        return
    of_terms = features.basis.of_terms
    for group, band in np.argwhere(descent.gap > tolerance):
        own = take(pixels, np.arange(group * run, (group + 1) * run))
        rows, ones = _rows(features, of_bands(own, slice(band, band + 1)))
        if gamma[group, band]:
            matrix = np.vstack([rows @ of_terms.T, gamma[group, band] * np.eye(len(of_terms))])
            raw, bound = _solve(matrix, np.pad(ones, (0, len(of_terms))), tolerance / 10)
            coefficients = raw @ of_terms
        else:
            coefficients, bound = _solve(rows, ones, tolerance / 10)
            raw = coefficients @ features.basis.of_features
        objective = np.abs(rows @ coefficients - ones).sum() + gamma[group, band] * np.abs(raw).sum()
        descent.bound[group, band] = bound
        if objective < descent.objective[group, band]:
            descent.objective[group, band] = objective
            descent.point.coefficients[group, band] = coefficients
            descent.point.raw[group, band] = raw
