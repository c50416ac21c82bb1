import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
import zarr

from fastsr import FastsrError
from fastsr.io.formats.zarr import ZarrWriter
from fastsr.io.opening import open_sources
from fastsr.io.source import Header, Hints
from fastsr.store.reader import open_store

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")
NM = np.arange(400.0, 450, 10)
CUBE = np.random.default_rng(0).random((7, 6, 5))


def dataset(values=CUBE, name="reflectance", nm=NM, units="nm"):
    coordinate = ("band", nm, {"units": units} if units else {})
    return xr.Dataset({name: (("y", "x", "band"), values)}, {"wavelength": coordinate})


def scaled(scene):
    """(pixels, bands), with NaN where a pixel is masked."""
    chunks = map(scene.read, range(scene.chunks))
    parts = [np.where(True if c.mask is None else c.mask[:, None], c.spectra, np.nan) for c in chunks]
    return np.concatenate(parts) / scene.scale


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("order", [("y", "x", "band"), ("band", "y", "x"), ("x", "band", "y")])
@pytest.mark.parametrize(
    "packing",
    [
        {"_FillValue": -9999.0},
        {"dtype": "uint16", "scale_factor": 1e-4, "_FillValue": 65535},
        {"dtype": "int16", "scale_factor": 1e-4, "add_offset": 0.5, "_FillValue": -32768},
    ],
)
def test_values_are_those_that_xarray_decodes(tmp_path, version, order, packing):
    values = CUBE.copy()
    values[2, 3] = np.nan
    path, encoding = tmp_path / "mine.zarr", {"reflectance": packing | {"chunks": (3, 3, 3)}}
    dataset(values).transpose(*order).to_zarr(path, zarr_format=version, encoding=encoding)
    expected = xr.open_zarr(path).reflectance.transpose("y", "x", "band").values
    store = open_store(path)
    scene = pickle.loads(pickle.dumps(store.scenes[0]))
    assert (scene.name, scene.shape, store.quantity) == ("mine", (7, 6), "reflectance")
    np.testing.assert_allclose(scaled(scene), expected.reshape(-1, 5), atol=1e-6)
    (source,) = open_sources(str(path))
    found, mask, _ = source.read()
    np.testing.assert_allclose(np.where(mask[..., None], found / source.scale, np.nan), expected, atol=1e-6)


@pytest.mark.parametrize(("nm", "units"), [(NM / 1000, "micrometers"), (NM / 1000, None), (NM / 1e9, "m")])
def test_falling_wavelengths_in_other_units(tmp_path, nm, units):
    dataset(CUBE[..., ::-1], nm=nm[::-1], units=units).to_zarr(tmp_path / "s")
    store = open_store(tmp_path / "s")
    np.testing.assert_array_equal(store.wavelengths, NM)
    np.testing.assert_array_equal(scaled(store.scenes[0]), CUBE.reshape(-1, 5))


def test_scenes_in_groups_and_in_a_stack(tmp_path):
    xr.DataTree.from_dict({"b": dataset(), "a": dataset(CUBE[:2])}).to_zarr(tmp_path / "tree")
    assert [(s.name, s.shape) for s in open_store(tmp_path / "tree").scenes] == [("a", (2, 6)), ("b", (7, 6))]
    xr.concat([dataset(), dataset(2 * CUBE)], xr.Variable("scene", ["dim", "lit"])).to_zarr(
        tmp_path / "stack"
    )
    dim, lit = open_store(tmp_path / "stack").scenes
    assert (dim.name, lit.name) == ("dim", "lit")
    np.testing.assert_array_equal(scaled(lit), 2 * CUBE.reshape(-1, 5))


def test_a_table_with_responses(tmp_path):
    arrays = {
        "spectra": (("sample", "wavelength"), CUBE[0]),
        "responses": (("sample", "channel"), CUBE[1, :, :3]),
    }
    xr.Dataset(arrays, {"wavelength": NM, "channel": ["B", "G", "R"]}).to_zarr(tmp_path / "s")
    store = open_store(tmp_path / "s")
    assert store.channel_names == ("B", "G", "R")
    assert (store.channels, store.scenes[0].is_table) == (3, True)
    np.testing.assert_array_equal(store.scenes[0].read(0).responses, CUBE[1, :, :3])


def test_the_fingerprint_follows_the_pixels(tmp_path):
    dataset().to_zarr(tmp_path / "s")
    first, again = (open_store(tmp_path / "s").scenes[0].fingerprint for _ in range(2))
    zarr.open_array(tmp_path / "s/reflectance")[0] = 0
    assert first == again != open_store(tmp_path / "s").scenes[0].fingerprint


def test_what_is_ambiguous_is_named(tmp_path):
    xr.merge([dataset(name="mean"), dataset(2 * CUBE, "error")], compat="equals").to_zarr(tmp_path / "two")
    with pytest.raises(FastsrError, match="error, mean"):
        open_store(tmp_path / "two")
    np.testing.assert_array_equal(scaled(open_store(tmp_path / "two/mean").scenes[0]), CUBE.reshape(-1, 5))
    dataset().drop_vars("wavelength").assign_coords(band=range(1, 6)).to_zarr(tmp_path / "numbered")
    with pytest.raises(FastsrError, match="no wavelength coordinate"):
        open_store(tmp_path / "numbered")
    dataset(CUBE.astype("int32")).to_zarr(tmp_path / "counts")
    with pytest.raises(FastsrError, match="--scale"):
        open_store(tmp_path / "counts")


def test_a_bare_array_is_a_source(tmp_path):
    zarr.create_array(tmp_path / "photo.zarr", data=CUBE, chunks=(2, 6, 5))
    (source,) = open_sources(str(tmp_path / "photo.zarr"))
    assert (source.name, source.wavelengths) == ("photo", None)
    np.testing.assert_array_equal(source.read().values, CUBE)


def test_eight_bits_in_three_channels_may_be_a_photograph(tmp_path):
    zarr.create_array(tmp_path / "photo.zarr", data=np.ones((4, 5, 3), np.uint8))
    assert open_sources(str(tmp_path / "photo.zarr"))[0].may_be_encoded


@pytest.mark.parametrize("lost", ["spectra/c.3.0.0", "wavelength/c.0"])
def test_a_result_that_lost_a_chunk_is_refused(tmp_path, monkeypatch, lost):
    monkeypatch.setattr(ZarrWriter, "piece_values", 1)
    path, values = tmp_path / "out.zarr", np.where(np.arange(7)[:, None, None] == 3, np.nan, CUBE)
    ZarrWriter(path, Header(shape=CUBE.shape, dtype=CUBE.dtype, wavelengths=NM), {}).save(values)
    xr.open_zarr(path).to_zarr(tmp_path / "copy.zarr")  # It leaves out the blank chunk.
    for whole in (path, path / "spectra", tmp_path / "copy.zarr"):
        np.testing.assert_array_equal(open_sources(str(whole))[0].read().values, values)
    (path / lost).unlink()
    for read in (open_store, open_sources):
        for named in (path, path / "spectra"):
            with pytest.raises(FastsrError, match=f"{Path(lost).name} is missing"):
                read(str(named))


def test_a_scene_taken_from_a_store_keeps_its_mask(tmp_path):
    store = Path(__file__).with_name("format_1")
    xr.open_zarr(store, group="cube").to_zarr(tmp_path / "saved")
    shutil.copytree(store / "cube", tmp_path / "copied")
    for name in ("saved", "copied"):
        (scene,) = open_store(tmp_path / name).scenes
        np.testing.assert_array_equal(np.isfinite(scaled(scene)[:, 0]), np.arange(80) % 7 > 0)
    (tmp_path / "copied/mask/c.1.0").unlink()
    with pytest.raises(FastsrError, match="missing"):
        open_store(tmp_path / "copied")


def test_a_variable_that_is_not_there_is_refused(tmp_path):
    cube = (("y", "x", "band"), np.ones((4, 5, 6)))
    xr.Dataset({"first": cube, "second": cube}).to_zarr(path := tmp_path / "two.zarr")
    assert [one.variable for one in open_sources(path, Hints(variable="second"))] == ["second"]
    with pytest.raises(FastsrError, match=r"no scene or array called secnod.* second"):
        open_sources(path, Hints(variable="secnod"))
