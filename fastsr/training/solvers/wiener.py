"""Wiener estimation: ``W = K_r M' (M K_r M' + K_n)^-1`` (Shen et al., equation 3).

K_r is the uncentred second moment of the spectra. The responsivity M is the least-squares fit of the
responses to the spectra, which is the camera itself where they were simulated, and the diagonal K_n holds its
residuals.
"""

import numpy as np

from fastsr.engine.jobs import Together
from fastsr.engine.passes import Work
from fastsr.kernels.losses import Pixels
from fastsr.models.features import DenseMap
from fastsr.training.solvers.penalty import square_root
from fastsr.training.solvers.problem import Point, Problem, Solution

BLOCK = 2048


class SecondMoments(Work):
    """Of the spectra and then the responses, side by side."""

    def on_pixels(self, pixels: Pixels) -> np.ndarray:
        responses, spectra, gain, _, _ = pixels
        gains = np.repeat([gain, 1], [spectra.shape[1], responses.shape[1]])
        moments = np.zeros((len(gains), len(gains)))
        for start in range(0, len(spectra), BLOCK):
            block = np.hstack([spectra[start : start + BLOCK], responses[start : start + BLOCK]])
            moments += block.T @ block
        return moments * np.outer(gains, gains)

    def combine(self, results: list[np.ndarray]) -> np.ndarray:
        return np.sum(results, axis=0)


async def wiener(problem: Problem) -> Solution:
    assert isinstance(problem.features, DenseMap)
    work = SecondMoments()
    bands = problem.bands
    basis = problem.features.basis
    moments = work.combine(await Together(data.total(work, "Second moments") for data in problem.training))
    cross = moments[:bands, bands:]  # K_r M'
    explained = square_root(moments[:bands, :bands])[1].T @ cross
    signal = explained.T @ explained  # M K_r M'
    noise = np.diag(np.maximum(np.diag(moments[bands:, bands:] - signal), 0))
    inverse = square_root(signal + noise)[1]
    # Dependent channels leave W open. By way of the features, they share their weight.
    coefficients = (cross @ inverse @ inverse.T @ basis.of_terms)[None]
    return Solution(Point(coefficients, coefficients @ basis.of_features), np.zeros((1, bands)))
