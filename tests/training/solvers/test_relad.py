"""RELAD against HiGHS's linear programs."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr
from fastsr.training.solvers.penalty import penalty_of
from fastsr.training.solvers.problem import Point


def paper_terms(model, responses):
    settings = model.settings
    if settings["model"] == "rbfn":
        return naive.gaussians(responses, model.predictor.features.centres)
    expand = naive.root_polynomial if settings["model"] == "rpr" else naive.polynomial
    return expand(responses, settings["order"] or 1, settings["intercept"])


def assert_optimal(model, responses, spectra, floor, reported=1e-4):
    terms, report = paper_terms(model, responses), model.training
    for band, (m, gamma) in enumerate(zip(model.coefficients.T, model.gamma, strict=True)):
        h = naive.relative(terms, spectra[:, band], floor)
        objective, optimum = naive.relad_objective(h, m, gamma), naive.relad(h, gamma, m)[0]
        assert optimum * (1 - 1e-6) <= objective <= optimum * 1.001
        assert objective <= optimum * (1 + report["gap"][band] + 1e-5)
        assert report["objective"][band] == pytest.approx(objective, rel=reported)
        assert report["left_out"][band] == len(terms) - len(h)
    assert report["converged"].all()


@pytest.mark.parametrize("gamma", [0, 1e-3, 3])
@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (3, {"model": "lr"}),
        (3, {"model": "pr"}),
        (3, {"model": "rpr", "order": 3}),
        (3, {"model": "rbfn", "centres": 12}),
        (6, {"model": "pr"}),
    ],
    ids=str,
)
def test_it_reaches_the_optimum(channels, options, gamma):
    responses, spectra, nm = synthetic.pairs(500, 2, channels)
    model = fastsr.fit(responses, spectra, nm, gamma=gamma, floor=0.02, guard=False, **options)
    assert_optimal(model, responses, spectra, 0.02)


@pytest.mark.parametrize(("model", "gamma"), [("pr", 0), ("pr", 0.01), ("rpr", 0.01), ("rbfn", 0.01)])
def test_it_reaches_the_optimum_on_real_pixels(cave_pixels, model, gamma):
    spectra = cave_pixels[:, :100].reshape(-1, 31)
    responses = fastsr.fit(None, spectra, range(400, 701, 10), method="wiener").respond(spectra)
    spectra = spectra[:, [0, 25]]
    fitted = fastsr.fit(responses, spectra, [400, 650], model=model, gamma=gamma, floor=1e-3, guard=False)
    assert_optimal(fitted, responses, spectra, 1e-3)


@pytest.mark.slow
def test_it_reaches_the_optimum_of_more_pixels_than_it_holds(large_store, large_cubes):
    camera = synthetic.camera(5)
    model = fastsr.train(large_store, camera=camera, order=4, floor=1e-3, guard=False)
    assert model.training["passes"].min() > 1
    spectra = np.stack(list(large_cubes.values())).reshape(-1, 5) / 65535
    assert_optimal(model, spectra @ camera, spectra, 1e-3)


@pytest.mark.slow
def test_rare_colours_do_not_stall_the_passes(cave):
    spectra = cave[:, ::11] / 65535
    responses = fastsr.fit(None, spectra[0, :99], range(400, 701, 10), method="wiener").respond(spectra)
    report = fastsr.fit(
        responses, spectra[..., [1, 16, 29]], [410, 560, 690], floor=1e-3, guard=False
    ).training
    assert report["converged"].all()
    assert 1 < report["passes"].max() <= 4


@pytest.mark.slow
def test_gamma_is_as_good_as_the_best_of_20_magnitudes(cave_pixels, make_store):
    halves = {"training": cave_pixels[::2], "validation": cave_pixels[1::2]}
    store = make_store({name: half.reshape(200, 100, 31) for name, half in halves.items()})
    model = fastsr.train(store, validate="validation", floor=1e-3, guard=False)
    training, validation = (half.reshape(-1, 31) for half in halves.values())
    responses, bands = training @ model.camera.curves, [2, 15, 28]
    terms, held_out = naive.polynomial(responses, 6), naive.polynomial(validation @ model.camera.curves, 6)
    matrices, errors = [naive.relative(terms, training[:, band], 1e-3) for band in bands], []
    for gamma in np.logspace(-10, 10, 20):
        hints = fastsr.fit(responses, training[:, bands], bands, gamma=gamma, floor=1e-3, guard=False)
        solved = [naive.relad(h, gamma, m)[1] for h, m in zip(matrices, hints.coefficients.T, strict=True)]
        errors.append(naive.mrae(held_out @ np.transpose(solved), validation[:, bands], 1e-3))
    found = naive.mrae(held_out @ model.coefficients, validation, 1e-3)[bands]
    assert (found <= 1.005 * np.min(errors, axis=0)).all()


@pytest.mark.parametrize(
    ("solver", "remark"), [("newton", "optimum"), ("irls", "Algorithm 1 reached its last step")]
)
def test_stopping_short_is_said_aloud(small_store, run, tmp_path, monkeypatch, solver, remark):
    for module in solver, "interior":
        monkeypatch.setattr(f"fastsr.training.solvers.{module}.MOST_STEPS", 2)
    words = "--solver", solver, "--gamma", 0.01, "-q"
    result = run("train", "--store", small_store, "-o", tmp_path / "model.npz", *words)
    assert "stopped short" in result.stderr
    assert remark in result.stderr
    assert not fastsr.load(tmp_path / "model.npz").training["converged"].all()


@pytest.mark.slow
def test_a_last_correction_that_no_pass_checks_is_optimal_too(large_store, large_cubes, monkeypatch):
    monkeypatch.setattr("fastsr.training.solvers.problem.TRAINING_SAMPLE", 2**14)
    camera = synthetic.camera(5)
    options = {"camera": camera, "order": 4, "gamma": 0.01, "floor": 1e-3, "guard": False}
    checked = fastsr.train(large_store, **options)
    monkeypatch.setattr("fastsr.training.solvers.relad.LARGE", 0)
    model = fastsr.train(large_store, **options)
    assert model.training["passes"].max() < checked.training["passes"].max()
    spectra = np.stack(list(large_cubes.values())).reshape(-1, 5) / 65535
    assert_optimal(model, spectra @ camera, spectra, 1e-3, reported=5e-4)  # That objective is an estimate.


@pytest.mark.slow
@pytest.mark.parametrize("repeated", [0, 0.3], ids=["varied", "a third alike"])
def test_the_lattice_of_many_samples_pixels_is_at_their_optimum(repeated, monkeypatch):
    """Against the proven optimum of the same pixels, held whole."""
    responses, spectra, nm = synthetic.pairs(120_000, 2)
    alike = slice(int(repeated * len(spectra)))
    responses[alike], spectra[alike] = responses[-1], spectra[-1]
    options = {"model": "lattice", "gamma": 3, "floor": 1e-3, "augment": False}
    whole = fastsr.fit(responses, spectra, nm, **options)
    monkeypatch.setattr("fastsr.training.solvers.problem.TRAINING_SAMPLE", 2**15)
    monkeypatch.setattr("fastsr.training.solvers.relad.LARGE", 0)
    sampled = fastsr.fit(responses, spectra, nm, **options)
    assert whole.training["converged"].all() and sampled.training["converged"].all()
    assert whole.training["passes"].max() == 1 < sampled.training["passes"].min()

    def objective(model):
        table = model.predictor.coefficients[None]
        penalty = penalty_of(model.predictor.features).size(Point(table, table))[0]
        return len(spectra) * naive.mrae(model.apply(responses), spectra) + 3 * penalty

    assert (objective(sampled) <= 1.0008 * objective(whole)).all()
    np.testing.assert_allclose(sampled.training["objective"], objective(sampled), rtol=1e-3)
