"""``--solver irls`` against a naive Algorithm 1."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr

OPTIONS = {"solver": "irls", "floor": 0.02, "guard": False}


@pytest.mark.parametrize(("model", "order", "gamma"), [("pr", 6, 1e-3), ("pr", 2, 0), ("rpr", 3, 0.1)])
def test_it_follows_algorithm_1_step_for_step(monkeypatch, model, order, gamma):
    responses, spectra, nm = synthetic.pairs(400, 3)
    terms = (naive.polynomial if model == "pr" else naive.root_polynomial)(responses, order)
    iterates = [naive.algorithm_1(naive.relative(terms, band, 0.02), gamma) for band in spectra.T]
    for steps in 1, 2, 3, 4, 7, 20:
        monkeypatch.setattr("fastsr.training.solvers.irls.MOST_STEPS", steps)
        fitted = fastsr.fit(responses, spectra, nm, model=model, order=order, gamma=gamma, **OPTIONS)
        expected = np.stack([band[:steps][-1] for band in iterates], axis=1)
        np.testing.assert_allclose(terms @ fitted.coefficients, terms @ expected, rtol=1e-6)
        np.testing.assert_allclose(fitted.apply(responses), terms @ expected, rtol=1e-4, atol=1e-5)
        assert fitted.training["passes"].tolist() == [len(band[:steps]) + 1 for band in iterates]


def test_gamma_is_the_best_of_the_papers_magnitudes(small_store, small_cubes):
    camera = synthetic.camera(8)
    model = fastsr.train(small_store, camera=camera, train="a1", validate="b1", order=3, **OPTIONS)
    training, validation = (small_cubes[name].reshape(-1, 8) / 65535 for name in ("a1", "b1"))
    terms, held_out = naive.polynomial(training @ camera, 3), naive.polynomial(validation @ camera, 3)
    for band in 0, 5:
        h = naive.relative(terms, training[:, band], 0.02)
        tried = np.stack([naive.algorithm_1(h, gamma)[-1] for gamma in np.logspace(-10, 10, 21)], axis=1)
        truth = validation[:, [band]]
        found = naive.mrae(held_out @ model.coefficients[:, [band]], truth, 0.02)
        assert found[0] == pytest.approx(naive.mrae(held_out @ tried, truth, 0.02).min(), rel=1e-6)
