"""A batch loses nothing that it finished, and passes nothing partial for whole."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import fastsr
from fastsr import FastsrError
from fastsr.batch.writing import Product
from fastsr.io.opening import open_source

RESPONSES = np.random.default_rng(0).random((50, 3))
MAP = np.random.default_rng(1).random((3, 8))


def fit(gain=1):
    return fastsr.fit(
        RESPONSES, gain * RESPONSES @ MAP, wavelengths=range(400, 720, 40), model="lr", method="ls", gamma=0
    )


@pytest.fixture(autouse=True)
def inputs():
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
    assert nothing_is_left_aside()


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
from fastsr.io.outputs import Outputs
publish, lives = Outputs.publish, iter(range(2))
Outputs.publish = lambda *given, **how: os._exit(9) if next(lives, None) is None else publish(*given, **how)
fastsr.apply("model.npz", "in", "out", format=sys.argv[1], workers=1)
"""


def nothing_is_left_aside():
    return all(name.endswith(".jsonl") for name in listing("out/.fastsr"))


@pytest.mark.slow
@pytest.mark.parametrize("format", ["zarr", "envi"])
def test_a_killed_batch_goes_on_where_it_was(format):
    assert subprocess.run([sys.executable, "-c", KILL, format]).returncode == 9
    finished = whole()
    result = apply(format=format)
    assert (len(finished), stems(result.kept), len(result.written), whole()) == (2, finished, 2, "abcd")
    assert nothing_is_left_aside()


@contextmanager
def before_block(number, action):
    """Call ``action`` before each block from this one on is written."""
    pack = Product.pack
    blocks = itertools.count()

    def acting(*arguments):
        if next(blocks) >= number:
            action()
        return pack(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Product, "pack", acting)
        yield


@contextmanager
def disk_that_fills_after(blocks):
    def refuse():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with before_block(blocks, refuse), pytest.raises(FastsrError, match=r"out.*No space left"):
        yield


@pytest.mark.parametrize("format", ["npy", "envi", "tiff", "mat"])
def test_a_full_disk_stops_the_batch(format):
    with disk_that_fills_after(2):
        apply(format=format, workers=1)
    assert whole() == "ab"
    assert nothing_is_left_aside()
    assert (stems(apply(format=format).kept), whole()) == ("ab", "abcd")


@pytest.mark.parametrize("format", ["zarr", "envi"])
def test_force_loses_nothing_to_a_full_disk_or_a_bad_input(format):
    apply(format=format)
    with disk_that_fills_after(0):
        apply(model=fit(2), format=format, force=True)
    assert whole() == "abcd"
    Path("in/a.npy").rename("a.npy")
    Path("in/a.npy").write_bytes(b"lost")
    assert stems(apply(format=format, force=True).failed) == "a"
    Path("a.npy").replace("in/a.npy")
    assert whole() == "abcd"


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize(
    "change", [lambda: shutil.copy("in/b.npy", "in/a.npy"), lambda: os.truncate("in/a.npy", 999)]
)
def test_an_input_that_changes_while_it_is_read_is_named_and_skipped(monkeypatch, change, workers):
    monkeypatch.setattr("fastsr.batch.tasks.BLOCK_VALUES", 1)
    monkeypatch.setattr("fastsr.io.formats.base.FormatWriter.piece_values", 1000)
    with before_block(1, change):
        result = apply("in/[ab].npy" if workers == 1 else "in/a.npy", workers=workers)
    (failure,) = result.failed.values()
    assert "a.npy changed while it was read" in failure
    assert whole() == ("b" if workers == 1 else "")
    assert nothing_is_left_aside() if workers == 1 else not Path("out").exists()


def test_small_inputs_that_share_a_task_fail_and_finish_apart():
    for i in range(40):
        np.save(f"in/x{i:02}.npy", np.full((2, 2, 5 if i == 3 else 3), i / 40))
    Path("in/x01.npy").write_bytes(b"lost")
    with disk_that_fills_after(7):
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
        with pytest.raises(FastsrError, match="cannot be written: File too large"):
            apply(format=format)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not Path("out").exists()
