"""A+ and A++: each anchor's map is the method's own, on that anchor's neighbours."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr

RESPONSES, SPECTRA, NM = synthetic.pairs(1000, 5)
GAMMA, FLOOR, NEIGHBOURS = 0.01, 0.03, 100


def keys(model, responses):
    """What is compared with the anchors, and they: the guide's output has the anchors' rotation."""
    guide, rotated = model.predictor.guide, np.empty((len(responses), model.predictor.anchors.shape[1]), "f4")
    guide.predict(responses.astype(guide.precision), rotated)
    return naive.unit(rotated)


@pytest.mark.parametrize("name", ["aplus", "aplusplus"])
@pytest.mark.parametrize(
    ("method", "solver"),
    [("ls", None), ("ls-pc", None), ("rels", None), ("relad", "newton"), ("relad", "irls")],
)
def test_local_maps(name, method, solver):
    options = {"model": name, "method": method, "solver": solver, "anchors": 6, "neighbours": NEIGHBOURS}
    model = fastsr.fit(RESPONSES, SPECTRA, NM, gamma=GAMMA, floor=FLOOR, guard=False, **options)
    assert model.coefficients.shape == (6, 3, 5)
    if method.startswith("rel"):
        assert model.training["left_out"].tolist() == (SPECTRA <= FLOOR).sum(axis=0).tolist()
    found = keys(model, RESPONSES)
    guide = (
        fastsr.fit(RESPONSES, SPECTRA, NM, method="rels", floor=FLOOR, guard=False).apply
        if name != "aplus"
        else np.array
    )
    unrotated = naive.unit(guide(RESPONSES[:50]))
    np.testing.assert_allclose(found[:50] @ found[:50].T, unrotated @ unrotated.T, atol=1e-5)

    distances = naive.distances(found, model.predictor.anchors)
    for matrix, rows in zip(model.coefficients, distances.argsort(axis=0)[:NEIGHBOURS].T, strict=True):
        for m, band in zip(matrix.T, SPECTRA[rows].T, strict=True):
            h = naive.relative(RESPONSES[rows], band, FLOOR)
            if solver == "newton":
                assert naive.relad_objective(h, m, GAMMA) <= 1.001 * naive.relad(h, GAMMA, m.astype(float))[0]
            elif solver == "irls":
                np.testing.assert_allclose(m, naive.algorithm_1(h, GAMMA)[-1], atol=1e-5)
            elif method == "rels":
                np.testing.assert_allclose(m, naive.ridge(h, np.ones(len(h)), GAMMA), atol=1e-5)
            else:
                np.testing.assert_allclose(m, naive.ridge(RESPONSES[rows], band, GAMMA), atol=1e-5)
    expected = np.einsum("ij,ijk->ik", RESPONSES, model.coefficients[distances.argmin(axis=1)])
    np.testing.assert_allclose(model.apply(RESPONSES), expected, atol=1e-5)


def test_each_anchor_tunes_gamma_on_its_own_validation_neighbours(small_store, small_cubes):
    options = {"train": "a1", "validate": "b1", "anchors": 4, "neighbours": 40, "floor": 0}
    model = fastsr.train(small_store, model="aplus", method="rels", **options)
    sets = [small_cubes[name].reshape(-1, 8) / 65535 for name in ("a1", "b1")]
    for anchor, matrix in zip(model.predictor.anchors, model.coefficients, strict=True):
        training, validation = (
            one[np.argsort(-keys(model, model.respond(one)) @ anchor)[:count]]
            for one, count in zip(sets, (40, 20), strict=True)
        )
        tried = [naive.rels(model.respond(training), training, gamma) for gamma in np.logspace(-8, 2, 11)]
        found, *errors = (naive.mrae(model.respond(validation) @ m, validation) for m in (matrix, *tried))
        assert (found <= 1.001 * np.min(errors, axis=0)).all()


def test_the_seed_settles_the_anchors():
    first, again, other = (
        fastsr.fit(RESPONSES, SPECTRA, NM, model="aplus", method="ls", anchors=8, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first.fingerprint == again.fingerprint != other.fingerprint


def test_validation_scenes_so_masked_that_their_sample_is_empty(make_store, monkeypatch):
    monkeypatch.setattr("fastsr.training.anchors.PER_SCENE", 2)
    lit, masked = synthetic.spectra(20_000, 8).reshape(2, 100, 100, 8)
    masked[1:], masked[0, 1:] = np.nan, np.nan
    store = make_store({"lit": lit, "masked": masked})
    model = fastsr.train(store, validate="masked", model="aplus", method="rels", anchors=2)
    assert np.isfinite(model.apply(model.respond(lit))).all()
