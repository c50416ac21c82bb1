"""Finds the benchmarks, and turns their results into the tables of docs/benchmarks.md."""

import importlib
import os
import pkgutil
import platform
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter

from bench import benchmarks
from bench.benchmarks.measure import SECTIONS, Figure, Timing
from fastsr.threads import blas_libraries, count_workers

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BEGIN = "<!-- python -m bench --page writes from here -->\n"
END = "<!-- to here -->\n"


def every_benchmark() -> dict[str, Callable]:
    found = {}
    for entry in pkgutil.iter_modules(benchmarks.__path__):
        module = importlib.import_module(f"bench.benchmarks.{entry.name}")
        for name, track in vars(module).items():
            if name.startswith("track_"):
                found[f"{entry.name}.{name}"] = track
    return found


def choose(words: Sequence[str]) -> dict[str, Callable]:
    """Those whose names hold a word. With no word, all that belong on the page."""
    return {
        name: track
        for name, track in every_benchmark().items()
        if (any(word in name for word in words) if words else track.section)
    }


def run(chosen: dict[str, Callable]) -> str:
    results: dict[str | None, list] = {section: [] for section in (*SECTIONS, None)}
    for name, track in chosen.items():
        start = perf_counter()
        results[track.section] += track.results()
        print(f"{name}: {perf_counter() - start:.0f} s", file=sys.stderr)
    sections = [_section(title or "Others", rows) for title, rows in results.items() if rows]
    return "\n\n".join([_machine(), *sections]) + "\n"


def write(tables: str) -> None:
    text = PAGE.read_text(encoding="utf-8")
    head = text[: text.index(BEGIN)]
    tail = text[text.index(END) :]
    PAGE.write_text(f"{head}{BEGIN}\n{tables}\n{tail}", encoding="utf-8")


def _machine() -> str:
    from llvmlite.binding import get_host_cpu_name

    blas = {str(library.get("architecture")) for library in blas_libraries().select(user_api="blas").info()}
    pixels = "CAVE's" if os.environ.get("FASTSR_DATA") else "synthetic"
    return (
        f"Measured on {count_workers(None)} cores ({get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()} and BLAS kernels for {', '.join(sorted(blas))}, "
        f"with {pixels} pixels."
    )


def _rounded(value: float) -> str:
    return f"{float(f'{value:.2g}' if abs(value) < 1 else f'{value:.3g}'):,g}"


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{_rounded(seconds / 3600)} h"
    return f"{_rounded(seconds * 1000)} ms" if seconds < 0.1 else f"{_rounded(seconds)} s"


def _timing(row: Timing) -> list[str]:
    cells = [row.job, _duration(row.seconds), f"{row.gibibytes:.2f} GiB" if row.gibibytes else ""]
    if not row.rival:
        return [*cells, "", "", ""]
    return [*cells, row.rival, _duration(row.rival_seconds), _rounded(row.rival_seconds / row.seconds)]


def _table(headings: list[str], rows: list[list[str]]) -> str:
    """Without the columns that are empty."""
    used = [any(cells) for cells in zip(*rows, strict=True)]
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(cell for cell, keep in zip(line, used, strict=True) if keep) + " |"
        for line in lines
    )


def _section(title: str, rows: list) -> str:
    parts = [f"## {title}"]
    if timings := [_timing(row) for row in rows if isinstance(row, Timing)]:
        parts.append(_table(["job", "fastsr", "memory", "alternative", "its time", "times faster"], timings))
    if figures := [row for row in rows if isinstance(row, Figure)]:
        cells = [[row.job, f"{row.value:,.4g} {row.unit}".strip(), row.detail] for row in figures]
        parts.append(_table(["what", "figure", "from"], cells))
    return "\n\n".join(parts)
