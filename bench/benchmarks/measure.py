"""How every benchmark measures and reports.

A benchmark is a function named ``track_...`` and decorated with ``@benchmark``. It yields Figures. asv
records the first; ``python -m bench`` prints them all.
"""

import math
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

QUICK = bool(os.environ.get("FASTSR_BENCH_QUICK"))
"""Tiny inputs, to test that the benchmarks run. Their figures mean nothing."""
FOLDER = Path(os.environ.get("FASTSR_BENCH_DIR") or Path(tempfile.gettempdir()) / "fastsr-bench")
"""Where generated stores are kept between runs."""


@dataclass
class Figure:
    job: str
    value: float
    unit: str
    """Such as ``x NumPy``, ``% of the I/O limit`` or ``GiB``."""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""
    """The measurements behind a ratio."""

    @property
    def met(self) -> bool:
        above = self.at_least is None or self.value >= self.at_least
        return above and (self.at_most is None or self.value <= self.at_most)


def benchmark(figures: Callable[[], Iterator[Figure]]) -> Callable[[], float]:
    def track() -> float:
        values = [figure.value for figure in figures()]
        return values[0] if values else math.nan  # asv shows NaN as skipped.

    track.__name__, track.__module__, track.__doc__ = figures.__name__, figures.__module__, figures.__doc__
    track.__dict__.update(figures=figures, timeout=7200, unit="ratio")
    return track


def speedup(job: str, ours: float, theirs: float, rival: str, at_least: float | None = 2) -> Figure:
    return Figure(job, theirs / ours, f"x {rival}", at_least, detail=f"{ours:.3g} s against {theirs:.3g} s")


def seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs. The first also warms the caches."""
    times = []
    for _ in range(1 if QUICK else repeats):
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times)


@dataclass
class Run:
    seconds: float
    gibibytes: float
    """Peak resident memory."""
    output: str


# Linux starts a child's peak memory at its parent's, so a small process stands between the two.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak, file=sys.stderr)
sys.exit(status != 0)
"""


def python(*arguments: object, env: dict[str, str] | None = None) -> Run:
    """Run Python in a child process, and measure it."""
    words = [sys.executable, "-S", "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
    child = subprocess.run(words, capture_output=True, text=True, env=os.environ | (env or {}), check=False)
    if child.returncode:
        raise RuntimeError(child.stderr)
    elapsed, peak = child.stderr.split()[-2:]
    return Run(float(elapsed), int(peak) / 2**30, child.stdout)


def command(*arguments: object, env: dict[str, str] | None = None) -> Run:
    """Run a fastsr command in a child process, and measure it."""
    return python("-m", "fastsr", *arguments, env=env)


def need_disk(gigabytes: float) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(FOLDER).free / 1e9
    if free < gigabytes + 1:
        raise SystemExit(
            f"{FOLDER} has {free:.0f} GB free, and {gigabytes:.0f} GB are needed. Set FASTSR_BENCH_DIR."
        )


@contextmanager
def scratch(gigabytes: float = 0) -> Iterator[Path]:
    """A folder that is deleted afterwards."""
    need_disk(gigabytes)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        yield Path(folder)
