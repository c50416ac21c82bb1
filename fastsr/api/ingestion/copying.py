"""Copies scenes into a store, a few rows at a time."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from fastsr.api.ingestion.bands import LARGEST
from fastsr.batch.tasks import share_tasks
from fastsr.engine.executor import Executor
from fastsr.errors import FastsrError
from fastsr.io.channels import in_order
from fastsr.io.outputs import DiskFull
from fastsr.io.source import Read, Source, all_valid, joined
from fastsr.io.stamps import digest, stamp, unchanged
from fastsr.store.draft import Draft, Receipt, combine
from fastsr.store.metadata import DOCUMENT
from fastsr.store.writing import Writer
from fastsr.threads import checkpoint, count_workers, thread_pool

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
    stamps: dict[str, str]
    """Of each file that is read, from the time when its header was."""


def files_of(*sources: Source | None) -> list[str]:
    return [str(file) for source in sources if source for file in source.files or [source.path]]


class Stamps(NamedTuple):
    """The state of a file when its header was read."""

    usual: str
    strict: str
    """A false alarm from this one only has the scene read again, and compared."""

    @classmethod
    def of(cls, file: str) -> "Stamps":
        return cls(stamp(file), stamp(file, strict=True))


def origin_of(spectra: Source, responses: Source | None, stamps: dict[str, Stamps]) -> str:
    """Changes when the files do, or the way that they are read."""
    facts: list[object] = [stamps[file].strict for file in files_of(spectra, responses)]
    for source in filter(None, (spectra, responses)):
        facts += [source.layout, source.shape, source.scale, source.band_names, source.sample_names]
        facts.append(np.asarray(source.wavelengths).tolist())
    return digest(facts)


def _stored_dtype(raster: Source) -> np.dtype:
    return np.dtype("f8" if raster.is_table else "f4") if raster.dtype.kind == "f" else raster.dtype


def plan_copy(
    writer: Writer, source: Source, spectra: Source, responses: Source | None, stamps: dict[str, Stamps]
) -> Copy:
    """``spectra`` is the ``source`` at the store's bands."""
    origin = origin_of(source, responses, stamps)
    responses = responses and in_order(responses, tuple(writer.shared.channel_names))
    draft = writer.draft(
        spectra.name,
        spectra.shape[:2],
        _stored_dtype(spectra),
        scale=spectra.scale or 1.0,
        is_table=spectra.is_table,
        masked=spectra.has_mask or bool(responses and responses.has_mask),
        response_dtype=_stored_dtype(responses or spectra),
        response_scale=(responses and responses.scale) or 1.0,
        origin=origin,
    )
    rows = max(READ_VALUES // (source.shape[1] * source.shape[2]), 1)
    before = {file: stamps[file].usual for file in files_of(spectra, responses)}
    return Copy(draft, spectra, responses, rows, source.nbytes, before)


def _write_chunks(copy: Copy, reads: list[Read], top: int) -> Receipt:
    bottom = min(top + copy.draft.rows, copy.spectra.shape[0])
    spans = [(start, min(start + copy.rows, bottom)) for start in range(top, bottom, copy.rows)]
    blocks = [joined([read(*span) for span in spans]) for read in reads]
    responses = blocks[1].values if copy.responses else None
    return copy.draft.write(top, blocks[0].values, responses, all_valid(*(block.mask for block in blocks)))


def _check_peak(source: Source, peak: float, option: str) -> None:
    """Refuse values with which single precision cannot compute."""
    scaled = peak / (source.scale or 1)
    if peak > LARGEST:
        raise FastsrError(
            f"{source.path} holds values over {LARGEST:g}, which are too large to compute with. If they "
            "stand for missing data, declare them or make them NaN; if not, divide the file's values."
        )
    if peak and not 1 / LARGEST <= scaled <= LARGEST:
        raise FastsrError(
            f"{source.path} reaches {scaled:.3g} times its full scale, and fastsr computes only from "
            f"{1 / LARGEST:g} to {LARGEST:g}. Give the value that means 1.0 as {option}."
        )


def _copy_scene(copy: Copy, threads: int) -> None:
    with ExitStack() as stack:
        for file, before in copy.stamps.items():
            stack.enter_context(unchanged(file, before, file))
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
    receipt = combine(receipts)
    if not receipt.histogram.counts.size:
        raise FastsrError(f"{copy.spectra.path} has no valid pixel: each is masked or lacks a value.")
    _check_peak(copy.spectra, receipt.histogram.peak, "--scale")
    if copy.responses:
        _check_peak(copy.responses, receipt.histogram.response_peak or 0, "--response-scale")
    copy.draft.commit([receipt])


def _copy_scenes(threads: int, copies: list[Copy]) -> list[str]:
    threads = min(threads, count_workers(None))
    folder, failures = copies[0].draft.scene.folder, []
    if not folder.exists(DOCUMENT):  # A worker would otherwise fill a folder of that name on its own disk.
        raise folder.unseen()
    for copy in copies:
        try:
            _copy_scene(copy, threads)
        except DiskFull:
            raise
        except FastsrError as error:
            failures.append(str(error))
            folder.remove(copy.draft.aside)
    return failures


def run_copies(copies: Sequence[Copy], scheduler: Executor) -> list[str]:
    """Copy the scenes, the largest first. Returns what is wrong with the files of those that failed."""
    if not copies:
        return []
    threads = max(scheduler.workers // len(copies), 1)
    tasks = list(share_tasks(sorted(copies, key=lambda copy: -copy.size), scheduler.workers))
    results = sorted(scheduler.map(partial(_copy_scenes, threads), tasks, "Ingesting"))
    return [failure for _, failures in results for failure in failures]
