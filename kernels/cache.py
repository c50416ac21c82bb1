"""Keeps compiled kernels on disk, where neither damage nor a full disk nor another process can do harm.

Numba's own cache has an index that processes race for, trusts whatever it reads, and notices changes to a
function's own file only.
"""

import hashlib
import logging
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

DIGEST_BYTES = 32

log = logging.getLogger("fastsr")


@cache
def _sources(module: str) -> str:
    """A digest of a kernel module and of all the kernel modules that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from fastsr\.kernels\.(\w+) import", source, re.MULTILINE)
    for names in re.findall(r"^from fastsr\.kernels import (.+)", source, re.MULTILINE):
        imported += names.split(", ")
    return hashlib.sha256("".join([source, *map(_sources, imported)]).encode()).hexdigest()


@cache
def _say_once(level: int, remark: str) -> None:
    log.log(level, remark)


class KernelCache(NullCache):
    """A file for each signature, CPU and version of the source, that starts with its own checksum."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__.rpartition(".")[2]
        self._numba: Any = CompileResultCacheImpl(function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = str((tuple(signature), codegen.magic_tuple(), numba.__version__, _sources(self._module)))
        name = f"{self._numba.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"
        return Path(self._numba.locator.get_cache_path(), name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            content = self._path(sig, target_context.codegen()).read_bytes()
        except OSError:
            content = b""
        if hashlib.sha256(content[DIGEST_BYTES:]).digest() != content[:DIGEST_BYTES]:
            _say_once(logging.INFO, "Compiling kernels for this CPU. They are kept for later runs.")
            return None
        rtsys.initialize(target_context)  # Numba would load its whole compiler here, which takes 0.3 s.
        return self._numba.rebuild(target_context, pickle.loads(content[DIGEST_BYTES:]))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not self._numba.check_cachable(cres):
            return
        content = dumps(self._numba.reduce(cres))
        path = self._path(sig, cres.codegen)
        aside = path.with_suffix(f".{uuid4().hex[:8]}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            aside.write_bytes(hashlib.sha256(content).digest() + content)
            aside.replace(path)
        except OSError as error:
            with suppress(OSError):
                aside.unlink()
            _say_once(
                logging.WARNING,
                f"Compiled kernels cannot be kept in {path.parent}: {error.strerror}. The next run will "
                "compile them again. Make room there, or set NUMBA_CACHE_DIR to another folder.",
            )
