"""Opens a store: one of ours, or a user's own zarr in place."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fastsr.errors import FastsrError
from fastsr.store.folder import Folder
from fastsr.store.metadata import DOCUMENT, Document
from fastsr.store.scene import Store
from fastsr.store.stored import StoredScene

FORMAT = 1


@contextmanager
def parsing(folder: Folder, key: str) -> Iterator[None]:
    try:
        yield
    except FastsrError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FastsrError(
            f"The store {folder} is damaged: its {key} cannot be understood ({error!r}). "
            "Restore it from a copy, or ingest the scenes into a new store."
        ) from error


def read_root(folder: Folder) -> Document | None:
    """The root document of one of our stores, or None where the folder is not one."""
    content = folder.get(DOCUMENT)
    if content is None:
        return None
    with parsing(folder, DOCUMENT):
        root = json.loads(content)
        header = root.get("attributes", {}).get("fastsr_store")
        if header and header["format"] > FORMAT:
            raise FastsrError(
                f"The store {folder} has format {header['format']}, written by fastsr {header.get('version')}"
                f", and this version reads format {FORMAT}. Upgrade fastsr, or ingest the scenes again."
            )
    return root if header else None


def listed_scenes(folder: Folder, root: Document) -> list[StoredScene]:
    with parsing(folder, DOCUMENT):
        members = root["consolidated_metadata"]["metadata"]
        return [
            StoredScene.of_group(folder, name, members[name]) for name in sorted(members) if "/" not in name
        ]


def require_zarr(folder: Folder) -> None:
    if any(folder.exists(key) for key in (DOCUMENT, ".zgroup", ".zarray")):
        return
    if folder.exists():
        raise FastsrError(f"{folder} is not a zarr store. Make one from it with `fastsr ingest`.")
    raise FastsrError(f"There is no store at {folder}. Check the name, or make one with `fastsr ingest`.")


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store at a path or an fsspec URL. Of one of ours, this reads a single file."""
    folder = Folder.at(location)
    root = read_root(folder)
    if root is None:
        require_zarr(folder)
        from fastsr.store.foreign import open_foreign

        return open_foreign(folder)
    with parsing(folder, DOCUMENT):
        header = root["attributes"]["fastsr_store"]
        if not header["finished"]:
            raise FastsrError(
                f"The store {folder} is half-written: an ingest is running, or was interrupted. "
                "Run the same `fastsr ingest` again; it keeps the scenes that were finished."
            )
        scenes = tuple(listed_scenes(folder, root))
        if not scenes:
            raise FastsrError(f"The store {folder} has no scenes. Add some with `fastsr ingest`.")
        return Store(
            location=folder.location,
            scenes=scenes,
            wavelengths=np.array(header["wavelengths"], float),
            quantity=header["quantity"],
            channels=header["channels"],
            response_encoding=header["response_encoding"],
            channel_names=tuple(header.get("channel_names", ())),
        )
