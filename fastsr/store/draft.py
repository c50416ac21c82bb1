"""A scene on its way into a store. It is written aside, by any number of tasks, and appears whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.scratch import scratch
from fastsr.io.stamps import digest
from fastsr.store import codec, metadata
from fastsr.store.levels import Histogram, histogram, levels, merge
from fastsr.store.metadata import DOCUMENT
from fastsr.store.scene import Chunk
from fastsr.store.stored import STAGING, StoredScene
from fastsr.threads import checkpoint


class Receipt(NamedTuple):
    """What ``Draft.write`` wrote. It can reach 1 MB, so ``combine`` many as they come."""

    checksums: dict[tuple[str, int], str]
    histogram: Histogram


def combine(receipts: Sequence[Receipt]) -> Receipt:
    checksums = {key: checksum for receipt in receipts for key, checksum in receipt.checksums.items()}
    return Receipt(checksums, merge([receipt.histogram for receipt in receipts]))


def _whole_chunk(part: np.ndarray, layer: str, scene: StoredScene) -> np.ndarray:
    """(pixels, ...) in the layer's type and at the full size, which zarr stores at the edges too."""
    pixels, dtype = scene.grid.height * scene.grid.width, scene.layers[layer].dtype
    used = part.shape[0] * part.shape[1]
    if used == pixels and part.dtype == dtype and part.flags.c_contiguous:
        return part.reshape(pixels, *part.shape[2:])
    chunk = scratch(f"draft {layer}", (pixels, *part.shape[2:]), dtype)
    try:
        with np.errstate(over="raise"):
            chunk[:used].reshape(part.shape)[...] = part
    except FloatingPointError:  # As infinities they would pass for missing values, and not be refused.
        largest = np.finfo(dtype).max
        chunk[:used].reshape(part.shape)[...] = np.where(np.isinf(part), part, part.clip(-largest, largest))
    chunk[used:] = 0
    return chunk


@dataclass(frozen=True)
class Draft:
    """It pickles. What is never committed is cleared away when the store's writer closes."""

    scene: StoredScene
    wavelengths: np.ndarray
    waits: bool
    """Whether it stays aside once it is whole, until the store's writer closes."""
    namesake: StoredScene | None
    """A scene that it may not replace. If it turns out to have the same pixels, it is that scene."""

    def __post_init__(self) -> None:
        if self.namesake and self.namesake.shape != self.scene.shape:
            raise self._taken()
        if self.namesake and self.namesake.scale != self.scene.scale:
            raise self._taken()

    def _taken(self) -> FastsrError:
        return FastsrError(
            f"The store {self.scene.folder} has another scene {self.scene.name}. "
            "Rename the source, or replace that scene with --force."
        )

    @property
    def aside(self) -> str:
        return STAGING + self.scene.name

    @property
    def rows(self) -> int:
        """The height of a chunk. Every block starts at a multiple of it."""
        return self.scene.grid.height

    def write(
        self,
        top: int,
        spectra: np.ndarray,
        responses: np.ndarray | None = None,
        mask: np.ndarray | None = None,
    ) -> Receipt:
        """Write a block of whole chunks that starts at row ``top``: (rows, columns, bands), in any layout.

        ``responses`` are (rows, columns, channels) and ``mask`` is (rows, columns). A table has one column.
        Values are cast to the draft's types one chunk at a time.
        """
        scene, grid = self.scene, self.scene.grid
        bottom = top + len(spectra)
        if top % grid.height or bottom > grid.rows or (bottom % grid.height and bottom != grid.rows):
            raise ValueError(f"rows {top} to {bottom} are not whole chunks of {grid}")
        if mask is None and "mask" in scene.layers:
            mask = np.broadcast_to(True, spectra.shape[:2])
        given = {"spectra": spectra, "responses": responses, "mask": mask}
        blocks = {name: block for name, block in given.items() if block is not None}
        shapes = {name: (len(spectra), grid.columns, layer.depth) for name, layer in scene.layers.items()}
        if {name: (*block.shape, 0)[:3] for name, block in blocks.items()} != shapes:
            raise ValueError(f"the blocks of {scene.name} must have the shapes {shapes}")
        checksums, histograms = {}, list[Histogram]()
        for index in range(top // grid.height * grid.across, -(-bottom // grid.height) * grid.across):
            checkpoint()
            rows, columns = grid.window(index)
            arrays = {}
            for name, block in blocks.items():
                part = block[rows.start - top : rows.stop - top, columns]
                chunk = _whole_chunk(part, name, scene)
                arrays[name] = chunk[: grid.span(index)[1]]
                body, checksum = codec.encode(chunk, scene.packing(name))
                scene.folder.put(f"{self.aside}/{scene.key(name, index)}", body, checksum)
                checksums[name, index] = checksum.hex()
            histograms.append(histogram(Chunk(0, **arrays)))
            if len(histograms) == 16:
                histograms = [merge(histograms)]
        return Receipt(checksums, merge(histograms))

    def commit(self, receipts: Sequence[Receipt]) -> StoredScene:
        """Put the scene in its place, once ``receipts`` cover all its rows."""
        checksums, counted = combine(receipts)
        scene, folder = self.scene, self.scene.folder
        layers = {
            name: layer._replace(checksums="".join(checksums[name, i] for i in range(scene.chunks)))
            for name, layer in scene.layers.items()
        }
        fingerprint = digest((tuple(scene.grid), layers, scene.scale, scene.response_scale))
        scene = replace(scene, layers=layers, levels=levels(counted, scene), fingerprint=fingerprint)
        group = metadata.dump(scene.group())
        if self.namesake:
            if self.namesake.fingerprint != fingerprint:
                raise self._taken()
            folder.put_whole(f"{scene.name}/{DOCUMENT}", group)
            folder.remove(self.aside)
            return scene
        folder.put(f"{self.aside}/wavelength/c.0", *codec.encode(self.wavelengths))
        for name, document in scene.documents().items():
            folder.put(f"{self.aside}/{name}/{DOCUMENT}", metadata.dump(document))
        folder.put_whole(f"{self.aside}/{DOCUMENT}", group)
        if not self.waits:
            folder.move(self.aside, scene.name)
        return scene
