"""The one way to run work, on this machine's threads or on a dask.distributed cluster."""

import sys
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Protocol

import numpy as np
from dask.local import get_async
from dask.typing import Key
from numba.core import event

from fastsr.engine.graphs import Graph, graph_of_calls, graph_of_passes
from fastsr.engine.jobs import Call, Job, Remote, Request
from fastsr.engine.passes import Pass, due
from fastsr.errors import FastsrError
from fastsr.progress import log, progress
from fastsr.threads import blas_libraries, count_workers, stopping, thread_pool


class _StopCompiling(event.Listener):
    """A first run's tasks compile for many seconds, which Ctrl-C should not have to wait for."""

    def on_start(self, started: Any) -> None:
        if stopping():
            raise KeyboardInterrupt  # Numba would take any Exception for a typing error, and remember it.

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:run_pass", _StopCompiling())


class Backend(Protocol):
    """Where tasks run."""

    @property
    def workers(self) -> int: ...

    def compute(self, graph: Graph, keep: Collection[Key], advance: Callable[[], None]) -> dict[Key, Any]:
        """The graph's values and seconds, with a call to ``advance`` after each of its steps.

        Values in ``keep`` stay on the workers: what comes back serves only as an argument of later tasks.
        """

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]: ...


@dataclass
class _Threads:
    pool: ThreadPoolExecutor
    workers: int

    def compute(self, graph: Graph, keep: Collection[Key], advance: Callable[[], None]) -> dict[Key, Any]:
        def after_task(key: Key, *_: Any) -> None:
            if key in graph.steps:
                advance()

        keys = graph.values + graph.seconds
        callbacks = [(None, None, None, after_task, None)]
        threads = 1 if graph.holds_the_gil else self.workers
        results = get_async(self.pool.submit, threads, graph.tasks, keys, callbacks=callbacks)
        return dict(zip(keys, results, strict=True))

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        indices = {self.pool.submit(function, item): index for index, item in enumerate(items)}
        for future in as_completed(indices):
            yield indices.pop(future), future.result()


@dataclass
class Executor:
    _backend: Backend

    @property
    def workers(self) -> int:
        """How many tasks run at once."""
        return self._backend.workers

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str
    ) -> Iterator[tuple[int, Result]]:
        """Run a task for each item, and yield its index and result as it ends. All of them must pickle."""
        with progress(title, len(items)) as advance:
            for ended in self._backend.map(function, items):
                advance()
                yield ended

    def run[Result](self, awaitable: Awaitable[Result]) -> Result:
        """Run a job. Passes wait until no call is left, so that as many as possible share each read."""
        job = Job(awaitable)
        while waiting := list(dict.fromkeys(job.advance())):
            if calls := [request for request in waiting if isinstance(request, Call)]:
                self._serve(calls, graph_of_calls(calls), "tasks")
            elif passes := due([request for request in waiting if isinstance(request, Pass)]):
                self._serve(passes, graph_of_passes(passes), "passes in one read")
            else:
                for lull in waiting:
                    lull.resolve(None)
        return job.result

    def _serve(self, requests: Sequence[Request], graph: Graph, kind: str) -> None:
        start = perf_counter()
        title = requests[0].title
        keep = {key for key, request in zip(graph.values, requests, strict=True) if request.keep}
        with progress(title, len(graph.steps)) as advance:
            results = self._backend.compute(graph, keep, advance)
        for request, value, seconds in zip(requests, graph.values, graph.seconds, strict=True):
            request.resolve(Remote(results[value]) if request.keep else results[value], results[seconds])
        log.debug("%s: %d %s, %.3f s", title, len(requests), kind, perf_counter() - start)


def _keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones, which spares page faults."""
    np.empty(30 * 2**20, np.uint8)


@contextmanager
def open_executor(workers: int | None = None, scheduler: Any = None) -> Iterator[Executor]:
    """A cluster if ``scheduler`` is an address or a Client, or if the caller has a Client; else threads.

    BLAS runs on one thread throughout: the executor brings the threads, and the bits never depend on their
    number. On leaving, tasks that wait are dropped, and threads finish the ones that they are in.
    """
    if workers is not None and scheduler is not None:
        raise FastsrError(
            "--workers sets this machine's threads, and --scheduler uses the cluster's instead. Give one."
        )
    if scheduler is None and workers is None and "distributed" in sys.modules:
        from fastsr.engine.cluster import current_client

        scheduler = current_client()
    _keep_freed_memory()
    with blas_libraries().limit(limits=1):
        if scheduler is None:
            count = count_workers(workers)
            with thread_pool(count) as pool:
                yield Executor(_Threads(pool, count))
        else:
            from fastsr.engine.cluster import connect

            with connect(scheduler) as cluster:
                yield Executor(cluster)
