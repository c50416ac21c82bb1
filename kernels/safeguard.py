"""Keeps spectra from being negative or wild."""

from typing import Any, NamedTuple

import numpy as np

from fastsr.kernels.jit import inlined, kernel
from fastsr.kernels.vectors import lanes, load, load_first, splat, store_first, total


class Safeguarding(NamedTuple):
    """A Safeguard as the kernel takes it, in float32."""

    tame: np.ndarray
    """(channels, padded bands)."""
    reach: np.float32
    dark: np.float32
    ceiling: np.float32
    brightest: np.float32


@inlined
def _tame(tame: np.ndarray, responses: np.ndarray, pixel: int, band: int) -> Any:
    spectrum = splat(tame, 0)
    for channel in range(responses.shape[1]):
        spectrum += load(tame, (channel, band)) * responses[pixel, channel]
    return max(spectrum, 0)


@kernel
def safeguard(guard: Safeguarding, responses: np.ndarray, spectra: np.ndarray) -> None:
    """Clip each spectrum, and fade it into the tame map's as it strays from once to twice the reach."""
    tame = guard.tame
    bands = spectra.shape[1]
    for pixel in range(len(spectra)):
        brightest = guard.brightest
        nan_if_invalid = np.float32(0)
        for channel in range(responses.shape[1]):
            brightest = max(brightest, responses[pixel, channel])
            nan_if_invalid += responses[pixel, channel] * np.float32(0)
        excess = brightest / guard.brightest
        ceiling = guard.ceiling * excess * excess

        strayed = allowed = clipped = splat(tame, 0)
        for band in range(0, bands, lanes(tame)):
            estimate = load_first(spectra, (pixel, band), bands - band, tame)
            values = min(max(estimate, 0), ceiling)
            fallback = _tame(tame, responses, pixel, band)
            clipped += abs(values - estimate)
            strayed += (values - fallback) * (values - fallback)
            allowed += fallback * fallback
        allowed *= guard.reach * guard.reach
        share = np.float32(0)
        if total(strayed - allowed) > guard.dark * guard.dark:
            share = np.float32(
                min(np.sqrt(total(strayed) / (total(allowed) + guard.dark * guard.dark)) - 1, 1)
            )
        elif total(clipped) + nan_if_invalid == 0:  # As most are, and storing costs more than all the rest.
            continue

        for band in range(0, bands, lanes(tame)):
            values = min(max(load_first(spectra, (pixel, band), bands - band, tame), 0), ceiling)
            if share:
                values = values * (1 - share) + min(_tame(tame, responses, pixel, band), ceiling) * share
            store_first(spectra, (pixel, band), bands - band, values + nan_if_invalid)
