"""The scheduler that runs graphs on dask.distributed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dask.task_spec import Task, TaskRef
from distributed import Client, KilledWorker, as_completed, default_client

from fastsr.errors import FastsrError
from fastsr.passes.scheduler import Graph, blas_libraries
from fastsr.progress import log, progress

CONNECT_SECONDS = 5


def _on_one_blas_thread(function: Any, *arguments: Any, **keywords: Any) -> Any:
    blas_libraries().limit(limits=1)
    return function(*arguments, **keywords)


def _finished(result: Any) -> None:
    """A task that says that another is done, without keeping its result alive."""


@dataclass
class Cluster:
    client: Client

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
        tasks = {key: Task(key, _on_one_blas_thread, t.func, *t.args, **t.kwargs) for key, t in graph.items()}
        marks = [(f"finished-{key[0]}", *key[1:]) for key in steps]
        tasks |= {mark: Task(mark, _finished, TaskRef(key)) for mark, key in zip(marks, steps, strict=True)}
        futures = self.client.get(tasks, [*keys, *marks], sync=False)
        try:
            with progress(title, len(marks)) as advance:
                for _ in as_completed(futures[len(keys) :], with_results=True):
                    advance()
            fetched = iter(self.client.gather([f for key, f in zip(keys, futures) if key not in keep]))  # noqa: B905
        except BaseException as error:
            self.client.cancel(futures)
            if isinstance(error, KilledWorker):
                raise FastsrError(
                    "Several workers died on the same task. Give each more memory, or read their logs."
                ) from error
            raise
        return [futures[i] if key in keep else next(fetched) for i, key in enumerate(keys)]


def current_client() -> Client | None:
    try:
        return default_client()
    except ValueError:
        return None


@contextmanager
def connect(scheduler: str | Client) -> Iterator[Cluster]:
    """Use the caller's client and leave it open, or connect to an address for the time being."""
    if isinstance(scheduler, Client):
        yield Cluster(scheduler)
        return
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FastsrError(
            f"No dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`, "
            "or leave out --scheduler to use this machine."
        ) from error
    with client:
        if not client.nthreads():
            log.warning("The scheduler at %s has no workers yet. Waiting for one.", scheduler)
        yield Cluster(client)
