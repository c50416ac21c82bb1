"""How every benchmark measures and reports.

A benchmark is a function named ``track_...`` and decorated with ``@benchmark(section)``. It yields Timings or
Figures, after checking that both sides gave the same answer. ``python -m bench`` prints them all, and asv
records the first.
"""

import io
import math
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter

QUICK = bool(os.environ.get("FASTSR_BENCH_QUICK"))
"""Tiny inputs, to test that the benchmarks run. Their figures mean nothing."""
FOLDER = Path(os.environ.get("FASTSR_BENCH_DIR") or Path(tempfile.gettempdir()) / "fastsr-bench")
"""Where generated stores are kept between runs."""
SECTIONS = (
    "Training",
    "Applying a model",
    "Ingesting",
    "Evaluating",
    "Calibrating",
    "Starting",
    "Unusual shapes",
)
"""Of the page, in order."""
RELEASE = "fastsr 0.2.0"
RELEASE_COMMIT = "be1dcb2"
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
}


@dataclass
class Timing:
    """How long a job takes, and how long the best alternative does."""

    job: str
    seconds: float
    rival: str = ""
    rival_seconds: float = 0.0
    gibibytes: float = 0.0
    """Peak resident memory, where it was measured."""


@dataclass
class Figure:
    """Any other measurement."""

    job: str
    value: float
    unit: str = ""
    detail: str = ""
    """The measurements behind it."""


Results = Callable[[], Iterator[Timing | Figure]]


def benchmark(section: str | None) -> Callable[[Results], Callable[[], float]]:
    """With None for the section, it stays off the page and runs only when it is named."""
    assert section is None or section in SECTIONS

    def register(results: Results) -> Callable[[], float]:
        def track() -> float:
            values = [row.seconds if isinstance(row, Timing) else row.value for row in results()]
            return values[0] if values else math.nan  # asv shows NaN as skipped.

        track.__name__ = results.__name__
        track.__module__ = results.__module__
        track.__dict__.update(results=results, section=section, timeout=7200)
        return track

    return register


def instruction_sets() -> dict[str, dict[str, str]]:
    """What to add to a job's name, and the environment: this CPU's own, then AVX2's if it has AVX-512."""
    from llvmlite.binding import get_host_cpu_features

    wide = not QUICK and platform.machine() == "x86_64" and get_host_cpu_features().get("avx512f")
    return {"": {}, ", with AVX2 only": AVX2} if wide else {"": {}}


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
    """Run a fastsr command in a child process, and measure it. A smoke test runs it in this process."""
    if not QUICK:
        return python("-m", "fastsr", *arguments, env=env)
    from click.testing import CliRunner

    from fastsr.cli import main

    start = perf_counter()
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(result.output)
    return Run(perf_counter() - start, 0.0, result.stdout)


@cache
def _release_source() -> Path:
    source = FOLDER / RELEASE_COMMIT
    if not source.exists():
        words = ["git", "archive", RELEASE_COMMIT, "fastsr", "kernels"]
        archive = subprocess.run(words, cwd=Path(__file__).parents[2], capture_output=True, check=True)
        with scratch() as folder, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder / "source", filter="data")
            (folder / "source").rename(source)
    return source


def released(*arguments: object, env: dict[str, str] | None = None) -> Run:
    """Run a command of the last release, from git. A smoke test runs today's, which is compiled already."""
    if QUICK:
        return command(*arguments)
    return command(
        *arguments, env=(env or {}) | {"PYTHONPATH": str(_release_source()), "PYTHONSAFEPATH": "1"}
    )


def best(run: Callable[[], Run], repeats: int = 2) -> Run:
    """The quickest of several runs. The first may compile kernels."""
    return min((run() for _ in range(1 if QUICK else repeats)), key=lambda one: one.seconds)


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
