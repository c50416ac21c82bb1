import json
import re
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_scores import assert_scores, by_brightness, scores
from small_stores import NM, save, scene

import fastsr
from fastsr import FastsrError
from fastsr.evaluation.report.score_figures import error_plots
from fastsr.optics.colour_difference import Light
from fastsr.optics.lights import load_lights
from fastsr.store import grid
from fastsr.store.reader import open_store

CUBES = {name: scene(seed, (40, 50)) for seed, name in enumerate(["a", "b", "test_1", "test_2"])}
MASK = np.random.default_rng(0).random((40, 50)) > 0.2
MASK[8:20] = False


def truth_of(name):
    return (CUBES[name][MASK] if name == "test_2" else CUBES[name].reshape(-1, len(NM))) / 65535


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """In chunks of six rows. One of test_2's is all masked."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "CHUNK_PIXELS", 300)
        return save(tmp_path_factory.mktemp("evaluate") / "s.zarr", CUBES, masks={"test_2": MASK})


@pytest.fixture(scope="module")
def model(store):
    return fastsr.train(store, train="a", validate="b", order=3, method="rels")


@pytest.fixture
def file(tmp_path, model):
    model.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


@pytest.fixture
def predictions(tmp_path, model):
    (tmp_path / "net").mkdir()
    for name in ("test_1", "test_2"):
        np.save(tmp_path / "net" / f"{name}.npy", model.apply(model.respond(CUBES[name])))
    return tmp_path / "net"


@pytest.mark.parametrize(("floor", "exposure"), [(None, 1), (0, 1), (0.1, 1), (0.1, 2), (None, 0.5)])
def test_scores_match_numpy(store, model, floor, exposure):
    found = fastsr.evaluate(model, store, scenes="test_*", floor=floor, exposure=exposure)
    for score, stored in zip(found.scenes, open_store(store).scenes[2:], strict=True):
        truth = exposure * truth_of(stored.name)
        estimates, level = model.apply(model.respond(truth)), stored.levels.floor if floor is None else floor
        assert_scores(score, truth, estimates, exposure * level)
        expected = by_brightness(truth, estimates, exposure * level)
        np.testing.assert_allclose(score.by_brightness, expected, rtol=0.01)
    assert found.mrae == pytest.approx(np.mean([score.mrae for score in found.scenes]))


def test_psnr_and_the_crop_are_those_of_the_ntire_challenges(run, store, model, file, predictions):
    kept = CUBES["test_2"][7:-7, 7:-7][MASK[7:-7, 7:-7]] / 65535
    estimates = model.apply(model.respond(kept))
    found = fastsr.evaluate(model, store, scenes="test_2", crop=7, floor=0, predictions=predictions)
    for result in found.results:
        assert_scores(result.scenes[0], kept, estimates, 0)
        assert result.psnr == pytest.approx(10 * np.log10(1 / np.mean((estimates - kept) ** 2)))
    assert "leaves nothing of a" in run("evaluate", file, "--store", store, "--crop", 20, status=1).stderr


def test_intervals_are_scored_by_their_coverage_and_interval_score(
    run, store, model, file, predictions, monkeypatch
):
    truth = truth_of("test_2")
    found = fastsr.evaluate(model, store, scenes="test_2", floor=0.1, predictions=predictions)
    intervals = found["pr-rels"].intervals
    for number, level in enumerate(intervals["levels"]):
        low, high = (bound[truth > 0.1] for bound in model.interval(model.respond(truth), level))
        true = truth[truth > 0.1]
        score = high - low + 2 / (1 - level) * ((low - true) * (true < low) + (true - high) * (true > high))
        assert intervals["coverage"][number] == pytest.approx(
            np.mean((low <= true) & (true <= high)), abs=1e-3
        )
        assert intervals["interval_score"][number] == pytest.approx(score.mean(), rel=1e-3)
        assert intervals["relative_interval_score"][number] == pytest.approx((score / true).mean(), rel=1e-3)
    assert found["net"].intervals is None
    nominal, real = error_plots(found)["coverage"].panels[0].lines
    assert list(nominal.x) == list(nominal.y)
    assert real.y == intervals["coverage"]
    text = run("evaluate", file, "--store", store, "--scenes", "test_2", "--floor", 0.1).stdout
    assert f"{intervals['coverage'][2]:.1%}" in text
    monkeypatch.setattr("fastsr.evaluation.metrics.intervals.INTERVAL_PIXELS", 900)
    sampled = fastsr.evaluate(model, store, scenes="test_2", floor=0.1).intervals["coverage"]
    assert sampled != intervals["coverage"]
    assert sampled == pytest.approx(intervals["coverage"], abs=0.05)


def test_a_scenes_mrae_is_what_training_validates_on(store):
    model = fastsr.train(store, train="a", validate="b", model="lr", method="rels", floor=0.1)
    found = fastsr.evaluate(model, store, scenes="b", floor=0.1).scenes[0]
    np.testing.assert_allclose(found.by_band, np.nanmin(model.training["curve"], axis=1), rtol=0.01)


def test_other_exposures_are_scored_by_the_same_rules(tmp_path, store, model):
    found = fastsr.evaluate(model, store, scenes="test_2", floor=0.1, report=tmp_path / "r.html")
    expected = [
        fastsr.evaluate(model, store, scenes="test_2", floor=0.1, exposure=k).mrae for k in (0.5, 1, 2)
    ]
    np.testing.assert_allclose(found.scenes[0].by_exposure, expected, rtol=1e-5)


def test_scores_do_not_depend_on_the_workers(store, model):
    one, three = (fastsr.evaluate(model, store, workers=workers).scenes for workers in (1, 3))
    assert [(s.mrae, s.mrae_p99, s.spread) for s in one] == [(s.mrae, s.mrae_p99, s.spread) for s in three]


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(chunk=st.integers(30, 600), crop=st.integers(0, 9), seed=st.integers(0, 99))
def test_scores_match_numpy_in_chunks_of_any_size(tmp_path_factory, model, chunk, crop, seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "CHUNK_PIXELS", chunk)
        store = save(tmp_path_factory.mktemp("chunks") / "s.zarr", {"c": scene(seed)})
    truth = scene(seed)[crop : 20 - crop, crop : 24 - crop].reshape(-1, len(NM)) / 65535
    (found,) = fastsr.evaluate(model, store, crop=crop, floor=0.001).scenes
    assert_scores(found, truth, model.apply(model.respond(truth)), 0.001)


@pytest.mark.parametrize("unit", [1e-20, 4095, 1e20])
def test_the_units_of_the_data_change_only_the_rmse(tmp_path, unit):
    found = []
    for name, factor in (("plain", 1), ("scaled", unit)):
        cubes = {key: CUBES[key] * (factor / 65535) for key in "ab"}
        store = save(tmp_path / f"{name}.zarr", cubes, scale=1)
        model = fastsr.train(store, train="a", model="lr", method="ls", gamma=0)
        found.append(fastsr.evaluate(model, store, scenes="b"))
    plain, scaled = found
    np.testing.assert_allclose(
        [scaled.mrae, scaled.angle, scaled.rmse / unit], [plain.mrae, plain.angle, plain.rmse], rtol=1e-3
    )


def test_the_command_prints_a_table_or_json(run, store, model, file):
    expected = fastsr.evaluate(model, store, scenes="test_*")
    table = run("evaluate", file, "--store", store, "--scenes", "test_*")
    rows = {line.split()[0]: line.split()[1:] for line in table.stdout.splitlines() if line}
    assert rows["mean"][:2] == [f"{expected.mrae:.4f}", f"{expected.mrae_p99:.4f}"]
    assert f"leaves out {sum(score.left_out for score in expected.scenes):,} values" in table.stdout
    assert "flatter" not in table.stderr
    described = json.loads(run("evaluate", file, "--store", store, "--scenes", "test_*", "--json").stdout)
    assert [one["mrae"] for one in described["results"][0]["scenes"]] == [s.mrae for s in expected.scenes]


def test_it_says_which_scenes_were_trained_on(run, tmp_path, store, file):
    remarks = run("evaluate", file, "--store", store, "-q").stderr
    assert "was trained on 1 of the 4 scenes scored (a)" in remarks
    assert "was tuned on 1 of the 4 scenes scored (b)" in remarks
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "CHUNK_PIXELS", 300)
        other = save(tmp_path / "other.zarr", {"a": scene(9), "new": scene(8), "renamed": CUBES["a"]})
    assert [score.seen for score in fastsr.evaluate(file, other).scenes] == ["same name", None, "trained"]


def test_predictions_meet_the_same_rules(store, model, predictions):
    found = fastsr.evaluate(model, store, scenes="test_*", predictions=predictions, floor=0.1)
    for score in found["net"].scenes:
        truth = truth_of(score.scene)
        assert_scores(score, truth, model.apply(model.respond(truth)), 0.1)
    assert found["net"].mrae == pytest.approx(found["pr-rels"].mrae, rel=1e-5)


def test_predictions_may_be_integers_in_a_store(run, tmp_path, store):
    halved = save(tmp_path / "half.zarr", {name: cube // 2 for name, cube in CUBES.items()})
    described = json.loads(run("evaluate", "--store", store, "--predictions", halved, "--json").stdout)
    assert described["results"][0]["mrae"] == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (None, "has no prediction of the scene test_1"),
        (lambda cube: cube[1:], "is 39 x 50 x 16, and the scene test_1 is 40 x 50 x 16"),
        (
            lambda cube: np.where(MASK[..., None], cube, np.nan),
            "not finite at pixels where its scene is valid",
        ),
        (lambda cube: cube * 4095, "times as bright as the scene test_1.*--scale"),
    ],
)
def test_unfit_predictions_are_refused(store, predictions, spoil, message):
    path = predictions / "test_1.npy"
    np.save(path, spoil(np.load(path))) if spoil else path.unlink()
    with pytest.raises(FastsrError, match=message):
        fastsr.evaluate(None, store, scenes="test_*", predictions=predictions)


def test_mistakes_are_named(run, tmp_path, store, file):
    narrow = save(tmp_path / "narrow.zarr", {"a": CUBES["a"][..., 1:]}, NM[1:])
    (tmp_path / "taken.html").write_text("mine")
    for arguments, message in [
        (("--store", store), "nothing to score"),
        ((tmp_path / "typo.npz", "--store", store), "typo.npz"),
        ((file, "--store", tmp_path / "typo.zarr"), "typo.zarr"),
        ((file, "--store", narrow), "400:700:20 nm, and"),
        ((file, "--store", store, "--scenes", "z*"), "matches no scene"),
        ((file, "--store", store, "--exposure", "0"), "--exposure must be a positive number"),
        ((file, "--store", store, "--floor", "9"), "has a valid value above the floor"),
        ((file, "--store", store, "--illuminants", "D65"), "holds radiance"),
        ((file, "--store", store, "--lights", "A"), "has its light already"),
        ((file, "--store", store, "--report", tmp_path / "taken.html"), "--force"),
    ]:
        assert message in run("evaluate", *arguments, status=1).stderr
    assert (tmp_path / "taken.html").read_text() == "mine"


@pytest.mark.parametrize(("factor", "size"), [(1 / 255, "dimmer"), (255, "brighter")])
def test_a_store_at_another_scale_is_refused(tmp_path, store, model, factor, size):
    other = save(tmp_path / "s.zarr", CUBES, masks={"test_2": MASK}, scale=65535 / factor)
    with pytest.raises(FastsrError, match=rf"times {size} .* another scale.* --scale.* --exposure"):
        fastsr.evaluate(model, other)
    mended = fastsr.evaluate(model, other, exposure=1 / factor)
    assert mended.mrae == pytest.approx(fastsr.evaluate(model, store).mrae, rel=1e-4)


def test_dark_bright_and_hot_scenes_are_scored(tmp_path, model):
    hot = scene(5).astype(np.float32)
    hot[3, 3, 3] = 1e11
    for name, cube in {"dark": scene(5) // 20, "bright": scene(5) * np.float32(20), "hot": hot}.items():
        assert fastsr.evaluate(model, save(tmp_path / f"{name}.zarr", {name: cube})).mrae > 0
    mixed = save(tmp_path / "mixed.zarr", {"day": scene(5), "night": scene(5) // 300})
    assert fastsr.evaluate(model, mixed, scenes="night").mrae > 0


def test_a_black_scene_is_left_out_of_the_means(run, tmp_path, file):
    store = save(tmp_path / "s.zarr", {"black": 0 * scene(7), "lit": scene(7)})
    result = run("evaluate", file, "--store", store, "--json", "--report", tmp_path / "r.html")
    described = json.loads(result.stdout)["results"][0]
    assert [one["mrae"] for one in described["scenes"]] == [None, described["mrae"]]
    assert [one["psnr"] for one in described["scenes"]] == [None, described["psnr"]]
    assert "these have no MRAE: black" in result.stderr


def test_reflectance_gets_shens_table(run, tmp_path, model, file):
    with warnings.catch_warnings(action="ignore"):
        import colour

    cubes = {"one": scene(5), "two": scene(6, (9, 11))}
    store = save(tmp_path / "r.zarr", cubes, quantity="reflectance")
    truth = np.concatenate([cube.reshape(-1, len(NM)) for cube in cubes.values()]) / 65535
    estimates = model.apply(model.respond(truth))
    errors = {"rms": np.sqrt(((estimates - truth) ** 2).mean(axis=1))}
    for name in ("D65", "F2"):
        weights = Light.of(name, "cie1964", NM).weights.T
        labs = (colour.XYZ_to_Lab(one @ weights, [1 / 3, 1 / 3]) for one in (truth, estimates))
        errors[name] = colour.delta_E(*labs, method="CIE 2000")
    expected = [(one.mean(), one.std(ddof=1), one.max()) for one in errors.values()]
    found = fastsr.evaluate(model, store).spread
    assert list(found) == list(errors)
    np.testing.assert_allclose([(one.mean, one.std, one.max) for one in found.values()], expected, rtol=2e-4)
    lines = run("evaluate", file, "--store", store).stdout.splitlines()
    top = lines.index(f"Errors over all {len(truth)} spectra")
    assert lines[top + 1].split() == ["spectral", "RMS", "CIEDE2000,", "D65", "CIEDE2000,", "F2"]
    np.testing.assert_allclose(np.array(lines[top + 3].split()[1:], float), np.ravel(expected), atol=0.006)
    assert list(fastsr.evaluate(model, store, illuminants="a").spread) == ["rms", "A"]
    assert list(fastsr.evaluate(model, store, illuminants="none").spread) == ["rms"]


def test_under_lamps_a_model_is_told_each_white(run, tmp_path):
    store = save(tmp_path / "r.zarr", {"a": scene(5), "b": scene(6)}, quantity="reflectance")
    model = fastsr.train(store, train="a", model="lr", method="ls", gamma=0, illuminant="D65")
    lamps = tmp_path / "lamps.csv"
    np.savetxt(lamps, np.c_[NM, NM / 700, 2 - NM / 500], delimiter=",", header="nm,warm,cool", comments="")
    found = fastsr.evaluate(model, store, scenes="b", lights=["A", lamps], floor=0.01, exposure=3)
    truth = scene(6).reshape(-1, len(NM)) / 65535
    expected = {}
    for name, power in load_lights(["A", lamps], NM).items():
        curves = model.camera.sensitivities * power[:, None]
        expected[name] = scores(truth, model.apply(truth @ curves, white=curves.sum(axis=0)), 0.01)
    assert found.by_light == pytest.approx({name: one["mrae"] for name, one in expected.items()}, rel=1e-4)
    for metric in ("mrae", "mrae_p99", "rmse", "pixels", "left_out"):
        assert getattr(found, metric) == pytest.approx(
            np.mean([one[metric] for one in expected.values()]), 1e-4
        )
    model.save(tmp_path / "m.npz")
    words = "evaluate", tmp_path / "m.npz", "--store", store, "--scenes", "b", "--floor", 0.01, "--lights"
    assert re.search(rf"\nwarm +{found.by_light['warm']:.4f}\n", run(*words, f"A,{lamps}").stdout)
    assert list(json.loads(run(*words, "FL2", "--json").stdout)["results"][0]["by_light"]) == ["FL2"]
    assert "neither an illuminant nor a file" in run(*words, "candle", status=1).stderr


def test_measured_responses_are_scored_as_they_are(tmp_path, store):
    spectra = truth_of("a")[100:200]
    responses = spectra @ np.random.default_rng(0).random((len(NM), 5)) / 8
    np.savetxt(tmp_path / "patches.txt", spectra)
    np.savetxt(tmp_path / "responses.txt", responses)
    measured = tmp_path / "measured.zarr"
    fastsr.ingest(tmp_path / "patches.txt", measured, wavelengths=NM, responses=tmp_path / "responses.txt")
    model = fastsr.train(measured, model="lr", method="ls", gamma=0.01)
    found = fastsr.evaluate(model, measured, floor=0, report=tmp_path / "r.html")
    assert found.rmse == pytest.approx(scores(spectra, model.apply(responses), 0)["rmse"], rel=1e-4)
    options = {"responses": tmp_path / "responses.txt", "response_scale": 255, "wavelengths": NM}
    fastsr.ingest(tmp_path / "patches.txt", tmp_path / "dim.zarr", **options)
    with pytest.raises(FastsrError, match=r"responses .* 255 times dimmer .* --response-scale"):
        fastsr.evaluate(model, tmp_path / "dim.zarr")
    with pytest.raises(FastsrError, match="takes measured responses of 5 channels"):
        fastsr.evaluate(model, store)


def test_channels_in_another_order_are_refused(tmp_path):
    spectra = truth_of("a")[100:200]
    np.savetxt(patches := tmp_path / "patches.txt", spectra)
    for names in ("X,Y,Z", "Z,Y,X"):
        np.savetxt(file := tmp_path / "xyz.csv", spectra[:, 3::5], delimiter=",", header=names, comments="")
        fastsr.ingest(patches, tmp_path / f"{names[0]}.zarr", wavelengths=NM, responses=file)
    model = fastsr.train(tmp_path / "X.zarr", model="lr", method="ls", gamma=0.01)
    with pytest.raises(FastsrError, match=r"takes the channels X, Y, Z, and .* has Z, Y, X"):
        fastsr.evaluate(model, tmp_path / "Z.zarr")


def test_a_model_meets_the_sensor_that_it_was_trained_for(store):
    noisy = fastsr.train(store, train="a", model="lr", method="rels", gamma=0, noise=0.02)
    own, again, clean = (fastsr.evaluate(noisy, store, scenes="b", **o).mrae for o in ({}, {}, {"noise": 0}))
    assert own == again > 1.1 * clean


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": 4095}, "cubes of --predictions"),
        ({"variable": "cube"}, "cubes of --predictions"),
        ({"observer": "cie1931", "illuminants": "none"}, "--observer is for colour differences"),
        ({"observer": "cie1913", "illuminants": "none"}, "--observer cannot be"),
    ],
)
def test_an_option_that_would_change_nothing_is_refused(store, model, options, message):
    with pytest.raises(FastsrError, match=message):
        fastsr.evaluate(model, store, **options)
