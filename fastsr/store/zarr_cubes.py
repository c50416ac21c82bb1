"""The cubes in any zarr as rasters, for the commands that read files."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastsr.io.source import NO_HINTS, Hints, Read, Rows, Source, usual_encoding
from fastsr.io.stored import in_slabs
from fastsr.store.folder import Folder
from fastsr.store.reading import open_store, read_root, require_zarr
from fastsr.store.scene import Store
from fastsr.store.stored import StoredScene

if TYPE_CHECKING:
    from fastsr.store.variables import Variable


@contextmanager
def _read_stored(scene: StoredScene, layer: str) -> Iterator[Read]:
    grid, (dtype, depth, _) = scene.grid, scene.layers[layer]

    def gather(name: str, start: int, stop: int) -> np.ndarray:
        indices = range(start // grid.height * grid.across, -(-stop // grid.height) * grid.across)
        pixels = [scene.read_layer(name, index).copy() for index in indices]
        whole = pixels[0] if len(pixels) == 1 else np.concatenate(pixels)
        return whole.reshape(-1, grid.columns, *whole.shape[1:])[start % grid.height :][: stop - start]

    def rows(start: int, stop: int) -> Rows:
        return Rows(
            gather(layer, start, stop), gather("mask", start, stop) if "mask" in scene.layers else None
        )

    yield in_slabs(rows, grid.rows, grid.height, grid.columns * depth * np.dtype(dtype).itemsize)


def _stored_raster(store: Store, scene: StoredScene, layer: str) -> Source:
    spectral = layer == "spectra"
    return Source(
        name=scene.name,
        path=f"{store.location}/{scene.name}",
        shape=(*scene.shape, scene.layers[layer].depth),
        dtype=np.dtype(scene.layers[layer].dtype),
        layout=f"fastsr store, {layer}",
        reader=partial(_read_stored, scene, layer),
        scale=scene.scale if spectral else scene.response_scale,
        wavelengths=store.wavelengths if spectral else None,
        quantity=store.quantity if spectral else None,
        band_names=None if spectral else store.channel_names,
        has_mask="mask" in scene.layers,
        is_table=scene.is_table,
    )


@contextmanager
def _read_foreign(variable: "Variable") -> Iterator[Read]:
    rows, columns, bands = variable.shape
    row_bytes = columns * bands * variable.dtype.itemsize
    yield in_slabs(lambda start, stop: variable.read(slice(start, stop)), rows, variable.slab, row_bytes)


def _foreign_rasters(folder: Folder, hints: Hints) -> list[Source]:
    from fastsr.store.foreign import quantity_of, scene_name
    from fastsr.store.variables import find_variables

    require_zarr(folder)
    variables = find_variables(folder)
    for wanted in (
        lambda variable: hints.variable == variable.name,
        lambda variable: hints.bands == variable.shape[2],
        lambda variable: hints.spectra and variable.wavelengths is not None,
        lambda variable: not variable.is_table,
    ):
        variables = list(filter(wanted, variables)) or variables
    shared = Counter(map(scene_name, variables))
    return [
        Source(
            name=f"{name}_{variable.name}" if shared[name] > 1 else name,
            path=f"{folder}/{variable.array.path}".rstrip("/"),
            shape=variable.shape,
            dtype=variable.dtype,
            layout=f"zarr v{variable.array.metadata.zarr_format}, {variable.name}",
            reader=partial(_read_foreign, variable),
            scale=variable.scale,
            wavelengths=variable.wavelengths,
            quantity=quantity_of(variable),
            encoding=usual_encoding(variable.dtype, variable.shape[2]),
            has_mask=bool(variable.fills) or variable.valid is not None,
            band_names=variable.band_names,
            is_table=variable.is_table,
        )
        for variable, name in zip(variables, map(scene_name, variables), strict=True)
    ]


def open_zarr_cubes(path: str, hints: Hints = NO_HINTS) -> list[Source]:
    """Each cube in one of our stores, a result of ``apply``, or a user's zarr.

    ``hints.variable`` picks a scene or a variable. Where a scene has both spectra and responses, the
    responses are given if ``hints.bands`` counts their channels.
    """
    folder = Folder.at(path)
    if read_root(folder) is None:
        rasters = _foreign_rasters(folder, hints)
    else:
        store = open_store(path)
        measured = store.channels and not hints.spectra and hints.bands == store.channels
        scenes = [scene for scene in store.scenes if isinstance(scene, StoredScene)]
        rasters = [_stored_raster(store, scene, "responses" if measured else "spectra") for scene in scenes]
    return [raster for raster in rasters if raster.name == hints.variable] or rasters
