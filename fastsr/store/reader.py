"""Opens a store: one of ours, or a user's own zarr in place."""

import os

import numpy as np

from fastsr.errors import FastsrError
from fastsr.store.folder import DOCUMENT, Folder
from fastsr.store.root import read_root
from fastsr.store.scene import Store


def require_zarr(folder: Folder) -> None:
    if any(folder.exists(key) for key in (DOCUMENT, ".zgroup", ".zarray")):
        return
    if folder.exists():
        raise FastsrError(f"{folder} is not a zarr store. Make one from it with `fastsr ingest`.")
    raise FastsrError(f"There is no store at {folder}. Check the name, or make one with `fastsr ingest`.")


def open_store(location: str | os.PathLike[str]) -> Store:
    """The store at a path or an fsspec URL."""
    folder = Folder.at(location)
    root = read_root(folder)
    if root is None:
        require_zarr(folder)
        from fastsr.store.foreign import open_foreign

        return open_foreign(folder)
    if root.scenes is None:
        raise FastsrError(
            f"The store {folder} is half-written: an ingest is running, or was interrupted. "
            "Run the same `fastsr ingest` again; it keeps the scenes that were finished."
        )
    if not root.scenes:
        raise FastsrError(f"The store {folder} has no scenes. Add some with `fastsr ingest`.")
    return Store(
        location=folder.location,
        scenes=root.scenes,
        wavelengths=np.array(root.common.wavelengths, float),
        quantity=root.common.quantity,
        channels=root.common.channels,
        capture=root.common.capture,
        response_encoding=root.common.response_encoding,
        channel_names=tuple(root.common.channel_names),
    )
