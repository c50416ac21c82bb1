"""Tuned PR-RELAD on every pixel: against a pass of Gram matrices, against statsmodels, and over cores."""

import warnings
from functools import partial
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

import fastsr
from fastsr.models.polynomial import monomials
from fastsr.threads import count_workers

from . import measure, scenes
from .measure import QUICK, Figure, benchmark, speedup
from .training import train, unit


def _quantreg_seconds_per_pixel():
    """For all 31 bands at one gamma, from one band on one core, credited with every core."""
    from statsmodels.regression.quantile_regression import QuantReg

    spectra = scenes.scene(0).reshape(-1, 31) / scenes.SCALE
    spectra = np.random.default_rng(0).permutation(spectra[spectra[:, 15] > 1e-3])[:100_000]
    responses = fastsr.fit(None, spectra, scenes.wavelengths(), model="lr", method="ls", gamma=0).respond(
        spectra
    )
    ours = fastsr.fit(responses, spectra[:, 15:16], [550], gamma=0, floor=0, guard=False)
    terms = np.stack([responses[:, term].prod(axis=1) for term in monomials(3, 6, False)], axis=1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        start = perf_counter()
        design = np.linalg.qr(terms / spectra[:, 15:16])[0] * len(terms) ** 0.5
        qr_seconds = perf_counter() - start
        for tolerance in (
            1e-2,
            3e-3,
            1e-3,
            3e-4,
            1e-4,
            1e-5,
            1e-6,
        ):  # The loosest that gives the same answer.
            start = perf_counter()
            errors = QuantReg(np.ones(len(terms)), design).fit(0.5, p_tol=tolerance).resid
            elapsed = qr_seconds + perf_counter() - start
            if np.abs(errors).sum() <= 1.001 * ours.training["objective"][0]:
                break
    return elapsed * 31 / len(terms) / count_workers(None)


@benchmark
def track_relad():
    count = 4 if QUICK else 15
    store, pixels = scenes.icvl_like(count), scenes.ROWS * scenes.COLUMNS
    ours = min(train(store).seconds for _ in range(2))
    detail = f"{ours:.3g} s against {unit(count):.3g} s"
    yield Figure("`train`, PR-RELAD, 15 scenes", ours / unit(count), "units", at_most=3, detail=detail)
    theirs = _quantreg_seconds_per_pixel()
    yield speedup("`train`, PR-RELAD, 27 M pixels", ours, theirs * count * pixels, "QuantReg", 500)
    small = scenes.icvl_like(12, *(24, 24) if QUICK else (500, 500))
    ours = min(train(small).seconds for _ in range(2))
    yield speedup("`train`, PR-RELAD, 3 M pixels", ours, theirs * 12 * 500**2, "QuantReg", 100)


@benchmark
def track_two_cores():
    store = scenes.icvl_like(4 if QUICK else 15)
    for method in ("relad", "rels"):
        runs = [partial(fastsr.train, store, method=method, workers=workers) for workers in (1, 2)]
        one, two = np.min([[measure.seconds(run, 1) for run in runs] for _ in range(3)], axis=0)
        yield speedup(f"`fastsr.train`, PR-{method.upper()}, 15 scenes, two cores", two, one, "one core", 1.8)
