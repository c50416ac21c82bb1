"""The folder of a store: on this machine, or behind an fsspec URL."""

import os
import socket
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io.outputs import discard, rename, written_aside
from fastsr.store.metadata import DOCUMENT


@dataclass(frozen=True)
class Folder:
    location: str
    """An absolute path or a URL, so that it means the same on a worker."""

    @classmethod
    def at(cls, location: str | os.PathLike[str]) -> "Folder":
        text = os.fspath(location).removeprefix("file://")
        return cls(text.rstrip("/") if "://" in text else str(Path(text).expanduser().resolve()))

    def __str__(self) -> str:
        return self.location

    @property
    def is_local(self) -> bool:
        return "://" not in self.location

    def _find(self, key: str) -> tuple[Any, str]:
        from fsspec import url_to_fs

        if self.is_local:
            return url_to_fs("file://", auto_mkdir=True)[0], f"{self.location}/{key}".rstrip("/")
        try:
            system, root = url_to_fs(self.location)
        except (ImportError, ValueError) as error:
            raise FastsrError(f"{self} cannot be opened: {error}") from error
        return system, "/".join(filter(None, (root, key)))

    def unseen(self) -> FastsrError:
        return FastsrError(
            f"The store {self} cannot be seen from {socket.gethostname()}. Every worker reads it for itself: "
            "put it on a shared file system at the same path, or give a URL such as s3://bucket/store.zarr."
        )

    def get(self, key: str) -> bytes | None:
        """A file's bytes, or None where there is no such file."""
        try:
            if self.is_local:
                with open(f"{self.location}/{key}", "rb", buffering=0) as file:  # noqa: PTH123
                    return file.read()
            system, path = self._find(key)
            return system.cat_file(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except FastsrError:
            raise
        except Exception as error:  # Each fsspec backend has exceptions of its own.
            raise FastsrError(
                f"{self}/{key} cannot be read: {error}. Check its address and access."
            ) from error

    def put(self, key: str, *parts: bytes | memoryview) -> None:
        if not self.is_local:
            system, path = self._find(key)
            system.pipe_file(path, b"".join(parts))
            return
        path = f"{self.location}/{key}"  # For a tiny scene, pathlib would take longer than the disk.
        try:
            file = open(path, "wb")  # noqa: PTH123, SIM115
        except FileNotFoundError:
            os.makedirs(path.rpartition("/")[0], exist_ok=True)  # noqa: PTH103
            file = open(path, "wb")  # noqa: PTH123, SIM115
        with file:
            file.writelines(parts)

    def put_whole(self, key: str, content: bytes) -> None:
        """Write a file that readers see whole or not at all, as objects in a bucket always are."""
        if self.is_local:
            with written_aside(Path(self.location, key), flush=key == DOCUMENT) as aside:
                aside.write_bytes(content)
        else:
            self.put(key, content)

    def exists(self, key: str = "") -> bool:
        if self.is_local:
            return os.path.lexists(f"{self.location}/{key}".rstrip("/"))
        system, path = self._find(key)
        system.invalidate_cache()
        return system.exists(path)

    def names(self, key: str = "") -> list[str]:
        """What is directly inside."""
        if not self.exists(key):
            return []
        system, path = self._find(key.rstrip("/"))
        return [entry.rstrip("/").rpartition("/")[2] for entry in system.ls(path, False)]

    def listing(self) -> list[tuple[str, int, str]]:
        """Every file below, with its size and its time or version."""
        system, path = self._find("")
        system.invalidate_cache()
        return [
            (name, about["size"], str(about.get("mtime") or about.get("ETag") or about.get("etag")))
            for name, about in sorted(system.find(path, detail=True).items())
        ]

    def move(self, source: str, target: str) -> None:
        """Move a group, in place of whatever is at ``target``. It is whole in one of them at all times."""
        self.remove(target)
        if self.is_local:
            rename(Path(self.location, source), Path(self.location, target))
            return
        system, old = self._find(source)
        _, new = self._find(target)
        for file in sorted(system.find(old), key=f"{old}/{DOCUMENT}".__eq__):
            system.cp_file(file, new + file.removeprefix(old))
        self.remove(source)

    def remove(self, key: str) -> None:
        """A group's document goes first, so that a part of it is never taken for the whole."""
        if not self.exists(key):
            return
        if not self.is_local:
            system, path = self._find(key.rstrip("/"))
            for file in sorted(system.find(path), key=f"{path}/{DOCUMENT}".__ne__):
                system.rm_file(file)  # rm would take the brackets of a name for a pattern.
            return
        local = Path(self.location, key)
        if local.is_dir() and not local.is_symlink():
            discard(local / DOCUMENT)
        discard(local)
