"""Turns passes and calls into dask graphs.

Results merge in a tree that depends only on where a chunk lies in its store: not on the number of workers,
nor on the other passes that share the read. So the bits never change.
"""

from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from time import perf_counter
from typing import Any, NamedTuple
from uuid import uuid4

from dask.task_spec import List, Task, TaskRef
from numba.core import event

from fastsr.engine.jobs import Call, Job, Request, Result
from fastsr.engine.reading import Batch, Part, Reading
from fastsr.engine.scheduler import Scheduler
from fastsr.kernels.losses import Pixels
from fastsr.progress import log
from fastsr.store.scene import Scene
from fastsr.threads import checkpoint, stopping

RUN = 2
"""Chunks in one leaf of the merge tree."""
FAN_IN = 4
GRAIN = 2**16
"""Tiny scenes share a task, up to this many pixels."""
LEAST_TASKS = 64

Timed = tuple[Any, float]
"""A result, and the seconds that it took."""
Results = dict[int, Timed]
"""Partial results, by the number of their pass."""


class _StopCompiling(event.Listener):
    """A first run's tasks compile for many seconds, which Ctrl-C should not have to wait for."""

    def on_start(self, started: Any) -> None:
        if stopping():
            raise KeyboardInterrupt  # Numba would take any Exception for a typing error, and remember it.

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:run_pass", _StopCompiling())


class Work:
    """What a pass does. It travels to the workers, so it must pickle."""

    def on_chunk(self, batch: Batch) -> Any:
        """The result for one chunk. It must not keep the batch's spectra, which the next read overwrites."""
        return self.on_pixels(batch.pixels)

    def on_pixels(self, pixels: Pixels) -> Any:
        raise NotImplementedError

    def combine(self, results: list[Any]) -> Any:
        """The result for several runs of chunks, in order."""
        raise NotImplementedError

    def finish(self, result: Any) -> Any:
        return result


@dataclass(eq=False)
class Pass(Request):
    """One read of some parts of a store, which are in different scenes."""

    parts: Sequence[Part]
    reading: Reading
    work: Work


def _visit(
    works: list[Work], scene: Scene, indices: Sequence[int], visits: list[tuple[int, Part, Reading]]
) -> Results:
    results = []
    for index in indices:
        checkpoint()
        chunk, reading_time = _timed(scene.read, index)
        batches: dict[tuple[Part, Reading], Batch] = {}
        for number, part, reading in visits:
            if index in reading.chunks(part):
                if (part, reading) not in batches:
                    batches[part, reading] = Batch(part, reading, index, chunk)
                result, seconds = _timed(works[number].on_chunk, batches[part, reading])
                results.append({number: (result, reading_time + seconds)})
    return _merge(works, set(), *results)


def _merge(works: list[Work], complete: set[int], *results: Results) -> Results:
    by_pass = defaultdict(list)
    for result in results:
        for number, value in result.items():
            by_pass[number].append(value)
    merged = {}
    for number, timed in by_pass.items():
        values, seconds = zip(*timed, strict=True)
        value = works[number].combine(list(values)) if len(values) > 1 else values[0]
        merged[number] = works[number].finish(value) if number in complete else value, sum(seconds)
    return merged


def _timed(function: Any, *arguments: Any) -> Timed:
    start = perf_counter()
    return function(*arguments), perf_counter() - start


def _item(value: Any, *path: int) -> Any:
    return reduce(getitem, path, value)


class _Node(NamedTuple):
    """A part of the merge tree."""

    task: Task | TaskRef
    """A Task is not in the graph yet, and may still run inside its parent."""
    pixels: int


class _Graph(dict[Any, Task]):
    def __init__(self, grain: int = 0) -> None:
        self.name, self.grain = uuid4().hex, grain
        self.steps: set[Any] = set()
        """The tasks that the progress bar counts."""

    def add(self, kind: str, function: Any, *arguments: Any) -> TaskRef:
        key = (f"{kind}-{self.name}", len(self))
        self[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def step(self, kind: str, task: Task | TaskRef) -> TaskRef:
        if not isinstance(task, TaskRef):
            task = self.add(kind, task.func, *task.args)
            self.steps.add(task.key)
        return task

    def merge(self, works: TaskRef, complete: set[int], nodes: list[_Node]) -> _Node:
        """Nodes of few pixels run in one task, in the same order, so that tiny scenes cost dask little."""
        if len(nodes) == 1 and not complete:
            return nodes[0]
        if (pixels := sum(node.pixels for node in nodes)) <= self.grain:
            return _Node(Task(None, _merge, works, complete, *(node.task for node in nodes)), pixels)
        children = [self.step("read", node.task) for node in nodes]
        return _Node(self.add("merge", _merge, works, complete, *children), pixels)

    def tree(self, works: TaskRef, nodes: dict[int, _Node], complete: set[int]) -> _Node:
        """Merge nodes by their positions, and finish the passes that are then complete."""
        while len({position // FAN_IN for position in nodes}) > 1:
            parents = defaultdict(list)
            for position, node in sorted(nodes.items()):
                parents[position // FAN_IN].append(node)
            nodes = {position: self.merge(works, set(), children) for position, children in parents.items()}
        return self.merge(works, complete, [nodes[position] for position in sorted(nodes)])

    def serve(self, scheduler: Scheduler, requests: Sequence[Request], places: list[Any]) -> None:
        """Resolve each request with the Timed at its place: a task, then indices into its result."""
        keys = [self.add("result", _item, *place, half).key for half in (0, 1) for place in places]
        keep = {key for key, request in zip(keys, requests, strict=False) if request.keep}
        results = scheduler.compute(self, keys, self.steps, requests[0].title, keep)
        for request, result, seconds in zip(requests, results, results[len(requests) :], strict=False):
            request.resolve(result, seconds)


def _sweep(scheduler: Scheduler, passes: list[Pass]) -> None:
    """Serve all the passes with one read of each chunk that any of them needs."""
    by_scene = defaultdict(list)
    for number, one in enumerate(passes):
        for part in one.parts:
            by_scene[part.position].append((number, part, one.reading))
    pixels = sum(visits[0][1].scene.pixels for visits in by_scene.values())
    graph, scenes = _Graph(min(GRAIN, pixels // LEAST_TASKS)), {}
    works = graph.add("works", list, tuple(one.work for one in passes))
    for position, visits in sorted(by_scene.items()):
        scene, runs = visits[0][1].scene, defaultdict(list)
        for index in sorted({index for _, part, reading in visits for index in reading.chunks(part)}):
            runs[index // RUN].append(index)
        leaves = {
            run: _Node(Task(None, _visit, works, scene, tuple(indices), visits), scene.pixels)
            for run, indices in runs.items()
        }
        scenes[position] = graph.tree(works, leaves, {n for n, _, _ in visits if len(passes[n].parts) == 1})
    root = graph.tree(works, scenes, {n for n, one in enumerate(passes) if len(one.parts) > 1})
    last = graph.step("read", root.task)
    graph.serve(scheduler, passes, [(last, number) for number in range(len(passes))])


def _as_argument(value: Any) -> Any:
    return List([_as_argument(item) for item in value]) if type(value) is list and value else value


def _call(scheduler: Scheduler, calls: list[Call]) -> None:
    graph = _Graph()
    tasks = [Task(None, _timed, call.function, *map(_as_argument, call.arguments)) for call in calls]
    graph.serve(scheduler, calls, [(graph.step("solve", task),) for task in tasks])


def run(scheduler: Scheduler, awaitable: Awaitable[Result]) -> Result:
    """Run a job. Passes wait until no call is left, so that as many as possible share each read."""
    job = Job(awaitable)
    while waiting := list(dict.fromkeys(job.advance())):
        calls = [request for request in waiting if isinstance(request, Call)]
        start, served = perf_counter(), calls or waiting
        if calls:
            _call(scheduler, calls)
        else:
            _sweep(scheduler, [request for request in waiting if isinstance(request, Pass)])
        kind = "tasks" if calls else "passes in one read"
        log.debug("%s: %d %s, %.3f s", served[0].title, len(served), kind, perf_counter() - start)
    return job.result
