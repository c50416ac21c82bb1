"""Files that appear whole or not at all, and never over another by accident."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from fastsr.errors import FastsrError


def check_writable(path: Path, force: bool) -> None:
    """Refuse, before any long work, a file that could not or should not be written."""
    if path.is_dir():
        raise FastsrError(f"{path} is a folder. Give the name of a file.")
    if path.exists() and not force:
        raise FastsrError(f"{path} exists. Choose another name, or replace it with --force.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FastsrError(f"{path} cannot be written: {folder} is not a folder that you can write to.")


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
