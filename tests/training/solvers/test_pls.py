"""Partial least squares against scikit-learn."""

import naive
import numpy as np
import pytest
import synthetic
from sklearn.cross_decomposition import PLSRegression

import fastsr


def reference(terms, spectra, components):
    return PLSRegression(components, tol=1e-24, max_iter=100_000).fit(terms, spectra)


@pytest.mark.parametrize(
    ("model", "channels", "order", "pixels", "bands", "components"),
    [
        ("pr", 16, 2, 300, 31, 40),
        ("pr", 16, 2, 24, 31, 10),
        ("pr", 3, 6, 2000, 8, 20),
        ("pr", 4, 2, 100, 1, 1),
        ("rpr", 3, 3, 500, 8, 7),
    ],
)
def test_it_matches_scikit_learn(model, channels, order, pixels, bands, components):
    responses, spectra, nm = synthetic.pairs(pixels, bands, channels)
    options = {"model": model, "order": order, "components": components, "guard": False}
    fitted = fastsr.fit(responses, spectra, nm, method="pls", **options)
    expand = naive.polynomial if model == "pr" else naive.root_polynomial
    unseen = synthetic.pairs(50, bands, channels, seed=1)[0]
    expected = reference(expand(responses, order), spectra, components).predict(expand(unseen, order))
    np.testing.assert_allclose(expand(unseen, order, True) @ fitted.coefficients, expected, atol=1e-6, rtol=0)
    np.testing.assert_allclose(fitted.apply(unseen), expected, atol=1e-4)


def test_components_are_chosen_on_the_folds_of_a_table():
    responses, spectra, nm = synthetic.pairs(40, 8, 4)
    model = fastsr.fit(responses, spectra, nm, method="pls", guard=False)
    terms, errors = naive.polynomial(responses, 2), []
    for components in range(1, 15):
        estimate = np.empty_like(spectra)
        for fold in range(5):
            held = np.arange(40) % 5 == fold
            estimate[held] = reference(terms[~held], spectra[~held], components).predict(terms[held])
        errors.append(naive.mrae(estimate, spectra).mean())
    assert model.training["components"] == np.argmin(errors) + 1


def test_more_components_than_the_data_have():
    with pytest.raises(fastsr.FastsrError, match="only 3 components"):
        fastsr.fit(*synthetic.pairs(50), model="lr", method="pls", components=4)
