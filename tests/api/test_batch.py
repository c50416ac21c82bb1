"""A batch loses nothing that it finished, and passes nothing partial for whole."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.writers.flat import FlatCanvas

RESPONSES = np.random.default_rng(0).random((50, 3))
MAP = np.random.default_rng(1).random((3, 8))


def fit(gain=1):
    return fastsr.fit(
        RESPONSES, gain * RESPONSES @ MAP, wavelengths=range(400, 720, 40), model="lr", method="ls", gamma=0
    )


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for i, name in enumerate("abcd"):
        np.save(f"in/{name}.npy", np.random.default_rng(i).random((40, 30, 3)))
    fit().save("model.npz")


def apply(inputs="in", output="out", model="model.npz", format="npy", **options):
    return fastsr.apply(model, inputs, output, format=format, **options)


def listing(folder):
    return [path.name for path in Path(folder).iterdir()]


def stems(paths):
    return "".join(sorted(Path(path).stem for path in paths))


def whole(pattern="[a-d].*"):
    """The outputs that a reader would find, each checked."""
    paths = [path for path in Path("out").glob(pattern) if path.suffix != ".img"]
    for path in paths:
        np.testing.assert_allclose(
            open_source(path).read().values, np.load(f"in/{path.stem}.npy") @ MAP, rtol=1e-4
        )
    return stems(paths)


def test_bad_inputs_are_named_and_the_rest_finish(run):
    Path("in/broken.png").write_bytes(b"\x89PNG not really")
    Path("in/short.npy").write_bytes(Path("in/a.npy").read_bytes()[:999])
    np.save("in/five.npy", np.ones((9, 8, 5)))
    with Path("in/absurd.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 10**9, 3)}
        )
    result = run("apply", "model.npz", "in", "-o", "out", status=1)
    assert all(word in result.stderr for word in ("broken.png", "short.npy", "absurd.npy", "has 5 channels"))
    assert whole("*.zarr") == "abcd"
    assert listing("out/.fastsr") == ["ledger.jsonl"]


@pytest.mark.parametrize(("format", "part"), [("npy", "b.npy"), ("envi", "b.hdr"), ("envi", "b.img")])
def test_a_second_run_does_only_what_is_missing(format, part):
    apply(format=format)
    Path("out", part).unlink()
    result = apply(format=format)
    assert (stems(result.written), stems(result.kept), whole()) == ("b", "acd", "abcd")


def test_other_outputs_are_never_taken_for_finished():
    apply()
    for other in ({"model": fit(2)}, {"scale": 2}, {"bits": 16}):
        with pytest.raises(FastsrError, match="another model or with other options"):
            apply(**other)
    np.save("in/a.npy", np.zeros((40, 31, 3)))
    os.truncate("out/b.npy", 200)
    result = apply()
    assert (stems(result.failed), stems(result.kept)) == ("ab", "cd")
    assert Path("out/b.npy").stat().st_size == 200
    assert stems(apply(force=True).written) == whole() == "abcd"


def test_force_replaces_only_our_folders():
    apply("in/[ab].npy", format="zarr")
    Path("out/c.zarr").mkdir()
    Path("out/c.zarr/zarr.json").write_text('{"attributes": {}}')
    Path("out/a.zarr/spectra/c.0.0.0").unlink()
    assert stems(apply(format="zarr").failed) == "ac"
    assert stems(apply(format="zarr", force=True).failed) == "c"
    assert (whole("[abd].*"), listing("out/c.zarr")) == ("abd", ["zarr.json"])


def test_an_input_is_never_overwritten():
    Path("link").symlink_to("in")
    before = Path("in/a.npy").read_bytes()
    for inputs, output in (("in", "in"), ("in/a.npy", "link"), ("link/a.npy", "in")):
        with pytest.raises(FastsrError, match="would replace the input"):
            apply(inputs, output, force=True)
    assert Path("in/a.npy").read_bytes() == before


def test_outputs_beside_their_inputs_are_not_inputs():
    for output, format in (("in", "tiff"), ("in/spectra", "npy")):
        apply(output=output, format=format)
        result = apply("in/*.npy" if format == "npy" else "in", output, format=format)
        assert (stems(result.kept), result.failed, result.written) == ("abcd", {}, [])
        for path in result.kept:
            Path(path).unlink()


def test_inputs_of_one_name_get_outputs_of_their_own():
    Path("in/more").mkdir()
    Path("in/d.npy").rename("in/more/A.npy")
    np.savez("in/b.npz", np.load("in/c.npy"))
    names = sorted(Path(path).stem for path in apply().written)
    assert names == ["a", "b-npy", "b-npz", "c", "more-A"]
    np.testing.assert_array_equal(np.load("out/b-npz.npy"), np.load("out/c.npy"))


KILL = """
import os, sys, fastsr
from fastsr.batch.reconstruction import Reconstruction
owner, name, calls = {"rename": (os, "replace", 5), "write": (Reconstruction, "_write_block", 2)}[sys.argv[1]]
original, lives = getattr(owner, name), iter(range(calls))
setattr(owner, name, lambda *a: os.kill(os.getpid(), 9) if next(lives, None) is None else original(*a))
fastsr.apply("model.npz", "in", "out", format=sys.argv[2], workers=1)
"""


@pytest.mark.parametrize(("moment", "format"), [("write", "zarr"), ("rename", "envi")])
def test_a_killed_batch_goes_on_where_it_was(moment, format):
    apply(output="warm", format=format)  # Compiling renames files too.
    assert subprocess.run([sys.executable, "-c", KILL, moment, format]).returncode == -9
    finished = whole()
    result = apply(format=format)
    assert (len(finished), stems(result.kept), len(result.written), whole()) == (2, finished, 2, "abcd")
    assert listing("out/.fastsr") == ["ledger.jsonl"]


@contextmanager
def disk_that_fills_after(writes, monkeypatch):
    put, room = FlatCanvas.put, iter(range(writes))

    def put_until_full(self, offset, values):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        put(self, offset, values)

    with monkeypatch.context() as patch, pytest.raises(FastsrError, match="No space left"):
        patch.setattr(FlatCanvas, "put", put_until_full)
        yield


@pytest.mark.parametrize("format", ["npy", "envi", "tiff", "mat"])
def test_a_full_disk_stops_the_batch(monkeypatch, format):
    with disk_that_fills_after(2, monkeypatch):
        apply(format=format, workers=1)
    finished = whole()
    assert len(finished) == 2
    assert all(name.endswith(".jsonl") for name in listing("out/.fastsr"))
    assert (stems(apply(format=format).kept), whole()) == (finished, "abcd")


def test_small_inputs_that_share_a_task_fail_and_finish_apart(monkeypatch):
    for i in range(40):
        np.save(f"in/x{i:02}.npy", np.full((2, 2, 5 if i == 3 else 3), i / 40))
    Path("in/x01.npy").write_bytes(b"lost")
    with disk_that_fills_after(7, monkeypatch):
        apply("in/x*", workers=1)
    finished = whole("x*")
    result = apply("in/x*", workers=1)
    assert (stems(result.kept), len(result.kept), stems(result.failed)) == (finished, 7, "x01x03")
    assert whole("x*").count("x") == 38


@pytest.mark.parametrize("format", ["zarr", "npy", "envi", "tiff", "mat", "csv"])
def test_a_write_that_the_system_cuts_short_leaves_nothing(format):
    resource = pytest.importorskip("resource")
    apply(output="warm", format=format)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (38_000, limits[1]))
    try:
        result = apply(format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (stems(result.failed), listing("out")) == ("abcd", [".fastsr"])
