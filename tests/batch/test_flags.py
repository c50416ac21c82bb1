"""Flags and intervals lie where the manual says, and each format's usual reader opens them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import spectral
import tifffile
import xarray as xr
from numpy.testing import assert_array_equal

import fastsr


def read(format, layer):
    """One of ``flags``, ``low`` and ``high``."""
    if format == "zarr":
        return xr.open_zarr("out/picture.zarr")[layer].values
    if format == "mat":
        with h5py.File("out/picture.mat") as file:
            return file[layer][:].T
    if format == "envi":
        return np.array(spectral.open_image(f"out/{layer}/picture.hdr").open_memmap()).squeeze()
    if format == "csv":
        table = np.loadtxt(f"out/{layer}/picture.csv", np.float32, delimiter=",", skiprows=1)
        return table[:, 2:].reshape(30, 44, -1).squeeze()
    return (
        tifffile.imread(f"out/{layer}/picture.tif")
        if format == "tiff"
        else np.load(f"out/{layer}/picture.npy")
    )


FORMATS = pytest.mark.parametrize("format", ["zarr", "mat", "envi", "tiff", "npy", "csv"])


@pytest.fixture
def picture(picture):
    picture[0, :3] = [[0.95, 0.8, 0.8], [0, 0, 0], [np.nan, 0.1, 0.1]]
    np.save("picture.npy", picture)
    return picture


@FORMATS
def test_every_cube_has_its_flags(trained, picture, format):
    result = fastsr.apply(trained(), "picture.npy", "out", format=format, saturation=0.9)
    flags = read(format, "flags")
    assert_array_equal(flags, trained().flags(picture, saturation=0.9))
    assert flags[0, :3].tolist() == [1, 4, 8]
    assert (result.saturated, result.too_dark, result.not_finite) == (1, 1, 1)
    assert Path("out/flags").exists() == (format not in ("zarr", "mat"))


def test_a_transparent_pixel_has_no_data(trained):
    counts = np.full((2, 3, 4), 30000, np.uint16)
    counts[0, 0] = [65535, 65535, 65535, 0]
    counts[..., 3][counts[..., 3] > 0] = 65535
    tifffile.imwrite("picture.tif", counts, photometric="rgb", extrasamples=["unassalpha"])
    result = fastsr.apply(trained(), "picture.tif", "out")
    assert read("zarr", "flags")[0].tolist() == [8, 0, 0]
    assert (result.masked, result.not_finite, result.saturated) == (1, 0, 0)


def test_lost_flags_are_written_again(trained, picture):
    fastsr.apply(trained(), "picture.npy", "out", format="npy")
    Path("out/flags/picture.npy").unlink()
    assert fastsr.apply(trained(), "picture.npy", "out", format="npy").written
    assert read("npy", "flags")[0, 2] == 8
