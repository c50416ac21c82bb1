"""The values that options can take, for the command line and the functions alike."""

from collections.abc import Collection

from fastsr.errors import FastsrError

ENCODINGS = ("linear", "srgb")
QUANTITIES = ("reflectance", "radiance")


def check_choice(option: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that was given, unless it is among the choices."""
    if value is not None and value not in choices:
        raise FastsrError(f"{option} cannot be {value!r}. Choose from {', '.join(map(str, choices))}.")
