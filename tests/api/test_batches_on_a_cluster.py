"""The commands that read and write files, on a worker in another process and another folder."""

import numpy as np
import pytest
from distributed import LocalCluster
from numpy.testing import assert_array_equal
from published import NM, cube, save_bands, save_envi, save_icvl

import fastsr
from fastsr.io.opening import open_source
from fastsr.store.reader import open_store


@pytest.fixture(scope="module")
def address():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(autouse=True)
def cubes(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_bands(tmp_path / "in/a", cube(), numbers=range(400, 701, 10))
    save_envi(tmp_path / "in/b.img", cube(seed=1))
    save_icvl(tmp_path / "in/c.mat", cube(seed=2))


def test_ingest_gives_the_same_store(address, run):
    run("ingest", "in", "--store", "far.zarr", "--scheduler", address)
    fastsr.ingest("in", "near.zarr")
    far, near = (open_store(path).scenes for path in ("far.zarr", "near.zarr"))
    assert [(s.name, s.fingerprint, s.levels) for s in far] == [
        (s.name, s.fingerprint, s.levels) for s in near
    ]
    assert_array_equal(far[2].read(0).spectra, cube(seed=2).reshape(-1, 31))


def test_ingest_names_a_damaged_source_and_keeps_the_rest(address, run, tmp_path):
    (tmp_path / "in/a/b550.png").write_bytes(b"lost")
    assert "b550.png" in run("ingest", "in", "--store", "s.zarr", "--scheduler", address, status=1).output
    assert [scene.name for scene in open_store("s.zarr").scenes] == ["b", "c"]


def test_a_worker_that_cannot_see_the_store_says_so(address, run, tmp_path):
    store = f"memory://{tmp_path.name}/s.zarr"
    assert "cannot be seen" in run("ingest", "in", "--store", store, "--scheduler", address, status=1).output


@pytest.mark.parametrize("format", ["zarr", "envi"])
def test_simulate_and_apply_give_the_same_spectra(address, run, tmp_path, format):
    fastsr.ingest("in", "s.zarr")
    model = fastsr.train("s.zarr", model="lr", method="ls")
    model.save("m.npz")
    run("simulate", "--store", "s.zarr", "-o", "pictures", "--format", "npy", "--scheduler", address)
    (tmp_path / "pictures/broken.png").write_bytes(b"lost")
    command = ("apply", "m.npz", "pictures", "-o", "out", "--format", format, "--scheduler", address)
    assert "broken.png" in run(*command, status=1).stderr
    kept = fastsr.apply(model, "pictures", "out", format=format).kept
    for name, path in zip("abc", kept, strict=True):
        assert_array_equal(open_source(path).read().values, model.apply(np.load(f"pictures/{name}.npy")))
        assert_array_equal(open_source(path).wavelengths, NM)


@pytest.mark.parametrize(
    "options",
    [
        {"format": "envi", "intervals": 0.9, "white": "auto"},
        {"render": "prophoto", "channel_order": "3,2,1"},
        {"bands": "450,550", "format": "mat"},
        {"regions": "places.csv", "intervals": 0.9},
    ],
)
def test_one_pictures_products_are_the_same_bytes(address, tmp_path, options):
    spectra = np.random.default_rng(0).uniform(0.3, 0.6, (120, 100, 31))
    model = fastsr.fit(None, spectra[:4], NM, model="lr", method="ls")
    np.save("picture.npy", model.respond(spectra))
    (tmp_path / "places.csv").write_text("a,5,5,4\nb,100,50,30\n")
    for folder, where in (("far", {"scheduler": address}), ("near", {"workers": 1})):
        assert fastsr.apply(model, "picture.npy", folder, **options, **where).written
    far, near = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("picture.*")}
        for folder in (tmp_path / "far", tmp_path / "near")
    )
    assert far == near
