import shlex

import numpy as np
import pytest
from PIL import Image

import fastsr


def test_it_runs_the_four_steps_and_its_commands_repeat_them(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result, home = run("demo"), tmp_path / "fastsr-demo"
    assert "synthetic" in result.stdout
    assert "flatter" not in result.stderr
    scores = fastsr.evaluate(home / "model.npz", home / "scenes.zarr", scenes="test_*")
    assert scores.mrae < 0.1
    assert f"{scores.mrae:.4f}" in result.stdout
    truth, spectra = np.load(home / "scenes/test_1.npy") / 65535, np.load(home / "spectra/test_1.npy")
    assert np.mean(np.abs(spectra / truth - 1)) == pytest.approx(scores.scenes[0].mrae, rel=1e-3)
    assert Image.open(home / "demo.png").width > 1000

    commands = [shlex.split(line)[2:] for line in result.stderr.splitlines() if line.startswith("$ fastsr")]
    assert [words[0] for words in commands] == ["ingest", "train", "apply", "evaluate"]
    outputs = [run(*words, "--force").stdout for words in commands]
    assert f"{scores.mrae:.4f}" in outputs[-1]
    assert "--force" in run("demo", home, status=1).stderr


def test_it_leaves_other_folders_alone(run, tmp_path):
    (tmp_path / "model.npz").write_text("mine")
    assert "is not the demo's" in run("demo", tmp_path, "--force", status=1).stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.npz", "mine")]
