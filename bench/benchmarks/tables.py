"""`fit` on tables of a few samples, where decompositions and scheduling outweigh the passes."""

from functools import partial

import numpy as np
from scipy.linalg import lstsq
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

import fastsr
from fastsr.training.settings import METHODS, MODELS
from fastsr.training.solvers.least_squares import HALVINGS
from fastsr.training.solvers.problem import MAGNITUDES

from . import baselines, scenes
from .measure import QUICK, Figure, benchmark, seconds, speedup

GAMMA = 1e-3
TABLES = {"24 patches": (24, 3, 6), "400 samples of 16 channels": (400, 16, 2)}
"""Rows, channels and order."""


def _table(rows, channels, order):
    """A function that fits the table, its polynomial terms, and its spectra."""
    random = np.random.default_rng(0)
    spectra = random.choice(scenes.scene(0).reshape(-1, 31), rows, replace=False).clip(5) / scenes.SCALE
    responses = spectra @ scenes.curves(channels) * random.normal(1, 0.002, (rows, channels))
    fit = partial(fastsr.fit, responses, spectra, scenes.wavelengths(), guard=False, floor=0)
    return fit, PolynomialFeatures(order, include_bias=channels > 3).fit_transform(responses), spectra


def _each_band(solve, terms, spectra):
    """(terms, bands), from ``solve(H)`` for each band, on all cores."""
    result = np.empty((spectra.shape[1], terms.shape[1]))

    def one(band):
        result[band] = solve(terms / spectra[:, band])
        return 0

    baselines.in_blocks(one, len(result), 1)
    return result.T


def _ridge(h):
    system = np.vstack([h, GAMMA**0.5 * np.eye(h.shape[1])])
    return lstsq(system, np.repeat([1.0, 0.0], h.shape), lapack_driver="gelsy")[0]


def _tuned_ridge(h):
    """The same five folds and search of gamma as fastsr's, from one decomposition for each fold."""

    def path(left, strength, right, gammas):
        return left.sum(axis=0) * strength / (strength**2 + gammas[:, None]) @ right

    held_out = np.arange(len(h)) % 5 == np.arange(5)[:, None]
    folds = [(np.linalg.svd(h[~held], full_matrices=False), h[held].T) for held in held_out]

    def best(gammas):
        return gammas[sum(np.abs(path(*svd, gammas) @ rest - 1).sum(axis=1) for svd, rest in folds).argmin()]

    gamma = best(MAGNITUDES)
    for step in 10**0.5 ** np.arange(1, HALVINGS + 1):
        gamma = best(np.array([gamma, gamma * step, gamma / step]))
    return path(*np.linalg.svd(h, full_matrices=False), np.array([gamma]))


def _linear_program(h):
    """Equation 24 by its dual, which is the quicker form."""
    system = np.vstack([h, GAMMA * np.eye(h.shape[1])])
    dual = linprog(-np.repeat([1.0, 0.0], h.shape), A_eq=system.T, b_eq=0 * h[0], bounds=(-1, 1))
    return -dual.eqlin.marginals


@benchmark
def track_patches():
    for name, shape in list(TABLES.items())[: 1 if QUICK else None]:
        fit, terms, spectra = _table(*shape)

        def objective(m, terms=terms, spectra=spectra):
            return np.abs(terms @ m / spectra - 1).sum() + GAMMA * np.abs(m).sum()

        for job, options, solve, rival in (
            ("PR-RELS", {"method": "rels", "gamma": GAMMA}, _ridge, "SciPy"),
            ("PR-RELS, tuned", {"method": "rels"}, _tuned_ridge, "NumPy"),
            ("PR-RELAD", {"gamma": GAMMA}, _linear_program, "HiGHS"),
        ):
            ours, theirs = partial(fit, **options), partial(_each_band, solve, terms, spectra)
            if solve is _ridge:
                np.testing.assert_allclose(ours().coefficients, theirs(), atol=1e-4)
            if solve is _linear_program:
                np.testing.assert_allclose(objective(ours().coefficients), objective(theirs()), rtol=1e-3)
            else:
                np.testing.assert_allclose(terms @ ours().coefficients, terms @ theirs(), atol=1e-4)
            yield speedup(f"`fit`, {job}, {name}", seconds(ours, 5), seconds(theirs, 5), rival)


@benchmark
def track_every_cell():
    """Tuned, with every default."""
    for name, shape in list(TABLES.items())[: 1 if QUICK else None]:
        fit, times = _table(*shape)[0], {}
        for method, about in METHODS.items():
            for model in about.models:
                if model != "lattice" or shape[1] == 3:
                    run = partial(fit, model=model, method=method, guard=True, floor=None)
                    times[f"{MODELS[model].label}-{about.label}"] = seconds(run, 2)
        slowest = max(times, key=times.get)
        detail = f"the slowest is {slowest}, at {times[slowest]:.2g} s"
        job = f"`fit`, tuned, {name}: the median of all {len(times)} cells"
        yield Figure(job, np.median(list(times.values())), "s", detail=detail)
