"""``--model auto``, augmentation, and the held-out error that training reports."""

import json

import naive
import numpy as np
import pytest
import scipy.io
import synthetic

import fastsr
from fastsr import FastsrError
from fastsr.optics.camera import load_camera
from fastsr.training.augment import responsivity, vary_spectra
from fastsr.training.settings import Settings

NM = np.arange(400.0, 701, 10)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({}, "auto"),
        ({"method": "rels", "floor": 0, "sample": 10, "augment": False}, "auto"),
        ({"order": 3}, "pr"),
        ({"intercept": False}, "pr"),
        ({"gamma": 0}, "pr"),
        ({"guard": False}, "pr"),
        ({"solver": "irls"}, "pr"),
        ({"method": "pls"}, "pr"),
        ({"method": "wiener", "guard": False}, "lr"),
        ({"centres": 9, "gamma": 1}, "rbfn"),
        ({"nodes": 9, "guard": False}, "lattice"),
    ],
)
def test_an_option_of_one_model_names_it(options, model):
    settings = Settings(**options).completed(3, 31)
    assert settings.model == model
    assert settings.augment == (model in ("auto", "lattice") and options.get("augment", True))


def test_auto_refuses_an_option_that_it_would_ignore():
    with pytest.raises(FastsrError, match="auto has no use for --order"):
        fastsr.fit(*synthetic.pairs(50), model="auto", order=3)


def test_three_channels_and_ample_data_get_the_lattice(small_store):
    assert fastsr.train(small_store).name == "lattice-relad"
    assert fastsr.train(small_store, method="rels").name == "lattice-rels"


def test_linear_data_get_plain_least_squares():
    random = np.random.default_rng(0)
    responses = random.uniform(0.1, 1, (24, 3))
    spectra = responses @ random.random((3, 6)) + random.normal(0, 0.005, (24, 6))
    model = fastsr.fit(responses, spectra, synthetic.wavelengths(6))
    np.testing.assert_allclose(model.coefficients, np.linalg.pinv(responses) @ spectra, atol=1e-9)
    assert next(iter(model.training["candidates"])) == "lr:gamma=0-ls"


def test_curved_data_get_a_curved_model_and_train_says_so(make_store, run, tmp_path):
    responses, spectra, nm = synthetic.pairs(600, 6, channels=4)
    assert fastsr.fit(responses**0.6, spectra, nm, method="ls").name in ("pr-ls", "rpr-ls")
    store = make_store({"scene": synthetic.scene(20, 6, 0)})
    printed = run("train", "--store", store, "-o", tmp_path / "model.npz").stdout
    assert f"Chose {fastsr.load(tmp_path / 'model.npz').name}. " in printed
    assert "lr:gamma=0-ls 0." in printed


@pytest.mark.parametrize(
    "options", [{"model": "lattice", "nodes": 4}, {"model": "aplus", "anchors": 4}, {"gamma": 1}]
)
def test_the_held_out_error_is_that_of_the_validation_scenes(small_store, small_cubes, options):
    model = fastsr.train(small_store, train="a*", validate="c", method="rels", floor=1e-3, **options)
    training = np.concatenate([small_cubes[name].reshape(-1, 8) for name in ("a1", "a2")]) / 65535
    spectra = small_cubes["c"].reshape(-1, 8) / 65535
    linear = (model.respond(spectra) @ np.linalg.pinv(model.respond(training)) @ training).clip(0)
    held_out = model.training["held_out"]
    for errors, estimates in (held_out, model.apply(model.respond(spectra))), (held_out["baseline"], linear):
        assert errors["mrae"] == pytest.approx(naive.mrae(estimates, spectra, 1e-3).mean(), rel=2e-3)
        assert errors["rmse"] == pytest.approx(
            np.sqrt(np.mean((estimates - spectra) ** 2, 1)).mean(), rel=1e-4
        )


@pytest.mark.parametrize(
    "options", [{"order": 6, "gamma": 1e-9}, {"order": 6}, {"model": "aplus", "anchors": 20}]
)
def test_the_held_out_error_is_not_the_training_error(options):
    responses, spectra, nm = synthetic.pairs(150)
    model = fastsr.fit(responses, spectra, nm, method="rels", **options)
    assert model.training["held_out"]["mrae"] > 1.05 * naive.mrae(model.apply(responses), spectra).mean()


def test_the_summary_the_json_and_info_give_the_held_out_error(small_store, run, tmp_path):
    command = "train", "--store", small_store, "--method", "wiener", "-o", tmp_path / "model.npz", "--force"
    about = json.loads(run(*command, "--json").stdout)
    baseline = f"linear least squares has MRAE {about['held_out']['baseline']['mrae']:.4f}"
    described = run("info", tmp_path / "model.npz").stdout
    for printed in run(*command).stdout, described:
        assert f"MRAE {about['held_out']['mrae']:.4f}" in printed
        assert baseline in printed
    assert about["id"] in described


def test_varied_spectra_are_real_ones_and_meet_the_same_camera():
    spectra, camera = synthetic.spectra(500, 31), synthetic.camera(31)
    varied = vary_spectra(spectra, NM, np.random.default_rng(0))
    assert (varied >= 0).all()
    assert (varied.max(axis=1) <= spectra.max(axis=1) * (1 + 1e-9)).all()
    assert (
        np.std(varied / varied.mean(axis=1, keepdims=True) - spectra / spectra.mean(axis=1, keepdims=True))
        > 0.05
    )
    np.testing.assert_allclose(varied @ responsivity(spectra, spectra @ camera), varied @ camera, atol=1e-6)


@pytest.mark.slow
def test_copies_are_left_out_for_the_nus_scenes_which_are_alike(data, make_store):
    files = sorted((data / "nus").glob("Daylight*"))
    cubes = {file.stem: scipy.io.loadmat(file)["tensor"].reshape(20, 20, 31) for file in files}
    assert not fastsr.train(make_store(cubes)).training["augmented"]


@pytest.mark.slow
def test_copies_pay_on_cave(cave_pixels, make_store):
    store = make_store({f"s{i}": scene.reshape(50, 80, 31) for i, scene in enumerate(cave_pixels)})
    varied, plain = (fastsr.train(store, augment=augment).training for augment in (True, False))
    assert (varied["augmented"], plain["augmented"]) == (True, False)
    assert varied["held_out"]["mrae"] < plain["held_out"]["mrae"]
    assert (varied["pixels"], varied["left_out"].tolist()) == (plain["pixels"], plain["left_out"].tolist())


@pytest.mark.parametrize(
    "camera", ["Nikon_D7000_ssf.csv", "Canon_EOS_5D_Mark_II_380_780_5.json", "nikon_sensitivity.txt"]
)
@pytest.mark.parametrize("shots", [1, 2])
def test_a_chart_trains_as_well_as_the_pseudo_inverse(data, camera, shots):
    library = scipy.io.loadmat(data / "reflectance/SFU_1993.mat")
    chart, others = (
        np.array([np.interp(NM, library["wavelength"][0], row) for row in library[name]])
        for name in ("macbeth", "all")
    )
    curves = load_camera(data / "cameras" / camera, NM, illuminant="D65").curves
    if shots == 2:
        yellow = 1 / (1 + np.exp((520 - NM[:, None]) / 25))
        curves = np.hstack([curves * yellow, curves * (1 - 0.9 * yellow)])
    for seed in range(3):
        random = np.random.default_rng(seed)
        patches, responses = (
            r @ curves * random.normal(1, 0.005, (len(r), 3 * shots)) for r in (chart, others)
        )
        ours = fastsr.fit(patches, chart, NM).apply(responses)
        theirs = responses @ np.linalg.pinv(patches) @ chart
        ours, theirs = (np.sqrt(np.mean((one - others) ** 2, axis=1)).mean() for one in (ours, theirs))
        assert ours <= 1.05 * theirs


@pytest.mark.slow
def test_a_few_hundred_real_pixels_get_a_relative_loss_whatever_one_of_them_is(cave_pixels):
    spectra = cave_pixels[:, :40, ::4].reshape(-1, 8)
    responses = spectra @ synthetic.camera(8)
    clean = fastsr.fit(responses, spectra, NM[::4])
    responses[7, 1] = 1e6
    assert fastsr.fit(responses, spectra, NM[::4]).name == clean.name == "lattice-relad"


def test_ample_data_take_relad_without_a_trial_where_rels_wins(cave_pixels, monkeypatch):
    monkeypatch.setattr("fastsr.training.auto.SAMPLE", 200)
    spectra = cave_pixels[:, :300].reshape(-1, 31)
    model = fastsr.fit(spectra @ synthetic.camera(31, 4), spectra, synthetic.wavelengths(31))
    assert model.settings["method"] == "relad"
    assert not any(name.endswith("relad") for name in model.training["candidates"])
