"""Which sampled patch is which of the chart's, told by how well their responses follow from their spectra."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastsr.charts.chart import FEWEST_PATCHES
from fastsr.charts.geometry import PatchGrid
from fastsr.charts.patches import Patches, sample_patches
from fastsr.charts.sensitivities import estimate_sensitivities
from fastsr.io.source import Source

MOST_MISFIT = 0.25
"""The share of the responses' variance that the right table may leave unexplained, as in uneven light."""
DECISIVE = 2
"""Another order replaces the one that was given only if it fits so many times better."""
OUTLYING = 6
"""Times the median patch's residual."""
LEAST_OUTLIER = 0.03
"""Of the brightest patch's responses. Charts of one make differ by less."""
MOST_OUTLIERS = 0.15
STRANGE = "unlike its spectrum, as with glare, dirt or a shadow"


class Match(NamedTuple):
    patches: Patches
    """In the chart's order."""
    misfit: float
    change: str
    """How the chart lies, beside what was assumed; or nothing."""


def misfit_of(wavelengths: np.ndarray, spectra: np.ndarray, responses: np.ndarray) -> float:
    """The share of a typical channel's variance that the other patches do not predict for each."""
    if len(spectra) < FEWEST_PATCHES:
        return np.inf
    residuals = estimate_sensitivities(wavelengths, spectra, responses, with_offsets=True).residuals
    variances = responses.var(axis=0)
    varying = variances > 1e-10 * np.mean(responses**2, axis=0)
    if not varying.any():
        return np.inf
    return float(np.median(np.mean(residuals[:, varying] ** 2, axis=0) / variances[varying]))


def match_chart(picture: Source, grid: PatchGrid, wavelengths: np.ndarray, spectra: np.ndarray) -> Match:
    """The patches of the grid, in the order that fits the chart's (patches, bands) spectra."""
    best = _best_order(sample_patches(picture, grid), grid, wavelengths, spectra)
    if best.misfit > MOST_MISFIT / 10 and grid.rows != grid.columns:
        across = PatchGrid.through(grid.corners, grid.columns, grid.rows)
        other = _best_order(sample_patches(picture, across), across, wavelengths, spectra)
        if DECISIVE * other.misfit < best.misfit:
            return other._replace(change="turned on its side")
    return best


def _orders(rows: int, columns: int) -> Iterator[tuple[str, np.ndarray]]:
    places = np.arange(rows * columns).reshape(rows, columns)
    for listing, listed in (("", places), ("listed column by column", places.T)):
        turns = {"": listed, "upside down": listed[::-1, ::-1]}
        for words, order in (*turns.items(), ("mirrored", listed[:, ::-1]), ("mirrored", listed[::-1])):
            yield " and ".join(filter(None, (words, listing))), order.ravel()


def _best_order(patches: Patches, grid: PatchGrid, wavelengths: np.ndarray, spectra: np.ndarray) -> Match:
    matches = []
    for change, order in _orders(grid.rows, grid.columns):
        ordered = _without_outliers(patches.in_order(order), wavelengths, spectra)
        usable = ordered.usable
        misfit = misfit_of(wavelengths, spectra[usable], ordered.responses[usable])
        matches.append(Match(ordered, misfit if usable.mean() > 0.5 else np.inf, change))
    best = min(matches, key=lambda match: match.misfit)
    return best if DECISIVE * best.misfit < matches[0].misfit else matches[0]


def _without_outliers(patches: Patches, wavelengths: np.ndarray, spectra: np.ndarray) -> Patches:
    """Leave out, worst first, the few patches whose responses are far from what all the others predict."""
    suspects: list[int] = []
    outliers: list[int] = []
    usable = patches.usable
    # Outliers hide one another, so each suspect is judged by a fit that lacks those before it too.
    while len(suspects) < MOST_OUTLIERS * min(len(spectra), 100) and usable.sum() > FEWEST_PATCHES + 4:
        white = np.abs(patches.responses[usable]).max(axis=0) + 1e-30
        fit = estimate_sensitivities(
            wavelengths, spectra[usable], patches.responses[usable], with_offsets=True
        )
        errors = np.median(np.abs(fit.residuals) / white, axis=1)
        surprises = errors * np.sqrt(np.maximum(1 - fit.leverages.mean(axis=1), 0))
        worst = surprises.argmax()
        if errors[worst] < LEAST_OUTLIER:
            break
        suspects.append(int(np.flatnonzero(usable)[worst]))
        usable[suspects[-1]] = False
        rest = estimate_sensitivities(
            wavelengths, spectra[usable], patches.responses[usable], with_offsets=True
        )
        typical = np.median(np.abs(rest.residuals) / white)
        level = np.abs(patches.responses[usable]).mean(axis=0) / white
        outliers = []
        for patch in suspects:
            expected = rest.respond(spectra[patch])
            error = np.median(np.abs(patches.responses[patch] - expected) / white)
            # Uneven light errs in proportion to a patch's level, and odd spectra are predicted less surely.
            brightness = max(np.median(np.abs(expected) / white / (level + 1e-30)), 1)
            doubt = np.median(np.sqrt(rest.variances(spectra[patch][None])) / white)
            if error > max(LEAST_OUTLIER, OUTLYING * np.hypot(typical * brightness**0.5, doubt / 2)):
                outliers.append(patch)
    for patch in outliers:
        patches = patches.without(patch, STRANGE)
    return patches
