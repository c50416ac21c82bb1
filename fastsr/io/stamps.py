"""Short names for the state of files, by which a run knows what it has done and notices what has changed."""

import hashlib
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from stat import S_ISDIR, S_ISREG

import google_crc32c

from fastsr.errors import FastsrError

SAMPLED_FILES = 8
"""About how many files of a folder are read from."""
SAMPLED_BLOCKS = 4
BLOCK_BYTES = 1 << 14
CLUTTER = (".ds_store", "._", "thumbs.db", "desktop.ini", ".directory", ".nfs", ".fuse_hidden", ".fastsr")
"""The starts of the names that file managers and file systems leave in folders."""


def digest(facts: object) -> str:
    """A short name for plain values, which changes when they do."""
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def is_clutter(name: str) -> bool:
    return name.lower().startswith(CLUTTER)


def _sample(file: str, size: int) -> int:
    """A checksum of blocks from the start of a file to its end: of all of it, up to 64 KiB."""
    last = max(size - BLOCK_BYTES, 0)
    checksum = 0
    with FileIO(file) as stream:
        for start in sorted({last * block // (SAMPLED_BLOCKS - 1) for block in range(SAMPLED_BLOCKS)}):
            stream.seek(start)
            checksum = google_crc32c.extend(checksum, stream.read(BLOCK_BYTES))
    return checksum


def _files_at(path: str) -> list[tuple[str, os.stat_result]]:
    """A file, or all those below a folder. For a batch of thumbnails, pathlib would take most of the time."""
    about = os.stat(path)  # noqa: PTH116
    if not S_ISDIR(about.st_mode):
        return [(path, about)]
    files = []
    for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
        if is_clutter(entry.name):
            continue
        if entry.is_dir(follow_symlinks=False):
            files += _files_at(entry.path)
        elif entry.is_file():
            files.append((entry.path, os.stat(entry.path)))  # noqa: PTH116
    return files


def _local_facts(path: str) -> object:
    files = _files_at(path)
    listed = [(file[len(path) :].lstrip(os.sep), about.st_size, about.st_mtime_ns) for file, about in files]
    sampled = files[:: max(len(files) // SAMPLED_FILES, 1)]
    return listed, [_sample(file, about.st_size) for file, about in sampled if S_ISREG(about.st_mode)]


def _remote_facts(url: str) -> object:
    from fsspec import url_to_fs

    system, root = url_to_fs(url)
    system.invalidate_cache()
    try:
        files = system.find(root, detail=True)
    except Exception:  # A web server may list nothing, and each backend says so in its own way.
        files = {}
    if not files:  # Then only what describes a zarr can be watched.
        keys = (f"{root}/{name}" for name in ("zarr.json", ".zarray", ".zmetadata"))
        files = {key: system.info(key) for key in keys if system.exists(key)}
    return [
        (name, about["size"], str(about.get("mtime") or about.get("ETag") or about.get("etag")))
        for name, about in sorted(files.items())
        if not is_clutter(name.rpartition("/")[2])
    ]


def stamp(*paths: str | os.PathLike[str]) -> str:
    """Changes when any of these files, folders or URLs does, or goes. Moving or renaming them keeps it.

    It rests on sizes, times and a sample of the bytes, so it is quick however large they are.
    """
    facts = []
    for path in [os.fspath(path) for path in paths]:
        try:
            facts.append(_remote_facts(path) if "://" in path else _local_facts(path))
        except OSError:  # Whoever reads it will say what is wrong.
            facts.append(None)
    return digest(facts)


def inode_stamp(path: str) -> str:
    """Changes whenever local files are written, whatever time they are given, but also if they are copied."""
    try:
        return digest([(about.st_ino, about.st_ctime_ns) for _, about in _files_at(path)])
    except OSError:  # A URL has none.
        return ""


@contextmanager
def unchanged(label: str, before: str, *paths: str | os.PathLike[str]) -> Iterator[None]:
    """Refuse what the block read, unless ``paths`` still have the stamp ``before`` when it ends.

    Take that stamp before reading their headers. If the block fails and they have changed, that is the cause.
    """

    def check() -> None:
        if stamp(*paths) == before:
            return
        if any("://" not in str(path) and not Path(path).exists() for path in paths):
            raise FastsrError(
                f"{label} is gone, or cannot be seen from {socket.gethostname()}. "
                "Every worker of a cluster must see the inputs, at the same paths."
            )
        raise FastsrError(f"{label} changed while it was read. Run the command again once it is whole.")

    try:
        yield
    except Exception:
        check()
        raise
    check()
