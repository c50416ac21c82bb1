"""Stores and models that release 0.2.0 wrote open whole. write.py made them."""

from pathlib import Path

import numpy as np
import pytest

import fastsr
from fastsr.store.reader import open_store

KEPT = Path(__file__).with_name("0.2.0")
EXPECTED = dict(np.load(KEPT / "expected.npz"))
MODELS = [name.removesuffix(".spectra") for name in EXPECTED if name.endswith(".spectra")]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave_but_clipped_and_capped(name, tmp_path):
    model = fastsr.load(KEPT / f"{name}.npz")
    assert model.version == "0.2.0"
    then, now = EXPECTED[f"{name}.spectra"], model.apply(EXPECTED[f"{name}.responses"])
    peak = np.nanmax(EXPECTED["floats" if name == "pr-radiance" else "plain"])
    if name in ("pr-bare", "pr-consistent"):
        np.testing.assert_allclose(now, then, rtol=1e-4, atol=1e-5 * np.abs(then).max())
    else:
        sound = then <= 2 * peak
        np.testing.assert_allclose(now[sound], then[sound].clip(0), rtol=1e-4, atol=1e-5 * peak)
        assert 0 <= now.min() <= now.max() <= 3 * peak
    model.save(tmp_path / "again.npz")
    again = fastsr.load(tmp_path / "again.npz")
    assert again.describe() == model.describe()
    np.testing.assert_array_equal(again.apply(EXPECTED[f"{name}.responses"]), now)


def test_some_of_those_models_were_negative_and_wild():
    assert EXPECTED["rpr.spectra"].min() < -3 < 3 < EXPECTED["rpr.spectra"].max()


def test_a_model_of_measured_responses_learns_its_white():
    model = fastsr.load(KEPT / "pls-measured.npz")
    np.testing.assert_allclose(model.apply([0.1, 0.2, 0.3], white=[0.25, 0.5, 0.75]), 0.4, atol=0.04)


@pytest.mark.parametrize("name", ["plain", "table", "floats", "pairs"])
def test_a_store_holds_what_it_held(name):
    (scene,) = open_store(KEPT / name).scenes
    chunk = scene.read(0)
    expected = EXPECTED["plain" if name == "pairs" else name]
    np.testing.assert_allclose(chunk.spectra / scene.scale, expected.reshape(-1, 5), rtol=1e-6)
    if name == "pairs":
        np.testing.assert_array_equal(
            chunk.responses / scene.response_scale, EXPECTED["responses"].reshape(-1, 3)
        )


def test_a_bare_model_trains_as_it_did():
    then = fastsr.load(KEPT / "pr-bare.npz")
    now = fastsr.train(KEPT / "plain", order=4, method="rels", guard=False)
    np.testing.assert_array_equal(now.gamma, then.gamma)
    responses = EXPECTED["pr-bare.responses"][:40]
    np.testing.assert_allclose(now.apply(responses), then.apply(responses), rtol=1e-3, atol=1e-4)
