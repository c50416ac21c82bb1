"""Measured reflectances that colour-science ships, for training with no data of one's own."""

import warnings

import numpy as np

from fastsr.errors import FastsrError
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix

SPAN = np.array([380.0, 780.0])


def built_in_reflectances(wavelengths: np.ndarray) -> np.ndarray:
    """(289, bands): the 99 samples of CIE 224:2017, and the 190 of the Academy's rawtoaces."""
    if not covered(SPAN, wavelengths).all():
        raise FastsrError(
            f"The built-in reflectances span {SPAN[0]:g} to {SPAN[1]:g} nm, and are not extrapolated to "
            f"{describe_wavelengths(wavelengths)}. Give --resample within them, or spectra of your own."
        )
    with warnings.catch_warnings(action="ignore"):
        from colour import SpectralShape
        from colour.characterisation import read_training_data_rawtoaces_v1
        from colour.quality.cfi2017 import load_TCS_CIE2017

        libraries = [load_TCS_CIE2017(SpectralShape(380, 780, 5)), read_training_data_rawtoaces_v1()]
    return np.vstack([one.values.T @ resampling_matrix(one.wavelengths, wavelengths) for one in libraries])
