"""The JIT decorators: kernels, which Python calls, and subroutines, which only kernels call."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, cast

import numba
from numba import extending, types
from numba.core import codegen, compiler
from numba.core.registry import cpu_target

from fastsr.kernels.cache import KernelCache

# Full fastmath would delete NaN checks, and division vectorises only under NumPy's error model.
OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}

_INLINED: set[Callable[..., Any]] = set()


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop that Python calls: serial, free of the GIL, and kept on disk."""
    dispatcher: Any = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


class _Unoptimised(codegen.JITCodeLibrary):
    """Code that is only linked into kernels, and optimised there.

    Numba would optimise it and make machine code of it at every level of calls, which doubles the first run.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


@cache
def _compile(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    inline = function in _INLINED
    options = OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "_nrt": False, "forceinline": inline}
    flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
    flags.no_compile = True
    target = cpu_target.target_context
    library = _Unoptimised(target.codegen(), function.__qualname__)
    return compiler.compile_extra(
        cpu_target.typing_context, target, function, arguments, None, flags, {}, library
    )


def _register(name: Callable[..., Any], compiled: Callable[[tuple[Any, ...]], Any]) -> None:
    """Make a kernel's call of ``name`` a call of what is compiled for its arguments' types."""

    def signature(*arguments: Any) -> Any:
        return compiled(tuple(map(types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, called: Any, values: Any) -> Any:
        result = compiled(called.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, called, values)

    signature.__signature__ = inspect.signature(name)  # type: ignore[attr-defined]
    extending.type_callable(name)(lambda _: signature)
    extending.lower_builtin(name, types.VarArg(types.Any))(emit)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that only kernels call, and that allocates nothing.

    It keeps no reference counts, over which threads that share a model would contend.
    """
    _register(function, lambda arguments: _compile(function, arguments))
    return function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine whose vectors must stay in registers, or that is short beside its many arguments."""
    _INLINED.add(function)
    return subroutine(function)


def by_type(implementations: Mapping[type, Callable[..., Any]]) -> Any:
    """A subroutine that is chosen, at compile time, by the NamedTuple class of its first argument."""

    def chosen(*arguments: Any) -> None:
        raise NotImplementedError("only kernels can call this")

    chosen.__signature__ = inspect.signature(next(iter(implementations.values())))  # type: ignore[attr-defined]
    _register(chosen, lambda arguments: _compile(implementations[arguments[0].instance_class], arguments))
    return chosen
