"""The zarr v3 documents of a store, shaped so that xarray opens it."""

import json
from functools import lru_cache
from typing import Any

import numpy as np

from fastsr.store.codec import Packing

Document = dict[str, Any]


def dump(document: Document) -> bytes:
    return json.dumps(document, allow_nan=False, separators=(",", ":")).encode()


def group(attributes: Document, members: dict[str, Document] | None = None) -> Document:
    """A group, with the documents of any ``members`` in it.

    zarr can consolidate only what is in place, and a new root must list scenes that are still aside.
    """
    document = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    if members is not None:
        document["consolidated_metadata"] = {"kind": "inline", "must_understand": False, "metadata": members}
    return document


@lru_cache(4096)  # zarr takes a millisecond, which is as long as all the rest of a small scene.
def array(axes: tuple[tuple[str, int, int], ...], dtype: str, packing: Packing | None) -> Document:
    """An array as ``codec`` encodes it. Each axis has a name, a length, and its length in a chunk."""
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    names, shape, chunk = zip(*axes, strict=True)
    blosc = [BloscCodec(cname="lz4", clevel=packing.level, shuffle=packing.shuffle)] if packing else []
    files: dict[str, Any] = {}
    zarr.create_array(
        files,
        shape=shape,
        dtype=dtype,
        chunks=chunk,
        compressors=[*blosc, Crc32cCodec()],
        fill_value=np.nan if np.dtype(dtype).kind == "f" else 0,
        dimension_names=names,
        # With this separator an array is one folder, not a folder for every chunk.
        chunk_key_encoding={"name": "default", "separator": "."},
    )
    return json.loads(files["zarr.json"].to_bytes())
