"""How many threads to use, and how they learn that they should stop."""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager

from fastsr.errors import FastsrError

_local = threading.local()


def count_workers(workers: int | None) -> int:
    """The threads to use: by default every core that CPU affinity and container limits allow."""
    if workers is None:
        from dask.system import CPU_COUNT

        return CPU_COUNT
    if workers < 1:
        raise FastsrError(f"--workers must be at least 1, not {workers}.")
    return workers


@contextmanager
def thread_pool(workers: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that has no task running once it is left, so that the caller can clean up after a failure."""
    stop = threading.Event()
    pool = ThreadPoolExecutor(workers, "fastsr", initializer=lambda: setattr(_local, "stop", stop))
    try:
        yield pool
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def checkpoint() -> None:
    """End a long task early if its pool is being left, after Ctrl-C or another task's failure."""
    if hasattr(_local, "stop") and _local.stop.is_set():
        raise CancelledError
