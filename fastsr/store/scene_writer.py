"""Writes one scene of a store: aside first, so that it appears whole."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.stamps import digest
from fastsr.store import codec, metadata
from fastsr.store.folder import DOCUMENT, Folder
from fastsr.store.grid import chunk_dtype
from fastsr.store.levels import Histogram, histogram, levels, merge
from fastsr.store.scene import Chunk
from fastsr.store.source_scene import SourceScene
from fastsr.store.stored_scene import STAGING, Layer, StoredScene
from fastsr.threads import checkpoint, thread_pool

HISTOGRAMS = 16
"""How many are held before they are merged. Each can take 1 MB."""


def _write_chunk(
    stored: StoredScene, read: Callable[[int], Chunk], index: int
) -> tuple[dict[str, str], Histogram]:
    """Returns each layer's checksum, and the chunk's histogram."""
    chunk = read(index)
    checksums = {}
    for layer in stored.layers:
        values = getattr(chunk, layer)
        if missing := stored.grid.height * stored.grid.width - len(values):  # zarr pads the edges.
            values = np.concatenate([values, np.zeros((missing, *values.shape[1:]), values.dtype)])
        body, checksum = codec.encode(values, stored.packing(layer))
        stored.folder.put(STAGING + stored.key(layer, index), body, checksum)
        checksums[layer] = checksum.hex()
    return checksums, histogram(chunk)


@dataclass(frozen=True)
class SceneWriter:
    """It pickles, so any worker can ``write`` and ``commit``."""

    scene: SourceScene
    folder: Folder
    wavelengths: list[float]
    source: str
    waits: bool
    """Whether the scene stays aside once it is whole, until the store's writer closes."""
    namesake: StoredScene | None
    """A scene that it may not replace. If it turns out to have the same pixels, it is that scene."""

    def __post_init__(self) -> None:
        namesake = self.namesake
        if namesake and (namesake.shape, namesake.scale) != (self.scene.shape, self.scene.scale):
            raise self._taken()

    def _taken(self) -> FastsrError:
        return FastsrError(
            f"The store {self.folder} has another scene {self.scene.name}. "
            "Rename the source, or replace that scene with --force."
        )

    def _planned(self) -> StoredScene:
        scene = self.scene
        layers = {
            layer: Layer(chunk_dtype(source.dtype).name, int(source.shape[2]))
            for layer, source in scene.sources.items()
        }
        return StoredScene(
            name=scene.name,
            is_table=scene.is_table,
            scale=scene.scale,
            response_scale=scene.response_scale,
            folder=self.folder,
            grid=scene.grid,
            layers=layers | ({"mask": Layer("bool", 0)} if scene.has_mask else {}),
            source=self.source,
        )

    def write(self, threads: int = 1) -> tuple[StoredScene, Histogram]:
        """Write the chunks aside. The threads share one open source, so a file is never decoded twice."""
        stored = self._planned()
        checksums = []
        histograms = []
        with self.scene.open() as read, ExitStack() as stack:
            each = map if threads == 1 else stack.enter_context(thread_pool(threads)).map
            for of_layers, counted in each(partial(_write_chunk, stored, read), range(stored.chunks)):
                checkpoint()
                checksums.append(of_layers)
                histograms.append(counted)
                if len(histograms) == HISTOGRAMS:
                    histograms = [merge(histograms)]
        counted = merge(histograms)
        layers = {
            name: layer._replace(checksums="".join(of_layers[name] for of_layers in checksums))
            for name, layer in stored.layers.items()
        }
        fingerprint = digest((tuple(stored.grid), layers, stored.scale, stored.response_scale))
        written = replace(stored, layers=layers, levels=levels(counted, stored), fingerprint=fingerprint)
        return written, counted

    def commit(self, stored: StoredScene) -> None:
        """Complete what ``write`` began, and put it in its place unless it ``waits``."""
        aside = STAGING + stored.name
        group = metadata.dump(stored.group())
        if self.namesake:
            self.folder.remove(aside)
            if self.namesake.fingerprint != stored.fingerprint:
                raise self._taken()
            self.folder.put_whole(f"{stored.name}/{DOCUMENT}", group)
            return
        self.folder.put(f"{aside}/wavelength/c.0", *codec.encode(np.array(self.wavelengths, float)))
        for name, document in stored.documents().items():
            self.folder.put(f"{aside}/{name}/{DOCUMENT}", metadata.dump(document))
        self.folder.put(f"{aside}/{DOCUMENT}", group)
        if not self.waits:
            self.folder.move(aside, stored.name)
