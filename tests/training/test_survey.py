"""Faults in training data are found: hot values, noise, wrong scales and uneven exposure."""

import naive
import numpy as np
import pytest
import synthetic

import fastsr
from fastsr import FastsrError


def mrae(model, responses, spectra):
    return naive.mrae(model.apply(responses), spectra, 1e-3).mean()


@pytest.mark.parametrize("options", [{"nodes": 5}, {"order": 3}, {"model": "lr", "method": "ls"}])
@pytest.mark.parametrize(("array", "value"), [(0, 1e6), (1, 200), (1, -9999)])
def test_one_hot_value_changes_nothing_and_is_remarked_on(options, array, value, caplog):
    pairs = synthetic.pairs(800, 4)
    test = synthetic.pairs(500, 4, seed=1)[:2]
    clean = fastsr.fit(*pairs, **options)
    assert "hot value" not in caplog.text
    pairs[array][17, 1] = value
    model = fastsr.fit(*pairs, **options)
    assert "Left out 1 pixel with a hot value" in caplog.text
    assert model.units == clean.units
    assert mrae(model, *test) == pytest.approx(mrae(clean, *test), rel=0.02)


def test_a_hot_value_in_a_store_moves_neither_its_unit_nor_its_floor(make_store):
    cubes = {name: synthetic.scene(12, 8, seed) / 65535 for seed, name in enumerate("abc")}
    clean = fastsr.train(make_store(cubes), model="pr", order=2, method="rels")
    cubes["b"][3, 4, 5] = 1e6
    model = fastsr.train(make_store(cubes), model="pr", order=2, method="rels")
    assert (model.units, model.training["hot_pixels"]) == ((1, 1), 1)
    np.testing.assert_allclose(model.training["floors"], clean.training["floors"], rtol=0.02)
    np.testing.assert_allclose(model.range, clean.range)


@pytest.mark.parametrize(("factor", "side"), [(1e4, "brighter"), (255, "brighter"), (1e-4, "dimmer")])
def test_a_scene_at_another_scale_is_refused_by_name(make_store, factor, side):
    cubes = {name: synthetic.scene(12, 8, seed) / 65535 for seed, name in enumerate("abcd")}
    cubes["c"] *= factor
    store = make_store(cubes)
    with pytest.raises(FastsrError, match=f"^c is at least .* times {side} .*--scale"):
        fastsr.train(store)
    assert fastsr.train(store, train="[abd]", method="wiener").training["scenes"] == ("a", "b", "d")


def test_scenes_that_are_merely_darker_are_not(make_store):
    cubes = {f"s{stop}": synthetic.scene(8, 8, stop) / 65535 / 8**stop for stop in range(5)}
    assert len(fastsr.train(make_store(cubes), method="wiener").training["scenes"]) == 5


@pytest.mark.parametrize("gains", [[0.4, 2.5, 1, 0.7, 1.43], [1, 1, 1, 1, 1]])
def test_each_pictures_own_exposure_is_found_and_allowed_for(tmp_path, gains, caplog):
    camera = synthetic.camera(12)
    for kind in "cubes", "pictures":
        (tmp_path / kind).mkdir()
    for seed, gain in enumerate(gains):
        cube = synthetic.scene(20, 12, seed) / 65535
        noise = np.random.default_rng(seed).normal(0, 0.001, (20, 20, 3))
        np.save(tmp_path / f"cubes/s{seed}.npy", cube)
        np.save(tmp_path / f"pictures/s{seed}.npy", (gain * cube @ camera + noise).clip(0, 1))
    nm = synthetic.wavelengths(12)
    fastsr.ingest(tmp_path / "cubes", tmp_path / "store", responses=tmp_path / "pictures", wavelengths=nm)
    model = fastsr.train(tmp_path / "store", model="lr", method="rels")
    if len(set(gains)) == 1:
        assert (model.training["gains"], caplog.text.count("exposure")) == ({}, 0)
        return
    np.testing.assert_allclose(list(model.training["gains"].values()), gains, rtol=0.02)
    assert "from a gain of 0.40 in s0 to 2.5" in caplog.text
    spectra = synthetic.spectra(500, 12, seed=9)
    even = fastsr.train(tmp_path / "store", camera=camera, model="lr", method="rels")
    assert mrae(model, spectra @ camera, spectra) < 1.05 * mrae(even, spectra @ camera, spectra)


@pytest.mark.slow
def test_the_floor_knows_the_noise(cave_pixels, make_store, caplog):
    training = cave_pixels[::2, :1600].reshape(5, 40, 40, 31)
    test = cave_pixels[1::2, :1000].reshape(-1, 31)
    noisy = training + np.random.default_rng(0).normal(0, 0.01, training.shape)

    def error_and_noise(cubes):
        model = fastsr.train(make_store({f"s{i}": cube for i, cube in enumerate(cubes)}), nodes=8)
        return mrae(model, model.respond(test), test), model.training["spectral_noise"]

    clean_error, no_noise = error_and_noise(training)
    assert (no_noise, caplog.text.count("noise of about")) == (0, 0)
    for cubes in noisy, noisy.clip(0):
        error, noise = error_and_noise(cubes)
        assert noise == pytest.approx(0.01, rel=0.3)
        assert error < 1.2 * clean_error
    assert caplog.text.count("noise of about") == 2
