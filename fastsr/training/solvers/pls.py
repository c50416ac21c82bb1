"""Partial least squares (Shen et al., equations 8 to 17), on centred terms and spectra of unit variance.

It needs only the sums of least squares. With ``gram = R' R``, the few rows of R stand for all the pixels, so
the paper's deflation runs on them, without squaring the condition number.
"""

import numpy as np

from fastsr.engine.jobs import Call
from fastsr.engine.sums import Sums
from fastsr.errors import FastsrError
from fastsr.kernels.losses import SQUARES, Pixels
from fastsr.models.features import Basis, DenseMap
from fastsr.threads import checkpoint
from fastsr.training.solvers.least_squares import sums_and_samples
from fastsr.training.solvers.penalty import square_root
from fastsr.training.solvers.problem import Point, Problem, Solution, Validation

MOST_COMPONENTS = 100
"""The search's limit. ``--components`` may ask for more."""


def _components(basis: Basis, constant: int, sums: Sums, most: int) -> list[np.ndarray]:
    """The raw coefficients (1, bands, terms) for 0, 1, 2... components, up to ``most`` or the rank."""
    root, inverse = square_root(sums.gram[0, 0][basis.entries])
    terms = root @ basis.of_terms.T
    spectra = inverse.T @ -sums.gradient[0].T
    ones = terms[:, constant].copy()
    count = ones @ ones
    term_means = ones @ terms / count
    band_means = ones @ spectra / count
    terms = terms - np.outer(ones, term_means)
    spectra = spectra - np.outer(ones, band_means)
    term_spread = np.linalg.norm(terms, axis=0)
    term_spread[term_spread <= 1e-9 * np.sqrt(count) * np.abs(term_means)] = np.inf  # Constants drop out.
    band_spread = np.sqrt(np.maximum(sums.loss[0] - count * band_means**2, 1e-14 * sums.loss[0] + 1e-300))
    left = terms / term_spread
    right = spectra / band_spread
    rotations, loadings = np.zeros((2, 0, len(term_means)))
    coefficients = np.zeros((len(band_means), len(term_means)))
    path = []
    while True:
        raw = coefficients * band_spread[:, None] / term_spread
        raw[:, constant] = band_means - raw @ term_means
        path.append(raw[None])
        # Equations 11 to 14 converge to the leading singular vector.
        weight = np.linalg.svd(left.T @ right, full_matrices=False)[0][:, 0]
        score = left @ weight
        if len(path) > most or score @ score < 1e-20:
            return path
        loading = score @ left / (score @ score)
        response = score @ right / (score @ score)
        left = left - np.outer(score, loading)
        right = right - np.outer(score, response)
        rotation = weight - (loadings @ weight) @ rotations
        rotations = np.vstack([rotations, rotation])
        loadings = np.vstack([loadings, loading])
        coefficients = coefficients + np.outer(response, rotation)


def _solve(features: DenseMap, sums: list[Sums], samples: list[Pixels], components: int | None) -> Solution:
    basis = features.basis
    constant = int(np.flatnonzero(features.degrees == 0)[-1])
    paths = [_components(basis, constant, one, components or MOST_COMPONENTS) for one in sums]
    if components is None:
        validate = Validation(features, samples)
        folds = paths[: len(samples)]
        errors = []
        for count in range(len(paths[-1])):
            checkpoint()
            errors.append(validate(path[min(count, len(path) - 1)] @ basis.of_terms for path in folds).mean())
        components = int(np.argmin(errors))
    elif components >= len(paths[-1]):
        raise FastsrError(f"These data have only {len(paths[-1]) - 1} components. Lower --components.")
    raw = paths[-1][components]
    report = {"components": np.full(raw.shape[:2], components)}
    fits = tuple(path[min(components, len(path) - 1)] @ basis.of_terms for path in paths[: len(samples)])
    return Solution(Point(raw @ basis.of_terms, raw), np.zeros(raw.shape[:2]), None, report, fits)


async def partial_least_squares(problem: Problem) -> Solution:
    sums, samples = await sums_and_samples(problem, SQUARES)
    return await Call(_solve, problem.features, sums, samples, problem.components, title="Components")
