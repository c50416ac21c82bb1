"""Remarks and progress bars, both on stderr. Bars are drawn only once the command line asks for them."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import Any

log = logging.getLogger("fastsr")
"""``warning`` is a remark that everyone should read, ``info`` is hidden by -q, ``debug`` is shown by -v."""

QUIET_SECONDS = 0.5
"""Work that ends sooner shows no bar."""
LINE_SECONDS = 10.0
"""Where stderr is not a terminal, a line is written this often in place of a bar."""


@dataclass
class Display:
    bars: bool = False


display = Display()


class _Progress:
    def __init__(self, description: str, total: int) -> None:
        self.description = description
        self.total = total
        self.done = 0
        self.started = self.last_line = self.first_done = monotonic()
        self.bar: Any = None

    def advance(self) -> None:
        self.done += 1
        now = monotonic()
        if self.done == 1:  # The first step may compile kernels, so it tells nothing of the pace.
            self.first_done = now
        if not display.bars or now - self.started < QUIET_SECONDS:
            return
        if sys.stderr.isatty():
            self._draw()
        elif now - self.last_line > LINE_SECONDS:
            self._write_line(now)

    def _draw(self) -> None:
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self.bar = Progress(console=Console(stderr=True), transient=True)
            self.bar.add_task(self.description, total=self.total, completed=self.done)
            self.bar.start()
        self.bar.update(self.bar.task_ids[0], completed=self.done)

    def _write_line(self, now: float) -> None:
        self.last_line = now
        elapsed = now - self.first_done
        left = elapsed * (self.total - self.done) / max(self.done - 1, 1)
        estimate = f", about {left:.0f} s remaining" if elapsed >= LINE_SECONDS / 2 else ""
        log.info("%s: %d%%%s", self.description, 100 * self.done / self.total, estimate)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of ``total`` steps."""
    shown = _Progress(description, total)
    try:
        yield shown.advance
    finally:
        if shown.bar is not None:
            shown.bar.stop()
