"""From the files, folders and globs that users type to a list of inputs."""

import glob
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.formats.pictures import open_file
from fastsr.progress import log

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")

Inputs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def find_inputs(
    sources: Inputs, *, spectra: bool = False, skip: Path | None = None, band_folders: bool = True
) -> list[str]:
    """Each file, zarr store and folder of bands that ``sources`` name, once. Folders are searched in depth.

    A folder yields only the kinds of file that are read, and its tables only if it has nothing else. With
    ``spectra`` it yields no plain pictures, which are previews. The folder ``skip`` is never entered.
    """
    found: dict[str, str] = {}
    for given in sources if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]:
        if not isinstance(given, str | os.PathLike):
            raise FastsrError(
                f"Inputs are the names of files, not {type(given).__name__}. "
                "For arrays in memory, use fastsr.fit or model.apply."
            )
        source = os.fspath(given)
        if "://" in source:
            found[source] = source
            continue
        named = os.path.expanduser(source)  # noqa: PTH111
        matches = [named] if Path(named).exists() else sorted(glob.glob(named, recursive=True))  # noqa: PTH207
        if not matches:
            raise FastsrError(f"{source} does not exist, and matches no file. Check the path.")
        seen = {skip.resolve()} if skip else set()
        inputs = [
            path
            for match in map(Path, matches)
            for path in (_search(match, spectra, band_folders, seen) if match.is_dir() else [match])
        ]
        if not inputs:
            kinds = "cubes, folders of bands or tables" if spectra else "pictures, arrays or tables"
            raise FastsrError(f"{source} holds no {kinds} of a kind that is read. See docs/formats.md.")
        for path in inputs:
            name = str(suffixes.envi_header(path) or path)
            found.setdefault(os.path.abspath(name), name)  # noqa: PTH100
    if not found:
        raise FastsrError("No input was given.")
    return list(found.values())


def is_zarr(path: str | Path) -> bool:
    marks = ("zarr.json", ".zgroup", ".zarray")
    return "://" in str(path) or (Path(path).is_dir() and any(Path(path, mark).exists() for mark in marks))


def _search(folder: Path, spectra: bool, band_folders: bool, seen: set[Path]) -> Iterator[Path]:
    """``seen`` holds the folders not to enter, so that links cannot lead in a circle."""
    if is_zarr(folder) or (band_folders and band_files(folder, spectra)):
        yield from () if folder.resolve() in seen and is_zarr(folder) else [folder]
        return
    seen.add(folder.resolve())
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    entries = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX", "~$"))]
    files = [folder / entry.name for entry in entries if not entry.is_dir()]
    wanted = suffixes.CUBES if spectra else suffixes.CUBES | suffixes.PICTURES | suffixes.RAW
    found = [path for path in files if path.suffix.lower() in wanted]
    for entry in entries:
        if entry.is_dir() and Path(entry).resolve() not in seen:
            found += _search(Path(entry), spectra, band_folders, seen)
    if not found:
        notes = ("readme", "licen", "calib")
        tables = [path for path in files if path.suffix.lower() in suffixes.TABLES]
        found = [path for path in tables if not path.name.lower().startswith(notes)]
    if log.isEnabledFor(logging.DEBUG) and (passed := len(set(files) - set(found))):
        log.debug("%s: passed over %d other files.", folder, passed)
    yield from found


def band_files(folder: Path, spectra: bool) -> dict[float, Path]:
    """The folder's bands by their numbers, rising, or nothing if it is not a folder of bands.

    Bands are grey pictures whose names differ only in one number. Where ``spectra`` are wanted they may be
    saved in colour.
    """
    series: dict[tuple[str, ...], list[tuple[list[str], str]]] = defaultdict(list)
    for entry in os.scandir(folder):
        stem, dot, suffix = entry.name.lower().rpartition(".")
        if not entry.name.startswith(".") and dot + suffix in suffixes.PICTURES:
            parts = _NUMBER.split(stem)
            series[(*parts[::2], suffix)].append((parts[1::2], entry.name))
    for members in sorted(series.values(), key=len, reverse=True):
        if len(members) < 2:
            break
        try:
            channels = open_file(folder / min(name for _, name in members)).shape[2]
        except FastsrError:
            channels = 3
        if channels != 1 and not (spectra and channels == 3 and not _holds_cubes(folder)):
            continue
        places = [set(map(float, place)) for place in zip(*(numbers for numbers, _ in members), strict=True)]
        telling = [i for i, place in enumerate(places) if len(place) == len(members)]
        if telling:
            named = sorted((float(numbers[telling[-1]]), name) for numbers, name in members)
            return {number: folder / name for number, name in named}
    return {}


def _holds_cubes(folder: Path) -> bool:
    return any(path.suffix.lower() in suffixes.CUBES - suffixes.PICTURES for path in folder.iterdir())
