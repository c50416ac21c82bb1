"""The cubes in any zarr as rasters, for the commands that read files."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from fastsr.files.cube import NO_HINTS, Hints, Raster, Read, Rows
from fastsr.store.folder import Folder
from fastsr.store.reading import open_store, read_root, require_zarr
from fastsr.store.scene import Store
from fastsr.store.stored import StoredScene

if TYPE_CHECKING:
    from fastsr.store.variables import Variable


@contextmanager
def _in_slabs(height: int, read_slab: Callable[[int], Rows]) -> Iterator[Read]:
    """Serve any rows from slabs of ``height``, keeping the last few so that each is decoded once."""
    slab, lock = lru_cache(2)(read_slab), threading.Lock()

    def read(start: int, stop: int) -> Rows:
        parts = []
        for number in range(start // height, -(-stop // height)):
            with lock:
                values, mask = slab(number)
            rows = slice(max(start - number * height, 0), stop - number * height)
            parts.append(Rows(values[rows], None if mask is None else mask[rows]))
        if len(parts) == 1:
            return parts[0]
        masks = [part.mask for part in parts if part.mask is not None]
        return Rows(np.concatenate([part.values for part in parts]), np.concatenate(masks) if masks else None)

    yield read


def _stored_slab(scene: StoredScene, layer: str, number: int) -> Rows:
    def gather(name: str) -> np.ndarray:
        indices = range(number * scene.grid.across, (number + 1) * scene.grid.across)
        pixels = [scene.read_layer(name, index).copy() for index in indices]
        joined = pixels[0] if len(pixels) == 1 else np.concatenate(pixels)
        return joined.reshape(-1, scene.shape[1], *joined.shape[1:])

    return Rows(gather(layer), gather("mask") if "mask" in scene.layers else None)


def _stored_raster(store: Store, scene: StoredScene, layer: str) -> Raster:
    spectral = layer == "spectra"
    return Raster(
        name=scene.name,
        path=f"{store.location}/{scene.name}",
        shape=(*scene.shape, scene.layers[layer].depth),
        dtype=np.dtype(scene.layers[layer].dtype),
        layout=f"fastsr store, {layer}",
        reader=partial(_in_slabs, scene.grid.height, partial(_stored_slab, scene, layer)),
        scale=scene.scale if spectral else scene.response_scale,
        wavelengths=store.wavelengths if spectral else None,
        quantity=store.quantity if spectral else None,
        has_mask="mask" in scene.layers,
        is_table=scene.is_table,
    )


def _foreign_slab(variable: "Variable", number: int) -> Rows:
    return variable.read(slice(number * variable.slab, (number + 1) * variable.slab))


def _foreign_rasters(folder: Folder, hints: Hints) -> list[Raster]:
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
        Raster(
            name=f"{name}_{variable.name}" if shared[name] > 1 else name,
            path=f"{folder}/{variable.array.path}".rstrip("/"),
            shape=variable.shape,
            dtype=variable.dtype,
            layout=f"zarr v{variable.array.metadata.zarr_format}, {variable.name}",
            reader=partial(_in_slabs, variable.slab, partial(_foreign_slab, variable)),
            scale=variable.scale,
            wavelengths=variable.wavelengths,
            quantity=quantity_of(variable),
            has_mask=bool(variable.fills),
            is_table=variable.is_table,
        )
        for variable, name in zip(variables, map(scene_name, variables), strict=True)
    ]


def open_zarr_cubes(path: str, hints: Hints = NO_HINTS) -> list[Raster]:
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
