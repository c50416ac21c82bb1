"""A batch's one kind of task: an input and a range of its rows.

Most inputs are one task. Small ones travel in groups, and one that outweighs the rest is cut into several.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol

from fastsr.batch.plan import BatchInput
from fastsr.errors import FastsrError
from fastsr.io.outputs import Outputs, explaining
from fastsr.io.source import Read, Reader, Source

GROUP_BYTES = 1 << 21
GROUP_INPUTS = 128
PART_BYTES = 1 << 25
"""The most of an input in one of its parts. Threads then stay close together, as decoders need."""
BLOCK_VALUES = 1 << 19
"""A task reads, converts and writes about this many values at a time."""


@dataclass
class Tally:
    """What there is to report of some rows."""

    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)
    white: dict[str, str] = field(default_factory=dict)
    """What the outputs record of the input's white."""

    def add(self, other: Tally) -> None:
        self.counts.update(other.counts)
        self.remarks += other.remarks
        self.white = other.white


class Conversion(Protocol):
    """One input on its way into outputs that have been created. It pickles."""

    @property
    def grain(self) -> int:
        """Tasks may share the rows at multiples of this."""

    def fill(self, rows: range) -> Tally: ...


class Converter(Protocol):
    """What a batch does with each input. It pickles."""

    @property
    def recipe(self) -> str:
        """Changes when the outputs would."""

    def files(self, one: BatchInput) -> list[str]:
        """The names of an input's outputs, from their folder. The last is the one that users open."""

    def begin(self, one: BatchInput, source: Source, outputs: Outputs) -> Conversion:
        """Check the input, and create its outputs aside."""


class Task(NamedTuple):
    input: BatchInput
    rows: range | None = None
    """None for all of them: the task then begins the conversion itself."""
    conversion: Conversion | None = None


class _OpenReader:
    """Tasks in this process share the open file, and decode it once. A copy on a worker opens its own.

    It is no dataclass, since dask would hash each field of one, and ``read`` cannot be pickled.
    """

    def __init__(self, reader: Reader, read: Read) -> None:
        self.reader = reader
        self.read = read

    def __call__(self) -> AbstractContextManager[Read]:
        return nullcontext(self.read)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self.reader,)


@contextmanager
def held_open(source: Source) -> Iterator[Source]:
    with source.reader() as read:
        yield replace(source, reader=_OpenReader(source.reader, read))


@contextmanager
def naming(one: BatchInput) -> Iterator[None]:
    """Turn the system's errors into messages that name the input."""
    try:
        yield
    except (OSError, MemoryError) as error:
        raise FastsrError(f"{one.label}: {str(error) or 'there is not enough memory'}") from error


def _run(converter: Converter, outputs: Outputs, task: Task) -> Tally | FastsrError:
    target = outputs.folder / converter.files(task.input)[-1]
    try:
        if task.conversion and task.rows:
            with naming(task.input), explaining(target):
                return task.conversion.fill(task.rows)
        with naming(task.input), held_open(task.input.open()) as source, explaining(target):
            return converter.begin(task.input, source, outputs).fill(range(source.shape[0]))
    except FastsrError as error:
        return type(error)(str(error))  # Without its traceback, which would keep the picture in memory.


def run_tasks(converter: Converter, outputs: Outputs, tasks: Sequence[Task]) -> list[Tally | FastsrError]:
    return [_run(converter, outputs, task) for task in tasks]


def pieces(rows: range, grain: int, wanted: int) -> list[range]:
    """``rows`` in pieces of whole grains, each as near to ``wanted`` rows as that allows."""
    height = grain * max(1, wanted // grain)
    return [rows[start : start + height] for start in range(0, len(rows), height)]


def blocks(rows: range, grain: int, row_values: int) -> list[range]:
    return pieces(rows, grain, BLOCK_VALUES // row_values)


def outweighs(one: BatchInput, total: int, workers: int) -> bool:
    """Whether an input would leave workers idle. At most three do, since they are opened in turn."""
    return one.size > total * max(1.5 / workers, 0.25)


def in_parts(one: BatchInput, source: Source, conversion: Conversion, workers: int) -> list[Task]:
    rows = source.shape[0]
    wanted = min(-(-rows // (2 * workers)), PART_BYTES // source.row_bytes)
    return [Task(one, part, conversion) for part in pieces(range(rows), conversion.grain, wanted)]


class Weighed(Protocol):
    @property
    def size(self) -> int:
        """In bytes."""


def share_tasks[Item: Weighed](inputs: Sequence[Item], workers: int) -> Iterator[list[Item]]:
    """Groups of inputs, each within the limits, and enough of them to keep the workers evenly busy."""
    most = max(1, min(GROUP_INPUTS, len(inputs) // (4 * workers)))
    group = list[Item]()
    size = 0
    for one in inputs:
        group.append(one)
        size += one.size
        if len(group) == most or size >= GROUP_BYTES:
            yield group
            group = []
            size = 0
    if group:
        yield group
