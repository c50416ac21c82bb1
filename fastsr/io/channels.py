"""Channels by name: the responses of one file in the order that a model or a store has them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.io.stages import with_bands

_SHORT = {"red": "r", "green": "g", "blue": "b"}
_COUNTING = re.compile(r"\d{1,2}")


def _keys(names: Sequence[str]) -> list[str]:
    """Names without what spelling changes: ``Red`` is ``R``, and ``450 nm`` is ``450``."""
    keys = (re.sub(r"[\s_-]|(?<=[\d ])nm$", "", name.casefold()) for name in names)
    return [_SHORT.get(key, key) for key in keys]


def real_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """The names, or none if they do not tell the channels apart or only number them."""
    keys = _keys(names or ())
    telling = all(keys) and len(set(keys)) == len(keys) and not all(map(_COUNTING.fullmatch, keys))
    return tuple(names or ()) if telling else ()


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Where each of the ``wanted`` is among the names, if each is there once."""
    wanted = real_names(wanted)
    for spelt in (list, _keys):  # X, Y and Z may stand beside x and y.
        keys, sought = spelt(names), spelt(wanted)
        if sought and all(keys.count(key) == 1 for key in sought):
            return [keys.index(key) for key in sought]
    return None


def rgb_order(names: Sequence[str]) -> list[int] | None:
    return places_of("RGB", names)


def misplaced(first: Sequence[str], second: Sequence[str]) -> str | None:
    """A name that both lists have, in different places. Such lists cannot be matched by position."""
    places = {key: place for place, key in enumerate(_keys(real_names(second)))}
    return next((first[i] for i, key in enumerate(_keys(real_names(first))) if places.get(key, i) != i), None)


def in_order(raster: Source, wanted: Sequence[str]) -> Source:
    """The raster with the ``wanted`` channels. They go by position unless both sides name them."""
    if not (names := raster.band_names):
        return raster
    if places := places_of(wanted, names):
        return with_bands(raster, places)
    if not (real_names(wanted) and real_names(names)) or len(names) != len(wanted):
        return raster
    have, need = ", ".join(names), ", ".join(wanted)
    if misplaced(wanted, names):
        raise FastsrError(f"{raster.path} has the channels {have}, where {need} are needed. Rename them.")
    return replace(raster, remarks=(*raster.remarks, f"The channels {have} are taken for {need}, in order."))
