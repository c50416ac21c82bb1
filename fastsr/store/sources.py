"""The scenes of one of our stores as sources, for the commands that read files."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from fastsr.io.source import Hints, Read, Rows, Source
from fastsr.io.stages import in_slabs
from fastsr.store.folder import Folder
from fastsr.store.reader import open_store
from fastsr.store.root import read_root
from fastsr.store.scene import Store
from fastsr.store.stored_scene import StoredScene


@contextmanager
def _read_stored(scene: StoredScene, layer: str) -> Iterator[Read]:
    grid = scene.grid
    dtype, depth, _ = scene.layers[layer]

    def gather(name: str, start: int, stop: int) -> np.ndarray:
        pixels = [scene.read_layer(name, index).copy() for index in grid.covering(start, stop)]
        whole = pixels[0] if len(pixels) == 1 else np.concatenate(pixels)
        return whole.reshape(-1, grid.columns, *whole.shape[1:])[start % grid.height :][: stop - start]

    def rows(start: int, stop: int) -> Rows:
        return Rows(
            gather(layer, start, stop), gather("mask", start, stop) if "mask" in scene.layers else None
        )

    yield in_slabs(rows, grid.rows, grid.height, grid.columns * depth * np.dtype(dtype).itemsize)


def _stored_source(store: Store, scene: StoredScene, layer: str) -> Source:
    spectral = layer == "spectra"
    return Source(
        name=scene.name,
        path=f"{store.location}/{scene.name}",
        shape=(*scene.shape, scene.layers[layer].depth),
        dtype=np.dtype(scene.layers[layer].dtype),
        layout=f"fastsr store, {layer}",
        variable=layer,
        reader=partial(_read_stored, scene, layer),
        scale=scene.scale_of(layer),
        wavelengths=store.wavelengths if spectral else None,
        quantity=store.quantity if spectral else None,
        band_names=None if spectral else store.channel_names,
        has_mask="mask" in scene.layers,
        is_table=scene.is_table,
    )


def open_folder(location: str, hints: Hints) -> list[Source]:
    """Each scene, or nothing if this is not one of our stores.

    Where a scene has both spectra and responses, the responses are given if ``hints.bands`` counts them.
    """
    if read_root(Folder.at(location)) is None:
        return []
    store = open_store(location)
    measured = store.channels and not hints.spectra and hints.bands == store.channels
    scenes = [scene for scene in store.scenes if isinstance(scene, StoredScene)]
    return [_stored_source(store, scene, "responses" if measured else "spectra") for scene in scenes]
