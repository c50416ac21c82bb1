"""From what a user names to a batch's inputs, each with a name for its outputs that no other has."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.finding import Inputs, find_inputs, is_zarr
from fastsr.io.opening import open_file, open_sources
from fastsr.io.outputs import read_ledger, refuse_url
from fastsr.io.source import Hints, Source
from fastsr.io.stamps import stamp
from fastsr.progress import log

ONE_FILE = suffixes.PICTURES | suffixes.RAW | suffixes.CONTAINERS | suffixes.TABLES
"""These are opened only by the task that reads them. Others may be several files, or several scenes."""


@dataclass(frozen=True, kw_only=True)
class BatchInput:
    """One picture, cube or table of a batch. It pickles."""

    name: str
    """The stem of its outputs."""
    label: str
    """What messages call it."""
    open: Callable[[], Source]
    paths: tuple[str, ...] = ()
    """Everything that is read."""
    stamp: str = stamp()
    """Of ``paths``, before their values were read."""
    facts: str = ""
    """Whatever else, of this input alone, its outputs depend on."""
    size: int
    """Its bytes, as a guess at the work."""
    is_table: bool

    @property
    def origin(self) -> str:
        return self.stamp + self.facts


@dataclass
class BatchResult:
    """What became of each input."""

    folder: str
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Outputs that an earlier run had finished."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each of these inputs was skipped."""
    remarks: list[str] = field(default_factory=list)
    """What was assumed of the inputs that were written, and what is doubtful about them."""


def output_folder(output: str | os.PathLike[str]) -> Path:
    refuse_url(output)
    folder = Path(output).expanduser().resolve()
    if inside := next((path for path in (folder, *folder.parents) if is_zarr(path)), None):
        raise FastsrError(f"{folder} lies in the zarr {inside}. Choose a folder outside it with -o.")
    like_a_file = folder.suffix.lower() in suffixes.CUBES | suffixes.PICTURES | suffixes.TABLES | {".zarr"}
    if like_a_file and not folder.exists():
        log.warning("%s will be a folder: -o names the folder, and --format the kind of file.", output)
    return folder


def inputs_in(hints: Hints, path: str) -> Iterator[BatchInput]:
    """The pictures, cubes or tables in one file or folder."""
    path = path if "://" in path else os.path.abspath(path)  # noqa: PTH100
    file = Path(path)
    if file.suffix.lower() in ONE_FILE and file.is_file():
        yield BatchInput(
            name=file.stem,
            label=path,
            open=partial(open_file, file, replace(hints, at_once=True)),
            paths=(path,),
            stamp=stamp(path),
            size=file.stat().st_size,
            is_table=file.suffix.lower() in suffixes.TABLES,
        )
        return
    for source in open_sources(path, hints):
        yield BatchInput(
            name=source.name,
            label=source.path if source.name in source.path else f"{source.path}/{source.name}",
            open=partial(replace, source),
            paths=source.paths,
            stamp=stamp(*source.paths),
            size=source.nbytes // 2,
            is_table=source.is_table,
        )


def _longer_names(inputs: list[BatchInput]) -> list[str]:
    """Names for inputs of one stem, lengthened by the folders or the suffixes that tell them apart."""
    paths = [Path(one.label) for one in inputs]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    names = ["-".join([*Path(one.label).parent.parts[shared:], one.name]) for one in inputs]
    counts = Counter(map(str.casefold, names))
    return [
        name + path.suffix.replace(".", "-") if counts[name.casefold()] > 1 else name
        for name, path in zip(names, paths, strict=True)
    ]


def _by_name(inputs: list[BatchInput]) -> list[list[BatchInput]]:
    """Names that differ only in case are one name on Windows and macOS."""
    groups = defaultdict(list)
    for one in inputs:
        groups[one.name.casefold()].append(one)
    return list(groups.values())


def _name_apart(inputs: list[BatchInput]) -> list[BatchInput]:
    named = []
    renamed = []
    for group in _by_name(inputs):
        if len(group) > 1:
            group = [replace(one, name=name) for one, name in zip(group, _longer_names(group), strict=True)]
            renamed += group
        named += group
    for first, *others in _by_name(named):
        if others:
            raise FastsrError(f"{first.label} and {others[0].label} would share an output. Rename one.")
    if renamed:
        example = f"{renamed[0].label} gives {renamed[0].name}"
        log.warning("%d inputs share a name, so their outputs have longer ones: %s.", len(renamed), example)
    return named


def input_paths(
    given: Inputs,
    folder: Path,
    *,
    aids: Iterable[object] = (),
    spectra: bool = False,
    band_folders: bool = True,
) -> list[str]:
    """What ``given`` names, less the results in the output ``folder`` and any ``aids``, such as labels."""
    paths = find_inputs(given, spectra=spectra, skip=folder, band_folders=band_folders)
    if beside := {parent for parent in {Path(path).parent for path in paths} if parent.resolve() == folder}:
        results = {parent / name for parent in beside for name in read_ledger(folder)}
        paths = [path for path in paths if Path(path) not in results] or paths
    for aid in (Path(aid).expanduser() for aid in aids if isinstance(aid, str | os.PathLike)):
        if os.path.isfile(aid):  # noqa: PTH113  # Unlike Path's, it takes any text.
            paths = [path for path in paths if Path(path).name != aid.name or not aid.samefile(path)] or paths
    return paths


def plan_inputs(
    paths: Iterable[str], inputs_at: Callable[[str], Iterable[BatchInput]], result: BatchResult
) -> list[BatchInput]:
    """The inputs at each path, named apart. Paths that cannot even be opened are noted in ``result``."""
    inputs = list[BatchInput]()
    for path in paths:
        try:
            inputs += inputs_at(path)
        except (FastsrError, OSError) as error:
            result.failed[path] = str(error)
    return _name_apart(inputs)
