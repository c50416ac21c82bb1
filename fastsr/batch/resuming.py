"""What a batch does about files that lie where its outputs would go: keep them, replace them, or stop."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io.formats import EXTRAS
from fastsr.io.outputs import Entry, discard


def _is_result(folder: Path) -> bool:
    """Whether a folder is a zarr that a batch wrote, and may therefore be replaced."""
    try:
        return "fastsr_result" in json.loads((folder / "zarr.json").read_bytes())["attributes"]
    except OSError, ValueError, KeyError, TypeError:
        return False


def protect(inputs: Iterable[str], outputs: Iterable[str], folder: Path) -> None:
    """Refuse outputs, named from ``folder``, that are inputs or hold inputs."""
    if not folder.is_dir():
        return
    names = {name.casefold() for name in outputs}
    real_folder = cache(Path.resolve)
    for path in map(Path, inputs):
        places = [real_folder(path.parent) / path.name, *([path.resolve()] if path.is_symlink() else [])]
        for parts in (place.relative_to(folder).parts for place in places if place.is_relative_to(folder)):
            if any("/".join(parts[:depth]).casefold() in names for depth in (1, 2)):
                raise FastsrError(f"An output would replace the input {path}. Choose another folder with -o.")


def refuse_other_recipes(names: Iterable[str], known: Mapping[str, Entry], recipe: str, folder: Path) -> None:
    for name in names:
        if name in known and known[name].recipe != recipe:
            raise FastsrError(
                f"{folder / name} exists, and was made by another model or with other options. "
                "Choose another folder with -o, or replace the outputs with --force."
            )


def is_finished(
    names: Sequence[str], origin: str, known: Mapping[str, Entry], folder: Path, force: bool
) -> bool:
    """Whether one input's outputs can be kept. What can be neither kept nor replaced raises."""
    present = [name for name in names if os.path.lexists(folder / name)]
    for name in present:
        path = folder / name
        if path.is_dir() and not _is_result(path):
            raise FastsrError(
                f"{path} is a folder that fastsr did not make, so not even --force replaces it. Move it away."
            )
        if force or (name in known and known[name].origin == origin):
            continue
        cause = "its input has changed since" if name in known else "is not as this batch wrote it"
        raise FastsrError(f"{path} exists, and {cause}. Delete it, or replace all the outputs with --force.")
    return len(present) == len(names) and not force


def discard_outdated(names: Sequence[str], known: Mapping[str, Entry], folder: Path) -> None:
    """Remove the flags and intervals of an earlier output, where these ``names`` have replaced it without."""
    for name in {f"{side}/{name}" for side in EXTRAS for name in names}:
        if name in known and name not in names:
            discard(folder / name)
