"""Outputs that appear whole or not at all. Nothing is deleted before its replacement is whole.

One file is ``written_aside``. A run that writes many claims their folder, and can then be resumed::

    with claim(folder) as outputs:
        finished = outputs.resume()
        if "a.npy" not in finished:
            with outputs.writing(["a.npy"], recipe="model and options", origin=stamp("a.png")) as (path,):
                np.save(path, spectra)
"""

import errno
import json
import os
import shutil
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from fastsr.errors import FastsrError
from fastsr.io.stamps import digest, stamp

HOME = ".fastsr"
"""The hidden folder that holds a folder's lock, its ledger, and its outputs while they are written."""
SLASH = "\u2215"
"""Stands for a slash in the name of an output that is kept while it is replaced."""
PAUSES = (0.01, 0.05, 0.1, 0.2, 0.5, 1, 1)
"""Seconds between tries of a rename. On Windows, virus scanners and indexers hold new files for a moment."""


class DiskFull(FastsrError):
    """Unlike a fault of one output, this ends a whole run."""


def refuse_url(name: str | os.PathLike[str]) -> None:
    if "://" in os.fspath(name):
        raise FastsrError(f"{name} is a URL. Write to a local path, and copy that.")


def check_writable(name: str | os.PathLike[str], force: bool) -> Path:
    """The path of a file to write. One that could not or should not be is refused, before any long work."""
    refuse_url(name)
    path = Path(name).expanduser()
    if path.is_dir() or os.fspath(name).endswith(("/", os.sep)):
        raise FastsrError(f"{name} is a folder. Give the name of a file.")
    if path.exists() and not path.is_file():
        raise FastsrError(f"{name} is a device or a pipe. Give the name of a file.")
    if path.exists() and not force:
        raise FastsrError(f"{path} exists. Choose another name, or replace it with --force.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise FastsrError(f"{path} cannot be written: {folder} is not a folder that you can write to.")
    return path


@contextmanager
def explaining(output: object) -> Iterator[None]:
    """Turn the system's refusal to write into a message that names ``output``."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise FastsrError(f"{output} cannot be written: {error}.") from error
        raise DiskFull(
            f"{output} cannot be written: {os.strerror(error.errno)}. Nothing that was finished is lost. "
            "Make room and run the same command again, or write to another disk."
        ) from error


def rename(source: Path, target: Path) -> None:
    for pause in PAUSES:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)


def discard(path: Path) -> None:
    """Remove a file or a folder, if there is one. A link is removed, and not what it points to."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def written_aside(path: Path, flush: bool = True) -> Iterator[Path]:
    """Yield a hidden name beside ``path``, with the same suffix, and rename that file to it on success.

    ``flush`` waits for the disk, for some milliseconds, so that not even a power cut loses both files.
    """
    aside = path.with_name(f"{HOME}-{uuid4().hex[:12]}{path.suffix}")
    with explaining(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield aside
            if flush:
                with aside.open("r+b") as file:
                    os.fsync(file.fileno())
            rename(aside, path)
        finally:
            aside.unlink(missing_ok=True)


class Entry(NamedTuple):
    """What a folder's ledger remembers of one output."""

    name: str
    """Relative to the folder, with forward slashes."""
    stamp: str
    """Of the output. One that was changed since, or never renamed into place, is not taken for ours."""
    recipe: str
    """What made it: the model and the options."""
    origin: str
    """What it was made from."""
    note: Any = None
    """Whatever else a resumed run needs to know, as JSON holds it."""


def read_ledger(folder: Path) -> dict[str, Entry]:
    """The entries that match what is in the folder now, by name. Of several, the latest."""
    entries = {}
    for journal in sorted((folder / HOME).glob("*.jsonl"), key=lambda path: path.name != "ledger.jsonl"):
        for line in journal.read_bytes().splitlines():
            with suppress(ValueError, TypeError):  # A kill or a full disk can cut a line short.
                entry = Entry(*json.loads(line))
                if stamp(folder / entry.name) == entry.stamp:
                    entries[entry.name] = entry
    return entries


def _lines(entries: Sequence[Entry]) -> bytes:
    return "".join("\n" + json.dumps(entry) for entry in entries).encode()


def _keep(old: Path, kept: Path) -> None:
    """Give an output a second name. It leaves its place only if it must.

    A folder cannot be renamed over, and an old ENVI header must never be seen beside new values.
    """
    if old.is_file() and not old.is_symlink() and old.suffix != ".hdr":
        with suppress(OSError):  # Some file systems have no hard links.
            kept.hardlink_to(old)
            return
    if os.path.lexists(old):
        rename(old, kept)


def _put_back(replaced: Path) -> None:
    """Undo a swap that did not end."""
    for kept in sorted(replaced.iterdir(), key=lambda path: path.suffix == ".hdr"):
        place = replaced.parents[1] / kept.name.replace(SLASH, "/")
        if kept.is_dir():
            discard(place)
        if not (place.is_file() and kept.is_file() and place.samefile(kept)):
            rename(kept, place)
    shutil.rmtree(replaced)


@dataclass(frozen=True)
class Outputs:
    """A claimed folder. It pickles, so that any thread or worker can write and publish."""

    folder: Path
    unfinished: Path
    """Where this run writes. It is cleared when the claim ends, or by the next claim."""

    def resume(self) -> dict[str, Entry]:
        """What earlier runs finished. Call it before publishing: it gathers their journals into one."""
        entries = read_ledger(self.folder)
        ledger = self.folder / HOME / "ledger.jsonl"
        if journals := set(ledger.parent.glob("*.jsonl")) - {ledger}:
            with written_aside(ledger) as aside:
                aside.write_bytes(_lines(list(entries.values())))
            for journal in journals:
                journal.unlink()
        return entries

    def aside(self, name: str) -> Path:
        """Where to write the file or folder that will be published as ``name``, such as ``flags/a.png``."""
        if not self.unfinished.is_dir():
            raise FastsrError(
                f"The folder {self.folder} cannot be seen from {socket.gethostname()}. Workers read and "
                "write for themselves: put the inputs and outputs on a shared file system, at the same paths."
            )
        path = self.unfinished / name
        if "/" in name:
            path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def publish(self, names: Sequence[str], *, recipe: str, origin: str = "", note: Any = None) -> None:
        """Enter what was written aside in the ledger, and put it in place, in this order.

        Until all of it is, what it replaces is kept: a failure puts that back, and so does the next claim.
        """
        # Each thread has a journal of its own, since appending to a shared file is unsafe on NFS.
        writer = digest((socket.gethostname(), os.getpid(), threading.get_ident()))
        entries = [Entry(name, stamp(self.unfinished / name), recipe, origin, note) for name in names]
        with explaining(self.folder / names[-1]):
            with (self.folder / HOME / f"{writer}.jsonl").open("ab") as journal:
                journal.write(_lines(entries))
            is_one_file = len(names) == 1 and (self.unfinished / names[0]).is_file()
            if is_one_file or not any(os.path.lexists(self.folder / name) for name in names):
                for name in names:
                    self._move_in(name)
            else:
                self._swap(names)

    def _move_in(self, name: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        rename(self.unfinished / name, self.folder / name)

    def _swap(self, names: Sequence[str]) -> None:
        replaced = self.folder / HOME / f"replaced-{uuid4().hex[:8]}"
        replaced.mkdir()
        try:
            for name in reversed(names):
                _keep(self.folder / name, replaced / name.replace("/", SLASH))
            for name in names:
                self._move_in(name)
            rename(replaced, self.unfinished / replaced.name)
        except BaseException:
            _put_back(replaced)
            raise
        shutil.rmtree(self.unfinished / replaced.name, ignore_errors=True)

    @contextmanager
    def writing(
        self, names: Sequence[str], *, recipe: str, origin: str = "", note: Any = None
    ) -> Iterator[list[Path]]:
        """Yield the ``aside`` of each name, and ``publish`` them on success."""
        try:
            with explaining(self.folder / names[-1]):
                yield [self.aside(name) for name in names]
            self.publish(names, recipe=recipe, origin=origin, note=note)
        except BaseException:
            for name in names:
                with suppress(OSError):
                    discard(self.unfinished / name)
            raise


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    from filelock import FileLock, Timeout

    path = folder / HOME / "lock"
    lock = FileLock(path)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise FastsrError(f"Another fastsr is writing to {folder}. Wait for it to end.") from None
    except OSError, NotImplementedError:  # Some network file systems have no locks.
        pass
    try:
        yield
    finally:
        with suppress(OSError):  # Windows refuses, and there the release removes it.
            path.unlink()
        lock.release()


def _tidy(folder: Path) -> None:
    """Undo any swap that was cut short, and clear away what was never published."""
    for replaced in (folder / HOME).glob("replaced-*"):
        _put_back(replaced)
    for path in (folder / HOME).glob("run-*"):
        shutil.rmtree(path, ignore_errors=True)


@contextmanager
def claim(folder: Path) -> Iterator[Outputs]:
    """Make a folder if need be, and keep other runs out of it. No task may outlive the block."""
    if folder.exists() and not folder.is_dir():
        raise FastsrError(f"{folder} is a file. Give the name of a folder.")
    folder = folder.absolute()
    ours = [folder / HOME] if folder.exists() else [folder / HOME, folder]
    outputs = Outputs(folder, folder / HOME / f"run-{uuid4().hex[:8]}")
    with explaining(folder):
        (folder / HOME).mkdir(parents=True, exist_ok=True)
    try:
        with _locked(folder):
            with explaining(folder):
                _tidy(folder)
                outputs.unfinished.mkdir()
            try:
                yield outputs
            finally:
                with suppress(OSError):
                    _tidy(folder)
    finally:
        with suppress(OSError):  # They stay unless they are empty.
            for path in ours:
                path.rmdir()
