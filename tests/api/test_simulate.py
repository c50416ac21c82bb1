import numpy as np
import pytest
from PIL import Image
from small_stores import save

import fastsr
from fastsr import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.opening import open_source
from fastsr.io.source import Header
from fastsr.optics.camera import load_camera
from fastsr.store import grid
from fastsr.store.reader import open_store

NM = np.arange(400.0, 701, 10)
WAVES = np.stack([np.ones(31), np.linspace(-1, 1, 31), np.cos(np.linspace(0, 6, 31))])
CUBE = np.random.default_rng(0).uniform([0.3, -0.1, -0.1], [0.7, 0.1, 0.1], (9, 50, 3)) @ WAVES
CUBE[0, 0] = 0.18


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_PIXELS", 30)
    cubes = {"wall": (100 * CUBE).astype(np.float32)}
    return save(tmp_path / "s.zarr", cubes, NM, quantity="reflectance", scale=100)


@pytest.mark.parametrize(
    ("options", "name", "error"),
    [
        ({}, "wall.tif", 1e-6),
        ({"bits": 16}, "wall.png", 1e-5),
        ({"bits": 8}, "wall.png", 2e-3),
        ({"format": "tiff", "bits": 16}, "wall.tif", 1e-5),
        ({"format": "npy"}, "wall.npy", 1e-6),
    ],
)
def test_pictures_hold_the_responses(tmp_path, store, options, name, error):
    fastsr.simulate(store, tmp_path / "out", exposure=0.5, **options)
    raster = open_source(tmp_path / "out" / name)
    np.testing.assert_allclose(
        raster.read().values / raster.scale, CUBE @ load_camera(None, NM).curves / 2, atol=error
    )


@pytest.mark.parametrize(
    ("camera", "bits"), [("srgb", None), ("srgb", 16), ("srgb", 32), ("cie1931", None), ("cie1931", 16)]
)
def test_apply_reads_them_with_no_option(tmp_path, store, camera, bits):
    model = fastsr.train(store, camera=camera, model="lr", method="ls")
    fastsr.simulate(store, tmp_path / "pictures", camera=camera, bits=bits)
    result = fastsr.apply(model, tmp_path / "pictures", tmp_path / "spectra", format="npy")
    assert not result.failed
    np.testing.assert_allclose(np.load(result.written[0]), CUBE, atol=0.05)


@pytest.mark.parametrize(("taken", "trained", "bits"), [("srgb", "cie1931", 16), ("cie1931", "srgb", 8)])
def test_a_png_that_declares_another_encoding_is_refused(tmp_path, store, taken, trained, bits):
    model = fastsr.train(store, camera=trained, model="lr", method="ls")
    fastsr.simulate(store, tmp_path / "pictures", camera=taken, bits=bits)
    (failure,) = fastsr.apply(model, tmp_path / "pictures", tmp_path / "spectra").failed.values()
    assert "--encoding" in failure


def test_srgb_gives_an_ordinary_photograph(tmp_path, store, run):
    run("simulate", "--store", store, "-o", tmp_path / "out", "--camera", "srgb")
    with Image.open(tmp_path / "out/wall.png") as picture:
        assert (picture.mode, picture.getpixel((0, 0))) == ("RGB", (118, 118, 118))


def test_ingest_pairs_five_channels_with_their_cube(tmp_path, store):
    curves = np.random.default_rng(1).random((31, 5))
    with pytest.raises(FastsrError, match="--format tiff"):
        fastsr.simulate(store, tmp_path / "out", camera=curves, format="png")
    fastsr.simulate(store, tmp_path / "out", camera=curves)
    fastsr.ingest(store, store=tmp_path / "pairs.zarr", responses=tmp_path / "out")
    responses = open_store(tmp_path / "pairs.zarr").scenes[0].read(0).responses
    np.testing.assert_allclose(responses, CUBE[0, :25] @ curves / curves.sum(axis=0).max(), atol=1e-6)


def test_clipping_is_counted(tmp_path, store):
    result = fastsr.simulate(store, tmp_path / "out", bits=16, exposure=100)
    assert result.clipped_values == result.values == 9 * 50 * 3


@pytest.mark.parametrize(
    ("format", "named"), [("envi", "wall.hdr"), ("envi", ""), ("zarr", ""), ("tiff", "*.tif")]
)
def test_what_apply_wrote_gives_pictures(tmp_path, store, format, named):
    (picture,) = fastsr.simulate(store, tmp_path / "pictures", format="npy").written
    fastsr.apply(fastsr.train(store, model="lr", method="ls"), picture, tmp_path / "cubes", format=format)
    (again,) = fastsr.simulate(tmp_path / "cubes" / named, tmp_path / "again", format="npy").written
    np.testing.assert_allclose(np.load(again), np.load(picture), rtol=1e-3)


def test_radiance_is_not_lit_along_with_a_reflectance(tmp_path):
    cube = np.full((2, 2, 31), 0.5, np.float32)
    for name, quantity in (("a", "reflectance"), ("b", "radiance")):
        header = Header(
            shape=cube.shape, dtype=cube.dtype, wavelengths=np.arange(400.0, 701, 10), quantity=quantity
        )
        FORMATS["tiff"].writer(tmp_path / f"{name}.tif", header).save(cube)
    result = fastsr.simulate(tmp_path / "*.tif", tmp_path / "out", camera="srgb")
    assert len(result.written) == 1
    assert "holds radiance, unlike the first input" in result.failed[str(tmp_path / "b.tif")]
