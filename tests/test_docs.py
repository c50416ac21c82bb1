"""Runs the manual's examples: each page's `sh` and `python` blocks, in order, in a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fastsr.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def _blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if _blocks(page)], ids=lambda page: page.stem)
def test_the_examples_run(page, data, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(data)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}
    for language, code in _blocks(page):
        if language == "python":
            exec(code, names)
        else:
            with (tmp_path / "output.log").open("w") as log:
                shell = subprocess.run(["bash", "-euo", "pipefail", "-c", code], stdout=log, stderr=log)
            assert shell.returncode == 0, (tmp_path / "output.log").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command, run):
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    options = set(re.findall(r"--[a-z-]+", run(command, "--help").output))
    assert {option for option in options if option not in manual} == set()
