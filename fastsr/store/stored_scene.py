"""A scene in one of our stores: its record, and the strict reading of its chunks."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.formats import MASK_NAME
from fastsr.io.outputs import HOME
from fastsr.store import codec, metadata
from fastsr.store.folder import DOCUMENT, Folder
from fastsr.store.grid import Grid
from fastsr.store.metadata import Document
from fastsr.store.scene import Chunk, Levels, Scene

STAGING = f"{HOME}/staged/"
"""Where a scene is written, and where it stays until it moves into place."""
NEIGHBOURING_CHUNKS = 64
_PLAIN = ("is_table", "scale", "response_scale", "fingerprint", "source")
"""The fields that a scene's record holds as they are."""


class Layer(NamedTuple):
    """One of a scene's arrays: ``spectra``, ``responses`` or ``mask``."""

    dtype: str
    depth: int
    """Bands or channels. A mask has none."""
    checksums: str = ""
    """Eight hex digits for each chunk. They expose a chunk that is intact but belongs elsewhere."""


@dataclass(frozen=True, kw_only=True, eq=False)
class StoredScene(Scene):
    folder: Folder
    """The store's."""
    layers: dict[str, Layer]
    source: str = ""
    """What the scene was made from, in words that change when the source or the options do."""
    first_checksum: int = 0
    """The chunk at which the layers' checksums start."""

    def for_reading(self, first: int, last: int) -> StoredScene:
        start = max(first - NEIGHBOURING_CHUNKS, 0)
        digits = slice(8 * start, 8 * (last + 1 + NEIGHBOURING_CHUNKS))
        layers = {name: one._replace(checksums=one.checksums[digits]) for name, one in self.layers.items()}
        return replace(self, layers=layers, first_checksum=start)

    def key(self, layer: str, index: int) -> str:
        down, along = divmod(index, self.grid.across)
        place = f"{down}" if self.is_table else f"{down}.{along}"
        return f"{self.name}/{layer}/c.{place}" + ("" if layer == "mask" else ".0")

    def scale_of(self, layer: str) -> float:
        return self.scale if layer == "spectra" else self.response_scale

    def packing(self, layer: str) -> codec.Packing:
        fills_16_bits = self.layers[layer].dtype == "uint16" and self.scale_of(layer) > 2**14
        return codec.BY_BITS if fills_16_bits else codec.BY_BYTES

    def read(self, index: int) -> Chunk:
        start, _ = self.grid.span(index)
        return Chunk(start, **{layer: self.read_layer(layer, index) for layer in self.layers})

    def read_layer(self, layer: str, index: int) -> np.ndarray:
        dtype, depth, checksums = self.layers[layer]
        key = self.key(layer, index)
        place = 8 * (index - self.first_checksum)
        checksum = bytes.fromhex(checksums[place : place + 8] if place >= 0 else "")
        stored = self.folder.get(key)
        if not (stored and stored.endswith(checksum)):  # A run can end between a new root and the last move.
            staged = self.folder.get(STAGING + key)
            stored = staged if staged and staged.endswith(checksum) else stored
        if stored is None and self.folder.get(DOCUMENT) is None:
            raise self.folder.unseen()
        if not stored:
            raise self._damaged(key, "is missing" if stored is None else "is empty")
        if not codec.is_intact(stored):
            raise self._damaged(key, "fails its checksum")
        if not stored.endswith(checksum):
            raise self._damaged(key, "is not the one that was ingested")
        values = codec.decode(stored, dtype, layer)
        if values.size != self.grid.height * self.grid.width * max(depth, 1):
            raise self._damaged(key, "is not of the recorded size")
        return (values.reshape(-1, depth) if depth else values)[: self.grid.span(index)[1]]

    def _damaged(self, key: str, cause: str) -> FastsrError:
        return FastsrError(
            f"The store {self.folder} is damaged: the chunk {key} {cause}. "
            f"Ingest the scene {self.name} again with --force, or restore the store from a copy."
        )

    def record(self) -> Document:
        return {
            "grid": self.grid._asdict(),
            "layers": {name: layer._asdict() for name, layer in self.layers.items()},
            "levels": self.levels and vars(self.levels),
            **{name: getattr(self, name) for name in _PLAIN},
        }

    def group(self) -> Document:
        return metadata.group({"fastsr": self.record()})

    @classmethod
    def of_record(cls, folder: Folder, name: str, record: Document) -> StoredScene:
        return cls(
            name=name,
            folder=folder,
            grid=Grid(**record["grid"]),
            layers={name: Layer(**layer) for name, layer in record["layers"].items()},
            float_responses=record["layers"].get("responses", {}).get("dtype", "").startswith("float"),
            levels=Levels(**record["levels"]),
            **{name: record[name] for name in _PLAIN},
        )

    def documents(self) -> dict[str, Document]:
        """The zarr documents of the scene's arrays."""
        grid = self.grid
        plane = [("y", grid.rows, grid.height), ("x", grid.columns, grid.width)]
        if self.is_table:
            plane = [("sample", grid.rows, grid.height)]
        bands = self.layers["spectra"].depth
        wavelength = metadata.array((("wavelength", bands, bands),), "float64", None)
        documents = {"wavelength": wavelength | {"attributes": {"units": "nm"}}}
        for name, (dtype, depth, _) in self.layers.items():
            last = [("wavelength" if name == "spectra" else "channel", depth, depth)] if depth else []
            attributes = {"full_scale": self.scale_of(name)} if depth else {"long_name": MASK_NAME}
            document = metadata.array((*plane, *last), dtype, self.packing(name))
            documents[name] = document | {"attributes": attributes}
        return documents
