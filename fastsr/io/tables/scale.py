"""Whether a table's spectra are fractions or percent, where no heading says."""

import numpy as np

from fastsr.io.source import Hints

BRIGHTEST_FRACTION = 2.0
_BRIGHTEST_FLUORESCENCE = 5.0
_BRIGHTEST_PERCENT = 200.0
_WHITE = 1.2
"""Few samples that do not fluoresce reflect more than this."""
_SAMPLES_SEEN = 5000
_QUIET_RANGE = (400.0, 900.0)
"""Where, in nm, a spectrometer is least noisy."""


def guess_scale(
    values: np.ndarray, wavelengths: np.ndarray | None, hints: Hints, of_reflectance: bool
) -> float | None:
    """1 or 100 for the (samples, bands), or None where the values could be either, or neither."""
    if not np.any(values > BRIGHTEST_FRACTION):
        return 1.0
    values = values[:: len(values) // _SAMPLES_SEEN + 1, _telling_bands(wavelengths, hints)]
    values = np.nan_to_num(values, posinf=0, neginf=0)
    peaks = _peaks(values)
    peak = peaks.max()
    if peak <= BRIGHTEST_FRACTION or hints.quantity == "radiance":
        return 1.0
    if np.median(peaks) > _BRIGHTEST_PERCENT:
        return None if hints.quantity == "reflectance" else 1.0
    if not of_reflectance:
        return 1.0 if peak > _BRIGHTEST_PERCENT else None
    mostly_fractions = np.mean(peaks <= _WHITE) > 0.5
    if peak > _BRIGHTEST_FLUORESCENCE or np.median(values) > BRIGHTEST_FRACTION:
        return None if mostly_fractions else 100.0
    return 1.0 if mostly_fractions else None


def _telling_bands(wavelengths: np.ndarray | None, hints: Hints) -> np.ndarray | slice:
    if wavelengths is None:
        return slice(None)
    low, high = hints.kept or _QUIET_RANGE
    inside = (wavelengths >= low) & (wavelengths <= high)
    return inside if inside.sum() >= (1 if hints.kept else 5) else slice(None)


def _peaks(values: np.ndarray) -> np.ndarray:
    """The highest value of each sample, but for a few spikes."""
    bands = values.shape[1]
    spikes = 0 if bands < 8 else max(1, bands // 30)
    return np.partition(values, bands - 1 - spikes, axis=1)[:, bands - 1 - spikes]
