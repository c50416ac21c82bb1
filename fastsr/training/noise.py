"""The noise on training spectra, as after dark subtraction. A relative error would divide by it."""

import numpy as np

from fastsr.engine.reading import NOISE_FLOOR
from fastsr.engine.samples import join
from fastsr.kernels.losses import Pixels

LEAST_BANDS = 10
"""With fewer, the spectra's own shapes cannot be told from noise."""
LEAST_SHARE = 0.01
"""Of the pixels. Fewer than this at the level of the noise do no harm."""


def noise_of(pilots: list[Pixels]) -> float:
    """Its deviation, in the model's units, or 0 where the scenes' own floors are above it.

    Noise shows where it takes values to zero or below. In such pixels, it is all that fourth differences
    along the bands leave. A lone zero is a dead value, and a band of zeros a dead band.
    """
    pixels = join(pilots)
    spectra = pixels.spectra[:: max(1, len(pixels.weight) // 2**15)]
    spectra = spectra[spectra.any(axis=1)]
    spectra = spectra[:, (spectra > 0).sum(axis=0) > 0.1 * len(spectra)]
    noisy = spectra[(spectra <= 0).sum(axis=1) >= 2].astype(np.float64)
    if spectra.shape[1] < LEAST_BANDS or len(noisy) <= max(LEAST_SHARE * len(spectra), 4):
        return 0.0
    deviation = np.median(np.abs(np.diff(noisy, 4, axis=1))) / (0.6745 * np.sqrt(70))
    return float(deviation * pixels.gain) if NOISE_FLOOR * deviation > 2 * np.median(pixels.floor) else 0.0
