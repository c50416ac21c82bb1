"""A failure at any step of a command leaves each scene, output and model old or new, and whole.

A step is a call that changes the disk. A full disk fails that call. A kill leaves the disk as it is then.
"""

import errno
import io
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from published import NM, cube

import fastsr
from fastsr import FastsrError
from fastsr.engine import executor
from fastsr.store.reading import open_store


@pytest.fixture(autouse=True)
def three_cubes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for seed, name in enumerate("abc"):
        np.save(f"in/{name}.npy", cube(seed=seed))


@contextmanager
def before_each_step(action):
    """Call ``action(kind, path)`` before each call that makes, renames or removes something in "out"."""
    busy, inside = [], str(Path("out").resolve())

    def watched(kind, real):
        def call(path, *arguments, **keywords):
            writes = kind != "open" or set(arguments[0] if arguments else keywords.get("mode", "")) & set(
                "wxa"
            )
            ours = not isinstance(path, int) and (
                keywords.get("dir_fd") or inside in str(Path(path).absolute())
            )
            if writes and ours and not busy:
                busy.append(True)
                try:
                    action(kind, path)
                finally:
                    busy.clear()
            return real(path, *arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for kind in ("mkdir", "rename", "replace", "unlink", "rmdir"):
            patch.setattr(os, kind, watched(kind, getattr(os, kind)))
        for name in ("io.open", "builtins.open"):
            patch.setattr(name, watched("open", io.open))
        yield


def reset(state):
    shutil.rmtree("out", ignore_errors=True)
    shutil.copytree(state, "out")


def kills(command):
    """Leave "out" as a kill would at each step in turn."""
    states = []

    def remember(kind, path):
        if kind != "mkdir":  # The step before left the same files.
            states.append(
                shutil.copytree("out", f"killed/{len(states)}", ignore=shutil.ignore_patterns("lock"))
            )

    with before_each_step(remember):
        command()
    for state in states:
        reset(state)
        yield "killed"


def full_disks(command):
    """Run the command once for each step that needs room, which it does not get. Yields how it ended."""
    shutil.copytree("out", "start")
    for failing in itertools.count():
        steps = itertools.count()

        def refuse(kind, path, steps=steps, failing=failing):
            if kind in ("open", "replace", "rename") and next(steps) == failing:
                raise OSError(errno.ENOSPC, "No space left on device", str(path))

        reset("start")
        try:
            with before_each_step(refuse):
                command()
            ending = "done"
        except FastsrError as error:
            assert "out" in str(error) and "No space left on device" in str(error)
            assert "run the same command again" in str(error)
            ending = "failed"
        if next(steps) <= failing:
            return
        yield ending


FAILURES = pytest.mark.parametrize("failures", [kills, full_disks])


def ingest(sources="in", **keywords):
    return fastsr.ingest(sources, "out/s.zarr", wavelengths=NM, workers=1, **keywords)


def scenes():
    store = open_store("out/s.zarr")
    return {scene.name: (len(store.wavelengths), scene.read(0).spectra.tobytes()) for scene in store.scenes}


@FAILURES
def test_ingest_with_force_leaves_the_old_store_or_the_new(failures):
    def command():
        return ingest(resample="410:690:20", force=True)

    command()
    new = scenes()
    shutil.rmtree("out")
    ingest("in/[ab].npy")
    old, seen = scenes(), []
    for ending in failures(command):
        seen.append(scenes())
        assert seen[-1] in {"failed": [old], "done": [new], "killed": [old, new]}[ending]
        command()
        assert scenes() == new
        assert sorted(path.name for path in Path("out/s.zarr").iterdir()) == ["a", "b", "c", "zarr.json"]
    assert old in seen and new in seen
    assert xr.open_zarr("out/s.zarr", group="b").spectra.values.tobytes() == new["b"][1]


@FAILURES
def test_a_first_ingest_is_refused_until_it_is_run_again_and_then_resumes(failures):
    ingest()
    whole, kept = scenes(), set()
    shutil.rmtree("out/s.zarr")
    for _ in failures(ingest):
        try:
            assert scenes() == whole
        except FastsrError as error:
            assert any(words in str(error) for words in ("half-written", "no store", "not a zarr store"))
        kept.add(len(ingest().kept))
        assert scenes() == whole
    assert kept == {0, 1, 2, 3}


@pytest.fixture
def losing_the_scheduler(monkeypatch):
    """Within this, the tasks after the first end as they do when a cluster's scheduler goes away."""

    def first_only(backend, function, items):
        yield 0, function(items[0])
        raise FastsrError("The scheduler was lost")

    @contextmanager
    def losing():
        with monkeypatch.context() as patch, pytest.raises(FastsrError, match="scheduler was lost"):
            patch.setattr(executor._Threads, "map", first_only)
            yield

    return losing


def test_no_other_ingest_finishes_a_store_that_lacks_scenes(losing_the_scheduler):
    with losing_the_scheduler():
        ingest()
    np.save("other.npy", cube())
    ingest("other.npy")
    with pytest.raises(FastsrError, match="half-written"):
        scenes()
    assert ingest().kept == ["a"]
    assert list(scenes()) == ["a", "b", "c", "other"]


def test_an_ingest_that_is_repeated_without_one_source_finishes(losing_the_scheduler):
    with losing_the_scheduler():
        ingest()
    Path("in/c.npy").unlink()
    ingest()
    assert list(scenes()) == ["a", "b"]


KILLED = """
import os, fastsr
from fastsr.store.scene_writer import SceneWriter
commit, calls = SceneWriter.commit, []
SceneWriter.commit = lambda *given: os._exit(9) if calls else calls.append(commit(*given))
fastsr.ingest("in", "out/s.zarr", wavelengths="400:700:10", workers=1)
"""


def test_the_lock_of_a_process_that_died_is_free():
    assert subprocess.run([sys.executable, "-c", KILLED], check=False).returncode == 9
    assert ingest().kept == ["a"]


def test_a_lost_scheduler_or_a_bad_source_costs_no_scene_that_force_would_replace(losing_the_scheduler):
    ingest()
    old = scenes()
    with losing_the_scheduler():
        ingest(resample="410:690:20", force=True)
    assert scenes() == old
    np.save("in/c.npy", np.full((6, 9, 31), np.nan))
    with pytest.raises(FastsrError, match=r"(?s)c\.npy has no valid pixel.*is as it was"):
        ingest(resample="410:690:20", force=True)
    assert scenes() == old
    np.save("in/c.npy", cube())
    assert ingest(resample="410:690:20", force=True).kept == ["a", "b"]
    assert {bands for bands, _ in scenes().values()} == {15}


@FAILURES
@pytest.mark.parametrize("name", ["model.npz", "pixel.csv"])
def test_train_and_show_leave_the_old_file_or_the_new(run, failures, name):
    def command():
        if name == "model.npz":
            words = ("train", "--store", "s.zarr", "--model", "lr", "--method", "ls", "--gamma", "0")
        else:
            words = ("show", "in/a.npy", "--at", "1,1")
        if (result := run(*words, "-o", f"out/{name}", "--force", status=None)).exit_code:
            assert name in result.stderr
            raise FastsrError(result.stderr)

    fastsr.ingest("in", "s.zarr", wavelengths=NM)
    Path("out").mkdir()
    Path("out", name).write_text("old")
    endings = [(ending, Path("out", name).read_bytes()) for ending in failures(command)]
    assert len(endings) >= 2
    assert {content for ending, content in endings if ending == "failed"} <= {b"old"}
    command()
    assert {len(content) for _, content in endings} <= {3, Path("out", name).stat().st_size}
