"""``fastsr info``: what a store, a model or an input holds."""

import os
from pathlib import Path
from typing import Any

from fastsr.io.finding import find_inputs, is_zarr
from fastsr.io.opening import open_sources
from fastsr.io.source import Hints, Source


def info(path: str | os.PathLike[str], *, variable: str | None = None) -> dict[str, Any]:
    """Describe a store, a model, an input file or a folder of them.

    Parameters
    ----------
    path : path or URL
        What to describe. ``"srgb"`` is the built-in model.
    variable : str, optional
        The array to describe, in a file that holds several.

    Returns
    -------
    dict
        Facts that are ready for JSON, with wavelengths in nm. Its ``kind`` is store, model, cube, picture,
        table, curves or inputs.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> np.save("scene.npy", np.zeros((40, 50, 31), np.uint16))
    >>> facts = fastsr.info("scene.npy")
    >>> facts["kind"], facts["shape"]
    ('cube', [40, 50, 31])
    """
    path = os.path.expanduser(path)  # noqa: PTH111
    if path.lower().endswith(".json") and Path(path).is_file():
        return _curves(Path(path))
    if is_zarr(path):
        from fastsr.store.folder import Folder
        from fastsr.store.root import read_root

        if read_root(Folder.at(path)) is not None:
            return _store(path)
    else:
        from fastsr.models.model_file import is_model_file, locate_model

        if is_model_file(locate_model(path)):
            from fastsr.models.model import load

            return {"kind": "model", "path": path, **load(path).describe()}
    inputs = [path] if Path(path).is_file() else find_inputs(path)
    hints = Hints(variable=variable, spectra=all(map(os.path.isfile, inputs)))
    found = [_source(source) for one in inputs for source in open_sources(one, hints)]
    return found[0] if len(found) == 1 else {"kind": "inputs", "path": path, "inputs": found}


def _store(path: str) -> dict[str, Any]:
    from fastsr.store.reader import open_store

    store = open_store(path)
    return {
        "kind": "store",
        "path": path,
        "wavelengths": store.wavelengths.tolist(),
        "quantity": store.quantity,
        "channels": store.channels,
        "channel_names": list(store.channel_names),
        "response_encoding": store.response_encoding,
        "pixels": sum(scene.pixels for scene in store.scenes),
        "scenes": [
            {"name": scene.name, "shape": list(scene.shape), "scale": scene.scale}
            | ({"floor": scene.levels.floor, "peak": scene.levels.peak} if scene.levels else {})
            for scene in store.scenes
        ],
    }


def _curves(path: Path) -> dict[str, Any]:
    from fastsr.io.curves import read_curves

    wavelengths, _, names = read_curves(path)
    return {"kind": "curves", "path": str(path), "wavelengths": wavelengths.tolist(), "channels": list(names)}


def _source(source: Source) -> dict[str, Any]:
    record = dict(source.record)
    norm_factor = record.pop("norm_factor", None)
    picture = source.shape[2] <= 4 and source.wavelengths is None
    return {
        "kind": "table" if source.is_table else "picture" if picture else "cube",
        "path": source.path,
        "name": source.name,
        "layout": source.layout,
        "shape": [source.shape[0], source.shape[2]] if source.is_table else list(source.shape),
        "dtype": source.dtype.name,
        "scale": source.scale,
        "wavelengths": None if source.wavelengths is None else source.wavelengths.tolist(),
        "bad_bands": [band + 1 for band in source.bad_bands],
        "quantity": source.quantity,
        "encoding": source.encoding if picture else None,
        "masked": source.has_mask,
        "map_info": source.map_info.get("map info"),
        "sample_names": list(source.sample_names or ()),
        "band_names": list(source.band_names or ()) if source.wavelengths is None else [],
        "white": source.white and list(source.white),
        "record": record,
        "remarks": list(source.remarks),
    } | ({"norm_factor": float(norm_factor)} if norm_factor else {})
