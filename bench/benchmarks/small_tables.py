"""`fit` on a chart's worth of samples, against SciPy's linear programs."""

from functools import partial

import numpy as np
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

import fastsr

from . import baselines, scenes
from .measure import QUICK, Timing, benchmark, seconds

GAMMA = 1e-3


def _table(rows, channels):
    random = np.random.default_rng(0)
    spectra = random.choice(scenes.scene(0).reshape(-1, 31), rows, replace=False).clip(5) / scenes.SCALE
    return spectra @ scenes.curves(channels) * random.normal(1, 0.002, (rows, channels)), spectra


def _optima(terms, spectra):
    """The sum over the bands of equation 24's optimum, by its dual, which is the quicker form."""

    def optimum(band):
        h = terms / spectra[:, band]
        system = np.vstack([h, GAMMA * np.eye(h.shape[1])])
        return -linprog(-np.repeat([1.0, 0.0], h.shape), A_eq=system.T, b_eq=0 * h[0], bounds=(-1, 1)).fun

    return baselines.in_blocks(optimum, spectra.shape[1], 1)


@benchmark("Training")
def track_small_tables():
    for rows, channels, order in [(24, 3, 6), (400, 16, 2)][: 1 if QUICK else None]:
        responses, spectra = _table(rows, channels)
        table = f"{rows} samples of {channels} channels"
        fit = partial(fastsr.fit, responses, spectra, scenes.wavelengths())
        yield Timing(f"`fit` with every default, {table}", seconds(fit, 2))
        ours = partial(fit, order=order, gamma=GAMMA, guard=False, floor=0)
        terms = PolynomialFeatures(order, include_bias=channels > 3).fit_transform(responses)
        theirs = partial(_optima, terms, spectra)
        np.testing.assert_allclose(ours().training["objective"].sum(), theirs(), rtol=1e-3)
        yield Timing(f"`fit`, PR-RELAD at one gamma, {table}", seconds(ours), "HiGHS", seconds(theirs))
