"""The closed forms against QR, in the paper's basis."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr

TERMS = {"pr": naive.polynomial, "rpr": naive.root_polynomial}


def assert_matches_qr(responses, spectra, model, method, gamma, floor=0.0, **options):
    nm = synthetic.wavelengths(spectra.shape[1])
    fitted = fastsr.fit(
        responses, spectra, nm, model=model, method=method, gamma=gamma, floor=floor, guard=False, **options
    )
    terms = TERMS[model](responses, options.get("order", 6), options.get("intercept", False))
    exact = (
        naive.rels(terms, spectra, gamma, floor) if method == "rels" else naive.ridge(terms, spectra, gamma)
    )
    expected = terms @ exact
    for estimate in fitted.apply(responses), terms @ fitted.coefficients:
        errors = np.linalg.norm(estimate - expected, axis=1)
        assert (errors <= 1e-4 * np.linalg.norm(expected, axis=1)).all()
    assert (fitted.gamma == gamma).all()
    return fitted, exact


@pytest.mark.parametrize("method", ["ls", "ls-pc", "rels"])
@pytest.mark.parametrize(("model", "gamma"), [("pr", 0), ("pr", 1e-8), ("pr", 1), ("rpr", 1e-8), ("rpr", 1)])
def test_order_6(model, method, gamma):
    responses, spectra, _ = synthetic.pairs(3001)
    fitted, exact = assert_matches_qr(responses, spectra, model, method, gamma)
    assert fitted.coefficients.shape == ({"pr": 83, "rpr": 55}[model], 8)
    if gamma == 1:
        np.testing.assert_allclose(fitted.coefficients, exact, atol=1e-6)


@pytest.mark.parametrize("method", ["ls", "rels"])
@pytest.mark.parametrize(
    ("model", "gamma"), [("pr", 0), ("pr", 1e-10), ("pr", 1e-3), ("rpr", 1e-8), ("rpr", 1e-3)]
)
def test_order_6_on_real_pixels(cave_pixels, model, method, gamma):
    spectra = cave_pixels[:, :1000].reshape(-1, 31)
    responses = fastsr.fit(None, spectra, range(400, 701, 10), method="wiener").respond(spectra)
    assert_matches_qr(responses, np.ascontiguousarray(spectra[:, ::10]), model, method, gamma, floor=1e-3)


@pytest.mark.parametrize(
    ("model", "channels", "bands", "order", "intercept"),
    [("pr", 1, 1, 4, True), ("pr", 4, 11, 3, False), ("pr", 16, 33, 2, True), ("rpr", 5, 17, 3, True)],
)
def test_other_sizes(model, channels, bands, order, intercept):
    responses, spectra, _ = synthetic.pairs(500, bands, channels)
    for method in "ls", "rels":
        assert_matches_qr(responses, spectra, model, method, 1e-4, order=order, intercept=intercept)


def test_radial_basis_functions():
    responses, spectra, nm = synthetic.pairs(2000)
    model = fastsr.fit(responses, spectra, nm, model="rbfn", method="rels", gamma=1e-3, floor=0, guard=False)
    centres = model.predictor.features.centres
    terms = naive.gaussians(responses, centres)
    expected = terms @ naive.rels(terms, spectra, 1e-3)
    np.testing.assert_allclose(model.apply(responses), expected, atol=1e-6)
    np.testing.assert_allclose(terms @ model.coefficients, expected, atol=1e-6)
    nearest = naive.distances(responses, centres).argmin(axis=1)
    means = [responses[nearest == centre].mean(axis=0) for centre in range(45)]
    assert np.linalg.norm(centres - means, axis=1).mean() < 0.002


@pytest.mark.parametrize("method", ["ls", "ls-pc", "rels"])
def test_gamma_is_the_best_on_the_validation_scenes(small_store, small_cubes, method):
    options = {"train": "a1", "validate": "b*", "floor": 0, "guard": False}
    model = fastsr.train(small_store, method=method, **options)
    training, validation = small_cubes["a1"], np.stack([small_cubes["b1"], small_cubes["b2"]])
    training, validation = training.reshape(-1, 8) / 65535, validation.reshape(-1, 8) / 65535
    terms, held_out = (naive.polynomial(one @ model.camera.curves, 6) for one in (training, validation))

    def errors(coefficients):
        by_band = naive.mrae(held_out @ coefficients, validation)
        return by_band.mean() if method == "ls" else by_band

    solve = naive.rels if method == "rels" else naive.ridge
    best = np.min([errors(solve(terms, training, gamma)) for gamma in np.logspace(-10, 3, 14)], axis=0)
    assert np.all(errors(model.coefficients) <= best * 1.0001)
    assert (len(set(model.gamma)) == 1) == (method == "ls")


@pytest.mark.parametrize("passes", [12, 1])
@pytest.mark.slow
def test_rels_by_way_of_a_sample_is_still_equation_22(large_store, large_cubes, monkeypatch, caplog, passes):
    """With too few passes to settle, it sums every pixel's Gram matrices after all."""
    monkeypatch.setattr("fastsr.training.solvers.refinement.SAMPLE", 40_000)
    monkeypatch.setattr("fastsr.training.solvers.refinement.MOST_PASSES", passes)
    caplog.set_level("DEBUG", "fastsr")
    camera = synthetic.camera(5)
    model = fastsr.train(large_store, camera=camera, order=4, method="rels", floor=1e-3, guard=False)
    assert "Gradient pass 1" in caplog.text
    assert ("Gram matrices:" in caplog.text) == (passes == 1)
    spectra = np.stack(list(large_cubes.values())).reshape(-1, 5) / 65535
    terms = naive.polynomial(spectra @ camera, 4)
    exact = naive.rels(terms, spectra[:, :2], model.gamma[:2], 1e-3)
    kept = spectra[:, :2] > 1e-3
    assert np.abs((terms @ (model.coefficients[:, :2] - exact))[kept] / spectra[:, :2][kept]).max() < 1e-3
    assert model.training["left_out"].tolist() == (spectra <= 1e-3).sum(axis=0).tolist()
