"""A failure at any step of a command leaves each scene, output and model old or new, and whole.

A step is a call that changes the disk. A full disk fails that call. A kill leaves the disk as it is then.
"""

import errno
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from published import NM, cube

import fastsr
from fastsr import FastsrError
from fastsr.engine import executor
from fastsr.io.outputs import claim
from fastsr.store.reader import open_store


@pytest.fixture(autouse=True)
def three_cubes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for seed, name in enumerate("abc"):
        np.save(f"in/{name}.npy", cube(seed=seed))


@contextmanager
def before_each_step(action):
    """Call ``action(kind, path)`` before each call that makes, renames or removes something in "out"."""
    folder = str(Path("out").resolve())
    one_at_a_time = threading.RLock()
    acting = []

    def is_step(kind, path, mode="", *_, dir_fd=None, **__):
        if isinstance(path, int) or (kind == "open" and not set(mode) & set("wxa")):
            return False
        return dir_fd is not None or folder in str(Path(path).resolve())

    def watched(kind, real):
        def call(path, *arguments, **keywords):
            with one_at_a_time:
                if not acting and is_step(kind, path, *arguments, **keywords):
                    acting.append(kind)
                    try:
                        action(kind, path)
                    finally:
                        acting.clear()
                return real(path, *arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for kind in ("mkdir", "rename", "replace", "link", "unlink", "rmdir"):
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
        if kind == "mkdir":  # The step before left the same files.
            return
        state = Path(f"killed/{len(states)}")
        states.append(shutil.copytree("out", state, ignore=shutil.ignore_patterns("lock")))
        if kind == "open":  # The file is made, and nothing is in it yet.
            with suppress(FileNotFoundError):
                (state / Path(path).resolve().relative_to(Path("out").resolve())).touch()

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


def outputs():
    """The bytes of each output, be it a file or a folder. A kill between two renames needs the next claim."""
    with claim(Path("out")):
        found = [path for path in sorted(Path("out").rglob("*")) if path.is_file()]
    contents = {}
    for path in found:
        if not any(part.startswith(".") for part in path.parts):
            contents.setdefault(Path(path.parts[2 if "flags" in path.parts[:2] else 1]).stem, {})[
                path.as_posix()
            ] = path.read_bytes()
    return contents


@pytest.fixture
def applying():
    """Applies one of two models to two pictures."""
    spectra = cube() / 4096
    Path("pictures").mkdir()
    for name in "ab":
        np.save(f"pictures/{name}.npy", spectra[..., ::14])
    for number, gamma in enumerate([0, 1]):
        model = fastsr.fit(spectra[..., ::14], spectra, wavelengths=NM, model="lr", method="ls", gamma=gamma)
        model.save(f"{number}.npz")
    return lambda number, format: fastsr.apply(
        f"{number}.npz", "pictures", "out", format=format, force=True, workers=1
    )


def old_and_new(command):
    """What ``command(0)`` and ``command(1)`` write. The folder is left with the first."""
    command(1)
    new = outputs()
    command(0)
    return outputs(), new


@FAILURES
@pytest.mark.parametrize("format", ["npy", "envi", pytest.param("zarr", marks=pytest.mark.slow)])
def test_apply_with_force_leaves_each_output_old_or_new(applying, failures, format):
    old, new = old_and_new(lambda number: applying(number, format))
    assert all(old[name] != new[name] for name in "ab")
    seen = set()
    for _ in failures(lambda: applying(1, format)):
        found = outputs()
        assert all(found[name] in (old[name], new[name]) for name in "ab")
        seen.add(sum(found[name] == new[name] for name in "ab"))
        applying(1, format)
        assert outputs() == new
    assert seen >= {0, 1}


def test_a_lost_scheduler_or_a_bad_picture_costs_no_output(applying, losing_the_scheduler):
    old, new = old_and_new(lambda number: applying(number, "envi"))
    with losing_the_scheduler():
        applying(1, "envi")
    assert outputs() == {"a": new["a"], "b": old["b"]}
    os.truncate("pictures/a.npy", 200)
    assert len(applying(0, "envi").failed) == 1
    assert outputs() == {"a": new["a"], "b": old["b"]}


def cross_validate(**keywords):
    return fastsr.crossval("s.zarr", "out", models="lr", methods="ls", workers=1, **keywords)


@pytest.mark.slow
@FAILURES
def test_crossval_with_force_leaves_each_file_old_or_new(failures, monkeypatch):
    # Drawing would take nearly all the time, and touches no file.
    monkeypatch.setattr("fastsr.api.crossval.draw_report", lambda *_: {"report.html": b"<html></html>"})

    def fingerprints():
        return {path.name: fastsr.load(path).fingerprint for path in Path("out/models").glob("[!.]*")}

    def scores():
        assert Path("out/report.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
        assert len(Path("out/scenes.csv").read_text(encoding="utf-8").splitlines()) == 5
        return json.loads(Path("out/results.json").read_bytes())["results"][0]["mrae"]

    np.save("in/d.npy", cube(seed=3))
    fastsr.ingest("in", "s.zarr", wavelengths=NM)
    whole = []
    for noise in (0.1, 0):
        cross_validate(noise=noise, force=True)
        whole.append((fingerprints(), scores()))
    (new, new_score), (old, old_score) = whole
    assert new_score != old_score
    for _ in failures(lambda: cross_validate(noise=0.1, force=True)):
        assert scores() in (old_score, new_score)
        assert all(fingerprints()[name] in (old[name], new[name]) for name in old)
    cross_validate(noise=0.1, force=True)
    assert (fingerprints(), scores()) == whole[0]


def test_crossval_that_loses_its_scheduler_keeps_the_old_results(monkeypatch):
    def lose(*_):
        raise FastsrError("The scheduler was lost")

    monkeypatch.setattr("fastsr.api.crossval.draw_report", lambda *_: {"report.html": b"<html></html>"})
    np.save("in/d.npy", cube(seed=3))
    fastsr.ingest("in", "s.zarr", wavelengths=NM)
    cross_validate()
    old = outputs()
    monkeypatch.setattr(executor._Threads, "compute", lose)
    with pytest.raises(FastsrError, match="scheduler was lost"):
        cross_validate(noise=0.1, force=True)
    assert outputs() == old
