"""Real scenes, cameras and pictures, from the files to the spectra."""

import imagecodecs
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from PIL import Image

import fastsr
from fastsr.store.reader import open_store

SAMPLE = 10_000


@pytest.fixture(scope="module")
def cave(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("real") / "cave.zarr"
    fastsr.ingest(data / "cave", path)
    return path


@pytest.fixture(scope="module")
def split(cave):
    """The names of the scenes to train on, and of those that are held out."""
    names = [scene.name for scene in open_store(cave).scenes]
    return [name for name in names if name not in names[1::3]], names[1::3]


def mrae(cave, paths):
    floors, errors = {scene.name: scene.levels.floor for scene in open_store(cave).scenes}, []
    for path in paths:
        truth = xr.open_zarr(cave, group=path.stem).spectra.values / 65535
        counted = truth > floors[path.stem]
        errors.append(np.mean(np.abs(np.load(path) - truth)[counted] / truth[counted]))
    return np.mean(errors)


@pytest.mark.slow
def test_the_default_model_beats_linear_regression_on_ordinary_photographs(cave, split, tmp_path):
    trained, held_out = split
    fastsr.simulate(cave, tmp_path / "photos", camera="srgb", scenes=held_out)
    assert {Image.open(path).mode for path in (tmp_path / "photos").glob("*.png")} == {"RGB"}
    errors = {}
    for name, options in {"default": {}, "lr": {"model": "lr"}}.items():
        model = fastsr.train(cave, camera="srgb", train=trained, sample=SAMPLE, **options)
        assert not fastsr.apply(model, tmp_path / "photos", tmp_path / name, format="npy").failed
        errors[name] = mrae(cave, (tmp_path / name).glob("*.npy"))
    assert errors["default"] < errors["lr"]


def test_a_real_cameras_pictures_give_spectra_that_integrate_back(cave, data, tmp_path):
    camera = {"camera": data / "cameras/sr_sonyimx135.mat", "channels": "2,1,3"}
    model = fastsr.train(cave, method="rels", consistent=True, sample=SAMPLE, **camera)
    pictures = sorted((data / "formats").glob("S_IMX135_*.png"))
    for picture in pictures:
        (cube,) = fastsr.apply(model, picture, tmp_path / "out").written
        assert np.isfinite(xr.open_zarr(cube).spectra).all()
        (again,) = fastsr.simulate(cube, tmp_path / "again", format="npy", **camera).written
        responses = imagecodecs.png_decode(picture.read_bytes()) / 65535
        lit = responses > 0
        assert np.median(np.abs(np.load(again) - responses)[lit] / responses[lit]) < 0.02
    assert len(pictures) == 2


@pytest.mark.slow
def test_measured_pictures_of_twelve_bits_are_read_again_at_their_scale(cave, data, split, tmp_path):
    trained, held_out = split
    camera = data / "cameras/Nikon_D7000_ssf.csv"
    fastsr.simulate(cave, tmp_path / "light", camera=camera, format="npy")
    for path in (tmp_path / "light").glob("*.npy"):
        folder = tmp_path / ("new" if path.stem in held_out else "shots")
        folder.mkdir(exist_ok=True)
        counts = np.rint(4095 * np.load(path)).astype(np.uint16)
        (folder / f"{path.stem}.png").write_bytes(imagecodecs.png_encode(counts, level=1))
    cubes = [data / "cave" / name for name in trained]
    fastsr.ingest(cubes, tmp_path / "pairs.zarr", responses=tmp_path / "shots", response_scale=4095)
    options = {"method": "rels", "sample": SAMPLE}
    measured, simulated = (
        fastsr.train(tmp_path / "pairs.zarr", **options),
        fastsr.train(cave, camera=camera, illuminant="E", train=trained, **options),
    )
    fastsr.apply(measured, tmp_path / "new", tmp_path / "measured", format="npy")
    fastsr.apply(simulated, tmp_path / "new", tmp_path / "simulated", format="npy", scale=4095)
    ours, reference = (mrae(cave, (tmp_path / name).glob("*.npy")) for name in ("measured", "simulated"))
    assert ours < 1.1 * reference < 0.3


def test_a_table_of_measured_responses_gives_a_table_of_spectra(data, run, tmp_path):
    spectra, responses = data / "textiles/cotton.txt", data / "textiles/cotton_resp.txt"
    store, model = tmp_path / "s.zarr", tmp_path / "m.npz"
    run("ingest", spectra, "--responses", responses, "--wavelengths", "400:700:10", "--store", store)
    run("train", "--store", store, "-o", model, "--method", "ls")
    run("apply", model, responses, "-o", tmp_path / "out")
    table = np.loadtxt(tmp_path / "out/cotton_resp.csv", delimiter=",", skiprows=1)
    assert_allclose(table, fastsr.load(model).apply(np.loadtxt(responses, delimiter=",")), rtol=1e-7)
    assert np.sqrt(np.mean((table - np.loadtxt(spectra)) ** 2)) < 0.01
