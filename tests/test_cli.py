"""What the command line adds to the functions: its words, and its care over a newcomer's slips."""

import click
import numpy as np
import pytest

import fastsr
from fastsr.cli import COMMANDS, main

QUICK = "--model", "lr", "--method", "ls", "--gamma", 0


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.skipif(not hasattr(click, "NoSuchCommand"), reason="this click makes no suggestions")
def test_a_misspelt_command_gets_a_suggestion(run):
    assert "'train'" in run("trian", status=2).stderr


def test_train_says_which_camera_the_model_is_for(small_store, run, tmp_path):
    assert "linear responses of the camera cie1964" in run("train", "--store", small_store, *QUICK).stdout
    nm = np.arange(380, 781, 5)
    curves = np.exp(-(((nm[:, None] - [460, 540, 600]) / 50) ** 2))
    np.savetxt("mine.csv", np.c_[nm, curves], "%.6f", ",", header="nm,Blue,Green,Red", comments="")
    words = "--camera", "mine.csv", "--channels", "3,2,1", "--force"
    printed = run("train", "--store", small_store, *QUICK, *words).stdout
    assert "camera mine.csv, with the channels Red, Green, Blue." in printed


def test_train_takes_names_as_the_reports_print_them(small_store, run):
    run("train", "--store", small_store, "--model", "LR", "--method", "LS", "--gamma", 0)
    assert fastsr.load("model.npz").name == "lr-ls"


@pytest.mark.parametrize(("output", "cause"), [("models/", "is a folder"), ("memory://m.npz", "is a URL")])
def test_a_model_is_not_written_under_a_name_that_was_not_meant(small_store, run, tmp_path, output, cause):
    assert cause in run("train", "--store", small_store, *QUICK, "-o", output, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_tilde_is_the_home_folder(small_store, run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run("train", "--store", small_store, *QUICK, "--output=~/m.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert fastsr.info("~/m.npz")["kind"] == "model"


def test_info_describes_several_paths_and_lists_wavelengths(small_store, run, tmp_path):
    (tmp_path / "cubes").mkdir()
    np.savez("cubes/known.npz", cube=np.ones((4, 5, 7)), wavelengths=np.arange(400, 701, 50))
    np.save("cubes/bare.npy", np.ones((4, 5, 7)))
    lines = run("info", "cubes", small_store).stdout.splitlines()
    assert [line for line in lines if line[0] != " "] == ["cubes: inputs", f"{small_store}: store"]
    assert lines[3].endswith("unknown")
    assert lines[4].endswith("400:700:50 nm")


@pytest.mark.parametrize("command", COMMANDS)
def test_brief_help_fits_a_screen_and_full_help_lists_every_option(command, run):
    brief = run(command, "-h").output
    assert len(brief.splitlines()) <= 24
    full = run(command, "--help").output
    assert full.startswith(brief)
    options = [option for option in main.commands[command].params if isinstance(option, click.Option)]
    assert [name for option in options for name in option.opts if name not in full] == []
