"""Runs the manual's examples: each page's `sh` and `python` blocks, in order, in a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
import tutorial_files
from chart_shots import rms

import fastsr
from fastsr.cli import COMMANDS
from fastsr.io.opening import open_source

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"


def _blocks(text):
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S)


WITH_EXAMPLES = [page for page in PAGES if _blocks(page.read_text(encoding="utf-8"))]


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


def _run_examples(text):
    names = {}
    for language, code in _blocks(text):
        if language == "python":
            exec(code, names)
        else:
            with Path("output.log").open("w") as log:
                shell = subprocess.run(["bash", "-euo", "pipefail", "-c", code], stdout=log, stderr=log)
            assert shell.returncode == 0, Path("output.log").read_text()


def _follow_the_tutorial(title):
    text = TUTORIAL.read_text(encoding="utf-8")
    _run_examples(text.split(f"\n## {title}")[1].split("\n## ")[0])


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.stem)
def test_the_examples_run(page, data):
    Path("data").symlink_to(data)
    text = page.read_text(encoding="utf-8")
    # The tutorial's first three jobs have their own files, and their own tests.
    _run_examples(text[text.index("## From a raw photograph") :] if page == TUTORIAL else text)


def test_photographs_give_three_bands():
    tutorial_files.save_photos()
    _follow_the_tutorial("Three bands")
    bands = tifffile.imread("bands/IMG_1.tif")
    assert np.abs(bands - tutorial_files.painting(1)[..., [5, 15, 25]]).mean() < 0.06


@pytest.mark.slow
def test_two_shots_give_a_cube_a_relit_picture_and_regions():
    pytest.importorskip("cv2")
    tutorial_files.save_shots()
    _follow_the_tutorial("A painting")
    cube = open_source("cube/painting.hdr").read().values
    assert rms(cube[24:-24, 32:-32], tutorial_files.painting()) < 0.04
    assert open_source("relit/painting.png").shape == (*cube.shape[:2], 3)
    regions = fastsr.show("regions/painting.csv")
    assert list(regions.spectra) == list(regions.low) == ["sky", "robe"]
    np.testing.assert_allclose(regions.spectra["sky"], cube[28:37, 36:45].mean(axis=(0, 1)), atol=1e-4)


@pytest.mark.slow
def test_cubes_give_tables_for_a_paper():
    pytest.importorskip("torch")
    tutorial_files.save_cubes()
    _follow_the_tutorial("Comparing methods")
    tables = "".join(path.read_text(encoding="utf-8") for path in Path("scores/latex").glob("*.tex"))
    assert [name for name in ("LR", "PR", "Lattice", "HSCNN-R", "neighbours") if name not in tables] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, run):
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = set(re.findall(r"--[a-z-]+", run(command, "--help").output))
    assert {option for option in options if option not in manual} == set()
