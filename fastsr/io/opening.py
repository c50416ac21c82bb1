"""Opens any input, choosing the reader by its suffix. A reader's library is imported only when needed.

::

    for path in find_inputs(["photos/", "more/*.tif"]):
        for source in open_sources(path, Hints(bands=3)):
            values, mask, _ = source.read()
"""

import os
from importlib import import_module
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.channels import in_order
from fastsr.io.containers import open_container
from fastsr.io.finding import band_files, find_inputs, is_zarr
from fastsr.io.formats.band_folders import open_bands
from fastsr.io.formats.envi import open_envi
from fastsr.io.formats.pictures import open_picture
from fastsr.io.formats.raw import open_raw
from fastsr.io.source import NO_HINTS, Hints, Source


def open_sources(path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> list[Source]:
    """The sources of one input of ``find_inputs``. Only zarr holds several, and only tables are read here."""
    file = Path(path)
    if file.is_file():
        return [open_file(file, hints)]
    if is_zarr(os.fspath(path)):
        open_zarr_cubes = import_module("fastsr.store.zarr_cubes").open_zarr_cubes

        return [in_order(source, hints.channels) for source in open_zarr_cubes(os.fspath(path), hints)]
    if not file.is_dir():
        raise FastsrError(f"{path} does not exist, or is not a file. Check the path.")
    if bands := band_files(file, hints.spectra):
        return [open_bands(file, bands, open_file)]
    inputs = find_inputs(file, spectra=hints.spectra)
    if len(inputs) > 1:
        raise FastsrError(f"{path} holds {len(inputs)} inputs, such as {inputs[0]}. Name one of them.")
    return open_sources(inputs[0], hints)


def open_source(path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> Source:
    """The one source at ``path``. In a zarr store with several, ``hints.variable`` names it."""
    sources = open_sources(path, hints)
    if len(sources) != 1:
        names = ", ".join(source.name for source in sources[:10])
        raise FastsrError(f"{path} holds {len(sources)} scenes ({names}). Choose one with --variable.")
    return sources[0]


def input_name(path: str) -> str:
    """The name of the source at an input of ``find_inputs`` other than zarr, without opening it."""
    file = Path(path)
    if file.is_dir():
        return file.name
    return suffixes.envi_name(file) if file.suffix.lower() == ".hdr" else file.stem


def open_file(path: Path, hints: Hints = NO_HINTS) -> Source:
    """The source in a file that is known to exist."""
    return in_order(_by_suffix(path, hints), hints.channels)


def _by_suffix(path: Path, hints: Hints) -> Source:
    suffix = path.suffix.lower()
    if suffix in (".tif", ".tiff"):
        from fastsr.io.formats.tiff import open_tiff

        return open_tiff(path, hints)
    if suffix in suffixes.PICTURES:
        return open_picture(path, hints)
    if suffix in suffixes.CONTAINERS:
        return open_container(path, hints)
    if suffix in suffixes.RAW:
        return open_raw(path)
    if header := suffixes.envi_header(path):
        return open_envi(header)
    if suffix in suffixes.ENVI_DATA and suffix not in suffixes.TABLES:
        raise FastsrError(f"{path} has no ENVI header beside it. Put {path.stem}.hdr there.")
    from fastsr.io.tables.table import open_table

    return open_table(path, hints)
