"""``fastsr ingest``: cubes, folders of bands and tables into a store."""

import hashlib
import os
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.files.cube import Hints, Raster
from fastsr.files.finding import Sources, find_inputs
from fastsr.optics.wavelengths import Wavelengths, parse_wavelengths
from fastsr.passes.scheduler import map_tasks, open_scheduler
from fastsr.progress import log
from fastsr.store.draft import Draft, Receipt, combine
from fastsr.store.folder import Folder
from fastsr.store.writing import Writer, open_writer
from fastsr.threads import checkpoint, thread_pool
from fastsr.workflows.ingestion.bands import at_wavelengths, store_wavelengths, with_scale, with_wavelengths
from fastsr.workflows.ingestion.pairing import encoding_of, linear, pair
from fastsr.workflows.sources import open_rasters

READ_VALUES = 2**23
"""The most that is read at once, which matters where a source has far more bands than the store."""


@dataclass(frozen=True)
class Ingested:
    store: str
    wavelengths: list[float]
    quantity: str | None
    channels: int | None
    added: list[str]
    kept: list[str]
    """Scenes that the store already had, from the same files and options."""


@dataclass(frozen=True)
class _Job:
    draft: Draft
    spectra: Raster
    responses: Raster | None
    rows: int
    """How many to read at once."""
    threads: int


def ingest(
    sources: Sources,
    store: str | os.PathLike[str],
    *,
    wavelengths: Wavelengths | None = None,
    resample: Wavelengths | None = None,
    scale: float | None = None,
    variable: str | None = None,
    quantity: str | None = None,
    responses: Sources | None = None,
    encoding: str | None = None,
    response_scale: float | None = None,
    force: bool = False,
    workers: int | None = None,
    scheduler: Any = None,
) -> Ingested:
    """Add a scene to ``store`` for each cube, folder of bands or table in ``sources``.

    Every header is checked before anything is written. Scenes that an earlier run finished are kept. A source
    that turns out to be damaged raises FastsrError once the others are in the store.
    """
    if quantity not in (None, "reflectance", "radiance") or encoding not in (None, "linear", "srgb"):
        raise FastsrError("--quantity is reflectance or radiance, and --encoding is linear or srgb.")
    if not responses and (encoding or response_scale):
        raise FastsrError("--encoding and --response-scale describe measured responses. Add --responses.")
    given = None if wavelengths is None else parse_wavelengths(wavelengths)
    grid = None if resample is None else parse_wavelengths(resample, "--resample")
    hints = Hints(None if given is None else len(given), variable, spectra=True)
    paths = find_inputs(sources, spectra=True, skip=Path(store))
    cubes = [cube for path in paths for cube in open_rasters(path, hints)]
    _report(cubes)
    cubes = [with_scale(with_wavelengths(cube, given), scale, "--scale", quantity) for cube in cubes]
    _check_names(cubes)
    quantity, bands = quantity or _known_quantity(cubes), store_wavelengths(cubes, grid)
    if dropped := len(grid if grid is not None else range(cubes[0].shape[2])) - len(bands):
        log.warning("Left out %d bands that are marked as bad.", dropped)

    measured: list[Raster | None] = [None] * len(cubes)
    channels = None
    if responses:
        # Pictures may lie in one folder with their cubes.
        found = find_inputs(responses, skip=Path(store))
        found = [path for path in found if path not in set(paths)] or found
        paired = pair(cubes, [raster for path in found for raster in open_rasters(path)])
        _report(paired)
        (encoding,) = {encoding_of(cube, one, encoding) for cube, one in zip(cubes, paired, strict=True)}
        measured = [linear(with_scale(one, response_scale, "--response-scale"), encoding) for one in paired]
        channels = paired[0].shape[2]

    names = [cube.name for cube in cubes]
    header: dict[str, Any] = {"quantity": quantity, "channels": channels, "response_encoding": encoding}
    with (
        open_writer(store, bands, names, force=force, **header) as writer,
        open_scheduler(workers, scheduler) as run,
    ):
        stamps = [_stamp(cube, one) for cube, one in zip(cubes, measured, strict=True)]
        missing = [i for i, name in enumerate(names) if force or writer.sources.get(name) != stamps[i]]
        threads = 1 if scheduler else max(run.workers // max(len(missing), 1), 1)
        jobs = []
        for i in sorted(missing, key=lambda i: -cubes[i].nbytes):
            spectra = at_wavelengths(cubes[i], bands, grid)
            draft = _draft(writer, spectra, measured[i], stamps[i])
            rows = max(READ_VALUES // (cubes[i].shape[1] * cubes[i].shape[2]), 1)
            jobs.append(_Job(draft, spectra, measured[i], rows, threads))
        failures = [failure for failure in map_tasks(run, _run, jobs, "Ingesting") if failure] if jobs else []
        if failures:
            done = len(names) - len(failures)
            raise FastsrError("\n".join(failures + [f"The other {done} are in {store}."] * bool(done)))
    added = [names[i] for i in missing]
    return Ingested(str(store), bands.tolist(), quantity, channels, added, sorted(set(names) - set(added)))


def _report(rasters: list[Raster]) -> None:
    """Say how the files are read: once for each layout, and once for each remark."""
    layouts, remarks = Counter(raster.layout for raster in rasters), dict[str, str]()
    for raster in rasters:
        if count := layouts.pop(raster.layout, 0):
            more = f" and {count - 1} more" * (count > 1)
            log.info("%s%s: %s; %s.", raster.path, more, raster.layout, raster.size_in_words)
        for remark in raster.remarks:
            remarks.setdefault(remark, raster.path)
    for remark, path in remarks.items():
        log.warning("%s: %s", path, remark)


def _check_names(cubes: list[Raster]) -> None:
    seen: dict[str, Raster] = {}
    for cube in cubes:
        if (other := seen.setdefault(cube.name.casefold(), cube)) is not cube:
            raise FastsrError(
                f"{other.path} and {cube.path} would both be the scene {cube.name}. Rename one."
            )


def _known_quantity(cubes: list[Raster]) -> str | None:
    known = {cube.quantity: cube.path for cube in cubes if cube.quantity}
    if len(known) > 1:
        raise FastsrError(
            f"{known['reflectance']} holds reflectance and {known['radiance']} radiance, which a store "
            "does not mix. Ingest them into separate stores."
        )
    return next(iter(known), None)


def _stamp(*rasters: Raster | None) -> str:
    """Changes when the files do, or the way that they are read."""
    facts: list[object] = []
    for raster in filter(None, rasters):
        facts += [raster.layout, raster.shape, raster.scale, np.asarray(raster.wavelengths).tolist()]
        for file in raster.files or [Path(raster.path)]:
            is_file = file.is_file()
            facts.append(
                (file.stat().st_size, file.stat().st_mtime_ns)
                if is_file
                else Folder.at(raster.path).listing()
            )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _stored_dtype(raster: Raster) -> np.dtype:
    return np.dtype("f8" if raster.is_table else "f4") if raster.dtype.kind == "f" else raster.dtype


def _draft(writer: Writer, spectra: Raster, responses: Raster | None, stamp: str) -> Draft:
    return writer.draft(
        spectra.name,
        spectra.shape[:2],
        _stored_dtype(spectra),
        scale=spectra.scale or 1.0,
        is_table=spectra.is_table,
        masked=spectra.has_mask or bool(responses and responses.has_mask),
        response_dtype=_stored_dtype(responses or spectra),
        response_scale=(responses and responses.scale) or 1.0,
        source=stamp,
    )


def _run(job: _Job) -> str | None:
    """Copy one scene, and return what is wrong with its files, if anything."""
    try:
        with ExitStack() as stack:
            reads = [stack.enter_context(raster.open()) for raster in (job.spectra, job.responses) if raster]

            def copy(top: int) -> Receipt:
                bottom = min(top + job.draft.rows, job.spectra.shape[0])
                spans = [(start, min(start + job.rows, bottom)) for start in range(top, bottom, job.rows)]
                values, valid = [], None
                for read in reads:
                    blocks, masks = zip(*(read(*span) for span in spans), strict=True)
                    values.append(blocks[0] if len(blocks) == 1 else np.concatenate(blocks))
                    if masks[0] is not None:
                        valid = np.concatenate(masks) & (True if valid is None else valid)
                return job.draft.write(top, values[0], values[1] if job.responses else None, valid)

            tops = range(0, job.spectra.shape[0], job.draft.rows)
            run = map if job.threads == 1 else stack.enter_context(thread_pool(job.threads)).map
            receipts = []
            for receipt in run(copy, tops):
                checkpoint()
                receipts.append(receipt)
                if len(receipts) == 16:
                    receipts = [combine(receipts)]
        if not any(receipt.histogram.counts.size for receipt in receipts):
            raise FastsrError(f"{job.spectra.path} has no valid pixel: each is masked or lacks a value.")
        job.draft.commit(receipts)
    except FastsrError as error:
        return str(error)
    return None
