"""The program: ``fastsr``, or ``python -m fastsr``."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from fastsr.cli import main


def _leave(statuses: list[int]) -> None:
    """End without taking the interpreter apart, which with Numba loaded is a tenth of a short command."""
    if statuses:
        with suppress(OSError, ValueError, AttributeError):  # Python's own way out reports a lost stream.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(statuses[0])


def program() -> None:
    # Numba's and dask's many objects live to the end, and collecting among them slows a small command.
    gc.set_threshold(20_000)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # The libraries register theirs later, so those run first.
    try:
        main(prog_name="fastsr")
    except SystemExit as ending:
        if isinstance(ending.code, int):
            statuses.append(ending.code)
        raise


if __name__ == "__main__":
    program()
