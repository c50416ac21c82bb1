"""What only a process of its own can show: imports, the first run, Ctrl-C, and CPU affinity."""

import os
import signal
import subprocess
import sys

import pytest

from fastsr.cli import COMMANDS


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result


def test_help_imports_nothing_heavy():
    code = """
import sys
from fastsr.cli import COMMANDS, main
for words in [[], *([command] for command in COMMANDS)]:
    main([*words, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    result = python(code)
    assert result.stdout.count("Usage:") == 1 + len(COMMANDS)
    assert not {"numpy", "numba", "scipy", "dask", "zarr", "rich", "fsspec"} & set(result.stderr.split())


def test_only_the_first_run_says_that_it_is_compiling(tmp_path):
    code = """
import click, numpy
from fastsr.cli.options import verbosity
from fastsr.kernels.respond import extremes
click.command()(verbosity(lambda: print(*extremes(numpy.eye(2)).ravel())))([])
"""
    first, second = (python(code, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stdout == second.stdout == "0.0 0.0 1.0 1.0\n"
    assert first.stderr.count("Compiling") == 1
    assert not second.stderr


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_training_and_leaves_the_old_model(large_store, tmp_path):
    code = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
from fastsr.cli import main
main()
"""
    (tmp_path / "model.npz").write_text("old")
    words = "train", "--store", large_store, "--solver", "irls", "--order", "10", "--force", "-v"
    with subprocess.Popen(
        [sys.executable, "-c", code, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            assert any(line.startswith("Gram matrices") for line in child.stderr)
            child.send_signal(signal.SIGINT)
            remarks = child.communicate(timeout=30)[1]
        finally:
            child.kill()
    assert child.returncode == 130
    assert remarks.endswith("Interrupted.\n")
    assert "Traceback" not in remarks
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="sets the CPU affinity")
def test_the_default_number_of_workers_respects_affinity():
    code = """
import os
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from fastsr.threads import count_workers
print(count_workers(None))
"""
    assert python(code).stdout == "1\n"
