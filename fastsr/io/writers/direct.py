"""Large files go past the page cache while the disk keeps up.

Filling the cache and flushing it later costs as much processor time as the model does. A direct write costs
next to none, and the disk works on one block while the next is computed.
"""

import mmap
import os
import threading
from collections import defaultdict, deque
from concurrent.futures import Future, ThreadPoolExecutor
from time import perf_counter

BLOCK_BYTES = 1 << 23
BLOCKS = 3
LEAST_BYTES = 1 << 26
"""Smaller files are better off in the cache."""
MAX_GAP = 1 << 16
"""The most that is skipped: more than a header or an index between pieces, and less than a piece."""
CACHE_SECONDS_PER_BYTE = 5e-10
GRACE_SECONDS = 0.25

_local = threading.local()
_lost: dict[int, float] = defaultdict(float)
"""For each device, how much longer we have waited for it than the cache would have taken."""


class DirectStream:
    """Writes a file from its start onwards. Gaps get arbitrary bytes, so headers are written last."""

    def __init__(self, descriptor: int, device: int) -> None:
        if not hasattr(_local, "blocks"):
            _local.blocks = [memoryview(mmap.mmap(-1, BLOCK_BYTES)) for _ in range(BLOCKS)]  # Page-aligned.
        self.descriptor, self.device, self.blocks = descriptor, device, deque(_local.blocks)
        self.start = self.filled = 0
        self.writer, self.pending = ThreadPoolExecutor(1), deque[Future]()

    @classmethod
    def open(cls, path: str, size: int) -> "DirectStream | None":
        """None for a small file, a slow disk, or a system without direct writes."""
        if size < LEAST_BYTES or not hasattr(os, "O_DIRECT"):
            return None
        device = os.stat(path).st_dev  # noqa: PTH116
        try:
            return (
                cls(os.open(path, os.O_WRONLY | os.O_DIRECT), device)
                if _lost[device] < GRACE_SECONDS
                else None
            )
        except OSError:
            return None

    def takes(self, offset: int, size: int) -> bool:
        return (
            0 <= offset - self.start - self.filled < min(size, MAX_GAP) and _lost[self.device] < GRACE_SECONDS
        )

    def put(self, offset: int, content: memoryview) -> None:
        self.filled = offset - self.start
        while content:
            if self.filled >= BLOCK_BYTES:
                self._send()
            part = content[: BLOCK_BYTES - self.filled]
            self.blocks[0][self.filled : self.filled + len(part)] = part
            self.filled, content = self.filled + len(part), content[len(part) :]

    def _write(self, block: memoryview, offset: int) -> None:
        while block:
            written = os.pwrite(self.descriptor, block, offset)
            block, offset = block[written:], offset + written

    def _send(self) -> None:
        self.pending.append(self.writer.submit(self._write, self.blocks[0], self.start))
        self.blocks.rotate(-1)
        self.start, self.filled = self.start + BLOCK_BYTES, self.filled - BLOCK_BYTES
        if len(self.pending) == BLOCKS:
            before = perf_counter()
            self.pending.popleft().result()
            lost = perf_counter() - before - BLOCK_BYTES * CACHE_SECONDS_PER_BYTE
            _lost[self.device] = max(_lost[self.device] + lost, -4 * GRACE_SECONDS)

    def close(self) -> tuple[int, memoryview]:
        """Wait for the disk. Returns the unfinished block and its offset, for the caller to write."""
        self.writer.shutdown()
        os.close(self.descriptor)
        for write in self.pending:
            write.result()
        return self.start, self.blocks[0][: self.filled]
