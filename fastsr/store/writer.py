"""Makes a store, adds scenes to one, or replaces some of its scenes.

::

    with open_writer(location, wavelengths, names, force=force) as writer:
        if not writer.has(scene.name, origin):
            scene_writer = writer.prepare(scene, origin)
            stored, _ = scene_writer.write()
            scene_writer.commit(stored)

Each scene is written in ``STAGING``. One that is added then moves into place, while the root says that the
store is half-written. Those of ``force`` wait there, beside the old store, until a new root lists them all.

No task may still be writing when the block is left: open the executor inside it.
"""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.errors import FastsrError
from fastsr.io.outputs import HOME, explaining
from fastsr.io.stamps import digest, is_clutter
from fastsr.progress import log
from fastsr.store.admission import agreed, check_names
from fastsr.store.folder import DOCUMENT, Folder
from fastsr.store.root import Common, Root, read_root, read_scene, write_root
from fastsr.store.scene_writer import SceneWriter
from fastsr.store.source_scene import SourceScene
from fastsr.store.stored_scene import STAGING, StoredScene

ScenesByName = dict[str, StoredScene]


@dataclass(frozen=True)
class Writer:
    folder: Folder
    common: Common
    replacing: bool
    """Whether the store stays as it is until every new scene is whole."""
    present: ScenesByName
    """The scenes that were in their places when the writer opened."""
    reusable: ScenesByName
    """The whole scenes that need not be written again, if their origin is the same."""

    def _source(self, origin: str) -> str:
        return digest(json.dumps([origin, self.common]))

    def has(self, name: str, origin: str) -> bool:
        """Whether an earlier run finished this scene. ``origin`` changes when its source or options do."""
        return name in self.reusable and self.reusable[name].source == self._source(origin)

    def prepare(self, scene: SourceScene, origin: str = "") -> SceneWriter:
        if self.replacing:
            self.folder.remove(STAGING + scene.name)
        return SceneWriter(
            scene=scene,
            folder=self.folder,
            wavelengths=self.common.wavelengths,
            source=self._source(origin),
            waits=self.replacing,
            namesake=None if self.replacing else self.present.get(scene.name),
        )


def _whole_scenes(folder: Folder, within: str = "") -> ScenesByName:
    """The scenes that are in the folder, whatever its root says."""
    names = [name for name in sorted(folder.names(within)) if not name.startswith(".")]
    return {name: scene for name in names if (scene := read_scene(folder, name, within))}


def _tidy_staging(folder: Folder, root: Root | None) -> ScenesByName:
    """Move in the scenes that ``root`` lists, and clear away halves. Returns the whole ones that are left."""
    for name in folder.names():
        if name.startswith(f"{HOME}-"):
            folder.remove(name)
    listed = {scene.name: scene.record() for scene in (root and root.scenes) or ()}
    waiting = {}
    for name in folder.names(STAGING):
        try:
            scene = read_scene(folder, name, STAGING)
        except FastsrError:  # A kill or a full disk cut its document short.
            scene = None
        if scene is None:
            folder.remove(STAGING + name)
        elif scene.record() == listed.get(name):
            folder.move(STAGING + name, name)
        else:
            waiting[name] = scene
    return waiting


def _own_root(folder: Folder) -> Root | None:
    """The root, or None where a store may be made."""
    root = read_root(folder)
    if root is None and not all(map(is_clutter, folder.names())):
        raise FastsrError(
            f"{folder} exists and is not a fastsr store, so not even --force touches it. Choose another name."
        )
    return root


def _is_finished(
    folder: Folder, awaited: set[str], names: set[str], scenes: ScenesByName, force: bool
) -> bool:
    """Whether the store owes nothing to an earlier ingest, which was asked for ``awaited``.

    It owes nothing either if this run repeats that one with fewer sources, and asks for all that it finished.
    """
    missing = sorted(awaited - names - scenes.keys())
    if not missing:
        return True
    lacks = f"{len(missing):,} scenes that an interrupted ingest was asked for, such as {missing[0]}"
    if (force or awaited & names) and awaited & scenes.keys() <= names:
        log.warning("%s is finished without %s.", folder, lacks)
        return True
    log.warning("%s stays half-written: it lacks %s. Run that ingest again.", folder, lacks)
    return False


def _finish(writer: Writer, awaited: set[str], names: set[str], force: bool) -> None:
    folder = writer.folder
    staged = {name: scene for name, scene in _whole_scenes(folder, STAGING).items() if name in names}
    scenes = dict(sorted((_whole_scenes(folder) | staged).items()))
    if not scenes:
        raise FastsrError(f"No scene was written to {folder}.")
    if not _is_finished(folder, awaited, names, scenes, force):
        for name in staged:
            folder.move(STAGING + name, name)
        write_root(folder, Root(writer.common, None, tuple(sorted(awaited))))
        return
    root = Root(writer.common, tuple(scenes.values()))
    write_root(folder, root)
    try:
        _tidy_staging(folder, root)
        folder.remove(STAGING)
    except OSError as error:
        log.warning(
            "%s is whole, but some scenes are still in its hidden folder (%s). fastsr reads them there. "
            "For other programs, run the same command again without --force.",
            folder,
            error,
        )


def _give_up(writer: Writer, old: Root | None) -> None:
    """Keep what is whole. If no scene was added, put the ``old`` root back."""
    folder = writer.folder
    if not _tidy_staging(folder, read_root(folder)):
        folder.remove(STAGING)
    scenes = _whole_scenes(folder)
    if writer.replacing or scenes.keys() != writer.present.keys():
        return
    if old is None:
        folder.remove(DOCUMENT)
    else:
        write_root(folder, replace(old, scenes=old.scenes and tuple(scenes.values())))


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
    capture: dict[str, Any] | None = None,
    force: bool = False,
) -> Iterator[Writer]:
    """Open a store for the scenes ``names``, making it if need be. Scenes of unknown quantity take on its.

    ``force`` replaces scenes of those names and no others; only if they are all that the store has can its
    bands, quantity or channels change. If the block fails, the store is as it was.

    Otherwise readers refuse the store until the block ends, and after a failure unless no scene was added.
    """
    folder = Folder.at(location)
    bands = np.asarray(wavelengths, float).tolist()
    common = Common(
        bands, quantity, channels and int(channels), response_encoding, list(channel_names), capture
    )
    asked = set(names)
    _own_root(folder)  # Not even a lock is put into somebody else's folder.
    with explaining(folder), folder.claim():
        root = _own_root(folder)
        staged = _tidy_staging(folder, root)
        present = _whole_scenes(folder)
        check_names(folder, names, present)
        if root and present:
            common = agreed(folder, root.common, common, replacing_all=force and present.keys() <= asked)
        replacing = force and bool(present)
        awaited = set(root.awaited if root else ())
        if replacing:
            reusable = {name: present[name] for name in awaited & present.keys()} | staged
        else:
            reusable = present
            folder.remove(STAGING)
            write_root(folder, Root(common, None, tuple(sorted(awaited | (asked - present.keys())))))
        writer = Writer(folder, common, replacing, present, reusable)
        try:
            yield writer
            _finish(writer, awaited, asked, force)
        except BaseException:
            with suppress(OSError, FastsrError):  # The first failure is the one to report.
                _give_up(writer, root)
            raise
