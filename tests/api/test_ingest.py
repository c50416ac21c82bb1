import json
import os
import shutil
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from published import NM, cube, save_bands, save_envi, save_icvl, save_v73

import fastsr
from fastsr import FastsrError
from fastsr.optics import srgb
from fastsr.store.folder import LocalFolder
from fastsr.store.reader import open_store

BANDS = ("--wavelengths", "400:700:10")


@pytest.fixture(autouse=True)
def three_cubes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    for seed, name in enumerate("abc"):
        np.save(f"in/{name}.npy", cube(seed=seed))


def stored(layer="spectra", index=0):
    scene = open_store("s.zarr").scenes[index]
    values = np.concatenate([getattr(scene.read(i), layer).copy() for i in range(scene.chunks)])
    return values.reshape(*scene.shape, -1)


def test_scenes_are_kept_added_and_replaced_only_by_force(run):
    assert "--wavelengths" in run("ingest", "in", "--store", "s.zarr", status=1).output
    run("ingest", "in/a.npy", "--store", "s.zarr", *BANDS)
    done = json.loads(run("ingest", "in", "--store", "s.zarr", *BANDS, "--json").stdout)
    assert (done["added"], done["kept"], stored().dtype) == (["b", "c"], ["a"], np.uint16)
    np.save("in/a.npy", cube(dtype="float64", seed=9))
    assert "--force" in run("ingest", "in", "--store", "s.zarr", *BANDS, status=1).output
    run("ingest", "in/a.npy", "--store", "s.zarr", *BANDS, "--force")
    assert_array_equal(stored(), cube(dtype="float32", seed=9), strict=True)
    assert "400:700:10 nm" in run("info", "s.zarr").stdout
    assert json.loads(run("info", "in/a.npy", "--json").stdout)["shape"] == [6, 9, 31]


def test_the_layout_is_printed_and_quantities_do_not_mix(run, tmp_path):
    save_icvl(tmp_path / "x.mat", cube())
    save_bands(tmp_path / "y_ms", cube(), "y_ms_{:02}.png")
    output = run("ingest", "x.mat", "y_ms", "--store", "s.zarr", status=1).output
    assert "reflectance" in output and "radiance" in output
    assert "turned upright; 6 x 9 x 31" in run("ingest", "x.mat", "--store", "s.zarr").stderr
    assert_array_equal(stored(), cube())


@pytest.mark.parametrize("resample", [None, "410:690:20"])
def test_bad_bands_are_dropped_and_a_missing_unit_is_one_remark(run, tmp_path, monkeypatch, resample):
    monkeypatch.setattr("fastsr.store.grid.CHUNK_PIXELS", 20)
    monkeypatch.setattr("fastsr.store.ingest.resampling.READ_VALUES", 1)
    good = (NM < 490) | (NM > 530)
    values = np.where(good, cube()[..., :1], np.nan).astype("f4")
    values[2, 3] = -1
    extra = f"data ignore value = -1\nbbl = {{{','.join(map(str, good * 1))[::-1]}}}"
    save_envi(tmp_path / "x.img", values[..., ::-1], extra=extra, wavelengths=NM[::-1])
    options = ("--resample", resample) if resample else ()
    assert run("ingest", "x.img", "x.hdr", "--store", "s.zarr", *options).stderr.count("unit") == 1
    assert open_store("s.zarr").wavelengths.tolist() == [nm for nm in NM[good] if not resample or nm % 20]
    assert_allclose(stored(), np.broadcast_to(values[..., :1], stored().shape), rtol=1e-6)
    assert np.argwhere(~stored("mask")).tolist() == [[2, 3, 0]]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"resample": "380:700:10"}, "extrapolated"),
        ({"wavelengths": "400:690:10"}, "31 bands"),
        ({"scale": 0}, "positive"),
        ({"responses": "in/a.npy"}, "no responses called b"),
    ],
)
def test_mistakes_leave_no_store(tmp_path, keywords, cause):
    with pytest.raises(FastsrError, match=cause):
        fastsr.ingest("in", "s.zarr", **{"wavelengths": NM} | keywords)
    assert not (tmp_path / "s.zarr").exists()


def test_pictures_pair_by_name_and_are_stored_linear(tmp_path):
    photo = cube((6, 9, 3), "uint8")
    for name in ("a_RGB", "b", "c", "d"):
        Image.fromarray(photo).save(f"in/{name}.png")
    keywords = {"wavelengths": NM, "responses": "in"}
    with pytest.raises(FastsrError, match=r"d\.png has no spectra"):
        fastsr.ingest("in", "s.zarr", **keywords)
    np.save("in/d.npy", cube((6, 8, 31)))
    with pytest.raises(FastsrError, match=r"6 x 9 pixels, but .* 6 x 8"):
        fastsr.ingest("in", "s.zarr", **keywords)
    np.save("in/d.npy", cube())
    with pytest.raises(FastsrError, match="--encoding"):
        fastsr.ingest("in", "s.zarr", **keywords)
    fastsr.ingest("in", "s.zarr", encoding="srgb", **keywords)
    assert_allclose(stored("responses"), srgb.decode(photo / 255), rtol=1e-6)


def test_the_jpegs_of_arad_are_linear(tmp_path):
    save_v73(tmp_path / "x.mat", cube=cube().T / 4096, bands=NM[None], norm_factor=[[1.0]])
    Image.fromarray(cube((6, 9, 3), "uint8")).save("x.jpg")
    fastsr.ingest("x.mat", "s.zarr", responses="x.jpg")
    assert_array_equal(stored("responses"), Image.open("x.jpg"))


def test_tables_pair_by_row_and_percent_is_never_guessed():
    spectra, responses = np.split(np.random.default_rng(0).random((9, 35)), [31], axis=1)
    np.savetxt("x.txt", 100 * spectra)
    np.savetxt("y.csv", responses, delimiter=",")
    np.savetxt("short.csv", responses[1:], delimiter=",")
    with pytest.raises(FastsrError, match="percent"):
        fastsr.ingest("x.txt", "s.zarr", wavelengths=NM)
    with pytest.raises(FastsrError, match=r"8 samples, but .* 9 samples"):
        fastsr.ingest("x.txt", "s.zarr", wavelengths=NM, scale=100, responses="short.csv")
    fastsr.ingest("x.txt", "s.zarr", wavelengths=NM, quantity="reflectance", responses="y.csv")
    assert_allclose(stored()[:, 0] / open_store("s.zarr").scenes[0].scale, spectra, rtol=1e-14)
    assert_array_equal(stored("responses")[:, 0], responses)


def test_named_channels_are_stored_in_one_order():
    spectra, responses = np.split(np.random.default_rng(0).random((9, 35)), [31], axis=1)
    names = np.array(["uv", "cyan", "amber", "nir"])

    def save(scene, order, names=names):
        np.save(f"{scene}.npy", spectra)
        np.savetxt(f"{scene}.csv", responses[:, order], delimiter=",", header=",".join(names[order]))

    for scene, order in zip("xyz", ([0, 1, 2, 3], [3, 1, 0, 2], [1, 0, 3, 2]), strict=True):
        save(scene, order)
    for scenes in ("[xy]", "z"):
        fastsr.ingest(f"{scenes}.npy", "s.zarr", wavelengths=NM, responses=f"{scenes}.csv")
    for index in range(3):
        assert_array_equal(stored("responses", index)[:, 0], responses)
    fastsr.train("s.zarr", model="lr", method="ls", gamma=0).save("m.npz")
    assert fastsr.load("m.npz").channel_names == tuple(names)
    save("w", [0, 1, 2, 3], np.char.add(names, "2"))
    with pytest.raises(FastsrError, match="has the channels uv, cyan, amber, nir"):
        fastsr.ingest("w.npy", "s.zarr", wavelengths=NM, responses="w.csv")


def test_samples_whose_names_contradict_their_order_are_refused(tmp_path):
    (tmp_path / "x.csv").write_text("name,400nm,500nm\nsky,0.1,0.2\nskin,0.3,0.4\nleaf,0.5,0.7\n")
    (tmp_path / "y.csv").write_text("name,R,G,B\nskin,0.1,0.2,0.1\nsky,0.3,0.4,0.2\nlaef,0.5,0.7,0.3\n")
    with pytest.raises(FastsrError, match="sample sky is in different rows"):
        fastsr.ingest("x.csv", "s.zarr", responses="y.csv")


def test_a_bad_source_is_named_and_the_rest_finish():
    np.save("in/b.npy", np.full((6, 9, 31), np.nan))
    with pytest.raises(FastsrError, match=r"b\.npy has no valid pixel"):
        fastsr.ingest("in", "s.zarr", wavelengths=NM)
    assert [scene.name for scene in open_store("s.zarr").scenes] == ["a", "c"]


def test_another_file_of_the_same_name_size_and_time_is_noticed_and_a_copy_is_kept(tmp_path):
    values = cube((60, 90, 31))
    np.save("in/a.npy", values)
    fastsr.ingest("in", "s.zarr", wavelengths=NM)
    shutil.copytree("in", "copy", copy_function=shutil.copy)
    assert fastsr.ingest("copy", "s.zarr", wavelengths=NM).kept == ["a", "b", "c"]
    about = (tmp_path / "copy/a.npy").stat()
    values[10, 0, 0] += 1
    np.save("other.npy", values)
    os.utime("other.npy", ns=(about.st_atime_ns, about.st_mtime_ns))
    (tmp_path / "other.npy").replace("copy/a.npy")
    with pytest.raises(FastsrError, match=r"has another scene a\. .*--force"):
        fastsr.ingest("copy", "s.zarr", wavelengths=NM)
    assert_array_equal(stored(), np.load("in/a.npy"))


@pytest.mark.parametrize(
    "change", [lambda path: np.save(path, cube(seed=9)), lambda path: os.truncate(path, 200)]
)
def test_a_source_that_changes_while_it_is_read_is_named_and_skipped(monkeypatch, change):
    def put(folder, key, *parts, real=LocalFolder.put):
        real(folder, key, *parts)
        if key.endswith("b/spectra/c.0.0.0"):
            change("in/b.npy")

    monkeypatch.setattr("fastsr.store.grid.CHUNK_PIXELS", 20)
    monkeypatch.setattr(LocalFolder, "put", put)
    with pytest.raises(FastsrError, match=r"b\.npy changed while it was read"):
        fastsr.ingest("in", "s.zarr", wavelengths=NM, workers=1)
    assert [scene.name for scene in open_store("s.zarr").scenes] == ["a", "c"]


def test_one_scale_never_overrides_the_different_scales_of_other_files(tmp_path):
    np.save("x.npy", cube().astype("int16"))
    save_envi(tmp_path / "y.img", cube(), extra="reflectance scale factor = 4000")
    with pytest.raises(FastsrError, match=r"x\.npy has none, and .*y\.hdr has 4000"):
        fastsr.ingest(["x.npy", "y.hdr"], "s.zarr", wavelengths=NM, scale=10_000)
    fastsr.ingest(["x.npy", "y.hdr"], "s.zarr", wavelengths=NM, scale=4000)


@pytest.mark.parametrize(
    ("value", "keywords", "cause"),
    [
        (1, {"scale": 1e-320}, "--scale must"),
        (1e20, {"scale": 1e-20}, r"1e\+40 times its full scale"),
        (1e60, {}, "too large"),
        (1e60, {"resample": "405:695:10"}, "too large"),
    ],
)
def test_values_beyond_single_precision_are_refused(value, keywords, cause):
    values = np.zeros((6, 9, 31))
    values[0, 0] = value
    np.save("x.npy", values)
    with pytest.raises(FastsrError, match=cause):
        fastsr.ingest("x.npy", "s.zarr", wavelengths=NM, **keywords)


@pytest.mark.parametrize("format", ["envi", "tiff", "mat", "csv", "zarr"])
def test_the_results_of_apply_come_back_with_their_wavelengths(format):
    spectra = cube() / 4096
    model = fastsr.fit(spectra[..., ::14], spectra, wavelengths=NM, model="lr", method="ls")
    model.save("m.npz")
    np.save("x.npy", spectra[..., ::14])
    fastsr.apply("m.npz", "x.npy", "out", format=format)
    assert fastsr.ingest("out", "s.zarr").wavelengths == NM.tolist()
    assert_allclose(stored().reshape(6, 9, 31), model.apply(spectra[..., ::14]), atol=1e-5)
    assert fastsr.info("m.npz")["kind"] == "model"


def test_a_write_that_the_system_cuts_short_costs_no_finished_scene():
    resource = pytest.importorskip("resource")
    fastsr.ingest("in", "s.zarr", wavelengths=NM)
    np.save("in/d.npy", cube((60, 90, 31)))
    fastsr.ingest("in/d.npy", "warm.zarr", wavelengths=NM)  # Compiling writes files too.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(FastsrError, match="run the same command again"):
            fastsr.ingest("in", "s.zarr", wavelengths=NM)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [scene.name for scene in open_store("s.zarr").scenes] == ["a", "b", "c"]
    assert fastsr.ingest("in", "s.zarr", wavelengths=NM).added == ["d"]


def test_a_large_envi_cube_streams_in_little_memory(tmp_path):
    header = save_envi(tmp_path / "x.img", cube(), extra="lines = 2000\nsamples = 2000")
    os.truncate("x.img", size := 2000 * 2000 * 31 * 2)
    fastsr.ingest(save_envi(tmp_path / "warm.img", cube((30, 30, 31))), "warm.zarr")
    tracemalloc.start()
    try:
        fastsr.ingest(header, "s.zarr", workers=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 4
    assert open_store("s.zarr").scenes[0].shape == (2000, 2000)


def test_hundreds_of_single_pixels(tmp_path):
    (tmp_path / "many").mkdir()
    pixels = cube((200, 1, 1, 31))
    for i, pixel in enumerate(pixels):
        np.save(f"many/{i:03}.npy", pixel)
    fastsr.ingest("many", "s.zarr", wavelengths=NM)
    found = [scene.read(0).spectra.copy() for scene in open_store("s.zarr").scenes]
    assert_array_equal(found, pixels[:, 0])
