"""Opens any input, choosing the reader by its suffix. A reader's library is imported only when needed.

::

    for path in find_inputs(["photos/", "more/*.tif"]):
        for source in open_sources(path, Hints(bands=3)):
            values, mask, _ = source.read()
"""

import os
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.channels import in_order
from fastsr.io.finding import band_files, find_inputs, is_zarr
from fastsr.io.formats import FORMATS, format_of
from fastsr.io.formats.band_folders import open_bands
from fastsr.io.source import NO_HINTS, Hints, Source


def open_sources(path: str | os.PathLike[str], hints: Hints = NO_HINTS) -> list[Source]:
    """The sources of one input of ``find_inputs``. Only zarr holds several, and only tables are read here."""
    file = Path(path)
    if file.is_file():
        return [open_file(file, hints)]
    if is_zarr(os.fspath(path)):
        return _open_zarr(os.fspath(path), hints)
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
    """The name of the source at an input of ``find_inputs`` that holds only one, without opening it."""
    file = Path(path)
    if file.is_dir() and not is_zarr(path):
        return file.name
    return suffixes.envi_name(file) if file.suffix.lower() == ".hdr" else file.stem


def open_file(path: Path, hints: Hints = NO_HINTS) -> Source:
    """The source in a file that is known to exist."""
    described = suffixes.envi_header(path) or path
    if described.suffix.lower() in set(suffixes.ENVI_DATA) - suffixes.TABLES:
        raise FastsrError(f"{path} has no ENVI header beside it. Put {path.stem}.hdr there.")
    return in_order(format_of(described).module.open_file(described, hints), hints.channels)


def _open_zarr(path: str, hints: Hints) -> list[Source]:
    """``hints.variable`` picks a scene or a variable."""
    path = path.removeprefix("file://")
    location = path.rstrip("/") if "://" in path else str(Path(path).resolve())
    attempts = (row.module.open_folder(location, hints) for row in FORMATS.values() if "folder" in row.kinds)
    sources = next(filter(None, attempts))
    if named := [source for source in sources if source.name == hints.variable]:
        sources = named
    elif hints.variable not in (None, sources[0].variable):
        names = ", ".join(dict.fromkeys(name for one in sources[:10] for name in (one.name, one.variable)))
        raise FastsrError(
            f"{path} has no scene or array called {hints.variable}. Choose one such as {names}."
        )
    return [in_order(source, hints.channels) for source in sources]
