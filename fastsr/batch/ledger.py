"""What a folder of outputs remembers: which model and which input each file came from.

An entry is written just before its file is renamed into place, and holds that file's size and time. However
a run ends, a file either matches its entry and is whole, or is not taken for ours.
"""

import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple
from uuid import uuid4

from fastsr.io.outputs import written_aside

HOME = ".fastsr"
"""The hidden folder that holds the ledger, and outputs while they are written."""


class Entry(NamedTuple):
    name: str
    stamp: str
    recipe: str
    """The model and the options."""
    origin: str
    """The input, with its size and time."""


def stamp(path: str) -> str | None:
    """The size and time of a file, or of all the files in a folder. None if there is nothing."""
    try:
        found = [os.stat(path)]  # noqa: PTH116
    except FileNotFoundError:
        return None
    if S_ISDIR(found[0].st_mode):
        files = (
            f"{folder}/{name}" for folder, _, names in os.walk(path) for name in names if name != ".DS_Store"
        )
        found = list(map(os.lstat, files))
    return f"{sum(file.st_size for file in found)}@{max((file.st_mtime_ns for file in found), default=0)}"


def discard(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):  # noqa: PTH112, PTH114
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)  # noqa: PTH108


def read_ledger(folder: Path) -> dict[str, Entry]:
    """The entries that match what is in the folder now, by name."""
    entries = {}
    for journal in sorted((folder / HOME).glob("*.jsonl")):
        for line in journal.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A kill or a full disk can cut the last line short.
                entry = Entry(*json.loads(line))
                if stamp(f"{folder}/{entry.name}") == entry.stamp:
                    entries[entry.name] = entry
    return entries


def _lines(entries: Iterable[Entry]) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def record(folder: str, entries: list[Entry]) -> None:
    """Add a journal of these entries. Each task has its own: appends to one file are unsafe on NFS."""
    Path(folder, HOME, f"{uuid4().hex}.jsonl").write_bytes(_lines(entries))


def clear_unfinished(folder: Path) -> None:
    for path in (folder / HOME).iterdir():
        if path.suffix != ".jsonl":
            discard(str(path))


def compact(folder: Path, entries: dict[str, Entry]) -> None:
    """Replace all the journals by one that holds ``entries``."""
    whole = folder / HOME / "ledger.jsonl"
    with written_aside(whole) as aside:
        aside.write_bytes(_lines(entries.values()))
    for path in whole.parent.glob("*.jsonl"):
        if path != whole:
            path.unlink()
