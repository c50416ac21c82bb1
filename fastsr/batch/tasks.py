"""Small inputs share a task, which would otherwise cost more than they do."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

TASK_BYTES = 1 << 21
TASK_INPUTS = 128


class Weighed(Protocol):
    @property
    def size(self) -> int:
        """In bytes."""


Input = TypeVar("Input", bound=Weighed)


def share_tasks(inputs: Sequence[Input], workers: int) -> Iterator[list[Input]]:
    """Runs of inputs, each within the limits, and enough of them to keep the workers evenly busy."""
    most = max(1, min(TASK_INPUTS, len(inputs) // (4 * workers)))
    task, size = list[Input](), 0
    for one in inputs:
        task.append(one)
        size += one.size
        if len(task) == most or size >= TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task
