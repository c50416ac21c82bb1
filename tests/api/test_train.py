"""``fastsr train``: which pixels it uses, what it says, and that its defaults are safe."""

import json
import shutil

import naive
import numpy as np
import pytest
import synthetic

import fastsr
from fastsr import FastsrError

LINEAR = {"model": "lr", "method": "rels"}


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "trained", "validated"),
    [
        ({}, "a1 a2 b1 b2 c", "a1 a2 b1 b2 c"),
        ({"train": ["a*", "c"], "validate": "b1"}, "a1 a2 c", "b1"),
        ({"validate": "b?"}, "a1 a2 c", "b1 b2"),
        ({"train": "c"}, "c", "c"),
        ({"train": "a*", "gamma": 0.1}, "a1 a2", ""),
    ],
)
def test_the_final_fit_has_every_pixel_of_its_scenes_above_their_own_floors(
    small_store, small_cubes, options, trained, validated
):
    model = fastsr.train(small_store, **LINEAR, **options)
    assert model.training["scenes"] == tuple(trained.split())
    assert model.training["validation_scenes"] == tuple(validated.split())
    scenes = [small_cubes[name].reshape(-1, 8) / 65535 for name in trained.split()]
    spectra, floors = np.concatenate(scenes), [naive.floor(scene) for scene in scenes]
    np.testing.assert_allclose(model.training["floors"], floors)
    floor = np.repeat(floors, 1600)
    assert model.training["left_out"].tolist() == (spectra <= floor[:, None]).sum(axis=0).tolist()
    expected = naive.rels(spectra @ model.camera.curves, spectra, model.gamma, floor)
    np.testing.assert_allclose(model.coefficients, expected, atol=1e-9)


def test_a_floor_for_all_leaves_out_values_at_it_and_least_squares_knows_none(small_store, small_cubes):
    stored = np.stack(list(small_cubes.values())).reshape(-1, 8)
    level = int(np.sort(stored.ravel())[5000])
    model = fastsr.train(small_store, floor=level / 65535, **LINEAR)
    assert model.training["left_out"].tolist() == (stored <= level).sum(axis=0).tolist()
    low, high = (fastsr.train(small_store, method="ls", gamma=1, floor=floor) for floor in (0, 0.1))
    assert low.fingerprint == high.fingerprint


def test_many_scenes_hold_out_a_quarter_and_then_train_on_all(make_store):
    store = make_store({f"s{seed:02}": synthetic.scene(8, 8, seed) for seed in range(12)})
    training = fastsr.train(store, sample=50, **LINEAR).training
    assert (len(training["scenes"]), len(training["validation_scenes"]), training["pixels"]) == (12, 3, 600)


def test_arrays_train_as_a_store_does(small_store, small_cubes):
    stored = fastsr.train(small_store, train="c", method="rels")
    given = fastsr.fit(None, small_cubes["c"], wavelengths=stored.wavelengths, method="rels")
    np.testing.assert_array_equal(given.gamma, stored.gamma)
    np.testing.assert_allclose(given.coefficients, stored.coefficients, rtol=1e-5)


def test_the_command_reports_each_band(small_store, run):
    result = run("train", "--store", small_store, "--order", 2)
    model = fastsr.load("model.npz")
    assert "Trained pr-relad (9 terms, 3 channels to 8 bands) on 8,000 pixels of 5 scenes" in result.stdout
    assert f"Left out {model.training['left_out'].sum()} values" in result.stdout
    assert f"Held-out error: MRAE {model.training['held_out']['mrae']:.4f}" in result.stdout
    result = run("train", "--store", small_store, "--order", 2, "--json", "--force", "-v")
    assert json.loads(result.stdout) == model.describe()
    assert "passes in one read" in result.stderr
    assert result.stderr.count("at most 0.0") == 8
    about = model.describe()
    assert (about["camera"], about["encoding"], about["version"]) == ("cie1964", "linear", fastsr.__version__)


def test_nothing_is_overwritten_without_force(small_store, run, tmp_path):
    command = "train", "--store", small_store, "--method", "wiener"
    (tmp_path / "model.npz").write_text("mine")
    (tmp_path / "folder").mkdir()
    assert "--force" in run(*command, status=1).stderr
    assert "is a folder" in run(*command, "-o", "folder", "--force", status=1).stderr
    assert "cannot be written" in run(*command, "-o", "model.npz/inside.npz", "--force", status=1).stderr
    run(*command, "--order", 99, "--force", status=1)
    assert (tmp_path / "model.npz").read_text() == "mine"
    run(*command, "--force")
    assert fastsr.load("model.npz").name == "lr-wiener"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["folder", "model.npz"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--store", "typo.zarr"], "typo.zarr. Check the name"),
        (["--train", "z*"], "'z*' matches no scene"),
        (["--train", "a*", "--validate", "?1"], "both match a1"),
        (["--validate", "*"], "leaves none to train on"),
        (["--camera", "typo.csv"], "typo.csv is neither a camera nor a file"),
    ],
)
def test_mistakes_leave_nothing(small_store, run, tmp_path, words, cause):
    assert cause in run("train", "--store", small_store, *words, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_damaged_chunk_stops_training(small_store, run, tmp_path):
    chunk = shutil.copytree(small_store, tmp_path / "store.zarr") / "b2/spectra/c.2.0.0"
    chunk.unlink()
    assert "b2/spectra/c.2.0.0 is missing" in run("train", "--store", "store.zarr", status=1).stderr
    assert not (tmp_path / "model.npz").exists()


def test_a_model_refuses_other_wavelengths(small_store):
    model = fastsr.fit(None, synthetic.spectra(50, 8), synthetic.wavelengths(8) + 5, method="wiener")
    with pytest.raises(FastsrError, match="405"):
        fastsr.evaluate(model, small_store)


def test_a_band_below_the_floor_is_said_aloud(caplog):
    responses, spectra, nm = synthetic.pairs(100, 4)
    model = fastsr.fit(responses, spectra * [1, 0, 1, 1], nm, **LINEAR)
    assert "No training value is above the floor at 500 nm" in caplog.text
    assert not model.apply(responses)[:, 1].any()


def test_one_sample_needs_a_gamma():
    with pytest.raises(FastsrError, match="fix --gamma"):
        fastsr.fit(*synthetic.pairs(1))
    responses, spectra, nm = synthetic.pairs(1)
    np.testing.assert_allclose(
        fastsr.fit(responses, spectra, nm, gamma=1e-6).apply(responses), spectra, rtol=0.01
    )


@pytest.mark.parametrize("factors", [(4095, 4095), (1e-6, 1e-6), (1e5, 0.01)])
def test_the_coefficients_are_in_the_users_units(factors):
    responses, spectra, nm = synthetic.pairs(500)
    responses, spectra = responses * factors[0], spectra * factors[1]
    model = fastsr.fit(responses, spectra, nm, method="rels", order=3, intercept=True, guard=False)
    estimate = naive.polynomial(responses, 3, True) @ model.coefficients
    np.testing.assert_allclose(model.apply(responses), estimate, atol=1e-5 * factors[1])
    np.testing.assert_allclose(model.range, [responses.min(axis=0), responses.max(axis=0)])
    assert naive.mrae(estimate, spectra).mean() < 0.15


def test_the_guard_scales_what_is_too_bright_and_is_what_was_trained():
    responses, spectra, nm = synthetic.pairs(2000)
    guarded, bare = (fastsr.fit(responses, spectra, nm, method="ls", gamma=0, guard=g) for g in (True, False))
    np.testing.assert_allclose(
        guarded.apply(responses * 1000), 10 * guarded.apply(responses * 100), rtol=1e-3, atol=0.1
    )
    assert naive.mrae(bare.apply(responses * 4), spectra * 4).mean() > 10
    assert naive.mrae(guarded.apply(responses * 4), spectra * 4).mean() < 0.2
    estimate = guarded.apply(responses).astype(float)  # A least-squares residual is orthogonal to the fit.
    np.testing.assert_allclose(np.sum(estimate * spectra, axis=0), np.sum(estimate**2, axis=0), rtol=1e-5)


@pytest.fixture(scope="module")
def cave_mrae(cave_pixels, make_store):
    """Mean MRAE at half, once and twice the exposure, with each half of the scenes held out in turn."""
    scenes = cave_pixels[:, :2000, ::2]

    def cave_mrae(factor=1, **options):
        cubes = {str(i): factor * scene.reshape(40, 50, 16) for i, scene in enumerate(scenes)}
        store, errors = make_store(cubes, scale=1), []
        for half in 0, 1:
            model = fastsr.train(store, train=list(cubes)[half::2], **options)
            for scene in factor * scenes[1 - half :: 2]:
                estimates = (model.apply(model.respond(scene) * k) / k for k in (0.5, 1, 2))
                errors.append([naive.mrae(one, scene, naive.floor(scene)).mean() for one in estimates])
        return np.mean(errors, axis=0)

    return cave_mrae


@pytest.fixture(scope="module")
def default_mrae(cave_mrae):
    return cave_mrae()


@pytest.mark.parametrize("model", ["lr", "pr"])
def test_rels_beats_ls_on_cave(cave_mrae, model):
    assert cave_mrae(model=model, method="rels")[1] < cave_mrae(model=model, method="ls")[1]


@pytest.mark.slow
def test_the_default_withstands_exposure(default_mrae):
    assert default_mrae.max() <= 1.5 * default_mrae[1]


@pytest.mark.parametrize("factor", [4095, 1e-6])
@pytest.mark.slow
def test_the_default_ignores_units(cave_mrae, default_mrae, factor):
    assert cave_mrae(factor)[1] == pytest.approx(default_mrae[1], rel=0.01)


@pytest.fixture(scope="module")
def textiles(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("textiles")
    for kind, suffix, delimiter in ("spectra", "", None), ("responses", "_resp", ","):
        files = (data / f"textiles/{name}{suffix}.txt" for name in ("cotton", "nylon", "poly"))
        rows = np.concatenate([np.loadtxt(file, delimiter=delimiter) for file in files])
        np.savetxt(folder / f"training_{kind}.csv", rows[::2], delimiter=",")
        np.savetxt(folder / f"test_{kind}.csv", rows[1::2], delimiter=",")
    return folder


@pytest.fixture
def rms(textiles, run):
    def rms(options):
        sources = textiles / "training_spectra.csv", "--responses", textiles / "training_responses.csv"
        run("ingest", *sources, "--wavelengths", "400:700:10", "--store", "textiles.zarr")
        run("train", "--store", "textiles.zarr", *options.split())
        run("apply", "model.npz", textiles / "test_responses.csv", "-o", "out", "--format", "npy")
        errors = np.load("out/test_responses.npy") - np.loadtxt(textiles / "test_spectra.csv", delimiter=",")
        return np.sqrt(np.mean(errors**2, axis=1)).mean()

    return rms


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--model lr --method ls --gamma 0", 0.00684),
        ("--method wiener", 0.00717),
        ("--method ls --gamma 0", 0.00598),
        ("--method ls --gamma 0.001", 0.00352),
        ("--method pls --components 40", 0.00373),
    ],
)
def test_shens_methods_on_textiles(rms, options, expected):
    assert rms(f"{options} --no-guard") == pytest.approx(expected, abs=5e-6)


@pytest.mark.slow
def test_the_default_is_within_a_tenth_of_rls_on_textiles(rms):
    assert rms("") <= 1.1 * 0.00352
