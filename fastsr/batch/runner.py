"""Runs a batch so that it can be stopped at any moment and run again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from fastsr.batch.plan import BatchInput, BatchResult
from fastsr.batch.resuming import discard_outdated, is_finished, protect, refuse_other_recipes
from fastsr.batch.tasks import (
    Converter,
    Tally,
    Task,
    held_open,
    in_parts,
    naming,
    outweighs,
    run_tasks,
    share_tasks,
)
from fastsr.engine.executor import Executor, open_executor
from fastsr.errors import FastsrError
from fastsr.io.outputs import DiskFull, Entry, Outputs, claim, discard, explaining
from fastsr.io.stamps import unchanged
from fastsr.progress import log

MOST_REMARKS = 20

Outcome = Tally | FastsrError


def _convert(
    inputs: Sequence[BatchInput], converter: Converter, outputs: Outputs, executor: Executor, files: ExitStack
) -> Iterator[tuple[BatchInput, list[Outcome]]]:
    """Each input with the outcomes of its tasks, as soon as all have ended. ``files`` keeps inputs open."""
    total = sum(one.size for one in inputs)
    groups = list[list[Task]]()
    whole = []
    for one in inputs:
        if not outweighs(one, total, executor.workers):
            whole.append(one)
            continue
        try:
            with naming(one):
                source = files.enter_context(held_open(one.open()))
                with explaining(outputs.folder / converter.files(one)[-1]):
                    conversion = converter.begin(one, source, outputs)
            groups += ([task] for task in in_parts(one, source, conversion, executor.workers))
        except FastsrError as error:
            yield one, [error]
    groups += (list(map(Task, group)) for group in share_tasks(whole, executor.workers))
    expected = Counter(task.input.name for group in groups for task in group)
    ended = defaultdict[str, list[Outcome]](list)
    for index, outcomes in executor.map(partial(run_tasks, converter, outputs), groups, "Writing"):
        for task, outcome in zip(groups[index], outcomes, strict=True):
            name = task.input.name
            ended[name].append(outcome)
            if len(ended[name]) == expected[name]:
                yield task.input, ended.pop(name)


def _publish(one: BatchInput, outcomes: list[Outcome], converter: Converter, outputs: Outputs) -> Tally:
    """Put an input's outputs in place, unless a task failed or the input has changed."""
    tally = Tally()
    with unchanged(one.label, one.stamp, *one.paths):
        for outcome in outcomes:
            if isinstance(outcome, FastsrError):
                raise outcome
            tally.add(outcome)
    outputs.publish(converter.files(one), recipe=converter.recipe, origin=one.origin)
    return tally


def _unfinished(
    inputs: Sequence[BatchInput],
    converter: Converter,
    known: dict[str, Entry],
    force: bool,
    result: BatchResult,
) -> list[BatchInput]:
    """The inputs that are still to do. The others are noted in ``result``."""
    folder = Path(result.folder)
    pending = []
    for one in inputs:
        names = converter.files(one)
        if not force:
            refuse_other_recipes(names[::-1], known, converter.recipe, folder)
        try:
            if is_finished(names, one.origin, known, folder, force):
                result.kept.append(str(folder / names[-1]))
            else:
                pending.append(one)
        except FastsrError as error:
            result.failed[one.label] = str(error)
    return pending


def run_batch(
    inputs: Sequence[BatchInput],
    converter: Converter,
    result: BatchResult,
    *,
    force: bool,
    workers: int | None,
    scheduler: Any,
) -> dict[str, Tally]:
    """Convert the inputs that are not done, fill in ``result``, and return the tally of each new output."""
    folder = Path(result.folder)
    read = (path for one in inputs for path in one.paths)
    protect(read, (name for one in inputs for name in converter.files(one)), folder)
    tallies = {}
    with claim(folder) as outputs, ExitStack() as files, open_executor(workers, scheduler) as executor:
        known = outputs.resume()
        pending = _unfinished(inputs, converter, known, force, result)
        for one, outcomes in _convert(pending, converter, outputs, executor, files):
            try:
                tallies[one.name] = _publish(one, outcomes, converter, outputs)
                discard_outdated(converter.files(one), known, folder)
            except DiskFull:
                raise
            except FastsrError as error:
                result.failed[one.label] = str(error)
                for name in converter.files(one):
                    discard(outputs.unfinished / name)
    written = {
        str(folder / converter.files(one)[-1]): tallies[one.name] for one in pending if one.name in tallies
    }
    result.written += written
    result.remarks += dict.fromkeys(remark for tally in written.values() for remark in tally.remarks)
    for remark in result.remarks[:MOST_REMARKS]:
        log.warning("%s", remark)
    if len(result.remarks) > MOST_REMARKS:
        log.warning("There are %d more remarks, which --json lists.", len(result.remarks) - MOST_REMARKS)
    for failure in result.failed.values():
        log.warning("Skipped: %s", failure)
    return written


def total_counts(tallies: Iterable[Tally]) -> Counter[str]:
    return sum((tally.counts for tally in tallies), Counter())
