"""Properties of every model, on seeded random cases."""

from functools import cache

import numpy as np
import pytest
import synthetic
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastsr
from fastsr.models.kinds import MODELS

SMALL = {"order": 3, "centres": 6, "anchors": 4, "nodes": 4}
REGRESSIONS = ["lr", "rpr", "aplus", "rbfn", "pr", "aplusplus", "lattice"]
quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)
responses = arrays(np.float32, st.tuples(st.integers(1, 200), st.just(3)), elements=st.floats(0, 2, width=32))


@cache
def trained(name):
    options = {option: size for option, size in SMALL.items() if option in MODELS[name].options}
    return fastsr.fit(*synthetic.pairs(300, 5), model=name, method="rels", gamma=0.01, **options)


@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_saved_model_gives_the_same_spectra(name, tmp_path):
    trained(name).save(tmp_path / "model.npz")
    loaded = fastsr.load(tmp_path / "model.npz")

    @quick
    @given(responses)
    def check(values):
        np.testing.assert_array_equal(loaded.apply(values), trained(name).apply(values))

    check()


@pytest.mark.parametrize("name", ["lr", "rpr", "aplus"])
@quick
@given(seed=st.integers(1, 100), stops=st.integers(-12, 12))
def test_models_that_should_scale_with_the_exposure_do(name, seed, stops):
    values = synthetic.pairs(50, 5, seed=seed)[0]
    scaled = trained(name).apply(values * 2.0**stops) / 2.0**stops
    np.testing.assert_allclose(scaled, trained(name).apply(values), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", REGRESSIONS)
@quick
@given(values=responses, seed=st.integers(0, 100), outputs=st.integers(1, 4))
def test_a_reduction_is_that_of_the_spectra(name, values, seed, outputs):
    weights = np.random.default_rng(seed).normal(size=(5, outputs))
    spectra = trained(name).apply(values)
    reduced = trained(name).reduced(weights).apply(values)
    np.testing.assert_allclose(reduced, spectra @ weights, atol=1e-5 * (1 + spectra.max()))
