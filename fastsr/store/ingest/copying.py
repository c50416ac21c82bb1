"""The tasks of an ingest: each copies some scenes into the store, and says what is wrong with any of them."""

from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import in_order
from fastsr.io.outputs import DiskFull
from fastsr.io.source import Source
from fastsr.io.stamps import unchanged
from fastsr.store.folder import DOCUMENT, LocalFolder
from fastsr.store.ingest.scales import check_peak
from fastsr.store.scene_writer import SceneWriter
from fastsr.store.source_scene import SourceScene
from fastsr.threads import count_workers

TINY_BYTES = 2**15


@dataclass(frozen=True)
class Copy:
    writer: SceneWriter
    size: int
    """The source's bytes, as a guess at the work."""
    stamps: dict[str, str]
    """Of each file that is read, from the time when its header was."""


def are_tiny(copies: list[Copy]) -> bool:
    """Whether the work is nearly all Python, so that a second thread would only fight for its lock."""
    local = all(isinstance(copy.writer.folder, LocalFolder) for copy in copies)
    return local and sum(copy.size for copy in copies) < TINY_BYTES * len(copies)


def _as_stored(source: Source) -> Source:
    """Floats are stored in single precision, except for those of tables, which are small."""
    if source.dtype.kind != "f":
        return source
    return replace(source, dtype=np.dtype(np.float64 if source.is_table else np.float32))


def scene_to_store(spectra: Source, responses: Source | None, channel_names: list[str]) -> SourceScene:
    responses = responses and _as_stored(in_order(responses, tuple(channel_names)))
    return SourceScene.of(_as_stored(spectra), responses)


def _copy_scene(copy: Copy, threads: int) -> None:
    sources = copy.writer.scene.sources
    with ExitStack() as stack:
        for file, before in copy.stamps.items():
            stack.enter_context(unchanged(file, before, file))
        stored, counted = copy.writer.write(threads)
    if not counted.counts.size:
        raise FastsrError(f"{sources['spectra'].path} has no valid pixel: each is masked or lacks a value.")
    check_peak(sources["spectra"], counted.peak, "--scale")
    if counted.response_peak:
        check_peak(sources["responses"], counted.response_peak, "--response-scale")
    copy.writer.commit(stored)


def copy_scenes(threads: int, copies: list[Copy]) -> list[str]:
    """Copy each scene with up to so many threads. Returns why those that failed did."""
    folder = copies[0].writer.folder
    if not folder.exists(DOCUMENT):  # A worker would otherwise fill a folder of that name on its own disk.
        raise folder.unseen()
    failures = []
    for copy in copies:
        try:
            _copy_scene(copy, min(threads, count_workers(None)))
        except DiskFull:
            raise
        except FastsrError as error:
            failures.append(str(error))
    return failures
