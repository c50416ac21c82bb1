"""From a camera's responses under any lamp to those that it would have given under a flat light.

Dividing by the white makes greys right, but leaves colours wrong by an amount that depends on the lamp's
spectrum. Given that spectrum, a (channels, channels) matrix mends most of the error. A picture tells only its
white, so its lamp is taken for a blend of known lamps, each weighted by how near its own white is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastsr.optics.lights import lamp_family
from fastsr.optics.white_balance import log_colour

BANDWIDTH = 0.3
"""The distance between whites at which a lamp's weight is a quarter, in deviations of the lamps' whites."""
CORRELATION_LENGTH = 400.0
"""In nm: reflectance is taken to wander with wavelength. Matrices fitted to real spectra were 0.4% better."""
GREY_WEIGHT = 1e4
"""How much more it matters that greys stay grey."""
NOISE_VARIANCE = 1e-4
"""Keeps a matrix near the identity in directions that the camera hardly sees."""


@dataclass(frozen=True, eq=False)
class Adaptation:
    curves: np.ndarray
    """(bands, channels), with no light in them."""
    wavelengths: np.ndarray
    lamps: np.ndarray
    """(lamps, bands): the power at which the brightest channel's white is 1."""

    def __post_init__(self) -> None:
        if not len(self.curves) == len(self.wavelengths) == self.lamps.shape[1]:
            raise ValueError("the lamps do not fit the camera")

    @classmethod
    def for_camera(cls, curves: np.ndarray, wavelengths: np.ndarray) -> Adaptation:
        lamps = lamp_family(curves, wavelengths)
        return cls(curves, wavelengths, lamps / (lamps @ curves).max(axis=1, keepdims=True))

    @cached_property
    def whites(self) -> np.ndarray:
        """(lamps, channels)."""
        return self.lamps @ self.curves

    def mixing(self, white: np.ndarray) -> np.ndarray:
        """(channels, channels): from a picture's responses to the flat light's, in which white is 1."""
        return self._matrices(self._likely_lamps(white, self._weights(white))) / white[:, None]

    def training_mixings(self) -> np.ndarray:
        """`mixing` for each lamp, from the others alone, so that training meets an unknown lamp's error."""
        weights = self._weights(self.whites)
        np.fill_diagonal(weights, 0)
        return self._matrices(self._likely_lamps(self.whites, weights)) / self.whites[:, :, None]

    def _weights(self, whites: np.ndarray) -> np.ndarray:
        """(..., lamps). The tails are heavy, so a white unlike any lamp's gets about the mean of them all."""
        known = log_colour(self.whites)
        distances = np.square(known - log_colour(whites)[..., None, :]).sum(axis=-1)
        spread = known.var(axis=0).sum() + 1e-12
        return (1 + distances / (BANDWIDTH**2 * spread)) ** -2.0

    def _likely_lamps(self, whites: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(..., bands): the blend, bent one step towards giving the white for each channel beyond three.

        Many channels tell more of a lamp than a blend can follow. With three, bending gains nothing, and it
        misleads where the picture has been balanced, or the curves' heights are not the camera's own.
        """
        lamps = weights / weights.sum(axis=-1, keepdims=True) @ self.lamps
        sizes = np.abs(self.curves) / np.abs(self.curves).sum(axis=0)
        shares = sizes.T / (sizes.sum(axis=1) + 1e-12)
        for _ in range(self.curves.shape[1] - 3):
            lamps *= np.exp((log_colour(whites) - log_colour(np.abs(lamps @ self.curves))) @ shares)
        return lamps

    def _matrices(self, lamps: np.ndarray) -> np.ndarray:
        """The least-squares maps from white-balanced responses under lamps to those under the flat light."""
        lit = lamps[..., None] * self.curves
        lit /= lit.sum(axis=-2, keepdims=True)
        flat = self.curves / self.curves.sum(axis=0)
        weighted = lit.mT @ self._moments
        ridge = NOISE_VARIANCE * np.eye(self.curves.shape[1])
        return np.linalg.solve(weighted @ lit + ridge, weighted @ flat + ridge)

    @cached_property
    def _moments(self) -> np.ndarray:
        """(bands, bands): the second moments of the reflectances that the matrices are for."""
        gaps = np.abs(self.wavelengths[:, None] - self.wavelengths)
        return np.exp(-gaps / CORRELATION_LENGTH) + GREY_WEIGHT
