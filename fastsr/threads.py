"""How many threads to use, and how they learn that they should stop."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from fastsr.errors import FastsrError

BLOCK_VALUES = 2**20
"""Results in a block: enough that a call costs nothing, and two huge pages, so threads fault apart."""

_local = threading.local()


def count_workers(workers: int | None) -> int:
    """The threads to use: by default every core that CPU affinity and container limits allow."""
    if workers is None:
        from dask.system import CPU_COUNT

        return CPU_COUNT
    if workers < 1:
        raise FastsrError(f"--workers must be at least 1, not {workers}.")
    return workers


def blas_libraries() -> ThreadpoolController:
    """NumPy's BLAS, and the other copies that SciPy and OpenCV load. Only an import can add one."""
    return _blas_libraries(len(sys.modules))


@lru_cache(1)
def _blas_libraries(modules: int) -> ThreadpoolController:
    return ThreadpoolController()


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


def stopping() -> bool:
    """Whether this thread's pool is being left, after Ctrl-C or another task's failure."""
    return hasattr(_local, "stop") and _local.stop.is_set()


def checkpoint() -> None:
    """End a long task early if it should stop."""
    if stopping():
        raise CancelledError


def for_each_block(function: Callable[[Any, Any], None], source: Any, out: Any, workers: int | None) -> None:
    """Call ``function(pixels, results)`` on blocks of an array of any strides, and of the C-ordered ``out``.

    Both have their pixels along all but the last axis. The results come as (pixels, depth).
    """
    if source.flags.c_contiguous or source.ndim == 1:
        source = source.reshape(-1, source.shape[-1])
    out = out.reshape(*source.shape[:-1], out.shape[-1])
    if max(source.size, out.size) <= BLOCK_VALUES:
        return function(source, out.reshape(-1, out.shape[-1]))
    blocks = list(_blocks(source, out))
    threads = min(count_workers(workers), len(blocks))

    def work() -> None:
        for block in remaining:
            checkpoint()
            function(*block)

    remaining = iter(blocks)
    if threads == 1:
        return work()
    with thread_pool(threads - 1) as pool:
        others = [pool.submit(work) for _ in range(threads - 1)]
        work()
        for other in others:
            other.result()


def _blocks(source: Any, out: Any) -> Iterator[tuple[Any, Any]]:
    rows = BLOCK_VALUES * len(out) // max(source.size, out.size)
    if not rows and out.ndim > 2:
        for row, results in zip(source, out, strict=True):
            yield from _blocks(row, results)
        return
    step = max(rows, 1)
    for start in range(0, len(out), step):
        yield source[start : start + step], out[start : start + step].reshape(-1, out.shape[-1])
