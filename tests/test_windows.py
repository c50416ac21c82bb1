"""What once went wrong on Windows. These run on every system, and under Wine through .ci/wine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from published import NM, cube

import fastsr
from fastsr.cli import main
from fastsr.store.reader import open_store

QUICK = "--model", "lr", "--method", "ls", "--gamma", "0"


@pytest.fixture(autouse=True)
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["lab1", "lab2", "lab3", "park"]):
        np.save(f"{name}.npy", cube(seed=seed))
    fastsr.ingest("*.npy", "s.zarr", wavelengths=NM)


def typed(monkeypatch, capsys, *words):
    """Run a command as the program does, which takes its words from the system."""
    monkeypatch.setattr(sys, "argv", ["fastsr", *words])
    capsys.readouterr()
    main(standalone_mode=False)
    return capsys.readouterr().out


def test_a_pattern_of_scenes_is_not_taken_for_one_of_files(monkeypatch, capsys, run):
    Path("lab1").mkdir()
    typed(monkeypatch, capsys, "train", "--store", "s.zarr", "--train", "lab*", *QUICK)
    run("train", "--store", "s.zarr", "--train", "lab[123]", *QUICK, "-o", "three.npz")
    assert fastsr.load("model.npz").fingerprint == fastsr.load("three.npz").fingerprint


def test_patterns_of_files_need_no_shell(monkeypatch, capsys, run):
    for name in ("a.npz", "b.npz"):
        run("train", "--store", "s.zarr", "--train", "lab*", *QUICK, "-o", name)
    lines = typed(monkeypatch, capsys, "info", "*.npz").splitlines()
    assert [line for line in lines if line[0] != " "] == ["a.npz: model", "b.npz: model"]
    scores = json.loads(typed(monkeypatch, capsys, "evaluate", "*.npz", "--store", "s.zarr", "--json"))
    assert len(scores["results"]) == 2


def test_the_zarr_of_apply_and_an_array_in_a_user_s_zarr_are_read(run):
    run("train", "--store", "s.zarr", *QUICK)
    np.save("picture.npy", fastsr.load("model.npz").respond(cube() / 65535))
    run("apply", "model.npz", "picture.npy", "-o", "out")
    assert [scene.name for scene in open_store(Path("out", "picture.zarr")).scenes] == ["picture"]
    assert fastsr.ingest("out", "t.zarr").added == ["picture"]
    arrays = {name: (("y", "x", "wavelength"), cube() / 4096) for name in ("mean", "median")}
    xr.Dataset(arrays, {"wavelength": NM}).to_zarr("mine.zarr", consolidated=False)
    assert [scene.shape for scene in open_store(Path("mine.zarr", "mean")).scenes] == [(6, 9)]


@pytest.mark.parametrize("format", ["zarr", "envi", "tiff", "npy", "mat", "csv"])
def test_every_format_is_written_and_replaced_under_any_name(run, format):
    run("train", "--store", "s.zarr", *QUICK)
    np.save("葉 1.npy", fastsr.load("model.npz").respond(cube() / 65535))
    for _ in range(2):
        run("apply", "model.npz", "葉 1.npy", "-o", "Δ out", "--format", format, "--force")
    assert fastsr.ingest("Δ out", "Δ.zarr", wavelengths=NM, scale=1).added == ["葉 1"]


def test_a_name_outside_the_encoding_of_a_pipe_is_no_error():
    Path("park.npy").rename("葉.npy")
    command = [sys.executable, "-m", "fastsr", "info", "葉.npy"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert result.returncode == 0, result.stderr
    assert ("葉" if sys.platform == "win32" else "\\u8449") in result.stdout.decode()
