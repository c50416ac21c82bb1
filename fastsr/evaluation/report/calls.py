"""The call that makes a report: the check of the file's name, and the words that repeat the call."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io.outputs import check_writable
from fastsr.shell import quote

NOT_REPEATED = ("workers", "scheduler")
"""They change no result."""


def check_report(name: str | os.PathLike[str], force: bool) -> Path:
    path = check_writable(name, force)
    if path.suffix.lower() not in (".html", ".htm"):
        raise FastsrError(
            f"A report is an HTML page, so {name} must end in .html. For a PDF, print it from a browser."
        )
    return path


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, str | Real | None)


def _python_words(function: str, given: Mapping[str, Any]) -> list[str]:
    """What lived only in memory stands as a variable of its keyword's name."""
    words = [f"{name}={value!r}," if _is_plain(value) else f"{name}={name}," for name, value in given.items()]
    return [f"fastsr.{function}(", *words, ")"]


def _option_words(name: str, value: Any, repeated: bool) -> list[str]:
    option = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{option}" if value else f"--no-{option}"]
    values = list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
    if isinstance(value, float):
        values = [values[0].removesuffix(".0")]
    return [word for one in (values if repeated else [",".join(values)]) for word in (f"--{option}", one)]


def words_of_call(
    function: Callable[..., Any],
    arguments: Mapping[str, Any],
    leading: str = "",
    repeated: Collection[str] = (),
    spaced: Collection[str] = (),
) -> list[str]:
    """The command, quoted for this system's shell; or the Python call, where an argument is an object.

    Make paths ``absolute`` first. The values of ``leading`` follow the command's name with no option.
    An option in ``repeated`` is given once for each value, the values of one in ``spaced`` are
    words of their own, and other lists have commas.
    """
    parameters = inspect.signature(function).parameters
    given = {}
    for name, value in arguments.items():
        default = parameters[name].default
        is_default = _is_plain(value) and (value == default or (default is None and value in ([], ())))
        if not is_default and name not in NOT_REPEATED:
            given[name] = value
    if not all(map(_is_plain, given.values())):
        return _python_words(function.__name__, given)
    words = ["fastsr", function.__name__, *given.pop(leading, ())]
    for name, value in given.items():
        if name in spaced:
            words += [f"--{name.replace('_', '-')}", *value]
        else:
            words += _option_words(name, value, name in repeated)
    return list(map(quote, words))
