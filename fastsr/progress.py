"""Remarks and progress bars, both on stderr. Bars are drawn only once the command line asks for them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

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


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of ``total`` steps."""
    started = last_line = first_done = monotonic()
    done = 0
    bar = None

    def advance() -> None:
        nonlocal done, bar, last_line, first_done
        done += 1
        now = monotonic()
        if done == 1:  # The first step may compile kernels, so it tells nothing of the pace.
            first_done = now
        if not display.bars or now - started < QUIET_SECONDS:
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(console=console, transient=True, disable=not console.is_terminal)
            bar.add_task(description, total=total, completed=done)
            bar.start()
        bar.update(bar.task_ids[0], completed=done)
        if bar.disable and now - last_line > LINE_SECONDS:
            last_line = now
            left = (now - first_done) * (total - done) / max(done - 1, 1)
            estimate = f", about {left:.0f} s remaining" if now - first_done >= LINE_SECONDS / 2 else ""
            log.info("%s: %d%%%s", description, 100 * done / total, estimate)

    try:
        yield advance
    finally:
        if bar is not None and not bar.disable:
            bar.stop()
