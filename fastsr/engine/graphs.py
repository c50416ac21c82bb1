"""Turns passes and calls into dask graphs."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import getitem
from time import perf_counter
from typing import Any
from uuid import uuid4

from dask.task_spec import List, Task, TaskRef
from dask.typing import Key

from fastsr.engine.jobs import Call, Remote
from fastsr.engine.passes import Branch, Pass, Sweep, fork, whole_tree

TASK_PIXELS = 2**18
"""A task reads up to this many pixels..."""
LEAST_TASKS = 64
"""...unless that leaves fewer tasks than this..."""
MOST_TASKS = 3000
"""...or more than this. A fork can make a task four times smaller, and there is a merge for every three."""
TINY_PIXELS = 2**11
MANY_CHUNKS = 500
"""So many chunks, so small, are mostly work for Python. Two threads took half as long again as one."""


class Graph:
    """Tasks, and which of them give the results."""

    def __init__(self) -> None:
        self.tasks: dict[Key, Task] = {}
        self.steps: set[Key] = set()
        """The tasks that a progress bar counts."""
        self.values: list[Key] = []
        """For each request, the task that gives its result."""
        self.seconds: list[Key] = []
        """For each request, the task that gives the time it took."""
        self.holds_the_gil = False
        """Whether threads would only slow each other down."""
        self._name = uuid4().hex

    def add(self, kind: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"{kind}-{self._name}", len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def add_step(self, kind: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        task = self.add(kind, function, *arguments)
        self.steps.add(task.key)
        return task

    def add_result(self, task: TaskRef, *path: int) -> None:
        """The next request's value and seconds are the pair at this path into a task's result."""
        self.values.append(self.add("result", _item, task, *path, 0).key)
        self.seconds.append(self.add("result", _item, task, *path, 1).key)


def _item(value: Any, *path: int) -> Any:
    return reduce(getitem, path, value)


def _same(value: Any) -> Any:
    return value


def _pixels(branch: Branch) -> float:
    return sum(span.pixels for span in branch)


def graph_of_passes(passes: Sequence[Pass]) -> Graph:
    """One read of each chunk that any of the passes needs."""
    graph = Graph()
    sweep = graph.add("sweep", _same, Sweep(passes))
    tree = whole_tree(passes)
    total = _pixels(tree)
    most = max(min(TASK_PIXELS, total / LEAST_TASKS), total / MOST_TASKS)
    chunks = sum(len(span.chunks) for span in tree)
    graph.holds_the_gil = chunks >= MANY_CHUNKS and total < TINY_PIXELS * chunks

    def add(branch: Branch) -> TaskRef:
        if _pixels(branch) > most and (branches := fork(branch)):
            return graph.add("merge", Sweep.merge, sweep, *map(add, branches))
        return graph.add_step("read", Sweep.read, sweep, [span.trimmed() for span in branch])

    root = add(tree)
    for number in range(len(passes)):
        graph.add_result(root, number)
    return graph


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def _as_argument(value: Any) -> Any:
    if isinstance(value, Remote):
        return value.handle
    return List([_as_argument(item) for item in value]) if type(value) is list and value else value


def graph_of_calls(calls: Sequence[Call]) -> Graph:
    graph = Graph()
    for call in calls:
        graph.add_result(graph.add_step("solve", _timed, call.function, *map(_as_argument, call.arguments)))
    return graph
