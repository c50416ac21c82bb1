"""Damage to the kernels' cache costs only a compilation, and other people's Numba is left alone."""

import errno
import logging
from pathlib import Path

import numba
import numpy as np
import pytest

from fastsr.kernels import cache, respond
from fastsr.kernels.jit import kernel


@pytest.fixture
def run_anew(tmp_path, monkeypatch):
    """Call a kernel as a new process would, with its cache in tmp_path. Says whether it was compiled."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache._say_once.cache_clear()

    def run_anew():
        extend = kernel(respond._extend.py_func)
        low, high = np.array([[9.0], [0.0]])
        extend(np.array([3.0, 1.0, 2.0]), low, high)
        assert (low, high) == (1, 3)
        return not extend.stats.cache_hits

    return run_anew


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:2000] + bytes([b[2000] ^ 1]) + b[2001:]],
    ids=["emptied", "truncated", "flipped"],
)
def test_a_damaged_file_is_compiled_again_and_mended(run_anew, tmp_path, damage):
    assert run_anew()
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    file.write_bytes(damage(file.read_bytes()))
    assert run_anew()
    assert not run_anew()


def test_a_full_disk_is_named_and_the_work_goes_on(run_anew, tmp_path, monkeypatch):
    def fill(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    remarks = []
    monkeypatch.setattr(Path, "write_bytes", fill)
    monkeypatch.setattr(cache.log, "log", lambda level, remark: remarks.append((level, remark)))
    assert run_anew()
    (remark,) = (remark for level, remark in remarks if level == logging.WARNING)
    assert str(tmp_path) in remark and "No space left" in remark and "NUMBA_CACHE_DIR" in remark
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_a_kernels_key_covers_the_modules_that_it_calls(monkeypatch):
    before = cache._sources("accumulate")
    read = Path.read_text
    monkeypatch.setattr(Path, "read_text", lambda p, **k: read(p, **k) + "#" * (p.name == "lattice.py"))
    cache._sources.cache_clear()
    after = cache._sources("accumulate")
    cache._sources.cache_clear()
    assert after != before


def test_a_users_function_that_has_no_module_compiles():
    import fastsr.engine.executor  # noqa: F401  # It listens to the compiler, for Ctrl-C.

    made = {}
    exec("def double(x): return max(x, 0) * 2", made)
    assert numba.njit(made["double"])(21) == 42
