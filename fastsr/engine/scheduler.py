"""Runs dask graphs on this machine's threads or on a dask.distributed cluster."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol
from uuid import uuid4

from dask.local import get_async
from dask.task_spec import Task
from threadpoolctl import ThreadpoolController

from fastsr.progress import progress
from fastsr.threads import count_workers, thread_pool

Graph = Mapping[Any, Task]


class Scheduler(Protocol):
    @property
    def workers(self) -> int:
        """How many tasks run at once."""

    def compute(
        self,
        graph: Graph,
        keys: Sequence[Any],
        steps: Collection[Any],
        title: str,
        keep: Collection[Any] = (),
    ) -> list[Any]:
        """The results of ``keys``, with a progress bar that counts the tasks in ``steps``.

        Results in ``keep`` stay on the workers: what comes back serves only as an argument of later tasks.
        """


@cache
def blas_libraries() -> ThreadpoolController:
    """NumPy's BLAS and SciPy's, which is a second copy that must be loaded to be limited."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


@dataclass
class Threads:
    pool: Executor
    workers: int

    def compute(
        self,
        graph: Graph,
        keys: Sequence[Any],
        steps: Collection[Any],
        title: str,
        keep: Collection[Any] = (),
    ) -> list[Any]:
        with progress(title, len(steps)) as advance:

            def after_task(key: Any, *_: Any) -> None:
                if key in steps:
                    advance()

            callbacks = [(None, None, None, after_task, None)]
            return list(get_async(self.pool.submit, self.workers, graph, list(keys), callbacks=callbacks))


@contextmanager
def open_scheduler(workers: int | None = None, scheduler: Any = None) -> Iterator[Scheduler]:
    """A cluster if ``scheduler`` is an address or a Client, or if the caller has a Client; else threads.

    BLAS runs on one thread throughout: dask brings the threads, and the bits never depend on their number.
    """
    if scheduler is None and workers is None and "distributed" in sys.modules:
        from fastsr.engine.cluster import current_client

        scheduler = current_client()
    with blas_libraries().limit(limits=1):
        if scheduler is None:
            count = count_workers(workers)
            with thread_pool(count) as pool:
                yield Threads(pool, count)
        else:
            from fastsr.engine.cluster import connect

            with connect(scheduler) as cluster:
                yield cluster


def map_tasks(
    scheduler: Scheduler, function: Callable[[Any], Any], items: Sequence[Any], title: str
) -> list[Any]:
    """``[function(item) for item in items]``, one task for each item."""
    name = f"{title}-{uuid4().hex}"
    graph = {(name, i): Task((name, i), function, item) for i, item in enumerate(items)}
    return scheduler.compute(graph, list(graph), graph, title)
