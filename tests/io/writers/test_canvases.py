"""Each format, read back by other people's software."""

import csv
import threading

import h5py
import numpy as np
import pytest
import rasterio
import spectral
import xarray as xr

from fastsr.batch.formats import canvas_for
from fastsr.io.writers import direct
from fastsr.io.writers.canvas import Sheet

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
NM = np.linspace(400, 700, 31)
CUBE = np.random.default_rng(0).random((301, 250, 31), np.float32)
LEVELS = (CUBE[:5, :4] * 60000).astype(np.uint16)
MAP = {"map info": "{UTM, 1, 1, 441000.5, 4855000, 0.25, 0.25, 15, North, WGS-84, units=Meters}"}


def write(folder, format, values=CUBE, order=None, **about):
    kind = canvas_for(format)
    paths = [f"{folder}/cube{suffix}" for suffix in kind.suffixes]
    with kind(paths, Sheet(shape=values.shape, dtype=values.dtype, wavelengths=NM, **about)) as canvas:
        tops = list(range(0, len(values), canvas.height))
        for top in order(tops) if order else tops[:: 1 if kind.in_order else -1]:
            canvas.write(top, values[top : top + canvas.height].copy())
    return paths[-1]


def test_envi_in_spectral_python(tmp_path):
    image = spectral.open_image(write(tmp_path, "envi"))
    np.testing.assert_array_equal(image.open_memmap(), CUBE)
    assert (image.bands.centers, image.bands.band_unit) == (NM.tolist(), "Nanometers")
    assert image.metadata["default bands"] == ["22", "16", "7"]
    assert "reflectance scale factor" not in image.metadata
    assert spectral.open_image(write(tmp_path, "envi", LEVELS, scale=4096.0)).scale_factor == 4096


@pytest.mark.parametrize(("format", "name"), [("envi", "cube.img"), ("tiff", "cube.tif")])
def test_in_gdal(tmp_path, format, name):
    write(tmp_path, format, map_info=MAP)
    with rasterio.open(tmp_path / name) as image:
        np.testing.assert_array_equal(image.read().transpose(1, 2, 0), CUBE)
        assert [float(image.tags(band)["wavelength"]) for band in image.indexes] == NM.tolist()
        assert image.tags(2)["wavelength_units"] == "Nanometers"
        assert rasterio.enums.ColorInterp.alpha not in image.colorinterp
        assert format != "envi" or (image.transform.c, image.crs.to_epsg()) == (441000.5, 32615)


def test_scaled_tiff_in_gdal(tmp_path):
    with rasterio.open(write(tmp_path, "tiff", LEVELS, scale=4096.0)) as image:
        assert (image.scales[7], image.nodata) == (1 / 4096, 65535)
        np.testing.assert_array_equal(image.read(8), LEVELS[..., 7])


def test_zarr_in_xarray(tmp_path):
    spectra = xr.open_zarr(write(tmp_path, "zarr")).spectra
    assert (spectra.dims, spectra.wavelength.units) == (("y", "x", "wavelength"), "nm")
    np.testing.assert_array_equal(spectra, CUBE)
    np.testing.assert_array_equal(spectra.wavelength, NM)
    levels = np.where(LEVELS < 5000, 65535, LEVELS).astype(np.uint16)
    spectra = xr.open_zarr(write(tmp_path, "zarr", levels, scale=4096.0)).spectra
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


@pytest.mark.parametrize("format", ["npy", "envi", "tiff", "mat"])
@pytest.mark.parametrize("order", [list, lambda tops: [*tops[:-2], tops[-1], tops[-2]]])
def test_direct_writes_give_the_same_file(tmp_path, monkeypatch, format, order):
    write(tmp_path, format)
    expected = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(direct, "LEAST_BYTES", 0)
    monkeypatch.setattr(direct, "BLOCK_BYTES", 1 << 18)
    monkeypatch.setattr(direct, "_local", threading.local())
    write(tmp_path, format, order=order)
    assert all(path.read_bytes() == content for path, content in expected.items())


def test_npy(tmp_path):
    np.testing.assert_array_equal(np.load(write(tmp_path, "npy")), CUBE)
    assert np.load(write(tmp_path, "npy", CUBE[:, :1], is_table=True)).shape == (301, 31)


def test_csv_gives_every_float_back_exactly(tmp_path):
    values = np.random.default_rng(1).integers(0, 2**32, (120, 20, 31), np.uint32).view(np.float32)
    values[0, 0, :8] = 0, 1, np.inf, -np.inf, 1e-45, 1e10, 0.1, 3.4028235e38
    table = np.loadtxt(write(tmp_path, "csv", values), delimiter=",", skiprows=1)
    np.testing.assert_array_equal(table[:, 2:].astype(np.float32), values.reshape(-1, 31))
    np.testing.assert_array_equal(table[:, :2], list(np.ndindex(120, 20)))


def test_csv_keeps_names_as_text(tmp_path):
    write(tmp_path, "csv", CUBE[:3, :1], is_table=True, sample_names=("=1+1", 'a, "b"', "rosé"))
    with (tmp_path / "cube.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:3] == ["sample", "400nm", "410nm"]
    assert [row[0] for row in rows] == ["'=1+1", 'a, "b"', "rosé"]
