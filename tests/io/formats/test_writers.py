"""Each format, read back by other people's software."""

import csv
import pickle
from dataclasses import replace

import h5py
import numpy as np
import pytest
import rasterio
import spectral
import xarray as xr
from PIL import Image, ImageCms

from fastsr.io.formats import FORMATS
from fastsr.io.source import Header

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
NM = np.linspace(400, 700, 31)
CUBE = np.random.default_rng(0).random((301, 250, 31), np.float32)
LEVELS = (CUBE[:5, :4] * 60000).astype(np.uint16)
MAP = {"map info": "{UTM, 1, 1, 441000.5, 4855000, 0.25, 0.25, 15, North, WGS-84, units=Meters}"}


def write(folder, format, values=CUBE, extras=None, **about):
    """Where the format allows, each piece is written by a copy of the writer, and the last comes first."""
    extras = extras or {}
    header = Header(shape=values.shape, dtype=values.dtype, **{"wavelengths": NM} | about)
    others = {
        name: replace(header, shape=a.shape, dtype=a.dtype, is_plane=a.shape[2] == 1)
        for name, a in extras.items()
    }
    path = folder / FORMATS[format].files(f"cube{values.dtype}")[-1]
    writer = FORMATS[format].writer(path, header, others)
    tops = range(0, len(values), writer.height)
    tasks = (
        [(pickle.dumps(writer), [top]) for top in tops[::-1]]
        if writer.in_parts
        else [(pickle.dumps(writer), tops)]
    )
    writer.create()
    for sent, tops in tasks:
        with pickle.loads(sent).open() as put:
            for top in tops:
                rows = slice(top, top + writer.height)
                put(top, values[rows].copy(), **{name: array[rows] for name, array in extras.items()})
    return str(path)


def test_envi_in_spectral_python(tmp_path):
    image = spectral.open_image(write(tmp_path, "envi"))
    np.testing.assert_array_equal(image.open_memmap(), CUBE)
    assert (image.bands.centers, image.bands.band_unit) == (NM.tolist(), "Nanometers")
    assert image.metadata["default bands"] == ["22", "16", "7"]
    assert "reflectance scale factor" not in image.metadata
    assert (
        spectral.open_image(write(tmp_path, "envi", LEVELS, scale=4096.0, no_data=65535)).scale_factor == 4096
    )


@pytest.mark.parametrize(("format", "name"), [("envi", "cubefloat32.img"), ("tiff", "cubefloat32.tif")])
def test_in_gdal(tmp_path, format, name):
    write(tmp_path, format, map_info=MAP)
    with rasterio.open(tmp_path / name) as image:
        np.testing.assert_array_equal(image.read().transpose(1, 2, 0), CUBE)
        assert [float(image.tags(band)["wavelength"]) for band in image.indexes] == NM.tolist()
        assert image.tags(2)["wavelength_units"] == "Nanometers"
        assert rasterio.enums.ColorInterp.alpha not in image.colorinterp
        assert format != "envi" or (image.transform.c, image.crs.to_epsg()) == (441000.5, 32615)


def test_scaled_tiff_in_gdal(tmp_path):
    with rasterio.open(write(tmp_path, "tiff", LEVELS, scale=4096.0, no_data=65535)) as image:
        assert (image.scales[7], image.nodata) == (1 / 4096, 65535)
        np.testing.assert_array_equal(image.read(8), LEVELS[..., 7])


def test_zarr_in_xarray(tmp_path):
    spectra = xr.open_zarr(write(tmp_path, "zarr")).spectra
    assert (spectra.dims, spectra.wavelength.units) == (("y", "x", "wavelength"), "nm")
    np.testing.assert_array_equal(spectra, CUBE)
    np.testing.assert_array_equal(spectra.wavelength, NM)
    levels = np.where(LEVELS < 5000, 65535, LEVELS).astype(np.uint16)
    spectra = xr.open_zarr(write(tmp_path, "zarr", levels, scale=4096.0, no_data=65535)).spectra
    np.testing.assert_array_equal(spectra, np.where(LEVELS < 5000, np.nan, LEVELS / 4096))


@pytest.mark.parametrize("values", [CUBE, CUBE[:, :1]])
def test_matlab_in_h5py(tmp_path, values):
    path = write(tmp_path, "mat", values, is_table=values.shape[1] == 1)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["cube"][:].T, values.squeeze())
        np.testing.assert_array_equal(file["bands"][:, 0], NM)
        assert file["cube"].attrs["MATLAB_class"] == b"single"
    from scipy.io.matlab import matfile_version

    assert matfile_version(path) == (2, 0)


def test_extra_arrays_lie_beside_the_cube(tmp_path):
    extras = {"flags": (CUBE[..., :1] * 16).astype(np.uint8), "low": CUBE / 2}
    result = xr.open_zarr(write(tmp_path, "zarr", extras=extras, record={"model": "é1"}))
    with h5py.File(write(tmp_path, "mat", extras=extras)) as file:
        for name, values in extras.items():
            np.testing.assert_array_equal(result[name], values.squeeze())
            np.testing.assert_array_equal(file[name][:].T, values.squeeze())
    assert (result.flags.dims, result.flags.dtype, result.fastsr_model) == (("y", "x"), np.uint8, "é1")


def test_channels_are_named_for_xarray_and_gdal(tmp_path):
    about = {"wavelengths": None, "band_names": ("L*", "a*", "b*")}
    assert list(xr.open_zarr(write(tmp_path, "zarr", CUBE[..., :3], **about)).channel) == ["L*", "a*", "b*"]
    for path in (
        write(tmp_path, "tiff", CUBE[..., :3], **about),
        write(tmp_path, "envi", CUBE[..., :3], **about),
    ):
        with rasterio.open(path.replace(".hdr", ".img")) as image:
            assert image.descriptions == ("L*", "a*", "b*")


@pytest.mark.parametrize("format", ["png", "tiff"])
def test_a_picture_holds_its_profile(tmp_path, format):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo = LEVELS[..., :3].astype(np.uint8)
    with Image.open(write(tmp_path, format, photo, wavelengths=None, icc_profile=profile)) as image:
        assert image.info["icc_profile"] == profile
        np.testing.assert_array_equal(image, photo)


def test_npy(tmp_path):
    np.testing.assert_array_equal(np.load(write(tmp_path, "npy")), CUBE)
    assert np.load(write(tmp_path, "npy", CUBE[:, :1], is_table=True)).shape == (301, 31)


def test_csv_gives_every_float_back_exactly(tmp_path):
    values = np.random.default_rng(1).integers(0, 2**32, (120, 20, 31), np.uint32).view(np.float32)
    values[0, 0, :8] = 0, 1, np.nan, -2, 1e-45, 1e10, 0.1, 3.4028235e38
    table = np.loadtxt(write(tmp_path, "csv", values), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table[:, 2:].astype(np.float32), values.reshape(-1, 31))
    np.testing.assert_array_equal(table[:, :2], list(np.ndindex(120, 20)))


def test_csv_keeps_names_as_text(tmp_path):
    write(tmp_path, "csv", CUBE[:3, :1], is_table=True, sample_names=("=1+1", 'a, "b"', "rosé"))
    with (tmp_path / "cubefloat32.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:3] == ["sample", "400nm", "410nm"]
    assert [row[0] for row in rows] == ["'=1+1", 'a, "b"', "rosé"]
