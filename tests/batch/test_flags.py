"""Flags and intervals lie where the manual says, and each format's usual reader opens them."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import spectral
import tifffile
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import fastsr
from fastsr.batch.maps import flag_map, width_map
from fastsr.io.opening import open_source
from fastsr.io.source import Hints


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


@FORMATS
def test_intervals_are_the_models(trained, picture, format):
    fastsr.apply(trained(), "picture.npy", "out", format=format, intervals=0.8)
    for layer, expected in zip(("low", "high"), trained().interval(picture, 0.8), strict=True):
        assert_allclose(read(format, layer), expected, rtol=1e-6)


def test_intervals_of_some_bands_in_sixteen_bits(trained, picture):
    fastsr.apply(trained(), "picture.npy", "out", intervals=0.8, bands=[450, 600], bits=16)
    assert_allclose(read("zarr", "high"), trained().interval(picture, 0.8)[1][..., [5, 20]], atol=1e-4)


def test_a_regions_interval_does_not_shrink_as_it_grows(trained, picture):
    np.save("picture.npy", np.full((30, 44, 3), picture[5, 5]))
    Path("places.csv").write_text("dot,15,15,1\npatch,15,15,25\n")
    fastsr.apply(trained(), "picture.npy", "out", regions="places.csv", intervals=0.9)
    for layer, expected in zip(("low", "high"), trained().interval(picture[5, 5]), strict=True):
        found = np.loadtxt(f"out/{layer}/picture.csv", delimiter=",", skiprows=1, usecols=range(1, 32))
        assert_allclose(found, [expected, expected], rtol=1e-5)


def test_old_intervals_go_with_the_cube_that_they_belonged_to(trained, picture):
    fastsr.apply(trained(), "picture.npy", "out", format="envi", intervals=0.9)
    fastsr.apply(trained("pr"), "picture.npy", "out", format="envi", force=True)
    assert [path.name for path in Path("out").glob("[a-z]*/*.hdr")] == ["picture.hdr"]


@pytest.mark.parametrize(
    ("options", "cause"), [({"intervals": 90}, "such as 0.9"), ({"render": "srgb"}, "--bands")]
)
def test_intervals_that_cannot_be_had_are_refused_at_once(trained, picture, options, cause):
    with pytest.raises(fastsr.FastsrError, match=cause):
        fastsr.apply(trained(), "picture.npy", "out", **{"intervals": 0.9} | options)


@pytest.mark.parametrize(("format", "bits"), [("zarr", 32), ("mat", 16), ("envi", 16), ("npy", 32)])
def test_show_finds_flags_and_intervals_again(trained, picture, format, bits):
    (path,) = fastsr.apply(trained(), "picture.npy", "out", format=format, bits=bits, intervals=0.9).written
    low, high = trained().interval(picture)
    shown = fastsr.show(path, at=(7, 9))
    assert_allclose(
        [shown.low["row 7 column 9"], shown.high["row 7 column 9"]], [low[7, 9], high[7, 9]], atol=1e-4
    )
    assert shown.table().startswith(
        f"{'band' if format == 'npy' else 'wavelength (nm)'},row 7 column 9,row 7 column 9 low,"
    )
    cube = open_source(path, Hints(bands=31))
    assert_array_equal(flag_map(cube) @ [1, 2, 4, 8], trained().flags(picture))
    widths = (high - low)[1:].sum(axis=2) / trained().apply(picture)[1:].sum(axis=2)
    assert_allclose(width_map(cube)[1:], widths, atol=2e-3)


def test_show_draws_them(trained, picture):
    (path,) = fastsr.apply(trained(), "picture.npy", "out", intervals=0.9).written
    drawn = {
        'id="interval"': {"at": (7, 9)},
        "no data: 0.1%": {"map": "flags"},
        "% of the spectrum": {"map": "width"},
    }
    for words, options in drawn.items():
        fastsr.show(path, "figure.svg", force=True, **options)
        assert words in Path("figure.svg").read_text()
    with pytest.raises(fastsr.FastsrError, match="--intervals"):
        fastsr.show(*fastsr.apply(trained(), "picture.npy", "plain").written, "width.png", map="width")
