"""The values that options can take, for the command line and the functions alike."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from fastsr.errors import FastsrError
from fastsr.wording import some_of

Name = str | os.PathLike[str]
"""Of a file, or of something that is built in."""

ENCODINGS = ("linear", "srgb")
QUANTITIES = ("reflectance", "radiance")
RENDERINGS = ("srgb", "display-p3", "prophoto", "xyz", "lab")
MAPS = ("flags", "width")
SPECTRA_BITS = (32, 16)
PICTURE_BITS = {"png": (16, 8), "tiff": (32, 16, 8), "npy": (32, 16, 8), "csv": (32,)}
"""The formats that hold responses, and the bits that each can have, its default first."""


def words_in(given: str | Iterable[object]) -> list[str]:
    """From ``a, b`` or from a list."""
    return [str(word).strip() for word in (given.split(",") if isinstance(given, str) else given)]


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that was given, unless it is among the choices."""
    if value is not None and value not in choices:
        raise FastsrError(f"{option} cannot be {value!r}. Choose from {', '.join(map(str, choices))}.")


def at_most_one(options: Mapping[str, Any]) -> tuple[str | None, Any]:
    """The name and the value of the one option that was given, among some that exclude each other."""
    given = [(option, value) for option, value in options.items() if value is not None]
    if len(given) > 1:
        raise FastsrError(f"{given[0][0]} and {given[1][0]} exclude each other. Give one of them.")
    return given[0] if given else (None, None)


def matching_names(
    names: Sequence[str], globs: str | Sequence[str] | None, option: str, store: object
) -> set[str]:
    """The names of scenes that are, or match, any of the globs; all of them where there is none."""
    known = set(names)
    chosen = set()
    for glob in [globs] if isinstance(globs, str) else globs or ():
        matches = {glob} if glob in known else {name for name in names if fnmatchcase(name, glob)}
        if not matches:
            raise FastsrError(
                f"{option} {glob!r} matches no scene of {store}, which has {some_of(names, 5)}."
            )
        chosen |= matches
    return chosen or known
