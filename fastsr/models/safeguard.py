"""What keeps a model's spectra plausible, whatever the responses: never negative, and never wild.

A spectrum is wild if it exceeds three times the brightest training value, for a response no brighter than
training's. A curved map gets there on colours that training lacked. Real spectra lie within some distance of
what a tame, linear map gives, so an estimate that strays further fades into that map's.
"""

from dataclasses import dataclass

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.losses import Pixels
from fastsr.kernels.safeguard import Safeguarding, safeguard
from fastsr.kernels.tiles import padded

CEILING = 2.9
"""Times the brightest training value."""
WITHIN_REACH = 0.999
"""The share of the training spectra's light that lies within the reach, before the margin."""
MARGIN = 1.25
DARK = 0.01
"""A tame spectrum counts as at least this share of a typical one's length."""
RIDGES = 10.0 ** np.arange(-8, 1, 0.5)
FITTED_PIXELS = 2**14


@dataclass(frozen=True, eq=False)
class Safeguard:
    """All in the model's own units."""

    ceiling: float
    """The greatest value of a spectrum. Beyond ``brightest`` it grows with the square of the response,
    so that it does not stop a map from scaling with the exposure."""
    brightest: float
    """The greatest training response."""
    tame: np.ndarray | None = None
    """(channels, bands): the linear map to fall back on, if there is one."""
    reach: float = 0.0
    """How far a real spectrum can lie from the tame one, as a share of the tame one's length."""
    dark: float = 0.0
    """The reach at black, as a length."""

    def apply(self, responses: np.ndarray, spectra: np.ndarray) -> None:
        """Mend (pixels, bands) float32 spectra in place."""
        tame = np.zeros((responses.shape[1], spectra.shape[1])) if self.tame is None else self.tame
        dark = np.inf if self.tame is None else self.dark
        numbers = np.array([self.reach, dark, self.ceiling, self.brightest], np.float32)
        guard = Safeguarding(padded(tame, np.float32), *numbers)
        safeguard(guard, read_only(responses.astype(np.float32, copy=False)), spectra)


def learn_safeguard(pixels: Pixels, peak: float, brightest: float) -> Safeguard:
    """For training pixels like these, whose greatest value is ``peak`` and response ``brightest``."""
    step = max(1, len(pixels.weight) // FITTED_PIXELS)
    responses = pixels.responses[::step]
    spectra = np.maximum(pixels.spectra[::step] * np.float64(pixels.gain), 0)
    tame = _tame_map(responses, spectra, CEILING * peak / brightest)
    estimates = np.maximum(responses @ tame, 0)
    lengths = np.linalg.norm(estimates, axis=1)
    dark = DARK * lengths.mean()
    if not dark:
        return Safeguard(CEILING * peak, brightest)
    distances = np.linalg.norm(spectra - estimates, axis=1) / (lengths + dark)
    light = lengths + np.linalg.norm(spectra, axis=1) + dark
    reach = float(np.quantile(distances, WITHIN_REACH, weights=light, method="inverted_cdf"))
    reach *= MARGIN + 10 / len(responses) ** 0.5  # A few samples show only the middle of what is to come.
    return Safeguard(CEILING * peak, brightest, tame, reach, reach * float(dark))


def _tame_map(responses: np.ndarray, spectra: np.ndarray, greatest_gain: float) -> np.ndarray:
    """The least-squares map with the weakest ridge at which no mix of channels gains more than is allowed."""
    gram = responses.T @ responses
    for ridge in RIDGES:
        tame = np.linalg.solve(gram + ridge * np.trace(gram) * np.eye(len(gram)), responses.T @ spectra)
        if np.maximum(tame, 0).sum(axis=0).max() <= greatest_gain:
            break
    return tame
