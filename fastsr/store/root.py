"""A store's root document: what its scenes share, which they are, and whether it is finished.

It is replaced in one step, and readers go by nothing else. So a store is always wholly old or wholly new.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.stamps import digest
from fastsr.store import metadata
from fastsr.store.folder import DOCUMENT, Folder
from fastsr.store.metadata import Document
from fastsr.store.stored_scene import StoredScene
from fastsr.version import VERSION

FORMAT = 1


class Common(NamedTuple):
    """What all the scenes of a store have in common. ``Store`` says what each means."""

    wavelengths: list[float]
    quantity: str | None
    channels: int | None
    response_encoding: str | None
    channel_names: list[str]
    capture: Document | None = None


@dataclass(frozen=True)
class Root:
    common: Common
    scenes: tuple[StoredScene, ...] | None
    """Sorted by name, or None while the store is half-written."""
    awaited: tuple[str, ...] = ()
    """The scenes that a half-written store was asked to add. It may have some of them by now."""


@contextmanager
def parsing(folder: Folder, key: str) -> Iterator[None]:
    try:
        yield
    except FastsrError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise FastsrError(
            f"The store {folder} is damaged: its {key} cannot be understood ({error!r}). "
            "Restore it from a copy, or ingest the scenes into a new store."
        ) from error


def read_scene(folder: Folder, name: str, within: str = "") -> StoredScene | None:
    """A scene as its own document describes it, or None where there is no whole scene."""
    key = f"{within}{name}/{DOCUMENT}"
    if (content := folder.get(key)) is None:
        return None
    with parsing(folder, key):
        record = json.loads(content).get("attributes", {}).get("fastsr")
        return record and StoredScene.of_record(folder, name, record)


def _checksum(header: Document, records: dict[str, Document]) -> str:
    return digest(json.dumps([header, records], sort_keys=True))


def _agrees_with_scenes(folder: Folder, root: Root) -> bool:
    """For a root without a checksum: all that decides a number is also written in the scenes' folders."""
    wavelengths = np.array(root.common.wavelengths, "<f8").tobytes()
    for scene in root.scenes or ():
        own = read_scene(folder, scene.name)
        if own and own.record() != scene.record():
            return False
        if own and not (folder.get(f"{scene.name}/wavelength/c.0") or b"").startswith(wavelengths):
            return False
    return True


def read_root(folder: Folder) -> Root | None:
    """The root of one of our stores, or None where the folder is not one."""
    content = folder.get(DOCUMENT)
    if content is None:
        return None
    with parsing(folder, DOCUMENT):
        document = json.loads(content)
        # No one flipped bit can make our store pass for a user's own zarr.
        own = repr(document | {"consolidated_metadata": None})
        if "'fastsr_store'" not in own and "'response_encoding'" not in own:
            return None
        header = document["attributes"]["fastsr_store"]
        if header["format"] > FORMAT:
            raise FastsrError(
                f"The store {folder} has format {header['format']}, written by fastsr {header.get('version')}"
                f", and this version reads format {FORMAT}. Upgrade fastsr, or ingest the scenes again."
            )
        fields = {"channel_names": [], "capture": None} | header
        common = Common(*(fields[name] for name in Common._fields))
        if not header["finished"]:
            return Root(common, None, tuple(header.get("awaited", ())))
        members = document["consolidated_metadata"]["metadata"]
        names = sorted({key.partition("/")[0] for key in members})
        records = {name: members[name]["attributes"]["fastsr"] for name in names}
        root = Root(common, tuple(StoredScene.of_record(folder, name, records[name]) for name in names))
        checksum = document["attributes"].get("fastsr_checksum")
        if not (checksum == _checksum(header, records) if checksum else _agrees_with_scenes(folder, root)):
            raise ValueError("it was altered after it was written")
    return root


def write_root(folder: Folder, root: Root) -> None:
    header = root.common._asdict() | {"format": FORMAT, "version": VERSION}
    header |= {"finished": root.scenes is not None, "awaited": root.awaited}
    checksum = _checksum(header, {scene.name: scene.record() for scene in root.scenes or ()})
    members = {}
    for scene in root.scenes or ():
        members[scene.name] = scene.group()
        members |= {f"{scene.name}/{name}": document for name, document in scene.documents().items()}
    attributes = {"fastsr_store": header, "fastsr_checksum": checksum}
    folder.put_whole(DOCUMENT, metadata.dump(metadata.group(attributes, members)))
