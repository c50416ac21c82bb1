"""Files that appear whole or not at all, and never over another by accident."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from fastsr.errors import FastsrError


def refuse_url(name: str | os.PathLike[str]) -> None:
    if "://" in os.fspath(name):
        raise FastsrError(f"{name} is a URL. Write to a local path, and copy that.")


def check_writable(name: str | os.PathLike[str], force: bool) -> Path:
    """The path of a file to write. One that could not or should not be is refused, before any long work."""
    refuse_url(name)
    path = Path(name).expanduser()
    if path.is_dir() or os.fspath(name).endswith(("/", os.sep)):
        raise FastsrError(f"{name} is a folder. Give the name of a file.")
    if path.exists() and not force:
        raise FastsrError(f"{path} exists. Choose another name, or replace it with --force.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FastsrError(f"{path} cannot be written: {folder} is not a folder that you can write to.")
    return path


@contextmanager
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a hidden name beside ``path``, with the same suffix, and rename it into place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    aside = path.with_name(f".fastsr-{uuid4().hex[:12]}{path.suffix}")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)
