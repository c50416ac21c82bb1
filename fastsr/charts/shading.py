"""Light that falls unevenly across a chart, as where there is no flat frame, told from the patches alone."""

import numpy as np

from fastsr.charts.matching import misfit_of
from fastsr.charts.sensitivities import estimate_sensitivities

NOTABLE = 1.05
"""The brightest patch's light over the dimmest's, under which it is taken to be even."""
CONVINCING = 2
"""A slope is believed if the patches fit their spectra so many times better with it."""
STEPS = 8
NUDGE = 1e-3


def light_on_patches(
    wavelengths: np.ndarray, spectra: np.ndarray, responses: np.ndarray, centres: np.ndarray
) -> np.ndarray:
    """(patches,): the light on each, beside that in their middle. Its log is a plane over ``centres``."""
    places = (centres - centres.mean(axis=0)) / np.ptp(centres, axis=0).max()
    varying = responses.std(axis=0) > 0

    def residuals(slope: np.ndarray) -> np.ndarray:
        evened = responses[:, varying] / np.exp(places @ slope)[:, None]
        fit = estimate_sensitivities(wavelengths, spectra, evened, with_offsets=True)
        return (fit.residuals / evened.std(axis=0)).ravel()

    slope = np.zeros(2)
    for _ in range(STEPS):  # Gauss and Newton's.
        errors = residuals(slope)
        changes = np.column_stack([(residuals(slope + NUDGE * axis) - errors) / NUDGE for axis in np.eye(2)])
        slope -= np.linalg.lstsq(changes, errors)[0].clip(-0.3, 0.3)
    light = np.exp(places @ slope)
    misfits = [misfit_of(wavelengths, spectra, one) for one in (responses, responses / light[:, None])]
    believed = light.max() > NOTABLE * light.min() and CONVINCING * misfits[1] < misfits[0]
    return light if believed else np.ones(len(light))
