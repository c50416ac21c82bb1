import numpy as np
import pytest
import synthetic
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import lsq_linear

import fastsr
from fastsr.training.solvers.smoothness import DIFFERENCES

NODES = 5


def _terms(lattice, responses):
    """Brightness times each node's share, by SciPy's interpolation."""
    parts = np.maximum(responses, 0) * lattice.balance
    brightness = parts.sum(axis=1)
    octaves = np.interp(brightness, 2.0 ** np.arange(-60, 60), np.arange(-60, 60))
    inputs = np.column_stack([np.sqrt(parts / brightness[:, None] + 0.02), octaves, np.ones(len(parts))])
    places = np.clip(inputs @ lattice.placement.T, 0, np.array(lattice.nodes) - 1)
    each_node = np.eye(lattice.count).reshape(*lattice.nodes, -1)
    return (
        RegularGridInterpolator(list(map(np.arange, lattice.nodes)), each_node)(places) * brightness[:, None]
    )


def _differences(lattice, band):
    """D, for which the penalty is |D table|^2."""
    rows = []
    for orders, weight in DIFFERENCES.items():
        ratios = np.diag(1 / lattice.trend[band]).reshape(*lattice.nodes, -1)
        for axis, order in enumerate(orders):
            ratios = np.diff(ratios, order, axis)
        finer = ((NODES - 1) / 11) ** (2 * (orders[0] + orders[1]) - 2)
        rows.append(np.sqrt(weight * finer) * ratios.reshape(-1, lattice.count))
    return np.vstack(rows)


def _fit(pixels=300, **options):
    responses, spectra, nm = synthetic.pairs(pixels, 3)
    model = fastsr.fit(responses, spectra, nm, model="lattice", nodes=NODES, floor=0, **options)
    return model, responses, spectra


@pytest.mark.parametrize("method", ["ls", "ls-pc", "rels"])
def test_closed_forms_match_least_squares(method):
    model, responses, spectra = _fit(method=method, gamma=0.3)
    lattice = model.predictor.features
    terms = _terms(lattice, responses)
    for band, truth in enumerate(spectra.T):
        weights, differences = 1 / truth if method == "rels" else 1 + 0 * truth, _differences(lattice, band)
        design = np.vstack([terms * weights[:, None], np.sqrt(0.3) * differences])
        table = np.linalg.lstsq(design, np.pad(truth * weights, (0, len(differences))))[0]
        np.testing.assert_allclose(model.coefficients[:, band], table, rtol=1e-6, atol=1e-8)
        np.testing.assert_allclose(model.apply(responses)[:, band], terms @ table.clip(0), rtol=1e-4)


@pytest.mark.parametrize("gamma", [0.1, 30])
def test_relad_is_near_the_dual_bound_of_an_outside_solver(gamma):
    model, responses, spectra = _fit(150, gamma=gamma)
    lattice = model.predictor.features
    for band, truth in enumerate(spectra.T):
        h, d, table = (
            _terms(lattice, responses) / truth[:, None],
            _differences(lattice, band),
            model.coefficients[:, band],
        )
        objective = np.abs(h @ table - 1).sum() + gamma * ((d @ table) ** 2).sum()
        # Any y in [-1, 1] bounds the optimum from below, by sum(y) - |A y|^2. A ridge completes the square.
        a = np.linalg.solve(np.linalg.qr(d, "r").T, h.T) / np.sqrt(4 * gamma)
        design = np.vstack([a, 1e-3 * np.eye(len(h))])
        y = lsq_linear(
            design, np.pad(np.full(len(h), 500.0), (len(a), 0)), (-1, 1), "bvls", 1e-15, max_iter=10**4
        ).x
        bound = y.sum() - ((a @ y) ** 2).sum()
        assert bound <= objective <= 1.001 * bound
        assert model.training["objective"][band] == pytest.approx(objective)


@pytest.mark.slow
def test_algorithm_1_comes_close_to_relad():
    (newton, responses, spectra), (irls, *_) = _fit(), _fit(solver="irls")
    errors = [np.abs(model.apply(responses) / spectra - 1).mean() for model in (newton, irls)]
    assert errors[1] == pytest.approx(errors[0], rel=0.15)


def test_output_is_finite_continuous_and_never_negative():
    model, random = _fit()[0], np.random.default_rng(0)
    responses = random.random((20000, 3)) ** 4 * (random.random((20000, 3)) > 0.2)
    responses *= 10 ** random.uniform(-30, 30, (20000, 1))
    spectra = model.apply(responses)
    assert np.isfinite(spectra).all() and (spectra >= 0).all()
    assert not model.apply(np.zeros(3)).any()
    line = model.apply(np.linspace([0.9, 0, 0.01], [0, 0.3, 0.2], 100_000))
    assert np.abs(np.diff(line, axis=0)).max() < 1e-3 * line.max()
    assert np.isnan(model.apply([[np.nan, 1, 1], [1, np.inf, 1]])).all()


def test_beyond_the_training_range_it_scales_with_the_exposure():
    model, responses, _ = _fit()
    np.testing.assert_allclose(model.apply(4000 * responses), 4 * model.apply(1000 * responses), rtol=1e-5)


def test_it_is_saved_whole(tmp_path):
    model, responses, _ = _fit(method="rels")
    model.save(tmp_path / "model.npz")
    assert np.array_equal(fastsr.load(tmp_path / "model.npz").apply(responses), model.apply(responses))


def test_other_channel_counts_are_refused():
    with pytest.raises(fastsr.FastsrError, match="three channels"):
        fastsr.fit(*synthetic.pairs(50, 8, 4), model="lattice")


@pytest.mark.parametrize("method", ["ls", "rels", "relad"])
@pytest.mark.parametrize("pixels", [2, 24])
def test_few_or_grey_samples_give_a_sound_model(pixels, method):
    responses, spectra, nm = synthetic.pairs(pixels, 4)
    for x in (responses, responses[:, :1].repeat(3, axis=1), responses * [1, 1, 0]):
        estimates = fastsr.fit(x, spectra, nm, model="lattice", method=method).apply(x)
        assert np.median(np.abs(estimates / spectra - 1)) < 0.6


def test_relad_converges_over_a_store_larger_than_its_sample(large_store):
    training = fastsr.train(large_store, model="lattice").training
    assert training["passes"].min() > 1 and training["converged"].all()


@pytest.mark.slow
def test_it_beats_the_papers_best_on_unseen_real_scenes(cave_pixels):
    errors = np.zeros(2)
    for start in (0, 1):
        training, test = cave_pixels[start::2], cave_pixels[1 - start :: 2].reshape(-1, 31)
        for i, options in enumerate([{"model": "lattice", "gamma": 30}, {"method": "rels", "guard": False}]):
            model = fastsr.fit(None, training, synthetic.wavelengths(31), **options)
            errors[i] += np.abs(model.apply(model.respond(test)) - test)[test > 1e-3] @ (
                1 / test[test > 1e-3]
            )
    assert errors[0] < 0.88 * errors[1]


def test_many_bands_take_the_gamma_that_some_of_them_choose(monkeypatch):
    pairs = synthetic.pairs(600, 40)
    options = {"model": "lattice", "nodes": NODES, "augment": False}
    model = fastsr.fit(*pairs, **options)
    monkeypatch.setattr("fastsr.training.solvers.gamma_path.ENOUGH_BANDS", 40)
    on_all = fastsr.fit(*pairs, **options)
    walked = np.isfinite(model.training["curve"]).any(axis=1)
    assert np.flatnonzero(walked).tolist() == list(range(0, 40, 3))
    assert model.training["converged"].all()
    assert model.training["held_out"]["mrae"] == pytest.approx(on_all.training["held_out"]["mrae"], rel=0.02)
