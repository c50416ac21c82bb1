"""netCDF, HDF5, MATLAB and zarr mean what their own libraries, or their publishers, say."""

import struct
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from published import NM, cube, save_emit, save_neon, save_netcdf, save_pace, save_v73

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.source import Hints
from fastsr.store.reader import open_store

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
CUBE = cube((6, 7, 31))
YXW = ("y", "x", "wavelength")


def decoded(path, **hints):
    source = open_source(path, Hints(spectra=True, **hints))
    values, mask, _ = source.read()
    return np.where(True if mask is None else mask[..., None], values / source.scale, np.nan)


def without_first_row(values):
    return np.concatenate([np.full(values[:1].shape, np.nan), values[1:]])


@pytest.mark.parametrize(
    ("dtype", "first_row", "attributes"),
    [
        ("f4", 9.969209968386869e36, {}),
        ("i2", -32767, {"scale_factor": 1e-4}),
        ("u2", 7, {"scale_factor": 1e-4, "missing_value": [7, 8]}),
        ("u2", 10001, {"scale_factor": 1e-4, "valid_range": np.array([0, 10000], "u2")}),
        ("i2", -5, {"scale_factor": 1e-4, "valid_min": np.int16(0)}),
        ("i2", 15000, {"scale_factor": 1e-4, "valid_range": [0.0, 1.0]}),
        ("i2", -1, {"scale_factor": 1e-4, "_Unsigned": "true", "_FillValue": np.int16(-1)}),
    ],
)
def test_what_netcdf_calls_missing_is_masked(tmp_path, dtype, first_row, attributes):
    truth = CUBE + (40000 if "_Unsigned" in attributes else 10)
    values = truth.astype(dtype)
    values[0] = first_row
    save_netcdf(tmp_path / "a.nc", {"wavelength": (["wavelength"], NM, {}), "r": (YXW, values, attributes)})
    assert_allclose(decoded(tmp_path / "a.nc"), without_first_row(truth * attributes.get("scale_factor", 1)))


@pytest.mark.parametrize("name", ["a.zarr", "classic.nc"])
@pytest.mark.parametrize("order", [("wavelength", "y", "x"), ("x", "time", "wavelength", "y")])
def test_unsigned_values_and_named_dimensions_are_read_as_xarray_does(tmp_path, name, order):
    values = cube((1, 20, 31, 31)) * np.uint16(15)
    packing = {"_Unsigned": "true", "scale_factor": 1 / 65000}
    data = xr.Dataset({"r": (("time", *YXW), values.view("i2"), packing)}, {"wavelength": NM})
    data = (data if "time" in order else data.squeeze()).transpose(*order)
    data.to_zarr(tmp_path / name) if "zarr" in name else data.to_netcdf(tmp_path / name, engine="scipy")
    with xr.open_dataset(tmp_path / name, engine="zarr" if "zarr" in name else "scipy") as theirs:
        assert_allclose(decoded(tmp_path / name), theirs.r.squeeze().transpose(*YXW), rtol=1e-6)


def test_the_dimensions_of_netcdf_4_find_the_bands(tmp_path):
    values = cube((31, 20, 31), "f4")
    save_netcdf(tmp_path / "a.nc", {"wl": (["k"], NM, {}), "r": (("k", "y", "x"), values, {})})
    assert_array_equal(decoded(tmp_path / "a.nc"), values.transpose(1, 2, 0))


@pytest.mark.parametrize(("save", "name"), [(save_neon, "a.h5"), (save_emit, "a.nc"), (save_pace, "a.nc")])
def test_the_layouts_of_remote_sensing(tmp_path, save, name):
    truth = without_first_row(CUBE / 1e4)
    save(tmp_path / name, truth)
    source = open_source(tmp_path / name, Hints(spectra=True))
    good = source.good_bands
    assert good.sum() == (29 if save is save_emit else 31)
    assert_allclose(decoded(tmp_path / name)[..., good], truth[..., good], atol=1e-4)
    assert_array_equal(source.wavelengths, NM)


def test_a_file_that_is_open_elsewhere_is_read(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = CUBE
        assert_array_equal(open_source(tmp_path / "a.h5").read().values, CUBE)


def test_a_matlab_string_and_nested_structs_do_not_hide_the_cube(tmp_path):
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    number = element(6, struct.pack("<II", 13, 0)) + element(5, struct.pack("<ii", 1, 1)) + element(1, b"")
    names = b"".join(element(1, name) for name in (b"note", b"MCOS", b"string"))
    opaque = element(6, struct.pack("<II", 17, 0)) + names + element(14, number + element(6, bytes(4)))
    scipy.io.savemat(tmp_path / "a.mat", {"s": {"inner": {"x": CUBE}}})
    for more in (b"", element(14, opaque)):
        with (tmp_path / "a.mat").open("ab") as file:
            file.write(more)
        assert_array_equal(open_source(tmp_path / "a.mat").read().values, CUBE)


def test_info_gives_the_quantity_and_the_factor_of_an_arad_cube(tmp_path):
    save_v73(tmp_path / "a.mat", cube=CUBE.T / 4096, bands=NM[None], norm_factor=[[1234.5]])
    facts = fastsr.info(tmp_path / "a.mat")
    assert (facts["quantity"], facts["norm_factor"]) == ("radiance", 1234.5)


def test_a_bare_zarr_is_read_as_the_same_npy_even_with_colons_in_its_path(tmp_path):
    planes = cube((31, 8, 9))
    zarr.create_array(zarr.storage.LocalStore(tmp_path / "a::b.zarr"), data=planes)
    zarr.create_array(tmp_path / "a", data=planes + 1)
    assert_array_equal(decoded(tmp_path / "a::b.zarr", bands=31), planes.transpose(1, 2, 0) / 65535)


@pytest.mark.parametrize("shape", [(10**6, 10**6, 31), (10**5, 10**4, 31), (10**9, 4, 4, 31)])
def test_a_tiny_zarr_that_claims_to_be_huge_is_refused(tmp_path, shape):
    group = zarr.create_group(tmp_path)
    group.create_array("wavelength", data=NM, dimension_names=["wavelength"])
    names = ("scene", *YXW)[-len(shape) :]
    group.create_array("spectra", shape=shape, chunks=(2,) * len(shape), dtype="f4", dimension_names=names)
    for read in (open_store, open_source):
        with pytest.raises(FastsrError, match=r"claims|cubes"):
            read(tmp_path)


class WithoutListings(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        self.send_error(403)

    def log_message(self, *arguments):
        pass


def test_a_zarr_on_a_web_server_that_lists_nothing(tmp_path):
    xr.Dataset({"spectra": (YXW, CUBE)}, {"wavelength": NM}).to_zarr(tmp_path / "a.zarr")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(WithoutListings, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/a.zarr"
            assert_array_equal(open_store(url).scenes[0].read(0).spectra, CUBE.reshape(-1, 31))
            assert fastsr.ingest(url, tmp_path / "s").added == ["a"]
        finally:
            server.shutdown()
