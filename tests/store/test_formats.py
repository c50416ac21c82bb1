"""Stores that earlier releases wrote must still open, whole. Never write the one in ``format_1`` again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

import fastsr
from fastsr.store.reader import open_store

FORMAT_1 = Path(__file__).with_name("format_1")
NM = [400, 500, 600, 700]
SPECTRA = {
    "cube": (np.arange(5 * 16 * 4) * 12).astype(np.uint16).reshape(80, 4),
    "table": np.arange(1, 25).reshape(6, 4) / 32,
}
RESPONSES = {"cube": (SPECTRA["cube"][:, :3] // 16).astype(np.uint8), "table": SPECTRA["table"][:, 1:]}
MASK = np.arange(80) % 7 > 0


def pixels(scene, layer):
    return np.concatenate([getattr(scene.read(i), layer).copy() for i in range(scene.chunks)])


def test_format_1_opens_whole():
    store = open_store(FORMAT_1)
    assert store.wavelengths.tolist() == NM
    assert (store.quantity, store.channels, store.response_encoding) == ("reflectance", 3, "linear")
    cube, table = store.scenes
    assert (cube.name, cube.shape, cube.chunks, cube.scale, cube.response_scale) == (
        "cube",
        (5, 16),
        2,
        4095,
        255,
    )
    assert (table.name, table.shape, table.is_table, table.scale) == ("table", (6, 1), True, 1)
    for scene in store.scenes:
        assert_array_equal(pixels(scene, "spectra"), SPECTRA[scene.name], strict=True)
        assert_array_equal(pixels(scene, "responses"), RESPONSES[scene.name], strict=True)
    assert_array_equal(pixels(cube, "mask"), MASK)
    valid = SPECTRA["cube"][MASK] / 4095
    assert (cube.levels.floor, cube.levels.peak) == pytest.approx(
        (np.quantile(valid, 0.999) / 1000, valid.max())
    )
    assert_array_equal(xr.open_zarr(FORMAT_1, group="cube").spectra, SPECTRA["cube"].reshape(5, 16, 4))


def test_format_1_takes_more_scenes(tmp_path):
    store = shutil.copytree(FORMAT_1, tmp_path / "s.zarr")
    np.save(tmp_path / "more.npy", SPECTRA["table"])
    np.save(tmp_path / "shots.npy", RESPONSES["table"])
    fastsr.ingest(tmp_path / "more.npy", store, wavelengths=NM, responses=tmp_path / "shots.npy")
    cube, more, _ = open_store(store).scenes
    assert_array_equal(pixels(cube, "spectra"), SPECTRA["cube"])
    assert_array_equal(pixels(more, "spectra"), SPECTRA["table"])
