"""The tests run on an editable install, which hides what a wheel would lack."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_package_and_data_file_is_installed():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    installed = set()
    for package in setup["packages"]:
        folder = ROOT / setup["package-dir"].get(package, package.replace(".", "/"))
        for pattern in ("*.py", *setup["package-data"].get(package, ())):
            installed |= set(folder.glob(pattern))
    present = {
        path
        for folder in setup["package-dir"].values()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert present - {ROOT / "fastsr/kernels"} == installed  # On Windows, git makes that link a file.


def test_whatever_the_tests_install_has_a_lowest_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [
        listed for name, listed in project["optional-dependencies"].items() if name not in ("bench", "lint")
    ]
    required = [one for listed in (project["dependencies"], *extras) for one in listed]
    assert [one for one in required if ">=" not in one and not one.startswith("fastsr[")] == []
