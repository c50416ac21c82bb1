import json
import logging

import numpy as np
import pytest
import synthetic
from numpy.testing import assert_allclose, assert_array_equal

import fastsr
from fastsr import FastsrError
from fastsr.optics.lights import load_light

NM = synthetic.wavelengths(16)
CURVES = synthetic.camera(16)[:, ::-1]
TRUTH = synthetic.spectra(1000, 16, seed=9)
DESK_LED = np.exp(-(((NM - 452) / 15) ** 2)) + 1.4 * np.exp(-(((NM - 585) / 65) ** 2))
QUICK = {"model": "lr", "method": "rels", "gamma": 0}


@pytest.fixture(scope="module")
def curves(tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "curves.csv"
    np.savetxt(path, np.c_[NM, CURVES], delimiter=",", header="nm,R,G,B", comments="")
    return path


@pytest.fixture(scope="module")
def store(make_store):
    cubes = {f"scene{seed}": synthetic.scene(40, 16, seed) for seed in range(4)}
    return make_store(cubes, chunk=512, quantity="reflectance")


@pytest.fixture(scope="module")
def model(store, curves):
    return fastsr.train(store, camera=curves, **QUICK)


def error_under(power, model):
    estimates = model.apply(TRUTH * power @ CURVES, white=power @ CURVES)
    return np.abs(estimates / TRUTH - 1).mean()


@pytest.mark.parametrize("sensor", [{}, {"noise": 0.002, "bits": 12}])
@pytest.mark.slow
def test_it_is_nearly_as_good_as_a_model_for_the_very_light(store, curves, tmp_path, sensor):
    any_light = fastsr.train(store, camera=curves, **QUICK, **sensor)
    flat = fastsr.train(store, camera=curves, illuminant="E", **QUICK, **sensor)
    for power in (DESK_LED, load_light("2750K", NM)[1]):
        np.savetxt(tmp_path / "lamp.txt", np.c_[NM, power])
        very = fastsr.train(store, camera=curves, illuminant=tmp_path / "lamp.txt", **QUICK, **sensor)
        assert error_under(power, any_light) < 1.15 * error_under(power, very)
        assert error_under(power, any_light) < 0.9 * error_under(power, flat)


@pytest.mark.parametrize("factor", [1e-6, 0.37, 4095])
def test_the_exposure_changes_nothing(model, factor):
    responses = TRUTH * DESK_LED @ CURVES
    white = DESK_LED @ CURVES
    expected = model.apply(responses, white=white)
    assert_allclose(model.apply(factor * responses, white=factor * white), expected, atol=1e-5)


def test_without_a_white_it_refuses_and_names_every_way(model, run, tmp_path):
    responses = model.respond(TRUTH)
    assert_allclose(responses, TRUTH @ CURVES)
    ways = ("--white", "--card", "as-shot neutral", "simulate", "--illuminant E")
    for method in (model.apply, model.flags, model.interval):
        with pytest.raises(FastsrError) as refusal:
            method(responses)
        assert all(way in str(refusal.value) for way in (*ways, "white="))

    model.save(tmp_path / "model.npz")
    np.save(tmp_path / "picture.npy", responses.reshape(25, 40, 3))
    result = run("apply", tmp_path / "model.npz", tmp_path / "picture.npy", "-o", tmp_path / "out", status=1)
    assert all(way in result.output for way in ways)


def test_its_file_gives_the_same_spectra(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = fastsr.load(tmp_path / "model.npz")
    assert (loaded.fingerprint, loaded.describe()["illuminant"]) == (model.fingerprint, "any")
    assert error_under(DESK_LED, loaded) == error_under(DESK_LED, model)


def test_a_pixel_keeps_its_lamp_however_the_store_is_cut(model, curves, make_store):
    cubes = {f"scene{seed}": synthetic.scene(40, 16, seed) for seed in range(4)}
    whole = fastsr.train(make_store(cubes, quantity="reflectance"), camera=curves, **QUICK)
    assert_allclose(whole.coefficients, model.coefficients, atol=1e-6)


@pytest.mark.parametrize(
    ("options", "light", "remark"),
    [
        ({}, "any", ""),
        ({"camera": CURVES}, "any", ""),
        ({"illuminant": "e"}, "E", ""),
        ({"illuminant": "5000K"}, "5000K", ""),
        ({"consistent": True}, "E", "--consistent implies --illuminant E"),
        ({"camera": None}, None, ""),
        ({"camera": "srgb"}, "D65", ""),
        ({"camera": "cie1931", "illuminant": "Any"}, "any", ""),
    ],
)
def test_the_light_for_reflectance(store, curves, caplog, options, light, remark):
    with caplog.at_level(logging.INFO, "fastsr"):
        model = fastsr.train(store, **{"camera": curves, "sample": 100} | QUICK | options)
    assert (model.camera.illuminant, model.needs_white) == (light, light == "any")
    assert remark in caplog.text


def test_spectra_of_unknown_quantity_keep_the_flat_light(curves, caplog):
    with caplog.at_level(logging.INFO, "fastsr"):
        unknown = fastsr.fit(None, TRUTH, NM, camera=curves, **QUICK)
    assert "--illuminant any" in caplog.text
    flat = fastsr.fit(None, TRUTH, NM, camera=curves, illuminant="E", **QUICK)
    assert_allclose(unknown.coefficients, flat.coefficients, atol=1e-9)
    assert fastsr.fit(None, TRUTH, NM, camera=curves, illuminant="any", **QUICK).needs_white


def test_what_cannot_serve_any_light_is_refused(store, curves, make_store):
    with pytest.raises(FastsrError, match="--consistent is for one light"):
        fastsr.train(store, camera=curves, illuminant="any", consistent=True)
    radiance = make_store({"a": synthetic.scene(10, 16, 0)}, quantity="radiance")
    with pytest.raises(FastsrError, match="holds its light"):
        fastsr.train(radiance, camera=curves, illuminant="any")
    assert not fastsr.train(radiance, camera=curves, **QUICK).needs_white


def test_with_no_store_it_trains_on_the_built_in_reflectances(curves, run, tmp_path):
    output = run(
        "train", "--camera", curves, "--model", "lr", "--method", "ls", "-o", tmp_path / "m.npz"
    ).output
    assert "built-in reflectances" in output and "--white" in output
    model = fastsr.load(tmp_path / "m.npz")
    assert_array_equal(model.wavelengths, np.arange(400, 701, 10))
    grey = model.apply([0.1, 0.15, 0.05], white=[0.5, 0.75, 0.25])
    assert_allclose(grey @ model.camera.curves / model.white, 0.2, rtol=0.2)
    assert len(fastsr.train(camera=curves, resample="400:700:20", **QUICK).wavelengths) == 16


def test_options_for_the_other_kind_of_data_are_refused(store):
    with pytest.raises(FastsrError, match="ingest --resample"):
        fastsr.train(store, resample="400:700:20")
    with pytest.raises(FastsrError, match="--store"):
        fastsr.train(train="lab*")
    with pytest.raises(FastsrError, match="380 to 780"):
        fastsr.train(resample="400:900:10")


def test_every_command_knows_the_built_in_model(run, tmp_path, monkeypatch, make_store):
    monkeypatch.chdir(tmp_path)
    assert json.loads(run("info", "srgb", "--json").stdout)["camera"] == "srgb"
    store = make_store({"a": synthetic.scene(20, 31, 0)}, quantity="reflectance")
    fastsr.simulate(store, "photos", camera="srgb")
    run("apply", "srgb", "photos", "-o", "srgb", "--format", "npy")
    assert np.load("srgb/a.npy").shape == (20, 20, 31)
    assert fastsr.evaluate("srgb", store).mrae < 0.25

    fastsr.fit(None, TRUTH, NM, **QUICK).save(tmp_path / "photos/srgb")
    monkeypatch.chdir("photos")
    assert len(fastsr.load("srgb").wavelengths) == 16
