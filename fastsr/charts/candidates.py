"""The map from responses to spectra: a few candidates, of which leaving each patch out chooses one.

Each is least squares for pixels, which are noisier than the patches' means. The built-in reflectances
can join the patches, as the camera would see them by the curves that the chart implies.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsr.charts.sensitivities import Sensitivities, estimate_sensitivities

PRIOR_SHARE = 0.3
"""Of the weight in a fit, for the built-in reflectances. With more, paints and papers came out worse."""
MOST_ROOT_CHANNELS = 10
ROOT_RIDGE = 0.1
"""Shrinks what the roots add to the linear map by this share."""
DARK_EMPHASIS = 0.7
"""A sample weighs by its mean reflectance to minus this power, since errors grow with it."""
NOTABLE_OFFSET = 0.01
"""Of white. With a black level over this, a constant term is tried."""
MOST_FOLDS = 150
MARGIN = 0.95
"""The prior is dropped, or a constant added, only where that brings the error under this share."""


class Candidate(NamedTuple):
    order: int
    """1 is linear. 2 adds the root of each product of two channels, which scales with the exposure too."""
    prior: bool
    intercept: bool

    @property
    def name(self) -> str:
        extras = [words for words, has in (("a constant", self.intercept), ("the prior", self.prior)) if has]
        return ("linear", "root-polynomial")[self.order - 1] + " with " * bool(extras) + " and ".join(extras)

    def terms(self, responses: np.ndarray) -> np.ndarray:
        """(..., terms), in the order of the model's own."""
        parts = [np.ones((*responses.shape[:-1], int(self.intercept))), responses]
        if self.order == 2:
            roots = np.sqrt(np.maximum(responses, 0))
            left, right = np.triu_indices(responses.shape[-1], 1)
            parts.append(roots[..., left] * roots[..., right])
        return np.concatenate(parts, axis=-1)


class Spectra(NamedTuple):
    """Samples at two sets of wavelengths."""

    seen: np.ndarray
    """(samples, points): over all that the camera may see."""
    wanted: np.ndarray
    """(samples, bands): at the model's bands."""


class Examples(NamedTuple):
    """What a map is fitted to."""

    responses: np.ndarray
    variances: np.ndarray
    """(samples, channels): of a pixel's responses."""
    spectra: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class ChartData:
    """The usable patches, and the library of reflectances if it covers their wavelengths."""

    wavelengths: np.ndarray
    """Of ``Spectra.seen``."""
    spectra: Spectra
    responses: np.ndarray
    variances: np.ndarray
    library: Spectra | None

    def only(self, patches: np.ndarray) -> ChartData:
        spectra = Spectra(*(values[patches] for values in self.spectra))
        return ChartData(
            self.wavelengths, spectra, self.responses[patches], self.variances[patches], self.library
        )

    def sensitivities(self, with_offsets: bool) -> Sensitivities:
        return estimate_sensitivities(self.wavelengths, self.spectra.seen, self.responses, with_offsets)

    def noise_at(self, responses: np.ndarray) -> np.ndarray:
        """The variances of pixels with these responses: a line through the patches', as for shot noise."""
        levels = self.responses - self.responses.mean(axis=0)
        slopes = np.sum(levels * self.variances, axis=0) / (np.sum(levels**2, axis=0) + 1e-300)
        rises = np.maximum(slopes, 0) * (responses - self.responses.mean(axis=0))
        lines = self.variances.mean(axis=0) + rises
        return np.maximum(lines, self.variances.min(axis=0))

    def examples(self, prior: bool, with_offsets: bool) -> Examples:
        weights = np.full(len(self.responses), 1 / len(self.responses))
        patches = Examples(self.responses, self.variances, self.spectra.wanted, weights)
        if not prior or self.library is None:
            return patches
        camera = self.sensitivities(with_offsets)
        responses = camera.respond(self.library.seen)
        variances = self.noise_at(responses) + camera.variances(self.library.seen)
        weights = np.full(len(responses), PRIOR_SHARE / (1 - PRIOR_SHARE) / len(responses))
        library = Examples(responses, variances, self.library.wanted, weights)
        return Examples(*map(np.concatenate, zip(patches, library, strict=True)))


class ChartFit(NamedTuple):
    candidate: Candidate
    coefficients: np.ndarray
    """(terms, bands)."""
    held_out: np.ndarray
    """(patches, bands): each one's estimate by a fit, and a choice of candidate, that did not see it."""
    noisy_responses: np.ndarray
    """(draws, patches, channels): pixels of each patch."""
    noisy_held_out: np.ndarray
    """(draws, patches, bands): their estimates, likewise."""
    errors: dict[str, float]
    """Each candidate's mean RMS error on the patches left out."""


def with_variations(library: Spectra) -> Spectra:
    """The library, and each sample with less dye, with more, and without its gloss."""
    peaks = library.seen.max(axis=1, keepdims=True)
    gloss = 0.8 * library.seen.min(axis=1, keepdims=True)

    def varied(spectra: np.ndarray) -> np.ndarray:
        dyed = [peaks * np.maximum(spectra / peaks, 0) ** power for power in (0.6, 2.2)]
        return np.vstack([spectra, *dyed, spectra - gloss])

    return Spectra(*map(varied, library))


def solve(candidate: Candidate, examples: Examples) -> np.ndarray:
    """(terms, bands): the coefficients of least squared error, in the mean over the pixels' noise."""
    responses, variances, spectra, weights = examples
    channels = responses.shape[1]
    linear = slice(int(candidate.intercept), int(candidate.intercept) + channels)
    weights = weights / (np.abs(spectra.mean(axis=1)) + 0.05) ** DARK_EMPHASIS
    if candidate.order == 1:
        means = candidate.terms(responses)
        gram = means.T @ (weights[:, None] * means)
        gram[linear, linear] += np.diag(weights @ variances)
    else:
        # Two steps along each channel have the noise's mean and covariance.
        steps = np.sqrt(channels) * np.concatenate([np.eye(channels), -np.eye(channels)])
        terms = candidate.terms(responses + steps[:, None] * np.sqrt(variances))
        means = terms.mean(axis=0)
        weighted = (terms * np.sqrt(weights / len(steps))[:, None]).reshape(-1, terms.shape[2])
        gram = weighted.T @ weighted
        plain = slice(linear.stop)
        roots = slice(linear.stop, None)
        explained = gram[roots, plain] @ _solve(gram[plain, plain], gram[plain, roots])
        gram[roots, roots] += ROOT_RIDGE * (gram[roots, roots] - explained)
    return _solve(gram, means.T @ (weights[:, None] * spectra))


def _solve(gram: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Channels may differ in size by orders of magnitude, repeat one another, or be dead."""
    sizes = np.sqrt(np.diag(gram))[:, None] + 1e-300
    return np.linalg.solve(gram / sizes / sizes.T + 1e-10 * np.eye(len(gram)), right / sizes) / sizes


def _candidates(data: ChartData) -> list[Candidate]:
    channels = data.responses.shape[1]
    camera = data.sensitivities(with_offsets=True)
    white = np.abs(data.responses).max(axis=0) + 1e-300
    has_offset = np.median(np.abs(camera.offsets) / white) > NOTABLE_OFFSET
    return [
        Candidate(order, prior, intercept)
        for intercept in ((False, True) if has_offset else (False,))
        for prior in ((False,) if data.library is None else (True, False))
        for order in ((1, 2) if 1 < channels <= MOST_ROOT_CHANNELS else (1,))
    ]


def fit_chart(data: ChartData, light: np.ndarray, draws: int) -> ChartFit:
    """``light`` is what each patch's responses were divided by, to even them out.

    Patches that are left out are estimated without that help, as in any other picture; and so are ``draws``
    noisy pixels of each.
    """
    candidates = _candidates(data)
    noise = np.random.default_rng(0).normal(size=(draws, *data.responses.shape)) * np.sqrt(data.variances)
    means = data.responses * light[:, None]
    pixels = np.concatenate([means[None], means + noise])
    estimates = np.empty((len(candidates), 1 + draws, *data.spectra.wanted.shape))
    folds = np.arange(len(data.responses)) % MOST_FOLDS
    for fold in np.unique(folds):
        others = data.only(folds != fold)
        examples = {kind: others.examples(*kind) for kind in {candidate[1:] for candidate in candidates}}
        for candidate, estimated in zip(candidates, estimates, strict=True):
            coefficients = solve(candidate, examples[candidate[1:]])
            estimated[:, folds == fold] = np.maximum(
                candidate.terms(pixels[:, folds == fold]) @ coefficients, 0
            )

    # (candidates, patches), for pixels. A chart's few pigments flatter a fit that knows no others.
    misses = estimates[:, 1:] / light[:, None] - data.spectra.wanted
    errors = np.sqrt(np.mean(misses**2, axis=3)).mean(axis=1)
    handicaps = np.array([MARGIN ** -(one.intercept + (not one.prior)) for one in candidates])[:, None]
    totals = handicaps * errors.sum(axis=1, keepdims=True)
    best = candidates[int(totals.argmin())]
    chosen_without = (totals - handicaps * errors).argmin(axis=0)
    held_out = estimates[chosen_without, :, np.arange(len(folds))].swapaxes(0, 1)
    scores = {
        candidate.name: float(error) for candidate, error in zip(candidates, errors.mean(axis=1), strict=True)
    }
    coefficients = solve(best, data.examples(best.prior, best.intercept))
    return ChartFit(best, coefficients, held_out[0], pixels[1:], held_out[1:], scores)
