"""The zarr v3 documents that we write, shaped so that xarray opens them."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastsr.store.codec import Packing, codecs
from fastsr.store.grid import Grid

Document = dict[str, Any]

DOCUMENT = "zarr.json"


def dump(document: Document) -> bytes:
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()


def group(attributes: Document, members: dict[str, Document] | None = None) -> Document:
    """A group, with the documents of all its ``members`` consolidated into its own where they are given."""
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    if members is not None:
        document["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": members}
    return document


def array(
    dimensions: Sequence[str],
    shape: Sequence[int],
    chunk: Sequence[int],
    dtype: str,
    attributes: Document,
    packing: Packing | None,
) -> Document:
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shape),
        "data_type": dtype,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(chunk)}},
        # With this separator an array is one folder, not a folder for every chunk.
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": {"b": False, "f": "NaN"}.get(np.dtype(dtype).kind, 0),
        "codecs": codecs(np.dtype(dtype), packing),
        "dimension_names": list(dimensions),
        "attributes": attributes,
    }


def wavelength_array(bands: int) -> Document:
    return array(["wavelength"], [bands], [bands], "float64", {"units": "nm"}, None)


def pixel_array(
    grid: Grid,
    is_table: bool,
    depth: dict[str, int],
    dtype: str,
    attributes: Document,
    packing: Packing | None,
) -> Document:
    """An array over a scene's pixels. ``depth`` names and sizes its last dimension, if it has one."""
    sizes = {"sample": grid.rows} if is_table else {"y": grid.rows, "x": grid.columns}
    chunk = [grid.height] if is_table else [grid.height, grid.width]
    sizes |= depth
    return array(list(sizes), list(sizes.values()), [*chunk, *depth.values()], dtype, attributes, packing)


def chunk_key(grid: Grid, index: int, is_table: bool, has_depth: bool) -> str:
    down, along = divmod(index, grid.across)
    return f"c.{down}" + ("" if is_table else f".{along}") + (".0" if has_depth else "")
