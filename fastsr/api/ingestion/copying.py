"""Copies scenes into a store, a few rows at a time."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.batch.tasks import share_tasks
from fastsr.engine.executor import Executor
from fastsr.errors import FastsrError
from fastsr.io.channels import in_order
from fastsr.io.source import Read, Source, all_valid, joined
from fastsr.io.stamps import digest
from fastsr.store.draft import Draft, Receipt, combine
from fastsr.store.folder import Folder
from fastsr.store.metadata import DOCUMENT
from fastsr.store.writing import Writer
from fastsr.threads import checkpoint, thread_pool

READ_VALUES = 2**23
"""The most that is read at once, which matters where a source has far more bands than the store."""


@dataclass(frozen=True)
class Copy:
    draft: Draft
    spectra: Source
    responses: Source | None
    rows: int
    """How many to read at once."""
    size: int
    """The source's bytes, as a guess at the work."""


def stamp(*rasters: Source | None) -> str:
    """Changes when the files do, or the way that they are read."""
    facts: list[object] = []
    for raster in filter(None, rasters):
        facts += [raster.layout, raster.shape, raster.scale, np.asarray(raster.wavelengths).tolist()]
        for file in raster.files or [Path(raster.path)]:
            if file.is_file():
                about = file.stat()
                facts.append((about.st_size, about.st_mtime_ns))
            else:
                facts.append(Folder.at(raster.path).listing())
    return digest(facts)


def _stored_dtype(raster: Source) -> np.dtype:
    return np.dtype("f8" if raster.is_table else "f4") if raster.dtype.kind == "f" else raster.dtype


def plan_copy(writer: Writer, source: Source, spectra: Source, responses: Source | None, stamp: str) -> Copy:
    """``spectra`` is the ``source`` at the store's bands."""
    responses = responses and in_order(responses, writer.channel_names)
    draft = writer.draft(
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
    rows = max(READ_VALUES // (source.shape[1] * source.shape[2]), 1)
    return Copy(draft, spectra, responses, rows, source.nbytes)


def _write_chunks(copy: Copy, reads: list[Read], top: int) -> Receipt:
    bottom = min(top + copy.draft.rows, copy.spectra.shape[0])
    spans = [(start, min(start + copy.rows, bottom)) for start in range(top, bottom, copy.rows)]
    blocks = [joined([read(*span) for span in spans]) for read in reads]
    responses = blocks[1].values if copy.responses else None
    return copy.draft.write(top, blocks[0].values, responses, all_valid(*(block.mask for block in blocks)))


def _copy_scene(copy: Copy, threads: int) -> None:
    with ExitStack() as stack:
        # The draft puts the values in order as it casts them, so the readers need not.
        reads = [stack.enter_context(raster.reader()) for raster in (copy.spectra, copy.responses) if raster]
        run = map if threads == 1 else stack.enter_context(thread_pool(threads)).map
        receipts = []
        for receipt in run(
            partial(_write_chunks, copy, reads), range(0, copy.spectra.shape[0], copy.draft.rows)
        ):
            checkpoint()
            receipts.append(receipt)
            if len(receipts) == 16:
                receipts = [combine(receipts)]
    if not any(receipt.histogram.counts.size for receipt in receipts):
        raise FastsrError(f"{copy.spectra.path} has no valid pixel: each is masked or lacks a value.")
    copy.draft.commit(receipts)


def _copy_scenes(threads: int, copies: list[Copy]) -> list[str]:
    folder, failures = copies[0].draft.scene.folder, []
    if not folder.exists(DOCUMENT):  # A worker would otherwise fill a folder of that name on its own disk.
        raise folder.unseen()
    for copy in copies:
        try:
            _copy_scene(copy, threads)
        except FastsrError as error:
            failures.append(str(error))
    return failures


def run_copies(copies: Sequence[Copy], scheduler: Executor) -> list[str]:
    """Copy the scenes, the largest first. Returns what is wrong with the files of those that failed."""
    if not copies:
        return []
    threads = max(scheduler.workers // len(copies), 1)
    tasks = list(share_tasks(sorted(copies, key=lambda copy: -copy.size), scheduler.workers))
    results = sorted(scheduler.map(partial(_copy_scenes, threads), tasks, "Ingesting"))
    return [failure for _, failures in results for failure in failures]
