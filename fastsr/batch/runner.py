"""Runs many jobs that each write one output, so that the batch can be stopped at any moment and run again."""

import errno
import os
import socket
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from fastsr.batch import ledger
from fastsr.batch.ledger import HOME, Entry
from fastsr.batch.tasks import share_tasks
from fastsr.engine.executor import open_executor
from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.finding import is_zarr
from fastsr.io.outputs import refuse_url
from fastsr.io.writers.canvas import Canvas
from fastsr.progress import log
from fastsr.store.locking import locked


class Job(NamedTuple):
    name: str
    """The output's stem."""
    label: str
    """The input, as messages call it."""
    origin: str
    """Changes when the input does."""
    size: int
    """The input's bytes, as a guess at the work."""
    canvas: type[Canvas]
    payload: Any

    @property
    def files(self) -> list[str]:
        return [self.name + suffix for suffix in self.canvas.suffixes]


class Maker(ABC):
    """What a batch does with each job. It pickles."""

    def prepare(self, job: Job) -> Any:
        """Open the input, for ``write``."""
        return job.payload

    @abstractmethod
    def write(self, job: Job, prepared: Any, paths: list[str], threads: int) -> Any:
        """Write the job's files at ``paths``, and return what there is to report."""


@dataclass
class Batch:
    """What became of each input."""

    folder: str
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Outputs that an earlier run had finished."""
    failed: dict[str, str] = field(default_factory=dict)
    """Why each of these inputs was skipped."""


class _Outcome(NamedTuple):
    entries: list[Entry]
    report: Any = None
    failure: str | None = None


def _publish(job: Job, asides: list[str], folder: str) -> None:
    targets = [f"{folder}/{name}" for name in job.files]
    # Neither an old header beside new values, nor a folder that is half deleted, may ever be seen.
    displaced = (len(targets) > 1 or job.canvas.is_folder) and os.path.lexists(targets[-1])
    if displaced:
        Path(targets[-1]).rename(f"{asides[-1]}-replaced")
    for aside, target in zip(asides, targets, strict=True):
        os.replace(aside, target)  # noqa: PTH105
    if displaced:
        ledger.discard(f"{asides[-1]}-replaced")


def _attempt(step: Callable[..., Any], job: Job, *arguments: Any) -> Any:
    """The step's result, or the outcome of a job that failed. A full disk raises: it fails them all."""
    try:
        return step(job, *arguments)
    except (FastsrError, OSError, MemoryError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        cause = str(error) or "there is not enough memory"
        return _Outcome([], failure=cause if isinstance(error, FastsrError) else f"{job.label}: {cause}")


def _run_jobs(maker: Maker, folder: str, recipe: str, threads: int, jobs: Sequence[Job]) -> list[_Outcome]:
    """Each step is taken for all the jobs in turn: for thumbnails, that keeps its code in the cache."""
    if not Path(folder, HOME).is_dir():
        raise FastsrError(
            f"The folder {folder} cannot be seen from {socket.gethostname()}. Workers read and write for "
            "themselves: put the inputs and the outputs on a shared file system, at the same paths."
        )
    prefix = f"{folder}/{HOME}/{uuid4().hex}"
    states = [_attempt(maker.prepare, job) for job in jobs]
    written: dict[int, list[str]] = {}
    try:
        for i, job in enumerate(jobs):
            if not isinstance(states[i], _Outcome):
                asides = [f"{prefix}-{i}{suffix}" for suffix in job.canvas.suffixes]
                states[i] = _attempt(maker.write, job, states[i], asides, threads)
                if isinstance(states[i], _Outcome):
                    for aside in asides:
                        ledger.discard(aside)
                else:
                    written[i] = asides
    finally:
        for i, asides in written.items():
            files = zip(jobs[i].files, map(ledger.stamp, asides), strict=True)
            states[i] = _Outcome(
                [Entry(name, stamp or "", recipe, jobs[i].origin) for name, stamp in files], states[i]
            )
        ledger.record(folder, [entry for i in written for entry in states[i].entries])
        for i, asides in written.items():
            states[i] = _attempt(_publish, jobs[i], asides, folder) or states[i]
    return states


def _obstacle(job: Job, path: str, entry: Entry | None, recipe: str, force: bool) -> str | None:
    """Why what lies at ``path`` can be neither kept nor replaced. Another recipe's output raises."""
    if Path(path).is_dir() and not job.canvas.owns(path):
        return f"{path} is a folder that fastsr did not make, so not even --force replaces it. Move it away."
    if force or (entry and (entry.recipe, entry.origin) == (recipe, job.origin)):
        return None
    if entry and entry.recipe != recipe:
        raise FastsrError(
            f"{path} exists, and was made by another model or with other options. "
            "Choose another folder with -o, or replace the outputs with --force."
        )
    cause = "its input has changed since" if entry else "is not a result of this batch as it was written"
    return f"{path} exists, and {cause}. Delete it, or replace all the outputs with --force."


def _sort_out(
    jobs: Sequence[Job], known: dict[str, Entry], recipe: str, force: bool, batch: Batch
) -> list[Job]:
    """The jobs that are still to do. The others are noted in ``batch``."""
    present = {name.casefold() for name in os.listdir(batch.folder)}  # noqa: PTH208
    pending = []
    for job in jobs:
        paths = {name: f"{batch.folder}/{name}" for name in job.files if name.casefold() in present}
        paths = {name: path for name, path in paths.items() if os.path.lexists(path)}
        obstacles = (_obstacle(job, path, known.get(name), recipe, force) for name, path in paths.items())
        if obstacle := next(filter(None, obstacles), None):
            batch.failed[job.label] = obstacle
        elif len(paths) == len(job.files) and not force:
            batch.kept.append(paths[job.files[-1]])
        else:
            pending.append(job)
    return pending


def output_folder(output: str | os.PathLike[str]) -> Path:
    refuse_url(output)
    folder = Path(output).expanduser().resolve()
    if inside := next((path for path in (folder, *folder.parents) if is_zarr(path)), None):
        raise FastsrError(f"{folder} lies in the zarr {inside}. Choose a folder outside it with -o.")
    like_a_file = folder.suffix.lower() in suffixes.CUBES | suffixes.PICTURES | suffixes.TABLES | {".zarr"}
    if like_a_file and not folder.exists():
        log.warning("%s will be a folder: -o names the folder, and --format the kind of file.", output)
    return folder


def run_batch(
    jobs: Sequence[Job],
    maker: Maker,
    batch: Batch,
    *,
    recipe: str,
    force: bool,
    workers: int | None,
    scheduler: Any,
) -> list[Any]:
    """Do the jobs that are not done, fill in ``batch``, and return what ``maker`` reported of each."""
    folder, reports = Path(batch.folder), []
    with locked(folder):
        known = ledger.read_ledger(folder)
        pending = _sort_out(jobs, known, recipe, force, batch)
        try:
            (folder / HOME).mkdir(exist_ok=True)
            ledger.clear_unfinished(folder)
            for job, outcome in _run_all(
                pending, partial(_run_jobs, maker, batch.folder, recipe), workers, scheduler
            ):
                known |= {entry.name: entry for entry in outcome.entries}
                if outcome.failure is None:
                    batch.written.append(f"{folder}/{job.files[-1]}")
                    reports.append(outcome.report)
                else:
                    batch.failed[job.label] = outcome.failure
            ledger.compact(folder, known)
        except OSError as error:
            raise FastsrError(
                f"{folder} cannot be written to: {error.strerror or error}. What was finished is kept. "
                "Mend that and run the same command again, without --force, to do the rest."
            ) from error
        finally:
            with suppress(OSError):
                ledger.clear_unfinished(folder)
    for failure in batch.failed.values():
        log.warning("Skipped: %s", failure)
    return reports


def _run_all(
    jobs: list[Job], run: Callable[[int, list[Job]], list[_Outcome]], workers: int | None, address: Any
) -> Iterator[tuple[Job, _Outcome]]:
    if not jobs:
        return
    with open_executor(workers, address) as scheduler:
        # An input that is well over one thread's share would leave the others idle, so it gets them all.
        share = 1.5 * sum(job.size for job in jobs) / scheduler.workers
        limit = share if address is None else float("inf")
        tasks = list(share_tasks([job for job in jobs if job.size <= limit], scheduler.workers))
        ended = dict(scheduler.map(partial(run, 1), tasks, "Writing"))
        results = [ended[index] for index in range(len(tasks))]
        for job in jobs:
            if job.size > limit:
                tasks.append([job])
                results.append(run(scheduler.workers, [job]))
    for task, outcomes in zip(tasks, results, strict=True):
        yield from zip(task, outcomes, strict=True)
