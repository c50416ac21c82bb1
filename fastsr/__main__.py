"""The program: ``fastsr``, or ``python -m fastsr``."""

import atexit
import gc
import sys

from fastsr.cli import main


def _skip_last_collection() -> None:
    if "OpenImageIO" not in sys.modules:  # Its bindings would report what is left as leaked.
        gc.freeze()


def program() -> None:
    # Numba's and dask's many objects live to the end, and collecting among them slows a small command.
    gc.set_threshold(20_000)
    atexit.register(_skip_last_collection)
    main(prog_name="fastsr")


if __name__ == "__main__":
    program()
