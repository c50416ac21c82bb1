"""On small, degenerate and badly scaled problems, RELAD's "converged" is true, and nearly always said."""

import naive
import numpy as np
import pytest
import synthetic
from scipy.optimize import linprog

import fastsr


def highs(h, gamma):
    """Equation 24's optimum, by its dual on an orthonormal basis."""
    rows = np.vstack([h, gamma * np.eye(h.shape[1])]) if gamma else h
    target = np.arange(len(rows)) < len(h)
    distinct = np.unique(rows, axis=0)
    if len(distinct) <= rows.shape[1]:
        return 0.0
    order = np.argsort(-np.linalg.norm(rows, axis=1))
    basis = np.linalg.qr(rows[order])[0]
    dual = linprog(-1.0 * target[order], A_eq=basis.T, b_eq=np.zeros(basis.shape[1]), bounds=(-1, 1))
    assert dual.success
    return -dual.fun


def awkward(seed):
    """Responses, two bands' spectra, the order and gamma."""
    random = np.random.default_rng(seed)
    order = random.choice([1, 2, 3, 4, 6])
    terms = naive.polynomial(np.ones((1, 3)), order).shape[1]
    count = max(2, int(terms * random.choice([0.5, 1, 1.1, 1.5, 3])) + random.integers(8))
    responses, spectra, _ = synthetic.pairs(count, 2, seed=seed)
    if random.random() < 0.4:  # Tiny truths.
        spectra[random.choice(count, min(6, count // 2), replace=False)] = 10.0 ** random.integers(-9, -4)
    if random.random() < 0.3:  # Repeated rows.
        again = np.concatenate([np.arange(count), random.integers(count // 2, size=count)])
        responses, spectra = responses[again], spectra[again]
    return (
        responses / responses.max(),
        spectra / spectra.max(),
        order,
        random.choice([0, 0, 1e-8, 1e-5, 1e-2, 1]),
    )


def check(responses, spectra, order, gamma):
    """Each band's "converged", once it is known to be true."""
    model = fastsr.fit(
        responses, spectra, [500, 600], model="pr", order=order, gamma=gamma, floor=0, guard=False
    )
    assert model.units == (1, 1)
    terms = naive.polynomial(responses.astype(np.longdouble), order)
    for band in np.flatnonzero(model.training["converged"]):
        h = naive.relative(terms, spectra[:, band])
        m = model.coefficients[:, band]
        rounding = 1e-15 * (np.abs(h) @ np.abs(m)).sum() + 1e-9 * len(h)
        assert naive.relad_objective(h, m, gamma) <= 1.001 * highs(h.astype(float), gamma) + rounding
    return model.training["converged"]


@pytest.mark.slow
def test_a_sweep_of_200_small_problems():
    converged = [check(*awkward(seed)) for seed in range(200)]
    assert np.mean(converged) >= 0.95


def test_barely_more_real_pixels_than_terms(cave_pixels):
    spectra = cave_pixels[:, :9].reshape(-1, 31).clip(1e-4)
    assert check(spectra @ synthetic.camera(31), spectra[:, [5, 25]], 6, 0).all()


def test_tiny_truths_among_many():
    responses, spectra, _ = synthetic.pairs(1000, 2)
    spectra[:6] = 1e-7
    assert check(responses, spectra, 4, 1e-5).all()


@pytest.mark.parametrize("model", ["lattice", "pr"])
def test_what_cannot_be_shown_is_not_claimed(model, monkeypatch, caplog):
    monkeypatch.setattr("fastsr.training.solvers.interior.MOST_ENTRIES", 0)
    responses, spectra, nm = synthetic.pairs(300, 2)
    spectra[:3] = 1e-12
    fitted = fastsr.fit(responses, spectra, nm, model=model, gamma=1e-5, floor=0)
    assert not fitted.training["converged"].any()
    assert "optimum could not be shown" in caplog.text
