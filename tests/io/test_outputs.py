import errno
import os
import pickle
import shutil
from pathlib import Path

import pytest

from fastsr import FastsrError
from fastsr.io import outputs as module
from fastsr.io.outputs import DiskFull, claim, read_ledger, written_aside


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".fastsr" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def write(outputs, text):
    with outputs.writing(["a.zarr", "flags/a.img", "a.hdr"], recipe=text, origin="in", note=[1]) as paths:
        paths[0].mkdir()
        for path in (paths[0] / "chunk", *paths[1:]):
            path.write_text(text)


def test_a_run_resumes_from_the_outputs_that_are_as_it_left_them(tmp_path):
    with claim(tmp_path) as outputs:
        assert outputs.resume() == {}
        write(pickle.loads(pickle.dumps(outputs)), "old")
    (tmp_path / "a.zarr/.DS_Store").write_text("")
    (tmp_path / "a.hdr").write_text("the user's")
    for _ in range(2):
        with claim(tmp_path) as outputs:
            found = {name: entry[2:] for name, entry in outputs.resume().items()}
        assert found == dict.fromkeys(["a.zarr", "flags/a.img"], ("old", "in", [1]))
    assert [path.name for path in (tmp_path / ".fastsr").iterdir()] == ["ledger.jsonl"]


@pytest.mark.parametrize("failing", range(6))
def test_a_swap_that_fails_at_any_rename_leaves_the_old_outputs(tmp_path, monkeypatch, failing):
    calls = iter(range(99))

    def replace(source, target, real=Path.replace):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "full")
        return real(source, target)

    with claim(tmp_path) as outputs:
        write(outputs, "old")
        monkeypatch.setattr(Path, "replace", replace)
        with pytest.raises(DiskFull, match=r"a\.hdr cannot be written"):
            write(outputs, "new")
        assert contents(tmp_path) == dict.fromkeys(["a.zarr/chunk", "flags/a.img", "a.hdr"], "old")
        assert [entry.recipe for entry in read_ledger(tmp_path).values()] == ["old"] * 3
        write(outputs, "new")
    assert set(contents(tmp_path).values()) == {"new"}


@pytest.mark.parametrize("failing", range(6))
def test_the_next_claim_undoes_a_swap_that_was_cut_short(tmp_path, monkeypatch, failing):
    calls = iter(range(99))

    def replace(source, target, real=Path.replace):
        if next(calls) >= failing:
            raise OSError(errno.EIO, "the disk is gone")
        return real(source, target)

    with monkeypatch.context() as patch, claim(tmp_path) as outputs:
        write(outputs, "old")
        patch.setattr(Path, "replace", replace)
        with pytest.raises(FastsrError, match="the disk is gone"):
            write(outputs, "new")
    with claim(tmp_path) as outputs:
        assert [entry.recipe for entry in outputs.resume().values()] == ["old"] * 3
    assert contents(tmp_path) == dict.fromkeys(["a.zarr/chunk", "flags/a.img", "a.hdr"], "old")


def test_a_rename_waits_for_a_virus_scanner(tmp_path, monkeypatch):
    refusals = [PermissionError(errno.EACCES, "held")] * 2

    def replace(source, target, real=Path.replace):
        if refusals:
            raise refusals.pop()
        return real(source, target)

    monkeypatch.setattr(Path, "replace", replace)
    with written_aside(tmp_path / "a.txt") as aside:
        aside.write_text("new")
    assert contents(tmp_path) == {"a.txt": "new"}
    monkeypatch.setattr(module, "PAUSES", [0])
    refusals += [PermissionError(errno.EACCES, "held")] * 2
    with pytest.raises(FastsrError, match=r"a\.txt cannot be written.*held"):  # noqa: SIM117
        with written_aside(tmp_path / "a.txt") as aside:
            aside.write_text("newer")
    assert contents(tmp_path) == {"a.txt": "new"}


def test_one_claim_at_a_time_and_none_leaves_a_trace(tmp_path):
    with claim(tmp_path / "out") as outputs:
        outputs.aside("a").write_text("half")
        with pytest.raises(FastsrError, match="Another fastsr"), claim(tmp_path / "out"):
            pass
        assert outputs.aside("a").read_text() == "half"
    assert not os.listdir(tmp_path)  # noqa: PTH208


def test_a_worker_that_cannot_see_the_folder_says_so(tmp_path):
    with claim(tmp_path) as outputs:
        shutil.rmtree(outputs.unfinished)
        with pytest.raises(FastsrError, match="cannot be seen from"):
            outputs.aside("flags/a")
