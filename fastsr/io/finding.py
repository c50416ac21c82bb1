"""From the files, folders and globs that users type to a list of inputs."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.companions import channels_of, file_role, folder_role
from fastsr.progress import log

_NUMBER = re.compile(r"(\d+(?:\.\d+)?)")
_PIXELS = suffixes.CUBES | suffixes.PICTURES | suffixes.RAW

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
        inputs = [
            path
            for match in map(Path, matches)
            for path in (_search(match, spectra, band_folders, skip) if match.is_dir() else [match])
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


def absolute(name: Any) -> Any:
    """A local path as it is from any folder, and anything else as it was."""
    if isinstance(name, str | os.PathLike) and "://" not in os.fspath(name):
        return str(Path(name).expanduser().absolute())
    return name


def is_zarr(path: str | Path) -> bool:
    marks = ("zarr.json", ".zgroup", ".zarray")
    return "://" in str(path) or (Path(path).is_dir() and any(Path(path, mark).exists() for mark in marks))


def _search(folder: Path, spectra: bool, band_folders: bool, skip: Path | None) -> list[Path]:
    """Masks and the like are passed over, unless there is nothing else."""
    for takes_all in (False, True):
        search = _Search(spectra, band_folders, {skip.resolve()} if skip else set(), takes_all)
        if found := search.inputs_in(folder):
            search.report()
            break
    return found


@dataclass
class _Search:
    spectra: bool
    band_folders: bool
    seen: set[Path]
    """The folders not to enter, so that links cannot lead in a circle."""
    takes_all: bool
    """Masks and the like count as inputs."""
    passed: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))
    """What was passed over, by what it is."""

    def inputs_in(self, folder: Path) -> list[Path]:
        if is_zarr(folder):
            return [] if folder.resolve() in self.seen else [folder]
        if self.band_folders and band_files(folder, self.spectra):
            return [folder]
        self.seen.add(folder.resolve())
        files, folders = _listing(folder)
        roles = _roles([path for path in files if path.suffix.lower() in _PIXELS], files)
        if self.spectra:
            for path in filter(_is_preview, list(roles)):
                self.passed[roles.pop(path) or "previews"].append(path)
        inner = {path: folder_role(path.name) for path in folders if path.resolve() not in self.seen}
        roles |= inner

        found = []
        for path, role in roles.items():
            if role and not self.takes_all:
                self.passed[role].append(path)
            else:
                found += self.inputs_in(path) if path in inner else [path]
        holds_pixels = any(path not in inner for path in roles)
        return found if found or holds_pixels else _tables_among(files)

    def report(self) -> None:
        for role, paths in self.passed.items():
            more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
            if role in ("previews", "flags and intervals"):
                log.info("Passed over %s: %s%s.", role, paths[0], more)
            else:
                log.warning("Passed over %s: %s%s. Name them to read them.", role, paths[0], more)


def _listing(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its files and its folders, without those that are hidden."""
    entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    entries = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX", "~$"))]
    files = [folder / entry.name for entry in entries if not entry.is_dir()]
    return files, [folder / entry.name for entry in entries if entry.is_dir()]


def _tables_among(files: list[Path]) -> list[Path]:
    """Beside other tables, a spreadsheet is mostly a copy of them or a list of the samples."""
    tables = list(filter(_is_table, files))
    return [path for path in tables if path.suffix.lower() not in suffixes.SPREADSHEETS] or tables


def _is_table(path: Path) -> bool:
    is_note = path.name.lower().startswith(("readme", "licen", "calib"))
    return path.suffix.lower() in suffixes.TABLES and not is_note and not suffixes.envi_header(path)


def _is_preview(path: Path) -> bool:
    """Where spectra are wanted: a file that cannot be a cube, or a TIFF in colour that says it is none."""
    if path.suffix.lower() not in suffixes.CUBES:
        return True
    return path.suffix.lower() in suffixes.PICTURES and "rgb" in path.stem.lower() and channels_of(path) == 3


def _roles(files: list[Path], others: Iterable[Path]) -> dict[Path, str | None]:
    """What each of ``files`` is, if it is no input. ``others`` are all the files of their folder."""
    names = {path.name.lower() for path in others}
    stems = {name.partition(".")[0] for name in names} | {name.rpartition(".")[0] for name in names}
    return {path: file_role(path, names, stems) for path in files}


def band_files(folder: Path, spectra: bool) -> dict[float, Path]:
    """The folder's bands by their numbers, rising, or nothing if it is not a folder of bands.

    Bands are grey pictures whose names differ only in one number, and that are most of its pictures.
    Where ``spectra`` are wanted they may be saved in colour.
    """
    files, _ = _listing(folder)
    series: dict[tuple[str, ...], list[tuple[list[str], Path]]] = defaultdict(list)
    for path in files:
        if path.suffix.lower() in suffixes.PICTURES:
            parts = _NUMBER.split(path.stem.lower())
            series[(*parts[::2], path.suffix.lower())].append((parts[1::2], path))
    roles = _roles([members[0][1] for members in series.values()], files)
    kinds = [members for members in series.values() if not roles[members[0][1]]]
    for members in sorted(kinds, key=len, reverse=True):
        if 2 * len(members) < sum(map(len, kinds)) or len(members) < 2:
            break
        channels = channels_of(members[0][1])
        if channels != 1 and not (spectra and channels == 3 and not _holds_cubes(folder)):
            continue
        places = [set(map(float, place)) for place in zip(*(numbers for numbers, _ in members), strict=True)]
        telling = [i for i, place in enumerate(places) if len(place) == len(members)]
        if telling:
            return dict(sorted((float(numbers[telling[-1]]), path) for numbers, path in members))
    return {}


def _holds_cubes(folder: Path) -> bool:
    return any(path.suffix.lower() in suffixes.CUBES - suffixes.PICTURES for path in folder.iterdir())
