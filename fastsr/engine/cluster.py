"""Runs tasks on dask.distributed."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from socket import gethostname
from typing import Any
from weakref import WeakSet

import numpy as np
from dask.task_spec import List, Task, TaskRef
from dask.typing import Key
from distributed import CancelledError, Client, Future, KilledWorker, default_client
from distributed.comm import CommClosedError
from distributed.protocol import pickle
from distributed.utils import silence_logging_cmgr

from fastsr.engine.graphs import Graph
from fastsr.errors import FastsrError
from fastsr.progress import log
from fastsr.threads import blas_libraries
from fastsr.version import VERSION

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 3
"""How long a silence may last before the scheduler is asked whether it has any workers."""


class _Packed(bytes):
    """A pickled argument, such as a task's scenes, which the scheduler passes on without rebuilding it."""


def _packed(argument: Any) -> Any:
    return argument if isinstance(argument, TaskRef | List) else _Packed(pickle.dumps(argument))


def _as_sent(value: Any) -> Any:
    """An array can arrive at an odd address, where NumPy would multiply it without BLAS, to other bits."""
    if isinstance(value, _Packed):
        return pickle.loads(value)
    if isinstance(value, np.ndarray):
        return value if value.flags.aligned else value.copy("K")
    if type(value) in (list, tuple):
        return type(value)(map(_as_sent, value))
    return value._make(map(_as_sent, value)) if hasattr(value, "_make") else value


def _on_worker(version: str, function: Any, *arguments: Any) -> Any:
    if version != VERSION:
        raise FastsrError(
            f"A worker on {gethostname()} has fastsr {VERSION}, and the client has {version}. "
            "Install the same version everywhere."
        )
    blas_libraries().limit(limits=1)
    return function(*_as_sent(arguments))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker as error:
        raise FastsrError(
            "Several workers died on the same task. Give each more memory, check that they have fastsr "
            "installed, or read their logs."
        ) from error
    except (CancelledError, CommClosedError) as error:
        raise FastsrError("The scheduler was lost, or cancelled the work. Read its log.") from error
    except (ImportError, RuntimeError) as error:
        if not isinstance(missing := error.__cause__ or error, ImportError):
            raise
        raise FastsrError(
            f"The cluster lacks a package ({missing}). Install fastsr for the scheduler and every worker."
        ) from error


@dataclass
class Cluster:
    client: Client
    futures: WeakSet[Future] = field(default_factory=WeakSet)
    warned: bool = False

    @property
    def workers(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def compute(self, graph: Graph, keep: Collection[Key], advance: Callable[[], None]) -> dict[Key, Any]:
        wanted = graph.values + graph.seconds
        with _explained():
            futures = self._submit(graph, [*wanted, *graph.steps])
            for _ in self._as_completed(futures[len(wanted) :]):
                advance()
            results = dict(zip(wanted, futures, strict=False))
            gathered = self.client.gather({key: results[key] for key in wanted if key not in keep})
            return results | {key: _as_sent(value) for key, value in gathered.items()}

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        graph = Graph()
        indices = {graph.add("task", function, item).key: index for index, item in enumerate(items)}
        with _explained():
            for future in self._as_completed(self._submit(graph, list(indices))):
                yield indices[future.key], future.result()

    def _submit(self, graph: Graph, keys: list[Key]) -> list[Future]:
        tasks = {
            key: Task(key, _on_worker, VERSION, task.func, *map(_packed, task.args))
            for key, task in graph.tasks.items()
        }
        futures = self.client.get(tasks, keys, sync=False) if keys else []
        self.futures.update(futures)
        return futures

    def _as_completed(self, futures: list[Future]) -> Iterator[Future]:
        """Each future as it ends. It is then released, so that the workers can drop its result."""
        done: SimpleQueue[Future] = SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        for _ in futures:
            future = self._next(done)
            if future.status in ("error", "cancelled"):
                future.result()
            yield future
            future.release()

    def _next(self, done: SimpleQueue[Future]) -> Future:
        while True:
            try:
                return done.get(timeout=PATIENCE_SECONDS)
            except Empty:
                if not self.warned and not self.client.nthreads():
                    self.warned = True
                    log.warning(
                        "The scheduler has no workers. Waiting for one; if they died, read their logs."
                    )

    def release(self) -> None:
        """Drop the samples that the workers hold, and any tasks that a failure left waiting."""
        for future in list(self.futures):
            future.release()


def current_client() -> Client | None:
    try:
        return default_client()
    except ValueError:
        return None


def _client_at(address: str) -> Client:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FastsrError(
            f"No dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "or leave out --scheduler to use this machine."
        ) from error


@contextmanager
def connect(scheduler: Any) -> Iterator[Cluster]:
    """Use the caller's client and leave it open, or connect to an address for the time being."""
    with ExitStack() as stack:
        if not isinstance(scheduler, Client):
            # It logs a lost scheduler's traceback.
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
            scheduler = stack.enter_context(_client_at(scheduler))
        with _explained():  # A worker that cannot unpickle a task shuts down, so ask first.
            scheduler.run(resolve_name, "fastsr.version:VERSION")
        cluster = Cluster(scheduler)
        stack.callback(cluster.release)
        yield cluster
