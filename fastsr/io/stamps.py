"""Short names for the state of files, by which a run knows what it has done and notices what has changed."""

import hashlib
import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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


def _sample(file: Path) -> int:
    """A checksum of blocks from the start of a file to its end: of all of it, up to 64 KiB."""
    checksum = 0
    with file.open("rb", buffering=0) as stream:
        last = max(stream.seek(0, os.SEEK_END) - BLOCK_BYTES, 0)
        for start in sorted({last * block // (SAMPLED_BLOCKS - 1) for block in range(SAMPLED_BLOCKS)}):
            stream.seek(start)
            checksum = zlib.crc32(stream.read(BLOCK_BYTES), checksum)
    return checksum


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = []
    for parent, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        files += [Path(parent, name) for name in sorted(names) if not is_clutter(name)]
    return files


def _local_facts(path: Path) -> object:
    files = _files_at(path)
    facts = []
    for file in files:
        about = file.stat()
        facts.append((file.parts[len(path.parts) :], about.st_size, about.st_mtime_ns))
    sampled = files[:: max(len(files) // SAMPLED_FILES, 1)]
    return facts, [_sample(file) for file in sampled if file.is_file()]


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
            facts.append(_remote_facts(path) if "://" in path else _local_facts(Path(path)))
        except OSError:  # Whoever reads it will say what is wrong.
            facts.append(None)
    return digest(facts)


def inode_stamp(path: str) -> str:
    """Changes whenever local files are written, whatever time they are given, but also if they are copied."""
    try:
        return digest([(about.st_ino, about.st_ctime_ns) for about in map(Path.stat, _files_at(Path(path)))])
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
