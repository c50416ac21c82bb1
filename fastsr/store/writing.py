"""Makes a store, or adds scenes to one.

::

    with open_writer(location, wavelengths, names, force=force) as writer:
        # writer.sources tells which scenes are there already, and from what.
        draft = writer.draft(name, (rows, columns), "uint16", scale=4095, source=stamp)
        receipts = [draft.write(top, cube[top : top + draft.rows]) for top in range(0, rows, draft.rows)]
        draft.commit(receipts)

Writers, drafts and receipts pickle, so each step can be a task on any worker. No task may still be running
when the block is left: open the scheduler inside it.
"""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store import metadata
from fastsr.store.draft import Draft
from fastsr.store.folder import Folder
from fastsr.store.grid import Grid, chunk_dtype
from fastsr.store.locking import locked
from fastsr.store.metadata import DOCUMENT, Document
from fastsr.store.reading import FORMAT, parsing, read_root
from fastsr.store.stored import Layer, StoredScene
from fastsr.version import VERSION

ASIDE = ".fastsr-"


@dataclass(frozen=True)
class Writer:
    folder: Folder
    wavelengths: np.ndarray
    channels: int | None
    channel_names: tuple[str, ...]
    """The order in which responses are stored, where their channels have names."""
    force: bool
    sources: dict[str, str]
    """The ``source`` of each scene that was whole when the writer opened. Skip those that are the same."""

    def draft(
        self,
        name: str,
        shape: tuple[int, int],
        dtype: DTypeLike,
        *,
        scale: float = 1.0,
        is_table: bool = False,
        masked: bool = False,
        response_dtype: DTypeLike = "float32",
        response_scale: float = 1.0,
        source: str = "",
    ) -> Draft:
        """Plan a scene. Nothing is written yet. Types are widened to uint8, uint16, float32 or float64."""
        if name in self.sources and not self.force:
            raise FastsrError(
                f"The store {self.folder} has a scene {name}. Rename the source, or replace it with --force."
            )
        if 0 in shape:
            raise FastsrError(f"The scene {name} has no pixels. Leave it out.")
        layers = {"spectra": Layer(chunk_dtype(np.dtype(dtype)).name, len(self.wavelengths))}
        if self.channels:
            layers["responses"] = Layer(chunk_dtype(np.dtype(response_dtype)).name, self.channels)
        if masked:
            layers["mask"] = Layer("bool", 0)
        grid = Grid.of(shape, len(self.wavelengths))
        scene = StoredScene(
            name=name,
            shape=(grid.rows, grid.columns),
            is_table=is_table,
            scale=float(scale),
            response_scale=float(response_scale),
            folder=self.folder,
            grid=grid,
            layers=layers,
            source=source,
        )
        return Draft(scene, f"{ASIDE}{uuid4().hex}", self.wavelengths)


def _whole_scenes(folder: Folder) -> dict[str, StoredScene]:
    """The scenes that are in the folder, whatever its root document says."""
    scenes = {}
    for name in sorted(folder.names()):
        content = None if name.startswith(".") else folder.get(f"{name}/{DOCUMENT}")
        if content is not None:
            with parsing(folder, f"{name}/{DOCUMENT}"):
                group = json.loads(content)
                if "fastsr" in group.get("attributes", {}):
                    scenes[name] = StoredScene.of_group(folder, name, group)
    return scenes


def _write_root(folder: Folder, header: Document, scenes: Collection[StoredScene] | None) -> None:
    """Mark the store as finished and list its ``scenes``, or mark it as half-written if they are None."""
    members = {}
    for scene in scenes or ():
        members[scene.name] = metadata.group({"fastsr": scene.record()})
        members |= {f"{scene.name}/{name}": document for name, document in scene.documents().items()}
    state = {"format": FORMAT, "version": VERSION, "finished": scenes is not None}
    folder.put_whole(DOCUMENT, metadata.dump(metadata.group({"fastsr_store": header | state}, members)))


def _conflict(old: Document, new: Document) -> str | None:
    """Why new scenes cannot join the old ones, and the cure."""
    before, after = np.array(old["wavelengths"]), np.array(new["wavelengths"])
    if not same_wavelengths(before, after):
        have, bring = map(describe_wavelengths, (before, after))
        return f"has {have}, and the new scenes have other wavelengths ({bring}). Use --resample"
    if old["quantity"] != new["quantity"]:
        have, bring = (header["quantity"] or "an unknown quantity" for header in (old, new))
        return f"holds {have}, and the new scenes hold {bring}. Check --quantity"
    if (old["channels"], old["response_encoding"]) != (new["channels"], new["response_encoding"]):
        have, bring = (
            f"{h['channels']}-channel {h['response_encoding'] or 'linear'} responses"
            if h["channels"]
            else "no responses"
            for h in (old, new)
        )
        return f"has {have}, and the new scenes have {bring}. Check --responses"
    have, bring = old.get("channel_names", ()), new["channel_names"]
    if have and bring and not places_of(have, bring):
        return f"has the channels {', '.join(have)}, and the new scenes have {', '.join(bring)}. Rename them"
    return None


def _check_names(folder: Folder, names: Collection[str], scenes: Collection[str]) -> None:
    others = set(folder.names()) - set(scenes)
    for name in names:
        if not name.strip() or name == DOCUMENT or name.startswith((".", "__")) or set(name) & set("/\\"):
            raise FastsrError(f"{name!r} cannot be the name of a scene in zarr. Rename its source.")
        if name in others and folder.is_local:
            raise FastsrError(
                f"{folder}/{name} is not a scene, and fastsr will not replace it. Move it away."
            )


def _clear_drafts(folder: Folder) -> None:
    for name in folder.names():
        if name.startswith(ASIDE):
            folder.remove(name)


def _own_root(folder: Folder) -> Document | None:
    """The root document, or None where a store may be made."""
    root = read_root(folder)
    if root is None and any(not name.startswith(ASIDE) for name in folder.names()):
        raise FastsrError(
            f"{folder} exists and is not a fastsr store, so not even --force touches it. Choose another name."
        )
    return root


@contextmanager
def open_writer(
    location: str | os.PathLike[str],
    wavelengths: ArrayLike,
    names: Collection[str],
    *,
    quantity: str | None = None,
    channels: int | None = None,
    channel_names: Sequence[str] = (),
    response_encoding: str | None = None,
    force: bool = False,
) -> Iterator[Writer]:
    """Open a store for the scenes ``names``, making it if need be.

    ``force`` replaces scenes of those names and no others; only if they are all that the store has can its
    bands, quantity or channels change. Scenes of unknown quantity take on the store's.

    Readers refuse the store until the block ends. After a FastsrError it is whole, with the scenes that were
    committed. After any other failure it stays half-written, unless nothing had changed.
    """
    folder = Folder.at(location)
    header: Document = {"wavelengths": np.asarray(wavelengths, float).tolist(), "quantity": quantity}
    header |= {"channels": channels and int(channels), "response_encoding": response_encoding}
    header["channel_names"] = list(channel_names)
    existed = folder.exists()
    with ExitStack() as stack:
        if folder.is_local:
            stack.enter_context(locked(Path(folder.location)))
        root, before = _own_root(folder), _whole_scenes(folder)  # Another run may have ended meanwhile.
        _check_names(folder, names, before)
        _clear_drafts(folder)
        old = root["attributes"]["fastsr_store"] if root and before else None
        conflict = old and _conflict(old, header | {"quantity": quantity or old["quantity"]})
        replacing_all = force and before.keys() <= set(names)
        if conflict and not replacing_all:
            raise FastsrError(f"The store {folder} {conflict}, or give another --store.")
        if old and conflict:
            _write_root(folder, old, None)
            for name in list(before):
                folder.move(before.pop(name).name, f"{ASIDE}{uuid4().hex}")
        elif old:
            named = old.get("channel_names") or (header["channel_names"] if replacing_all else [])
            header = old | {"channel_names": named}
        _write_root(folder, header, None)
        sources = {name: scene.source for name, scene in before.items()}
        finished = False
        try:
            bands, order = np.array(header["wavelengths"]), tuple(header["channel_names"])
            yield Writer(folder, bands, header["channels"], order, force, sources)
            finished = True
        except FastsrError:
            finished = True
            raise
        finally:
            _clear_drafts(folder)
            after = _whole_scenes(folder)
            unchanged = [s.record() for s in after.values()] == [s.record() for s in before.values()]
            if not after and root is None:
                folder.remove(DOCUMENT if existed else "")
            elif finished or (unchanged and old and old["finished"]):
                _write_root(folder, header, after.values())
