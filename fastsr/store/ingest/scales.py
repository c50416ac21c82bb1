"""Gives each source of an ingest its full scale, and refuses values with which fastsr cannot compute."""

from dataclasses import replace

from fastsr.errors import FastsrError
from fastsr.io.source import Source, check_positive

LARGEST = 1e30
"""Values and scales stay within this and its inverse, which leaves single precision room to compute."""


def _with_scale(source: Source, given: float | None, option: str) -> Source:
    scale = given or source.scale
    if scale is None and source.is_table and source.dtype.kind == "f":
        raise FastsrError(
            f"{source.path} has values above 2, which may be percent. If all are, add --scale 100; if none "
            "is, --scale 1, or whichever value means 1.0."
        )
    if scale is None:
        raise FastsrError(f"{source.path} holds {source.dtype}. Give the value that means 1.0 as {option}.")
    return replace(source, scale=scale)


def _check_one_scale(sources: list[Source], given: float, option: str) -> None:
    """Refuse one scale for sources that differ in their own: it cannot be meant for all of them."""
    check_positive(option, given)
    if not 1 / LARGEST <= given <= LARGEST:
        raise FastsrError(f"{option} must lie between {1 / LARGEST:g} and {LARGEST:g}, not {given:g}.")
    others = {source.scale: source.path for source in sources if source.scale != given}
    if len(others) > 1:
        have = [f"{path} has {f'{scale:g}' if scale else 'none'}" for scale, path in others.items()]
        raise FastsrError(
            f"{option} would apply to all the files, but their own full scales differ: {have[0]}, and "
            f"{have[1]}. Ingest each kind with a command of its own, into the same store."
        )


def with_scales(sources: list[Source], given: float | None, option: str) -> list[Source]:
    if given is not None:
        _check_one_scale(sources, given, option)
    return [_with_scale(source, given, option) for source in sources]


def check_peak(source: Source, peak: float, option: str) -> None:
    """Refuse a source by its largest valid value, before that is scaled."""
    if peak > LARGEST:
        raise FastsrError(
            f"{source.path} holds values over {LARGEST:g}, which are too large to compute with. If they "
            "stand for missing data, declare them or make them NaN; if not, divide the file's values."
        )
    scaled = peak / (source.scale or 1)
    if peak and not 1 / LARGEST <= scaled <= LARGEST:
        raise FastsrError(
            f"{source.path} reaches {scaled:.3g} times its full scale, and fastsr computes only from "
            f"{1 / LARGEST:g} to {LARGEST:g}. Give the value that means 1.0 as {option}."
        )
