"""Measured reflectances that colour-science ships, for training with no data of one's own."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix

SPAN = np.array([380.0, 780.0])


class Collections(NamedTuple):
    """Each is (samples, bands)."""

    cie_224: np.ndarray
    """The 99 colour evaluation samples of CIE 224:2017."""
    rawtoaces: np.ndarray
    """The 190 training patches of the Academy's rawtoaces."""
    charts: np.ndarray
    """Ohta's 24 of the ColorChecker, and the 15 saturated test colours of NIST's Color Quality Scale."""


def reflectance_collections(wavelengths: np.ndarray) -> Collections:
    if not covered(SPAN, wavelengths).all():
        raise FastsrError(
            f"The built-in reflectances span {SPAN[0]:g} to {SPAN[1]:g} nm, and are not extrapolated to "
            f"{describe_wavelengths(wavelengths)}. Give --resample within them, or spectra of your own."
        )
    with warnings.catch_warnings(action="ignore"):
        from colour import SDS_COLOURCHECKERS, SpectralShape
        from colour.characterisation import read_training_data_rawtoaces_v1
        from colour.quality.cfi2017 import load_TCS_CIE2017
        from colour.quality.datasets import SDS_VS

        cie_224 = load_TCS_CIE2017(SpectralShape(380, 780, 5))
        rawtoaces = read_training_data_rawtoaces_v1()
    charts = [SDS_COLOURCHECKERS["ColorChecker N Ohta"], SDS_VS["NIST CQS 9.0"]]

    def at_bands(spectra: Any) -> np.ndarray:
        return spectra.values.T @ resampling_matrix(spectra.wavelengths, wavelengths)

    patches = np.array([at_bands(patch) for chart in charts for patch in chart.values()])
    return Collections(at_bands(cie_224), at_bands(rawtoaces), patches)


def built_in_reflectances(wavelengths: np.ndarray) -> np.ndarray:
    """(289, bands): all but the charts, which users calibrate on and verify with."""
    collections = reflectance_collections(wavelengths)
    return np.vstack([collections.cie_224, collections.rawtoaces])
