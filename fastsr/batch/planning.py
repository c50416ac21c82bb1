"""From the inputs of ``apply`` to its jobs: one output for each, shared with no other and over no input."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path

from fastsr.batch.formats import canvas_for
from fastsr.batch.ledger import read_ledger, stamp
from fastsr.batch.runner import Batch, Job
from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.finding import Inputs, find_inputs, is_zarr
from fastsr.io.opening import open_sources
from fastsr.io.source import Hints
from fastsr.io.stamps import digest
from fastsr.progress import log
from fastsr.store.folder import Folder

ONE_FILE = suffixes.PICTURES | suffixes.RAW | suffixes.CONTAINERS | suffixes.TABLES
"""These are opened only by the task that reads them. Others may be several files, or several scenes."""


def _jobs_of(source: str, hints: Hints, format: str | None, read: list[str]) -> Iterator[Job]:
    """The jobs of one input. What they read is added to ``read``."""
    path = source if "://" in source else os.path.abspath(source)  # noqa: PTH100
    read.append(path)
    stem, suffix = os.path.splitext(os.path.basename(path))  # noqa: PTH119, PTH122
    if suffix.lower() in ONE_FILE and "://" not in path and not os.path.isdir(path):  # noqa: PTH112
        file = os.stat(path)  # noqa: PTH116
        canvas = canvas_for(format or ("csv" if suffix.lower() in suffixes.TABLES else "zarr"))
        yield Job(stem, path, f"{path} {file.st_size}@{file.st_mtime_ns}", file.st_size, canvas, path)
        return
    listing = cache(lambda where: digest(Folder(where).listing()))
    for raster in open_sources(path, hints):
        read += map(str, raster.files)
        state = (
            listing(raster.path) if is_zarr(path) else digest([stamp(str(f)) for f in raster.files or [path]])
        )
        canvas = canvas_for(format or ("csv" if raster.is_table else "zarr"))
        label = raster.path if raster.name in raster.path else f"{raster.path}/{raster.name}"
        yield Job(raster.name, label, f"{label} {state}", raster.nbytes // 2, canvas, raster)


def _longer_names(jobs: list[Job]) -> list[str]:
    """Names for inputs of one stem, lengthened by the folders or the suffixes that tell them apart."""
    paths = [Path(job.label) for job in jobs]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    names = ["-".join([*path.parent.parts[shared:], job.name]) for path, job in zip(paths, jobs, strict=True)]
    counts = Counter(map(str.casefold, names))
    return [
        name + path.suffix.replace(".", "-") if counts[name.casefold()] > 1 else name
        for name, path in zip(names, paths, strict=True)
    ]


def _by_name(jobs: list[Job]) -> list[list[Job]]:
    """Names that differ only in case are one name on Windows and macOS."""
    groups = defaultdict(list)
    for job in jobs:
        groups[job.name.casefold()].append(job)
    return list(groups.values())


def _name_apart(jobs: list[Job]) -> list[Job]:
    named, renamed = [], []
    for group in _by_name(jobs):
        if len(group) > 1:
            group = [job._replace(name=name) for job, name in zip(group, _longer_names(group), strict=True)]
            renamed += group
        named += group
    if not renamed:
        return named
    for first, *others in _by_name(named):
        if others:
            raise FastsrError(
                f"{first.label} and {others[0].label} would share an output. Rename one of them."
            )
    example = f"{renamed[0].label} gives {renamed[0].files[-1]}"
    log.warning("%d inputs share a name, so their outputs have longer ones: %s.", len(renamed), example)
    return named


def _protect(read: list[str], jobs: list[Job], folder: Path) -> None:
    """Refuse outputs that are inputs, or hold inputs."""
    if not folder.is_dir():
        return
    outputs = {name.casefold() for job in jobs for name in job.files}
    prefix = f"{folder}{os.sep}"
    real_folder = cache(os.path.realpath)
    for path in read:
        parent, name = os.path.split(path)
        places = [f"{real_folder(parent)}{os.sep}{name}"]
        if os.path.islink(path):  # noqa: PTH114
            places.append(os.path.realpath(path))
        for place in places:
            if place.startswith(prefix) and place.removeprefix(prefix).split(os.sep)[0].casefold() in outputs:  # noqa: PTH206
                raise FastsrError(f"An output would replace the input {path}. Choose another folder with -o.")


def plan_jobs(inputs: Inputs, hints: Hints, format: str | None, batch: Batch) -> list[Job]:
    """The jobs for ``inputs``. Those that cannot even be opened are noted in ``batch``."""
    folder = Path(batch.folder)
    sources = find_inputs(inputs, skip=folder)
    real_folder = cache(os.path.realpath)
    beside = [source for source in sources if real_folder(os.path.dirname(source)) == batch.folder]  # noqa: PTH120
    if beside:  # Results of an earlier run that lie among the inputs are not inputs.
        made = read_ledger(folder)
        results = {source for source in beside if Path(source).name in made}
        sources = [source for source in sources if source not in results] or sources
    jobs, read = list[Job](), list[str]()
    for source in sources:
        try:
            jobs += _jobs_of(source, hints, format, read)
        except (FastsrError, OSError) as error:
            batch.failed[source] = str(error)
    jobs = _name_apart(jobs)
    _protect(read, jobs, folder)
    return jobs
