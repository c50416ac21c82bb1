"""The one JIT decorator: serial, free of the GIL, and cached safely."""

import hashlib
import logging
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would delete NaN checks, and division vectorises only under NumPy's error model.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


@cache
def _digest(module: str) -> str:
    """A digest of a kernel module and of all the kernel modules that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from fastsr\.kernels\.(\w+) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:12]


class _FirstRun(event.Listener):
    """Says once that kernels are being compiled, which is otherwise a long silence."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("fastsr.kernels"):
            self.said = True
            logging.getLogger("fastsr").info("Compiling kernels for this CPU. They are kept for later runs.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstRun())


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls, and cache it on disk.

    Numba's cache notices changes to the function's own file only, so the name that it files the code under
    carries a digest of the callees' files too.
    """
    function.__qualname__ += "_" + _digest(function.__module__.rpartition(".")[2])
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # No folder is writable: compile in each process.
        return cast(Function, numba.njit(**OPTIONS)(function))


def subroutine(function: Function, **options: Any) -> Function:
    """Compile a loop that only kernels call, and that allocates nothing.

    It gets no Python wrapper, which halves its compile time, and no reference counts, over which threads that
    share a model would contend.
    """
    bare: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(**bare, **OPTIONS, **options)(function))


def inlined(function: Function) -> Function:
    """A subroutine whose vectors must stay in registers, or that is short beside its many arguments."""
    return subroutine(function, forceinline=True)


def by_type(implementations: Mapping[type, Any]) -> Any:
    """A subroutine that is chosen, at compile time, by the NamedTuple class of its first argument."""

    def chosen(*arguments: Any) -> None:
        raise NotImplementedError("only kernels can call this")

    def choose(*arguments):  # type: ignore[no-untyped-def]  # Numba compares it with the lambda's signature.
        implementation = implementations[arguments[0].instance_class]
        return lambda *arguments: implementation(*arguments)

    overload(chosen, jit_options=cast(Any, {"_nrt": False, "forceinline": True}))(choose)
    return chosen
