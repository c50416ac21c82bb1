"""The folder of a store: on this machine, or behind an fsspec URL. A key is a POSIX path in it."""

import os
import socket
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io.outputs import claim, discard, rename, written_aside

DOCUMENT = "zarr.json"
"""It marks a group as whole, so it is the last to be written and the first to be removed."""


@dataclass(frozen=True)
class Folder(ABC):
    location: str
    """An absolute path or a URL, so that it means the same on a worker."""

    @staticmethod
    def at(location: str | os.PathLike[str]) -> Folder:
        text = os.fspath(location).removeprefix("file://")
        if "://" in text:
            return RemoteFolder(text.rstrip("/"))
        return LocalFolder(str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.location

    def unseen(self) -> FastsrError:
        return FastsrError(
            f"The store {self} cannot be seen from {socket.gethostname()}. Every worker reads it for itself: "
            "put it on a shared file system at the same path, or give a URL such as s3://bucket/store.zarr."
        )

    def get(self, key: str) -> bytes | None:
        """A file's bytes, or None where there is no such file."""
        try:
            return self._read(key)
        except FileNotFoundError, NotADirectoryError:
            return None
        except FastsrError:
            raise
        except Exception as error:  # Each fsspec backend has exceptions of its own.
            raise FastsrError(
                f"{self}/{key} cannot be read: {error}. Check its address and access."
            ) from error

    @abstractmethod
    def _read(self, key: str) -> bytes: ...

    @abstractmethod
    def put(self, key: str, *parts: bytes | memoryview) -> None: ...

    def put_whole(self, key: str, content: bytes) -> None:
        """Write a file that readers see whole or not at all, as objects in a bucket always are."""
        self.put(key, content)

    @abstractmethod
    def exists(self, key: str = "") -> bool: ...

    @abstractmethod
    def names(self, key: str = "") -> list[str]:
        """What is directly inside."""

    @abstractmethod
    def move(self, source: str, target: str) -> None:
        """Move a group, in place of whatever is at ``target``. It is whole in one of them at all times."""

    @abstractmethod
    def remove(self, key: str) -> None: ...

    def claim(self) -> AbstractContextManager[object]:
        """Keep other writers out, where there are locks."""
        return nullcontext()


class LocalFolder(Folder):
    """Its busiest methods avoid pathlib, which for a small scene would take longer than the disk."""

    def _read(self, key: str) -> bytes:
        with open(f"{self.location}/{key}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()

    def put(self, key: str, *parts: bytes | memoryview) -> None:
        path = f"{self.location}/{key}"
        os.makedirs(path.rpartition("/")[0], exist_ok=True)  # noqa: PTH103
        with open(path, "wb") as file:  # noqa: PTH123
            file.writelines(parts)

    def put_whole(self, key: str, content: bytes) -> None:
        with written_aside(Path(self.location, key), flush=key == DOCUMENT) as aside:
            aside.write_bytes(content)

    def exists(self, key: str = "") -> bool:
        return os.path.lexists(f"{self.location}/{key}".rstrip("/"))

    def names(self, key: str = "") -> list[str]:
        folder = Path(self.location, key)
        return [path.name for path in folder.iterdir()] if folder.is_dir() else []

    def move(self, source: str, target: str) -> None:
        self.remove(target)
        rename(Path(self.location, source), Path(self.location, target))

    def remove(self, key: str) -> None:
        if not self.exists(key):
            return
        path = Path(self.location, key)
        if path.is_dir() and not path.is_symlink():
            discard(path / DOCUMENT)
        discard(path)

    def claim(self) -> AbstractContextManager[object]:
        return claim(Path(self.location))


class RemoteFolder(Folder):
    def _find(self, key: str) -> tuple[Any, str]:
        """The file system, with nothing remembered, and the key's path in it."""
        from fsspec import url_to_fs

        try:
            system, root = url_to_fs(self.location)
        except (ImportError, ValueError) as error:
            raise FastsrError(f"{self} cannot be opened: {error}") from error
        system.invalidate_cache()
        return system, f"{root}/{key}".rstrip("/")

    def _read(self, key: str) -> bytes:
        system, path = self._find(key)
        return system.cat_file(path)

    def put(self, key: str, *parts: bytes | memoryview) -> None:
        system, path = self._find(key)
        system.pipe_file(path, b"".join(parts))

    def exists(self, key: str = "") -> bool:
        system, path = self._find(key)
        return system.exists(path)

    def names(self, key: str = "") -> list[str]:
        system, path = self._find(key)
        entries = system.ls(path, detail=False) if system.exists(path) else []
        return [entry.rstrip("/").rpartition("/")[2] for entry in entries]

    def move(self, source: str, target: str) -> None:
        self.remove(target)
        system, old = self._find(source)
        _, new = self._find(target)
        for file in sorted(system.find(old), key=lambda file: file == f"{old}/{DOCUMENT}"):
            system.cp_file(file, new + file.removeprefix(old))
        self.remove(source)

    def remove(self, key: str) -> None:
        system, path = self._find(key)
        for file in sorted(system.find(path), key=lambda file: file != f"{path}/{DOCUMENT}"):
            system.rm_file(file)  # rm would take the brackets of a name for a pattern.
