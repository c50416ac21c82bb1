"""The camera's curves, estimated from a chart. That responses are linear in spectra tests the chart too.

Each curve is a smooth Gaussian process. Its smoothness and the patches' error are those of greatest evidence.
"""

from dataclasses import dataclass

import numpy as np

WIDTHS = (15.0, 40.0)
"""In nm: how far a curve's values go together, for narrow lights and for colour filters."""
RIDGES = 10.0 ** np.arange(-8, 1.5, 0.5)
OFFSET_ROOM = 3.0
"""The prior deviation of a black level, beside 1 for a curve's value."""


@dataclass(frozen=True, eq=False)
class Sensitivities:
    curves: np.ndarray
    """(bands, channels), with the light included."""
    offsets: np.ndarray
    """(channels,): the responses to a perfect black, from flare or a black level."""
    doubts: np.ndarray
    """(channels, bands, directions): the curves' errors are these times unit noise."""
    residuals: np.ndarray
    """(patches, channels): each patch's responses, less those that the other patches predict."""
    leverages: np.ndarray
    """(patches, channels), from 0 to 1: how much a patch's fit rests on itself."""

    def respond(self, spectra: np.ndarray) -> np.ndarray:
        return spectra @ self.curves + self.offsets

    def variances(self, spectra: np.ndarray) -> np.ndarray:
        """(spectra, channels): how unsure ``respond`` is."""
        return np.sum((spectra @ self.doubts) ** 2, axis=2).T


def estimate_sensitivities(
    wavelengths: np.ndarray, spectra: np.ndarray, responses: np.ndarray, with_offsets: bool
) -> Sensitivities:
    """From (patches, bands) spectra and their (patches, channels) responses."""
    terms = np.column_stack([spectra, np.ones(len(spectra))])
    fits = [_fit(terms, _prior_root(wavelengths, width, with_offsets), responses) for width in WIDTHS]
    costs, weights, doubts, residuals, leverages = map(np.array, zip(*fits, strict=True))
    best = (costs.argmin(axis=0), np.arange(responses.shape[1]))
    return Sensitivities(
        weights[best].T[:-1], weights[best][:, -1], doubts[best][:, :-1], residuals[best].T, leverages[best].T
    )


def _prior_root(wavelengths: np.ndarray, width: float, with_offsets: bool) -> np.ndarray:
    """A square root of the prior covariance of a curve, followed by its offset."""
    variances, directions = np.linalg.eigh(
        np.exp(-0.5 * (np.subtract.outer(wavelengths, wavelengths) / width) ** 2)
    )
    root = np.pad(directions * np.sqrt(np.maximum(variances, 0)), (0, 1))
    root[-1, -1] = OFFSET_ROOM * with_offsets
    return root


def _fit(terms: np.ndarray, root: np.ndarray, responses: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each channel, along the first axis: its cost, weights, doubts, residuals and leverages."""
    design = terms @ root
    strengths, directions = np.linalg.eigh(design.T @ design)
    strengths = np.maximum(strengths, 0)
    design = design @ directions
    projections = responses.T @ design
    ridges = strengths[-1] * RIDGES[:, None] + 1e-30
    # (channels, ridges): the likeliest scale of the prior, and minus twice the log of the evidence.
    energy = np.sum(responses**2, axis=0)[:, None]
    unexplained = np.maximum(energy - projections**2 @ (1 / (strengths + ridges)).T, 1e-12 * energy + 1e-300)
    noises = unexplained / len(terms)
    costs = len(terms) * np.log(noises) + np.log1p(strengths / ridges).sum(axis=1)
    chosen = costs.argmin(axis=1)
    channels = np.arange(len(chosen))
    inverses = 1 / (strengths + ridges[chosen])
    leverages = inverses @ design.T**2
    basis = root @ directions
    return (
        costs[channels, chosen],
        (projections * inverses) @ basis.T,
        basis * np.sqrt(noises[channels, chosen, None] * inverses)[:, None],
        (responses.T - (projections * inverses) @ design.T) / np.maximum(1 - leverages, 1e-9),
        leverages,
    )
