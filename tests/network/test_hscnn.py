"""HSCNN-R: its arithmetic, its training, and its way through every command. They need PyTorch."""

import json
from dataclasses import replace

import dask.array as da
import naive
import numpy as np
import pytest
import synthetic
from scipy.signal import correlate

import fastsr
from fastsr import FastsrError
from fastsr.network.predictor import Network

pytestmark = pytest.mark.slow
TINY = {
    "model": "hscnn-r",
    "blocks": 1,
    "filters": 6,
    "steps": 30,
    "patch_size": 12,
    "batch_size": 8,
    "workers": 1,
}


@pytest.fixture(scope="module", autouse=True)
def torch():
    return pytest.importorskip("torch")


def naive_network(weights, picture):
    def convolve(number, values):
        padded = np.pad(values, ((1, 1), (1, 1), (0, 0)))
        filters = weights[f"weights{number}"].astype(float).transpose(0, 2, 3, 1)
        return np.dstack([correlate(padded, one, "valid") for one in filters]) + weights[f"biases{number}"]

    first = values = convolve(0, picture)
    blocks = (len(weights) // 2 - 3) // 2
    for block in range(blocks):
        inner = np.maximum(convolve(2 * block + 1, values), 0)
        values = np.maximum(convolve(2 * block + 2, inner) + values, 0)
    return convolve(2 * blocks + 2, np.maximum(convolve(2 * blocks + 1, values) + first, 0))


@pytest.fixture(scope="module")
def model(small_store):
    return fastsr.train(small_store, **TINY)


@pytest.fixture(scope="module")
def scrambled(model):
    """A bare network in which every weight matters."""
    from fastsr.network.hscnn import initial_weights

    random = np.random.default_rng(0)
    shapes = initial_weights(np.ones((3, 8)), blocks=2, filters=5, seed=0)
    weights = {name: random.normal(0.02, 0.15, one.shape).astype(np.float32) for name, one in shapes.items()}
    return replace(model, predictor=Network(weights), safeguard=None)


def test_the_papers_size_has_the_papers_parameters():
    from fastsr.network.hscnn import initial_weights

    assert sum(one.size for one in initial_weights(np.ones((3, 31)), 16, 64, 0).values()) == 1_238_303


def test_whole_tiled_and_lazy_all_match_numpy(scrambled, monkeypatch):
    picture = np.random.default_rng(1).random((37, 23, 3))
    expected = naive_network(scrambled.predictor.weights, picture)
    np.testing.assert_allclose(scrambled.apply(picture), expected, atol=2e-5)
    np.testing.assert_allclose(scrambled.apply(da.from_array(picture, (9, 12, 2))), expected, atol=2e-5)
    monkeypatch.setattr("fastsr.network.hscnn.TILE", 10)
    np.testing.assert_allclose(scrambled.apply(np.stack([picture] * 2))[1], expected, atol=2e-5)


def test_a_batch_in_blocks_matches_the_whole_picture(scrambled, tmp_path):
    picture = synthetic.spectra(700 * 500, 8).reshape(700, 500, 8) @ scrambled.camera.curves
    np.save(tmp_path / "picture.npy", picture)
    fastsr.apply(scrambled, tmp_path / "picture.npy", tmp_path / "out", format="npy", intervals=0.9)
    np.testing.assert_allclose(np.load(tmp_path / "out/picture.npy"), scrambled.apply(picture), atol=2e-5)


def test_a_pixel_without_data_spoils_no_other(model):
    picture = np.full((9, 9, 3), 0.3)
    picture[4, 4, 1] = np.nan
    assert np.isnan(model.apply(picture)).any(axis=-1).sum() == 1
    with pytest.raises(FastsrError, match="takes pictures"):
        model.apply(picture[0])


def test_it_goes_through_the_commands(model, small_store, small_cubes, run, tmp_path):
    model.save(tmp_path / "model.npz")
    about = json.loads(run("info", tmp_path / "model.npz", "--json").stdout)
    assert (about["name"], about["parameters"]) == ("hscnn-r-relad", 27 * 6 + 3 * 324 + 54 * 8 + 4 * 6 + 8)
    assert not set(about["scenes"]) & set(about["validation_scenes"])
    assert about["held_out"]["mrae"] < 0.2
    spectra = small_cubes["c"] / 65535
    estimates = model.apply(model.respond(spectra))
    assert estimates.min() >= 0
    expected = naive.mrae(estimates.reshape(-1, 8), spectra.reshape(-1, 8), 1e-3).mean()
    scores = fastsr.evaluate(tmp_path / "model.npz", small_store, scenes="c", floor=1e-3)
    assert scores.mrae == pytest.approx(expected, rel=2e-3)
    low, high = model.interval(model.respond(spectra))
    assert 0.8 < np.mean((low <= spectra) & (spectra <= high)) < 0.97


def test_it_goes_through_crossval(small_store, tmp_path):
    entry = "hscnn-r:blocks=1:filters=4:steps=2:patch-size=8:batch-size=2"
    grid = fastsr.crossval(small_store, tmp_path / "out", models=f"lr,{entry}", methods="ls,relad", workers=1)
    assert [result.label[:7] for result in grid.results] == ["LR LS", "LR RELA", "HSCNN-R"]
    assert grid.results[2].mrae == pytest.approx(grid["lr-relad"].mrae, rel=0.02)


def test_a_run_that_is_stopped_resumes_to_the_same_end(small_store, run, tmp_path, monkeypatch):
    from fastsr.network import descent

    words = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    command = "train", "--store", small_store, "-o", tmp_path / "model.npz", "--force", *words
    save, saved = descent._save, []

    def save_and_stop_once(schedule, *state):
        save(schedule, *state)
        saved.append(dict(np.load(schedule.checkpoint)))
        if len(saved) == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(descent, "SAVE_SECONDS", 0)
    monkeypatch.setattr(descent, "_save", save_and_stop_once)
    run(*command, status=130)
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz.checkpoint"]
    assert "Resuming from step 10 of 30" in run(*command).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]
    resumed_end, resumed = saved[-1], fastsr.load(tmp_path / "model.npz")
    run(*command)
    np.testing.assert_equal(saved[-1], resumed_end)
    assert fastsr.load(tmp_path / "model.npz").fingerprint == resumed.fingerprint


def test_another_file_is_not_taken_for_a_checkpoint(small_store, tmp_path):
    (tmp_path / "mine").write_text("notes")
    with pytest.raises(FastsrError, match="not a network's checkpoint"):
        fastsr.train(small_store, checkpoint=tmp_path / "mine", **TINY)
    assert (tmp_path / "mine").read_text() == "notes"


def test_the_dataset_holds_real_patches_whatever_the_workers(torch, small_store, small_cubes):
    from fastsr.dataset import PatchDataset

    dataset = PatchDataset(small_store, size=6, length=32, scenes="b1", camera=synthetic.camera(8), seed=3)
    responses, spectra = (
        torch.stack(layer).permute(0, 2, 3, 1).numpy() for layer in zip(*dataset, strict=True)
    )
    np.testing.assert_allclose(responses, spectra @ synthetic.camera(8), atol=1e-6)
    windows = np.lib.stride_tricks.sliding_window_view(small_cubes["b1"] / 65535, (6, 6, 8))
    places = {np.abs(windows - patch).max(axis=(2, 3, 4, 5)).argmin() for patch in spectra}
    assert max(np.abs(windows - patch).max(axis=(2, 3, 4, 5)).min() for patch in spectra) < 1e-6
    assert len(places) > 24
    loader = torch.utils.data.DataLoader(dataset, batch_size=8, num_workers=2)
    np.testing.assert_array_equal(torch.cat([batch[1] for batch in loader]).permute(0, 2, 3, 1), spectra)


def test_a_patch_has_one_exposure_and_one_lamp(make_store):
    from fastsr.dataset import PatchDataset

    store = make_store({"flat": np.ones((16, 16, 1)) * np.linspace(0.1, 0.6, 8)}, quantity="reflectance")
    dataset = PatchDataset(store, size=4, length=8, camera=synthetic.camera(8), illuminant="any", stops=1)
    responses = np.array([patch.numpy() for patch, _ in dataset])
    assert np.ptp(responses, axis=(2, 3)).max() == 0
    assert np.ptp(responses[:, 0] / responses[:, 2]) > 0
    assert np.ptp(responses[:, 1]) > 0.05
