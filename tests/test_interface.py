"""The Python interface, as an editor and a type checker show it."""

import doctest
import inspect
import re
import subprocess
import sys

import pytest

import fastsr

FUNCTIONS = {name: getattr(fastsr, name) for name in dir(fastsr) if inspect.isfunction(getattr(fastsr, name))}
FUNCTIONS |= {
    f"Model.{name}": getattr(fastsr.Model, name) for name in ("apply", "respond", "flags", "interval", "save")
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_keyword_is_typed_and_documented(name):
    docstring = inspect.getdoc(FUNCTIONS[name])
    entries = re.findall(r"^([\w, ]+?) :", docstring.partition("Parameters\n---")[2], re.MULTILINE)
    documented = {word.strip() for entry in entries for word in entry.split(",")}
    for parameter in inspect.signature(FUNCTIONS[name]).parameters.values():
        if parameter.name != "self":
            assert parameter.kind != parameter.VAR_KEYWORD
            assert parameter.annotation is not parameter.empty
            assert parameter.name in documented


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(FUNCTIONS[name]), {}, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


CALLS = """
import fastsr

model: fastsr.Model = fastsr.train("scenes.zarr", model="pr", order=3, guard=False)
fastsr.fit([[0.1]], [[0.1]], [500], gamma=0.1, camera=None)
fastsr.crossval("scenes.zarr", "out", models="pr", order=3)
fastsr.train("scenes.zarr", ordre=3)  # type: ignore[call-arg]
fastsr.train("scenes.zarr", order="three")  # type: ignore[arg-type]
fastsr.fit([[0.1]], [[0.1]], [500], gama=0.1)  # type: ignore[call-arg]
fastsr.fit([[0.1]], [[0.1]], [500], guard="no")  # type: ignore[arg-type]
fastsr.crossval("scenes.zarr", "out", nodse=3)  # type: ignore[call-arg]
fastsr.crossval("scenes.zarr", "out", nodes=0.5)  # type: ignore[arg-type]
"""


@pytest.mark.slow
def test_mypy_checks_a_users_calls_keyword_by_keyword(tmp_path, pytestconfig):
    """It fails on any error, and on any of those comments that has no error to hide."""
    pytest.importorskip("mypy")
    (tmp_path / "user.py").write_text(CALLS)
    words = [
        sys.executable,
        "-m",
        "mypy",
        "--warn-unused-ignores",
        "--follow-imports=silent",
        tmp_path / "user.py",
    ]
    checked = subprocess.run(words, cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
