import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from small_stores import add, source

from fastsr import FastsrError
from fastsr.io.opening import open_sources
from fastsr.store import grid
from fastsr.store.reader import open_store
from fastsr.store.source_scene import SourceScene
from fastsr.store.writer import open_writer

NM = np.arange(400.0, 450, 10)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(grid, "CHUNK_PIXELS", 40)


def cube(shape=(11, 9), dtype="uint16", seed=0):
    return (np.random.default_rng(seed).random((*shape, len(NM))) * 250).astype(dtype)


def make(path, cubes, wavelengths=NM, **options):
    with open_writer(path, wavelengths, list(cubes), **options) as writer:
        for name, values in cubes.items():
            add(writer, source(name, values))
    return path


def pixels(scene, layer="spectra"):
    return np.concatenate([getattr(scene.read(i), layer).copy() for i in range(scene.chunks)])


@pytest.mark.parametrize("dtype", ["uint8", ">u2", "int16", "float16", "float32", "float64"])
@pytest.mark.parametrize("shape", [(11, 9), (3, 101), (1, 1)])
def test_values_come_back_from_our_reader_and_from_xarray(tmp_path, dtype, shape):
    values = np.asfortranarray(cube(shape, dtype))
    path = make(tmp_path / "s.zarr", {"a [1]": values})
    (scene,) = open_store(path).scenes
    np.testing.assert_array_equal(pixels(scene), values.reshape(-1, 5))
    sizes = [len(scene.read(i).spectra) for i in range(scene.chunks)]
    assert [scene.read(i).start for i in range(scene.chunks)] == np.cumsum([0, *sizes[:-1]]).tolist()
    outside = xr.open_zarr(path, group="a [1]", chunks=None)
    np.testing.assert_array_equal(outside.spectra.transpose("y", "x", "wavelength"), values)
    np.testing.assert_array_equal(outside.wavelength, NM)
    with open_sources(str(path))[0].open() as read:
        np.testing.assert_array_equal(read(shape[0] // 3, 99).values, values[shape[0] // 3 :])


@pytest.mark.parametrize("shape", [(21, 9), (90, 1)])
def test_threads_write_responses_and_masks(tmp_path, shape):
    values, responses = cube(shape), cube(shape, "uint8", 1)[..., :3]
    mask = values[..., 0] > 60
    with open_writer(tmp_path, NM, ["a"], channels=3, quantity="reflectance") as writer:
        spectra = source("a", values, mask, scale=255, is_table=shape[1] == 1)
        add(writer, spectra, source("a", responses, scale=250), threads=3)
    store = open_store(tmp_path)
    scene = pickle.loads(pickle.dumps(store.scenes[0]))
    assert (store.channels, store.quantity, scene.is_table) == (3, "reflectance", shape[1] == 1)
    np.testing.assert_array_equal(pixels(scene, "responses"), responses.reshape(-1, 3))
    np.testing.assert_array_equal(pixels(scene, "mask"), mask.ravel())
    assert scene.levels.peak == values[mask].max() / 255
    assert scene.levels.response_peak == responses[mask].max() / 250
    np.testing.assert_array_equal(xr.open_datatree(tmp_path, engine="zarr")["a"].mask, mask.squeeze())


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_the_bytes_that_noise_leaves_unused_take_no_room(tmp_path, monkeypatch, dtype):
    monkeypatch.setattr(grid, "CHUNK_PIXELS", 10_000)
    values = cube((100, 100), "uint8").astype(dtype)
    assert (make(tmp_path, {"a": values}) / "a/spectra/c.0.0.0").stat().st_size < 0.55 * values.nbytes


def test_values_that_fill_sixteen_bits_come_back_too(tmp_path):
    values = cube() * 262
    with open_writer(tmp_path, NM, ["a"]) as writer:
        add(writer, source("a", values, scale=65535))
    np.testing.assert_array_equal(pixels(open_store(tmp_path).scenes[0]), values.reshape(-1, 5))
    np.testing.assert_array_equal(xr.open_zarr(tmp_path, group="a").spectra, values)


def test_scenes_are_added_later_and_replaced_only_by_force(tmp_path):
    make(tmp_path, {"b": cube()})
    make(tmp_path, {"a": cube((4, 5))})
    before = [scene.fingerprint for scene in open_store(tmp_path).scenes]
    with pytest.raises(FastsrError, match="--force"):
        make(tmp_path, {"b": cube(seed=1)})
    make(tmp_path, {"b": cube(seed=1)}, force=True)
    a, b = open_store(tmp_path).scenes
    assert (a.fingerprint == before[0], b.fingerprint == before[1]) == (True, False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b", "zarr.json"]


def test_other_bands_never_cost_a_scene_that_was_not_named(tmp_path):
    make(tmp_path, {"a": cube(), "b": cube()}, quantity="radiance")
    with pytest.raises(FastsrError, match="other wavelengths"):
        make(tmp_path, {"a": cube()}, NM + 20, force=True)
    with pytest.raises(FastsrError, match="holds radiance"):
        make(tmp_path, {"c": cube()}, quantity="reflectance")
    assert len(open_store(tmp_path).scenes) == 2
    make(tmp_path, {"a": cube(), "b": cube()}, NM + 20, force=True)
    assert open_store(tmp_path).wavelengths[0] == 420


def test_force_leaves_other_folders_alone(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(FastsrError, match="not a fastsr store"):
        make(tmp_path, {"a": cube()}, force=True)
    store = make(tmp_path / "s", {"a": cube()})
    (store / "notes").mkdir()
    with pytest.raises(FastsrError, match="not a scene"):
        make(store, {"notes": cube()}, force=True)
    with pytest.raises(FastsrError, match="cannot be the name"):
        make(store, {"../thesis.tex": cube()}, force=True)
    assert (tmp_path / "thesis.tex").read_text() == "years of work"


@pytest.mark.parametrize(("old", "new"), [("Leaf", "leaf"), ("\u00e9", "e\u0301"), ("leaf", "leaf.")])
def test_names_that_some_disks_take_for_one_are_refused_on_all(tmp_path, old, new):
    make(tmp_path, {old: cube()})
    with pytest.raises(FastsrError, match="the same name"):
        make(tmp_path, {new: cube(seed=1)}, force=True)
    np.testing.assert_array_equal(pixels(open_store(tmp_path).scenes[0]), cube().reshape(-1, 5))


def test_one_writer_at_a_time_and_no_reader_meanwhile(tmp_path):
    with open_writer(make(tmp_path, {"a": cube()}), NM, []):
        with pytest.raises(FastsrError, match="Another fastsr"):
            make(tmp_path, {"b": cube()})
        with pytest.raises(FastsrError, match="half-written"):
            open_store(tmp_path)
    assert len(open_store(tmp_path).scenes) == 1


def test_an_interruption_before_any_scene_leaves_things_as_they_were(tmp_path):
    for path in (tmp_path / "new", make(tmp_path / "old", {"a": cube()})):
        with pytest.raises(KeyboardInterrupt), open_writer(path, NM, ["b"]) as writer:
            writer.prepare(SourceScene.of(source("b", cube()))).write()
            raise KeyboardInterrupt
    assert not (tmp_path / "new").exists()
    assert [scene.name for scene in open_store(tmp_path / "old").scenes] == ["a"]


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    dtype=st.sampled_from(["uint8", "uint16", "int32", "float32", "float64"]),
    chunk=st.integers(1, 60),
    order=st.sampled_from("CF"),
)
def test_a_scene_depends_neither_on_its_chunks_nor_on_threads_or_layout(
    tmp_path_factory, shape, dtype, chunk, order
):
    values = cube(shape, dtype)
    mask = values[..., 0] > 60

    def written(values, pixels, threads):
        path = tmp_path_factory.mktemp("store")
        with pytest.MonkeyPatch.context() as patch, open_writer(path, NM, ["a"]) as writer:
            patch.setattr(grid, "CHUNK_PIXELS", pixels)
            add(writer, source("a", values, mask), threads=threads)
        return open_store(path).scenes[0]

    scene = written(np.asarray(values, order=order), chunk, 3)
    np.testing.assert_array_equal(pixels(scene), values.reshape(-1, 5))
    np.testing.assert_array_equal(pixels(scene, "mask"), mask.ravel())
    assert scene.fingerprint == written(values, chunk, 1).fingerprint
    assert scene.levels == written(values, 1000, 1).levels


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 4
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (lambda path: path.unlink(), "is missing"),
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "fails its checksum"),
        (flip, "fails its checksum"),
        (lambda path: shutil.copy(path.with_name("c.0.0.0"), path), "is not the one"),
    ],
)
def test_a_damaged_chunk_is_named(tmp_path, harm, cause):
    harm(make(tmp_path, {"a": cube()}) / "a/spectra/c.1.0.0")
    with pytest.raises(FastsrError, match=f"a/spectra/c.1.0.0 {cause}"):
        pixels(open_store(tmp_path).scenes[0])


def test_stores_that_cannot_be_opened(tmp_path):
    with pytest.raises(FastsrError, match="no store at"):
        open_store(tmp_path / "typo")
    with pytest.raises(FastsrError, match="not a zarr store"):
        open_store(tmp_path)
    root = make(tmp_path, {"a": cube()}) / "zarr.json"
    document = json.loads(root.read_text())
    document["attributes"]["fastsr_store"]["format"] += 1
    root.write_text(json.dumps(document))
    with pytest.raises(FastsrError, match="Upgrade fastsr"):
        open_store(tmp_path)
    root.write_text(root.read_text()[:99])
    with pytest.raises(FastsrError, match="damaged"):
        open_store(tmp_path)


@pytest.mark.parametrize("written_by", ["this version", "0.2.0"])
def test_no_flipped_bit_in_the_root_changes_a_number(tmp_path, written_by):
    def facts():
        store = open_store(tmp_path)
        return [store.wavelengths.tolist(), *((scene.name, scene.record()) for scene in store.scenes)]

    if written_by == "0.2.0":
        shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    else:
        make(tmp_path, {"a": cube()})
    root = tmp_path / "zarr.json"
    content, whole, refused = root.read_bytes(), facts(), 0
    for place in range(0, len(content), 3):
        root.write_bytes(content[:place] + bytes([content[place] ^ 1 << place % 7]) + content[place + 1 :])
        try:
            assert facts() == whole
        except FastsrError:
            refused += 1
    assert refused > len(content) / 10


def test_a_scene_finds_its_store_from_anywhere_or_says_that_it_cannot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (scene,) = open_store(make("s", {"a": cube()})).scenes
    monkeypatch.chdir(tmp_path.parent)
    assert len(pixels(scene)) == 99
    (tmp_path / "s").rename(tmp_path / "elsewhere")
    with pytest.raises(FastsrError, match="cannot be seen from"):
        scene.read(0)


def test_a_store_behind_a_url(tmp_path):
    url = f"memory://{tmp_path.name}/s.zarr"
    make(url, {"a": cube(), "b": cube()})
    make(url, {"a": cube((3, 3), seed=2)}, force=True)
    np.testing.assert_array_equal(pixels(open_store(url).scenes[0]), cube((3, 3), seed=2).reshape(-1, 5))
    np.testing.assert_array_equal(xr.open_zarr(url, group="b").spectra, cube())
