"""Keeps two runs from writing into one folder at once."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastsr.errors import FastsrError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder and hold it. The lock leaves no file, and ends with the process, however that ends."""
    if folder.exists() and not folder.is_dir():
        raise FastsrError(f"{folder} is a file. Give the name of a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":  # Folders cannot be locked there.
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems have no locks.
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise FastsrError(f"Another fastsr is writing to {folder}. Wait for it to end.") from None
        yield
    finally:
        os.close(descriptor)
