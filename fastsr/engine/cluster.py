"""The scheduler that runs graphs on dask.distributed."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from socket import gethostname
from typing import Any
from weakref import WeakSet

from dask.task_spec import Task, TaskRef
from distributed import CancelledError, Client, Future, KilledWorker, default_client
from distributed.comm import CommClosedError
from distributed.utils import silence_logging_cmgr

from fastsr.engine.scheduler import Graph, blas_libraries
from fastsr.errors import FastsrError
from fastsr.progress import log, progress
from fastsr.version import VERSION

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 3
"""How long a silence may last before the scheduler is asked whether it has any workers."""


def _on_worker(version: str, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if version != VERSION:
        raise FastsrError(
            f"A worker on {gethostname()} has fastsr {VERSION}, and the client has {version}. "
            "Install the same version everywhere."
        )
    blas_libraries().limit(limits=1)
    return function(*arguments, **keywords)


def _finished(result: Any) -> None:
    """A task that says that another is done, without keeping its result alive."""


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

    @property
    def workers(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def compute(
        self,
        graph: Graph,
        keys: Sequence[Any],
        steps: Collection[Any],
        title: str,
        keep: Collection[Any] = (),
    ) -> list[Any]:
        tasks = {key: Task(key, _on_worker, VERSION, t.func, *t.args, **t.kwargs) for key, t in graph.items()}
        marks = [(f"finished-{key[0]}", *key[1:]) for key in steps]
        tasks |= {mark: Task(mark, _finished, TaskRef(key)) for mark, key in zip(marks, steps, strict=True)}
        with _explained(), progress(title, len(marks)) as advance:
            futures = self.client.get(tasks, [*keys, *marks], sync=False)
            self.futures.update(futures)
            for mark in self._as_completed(futures[len(keys) :]):
                if mark.status in ("error", "cancelled"):
                    mark.result()
                mark.release()  # Or the scheduler would repeat the step if the mark's worker died.
                advance()
            results = dict(zip(keys, futures, strict=False))
            results |= self.client.gather({key: results[key] for key in keys if key not in keep})
        return [results[key] for key in keys]

    def _as_completed(self, futures: list[Future]) -> Iterator[Future]:
        done: SimpleQueue[Future] = SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        left, said = len(futures), False
        while left:
            try:
                yield done.get(timeout=PATIENCE_SECONDS)
                left -= 1
            except Empty:
                if not said and (said := not self.client.nthreads()):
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
