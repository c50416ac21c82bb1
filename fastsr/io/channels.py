"""Channels by name: the responses of one file or DataFrame in the order that a model or a store has them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.io.stages import with_bands
from fastsr.progress import log

_FILLER = "(?:rgb|xyz|mean|avg|average|channel|value|linear|raw|camera|cam|ssf)?"
_PRIMARY = re.compile(rf"{_FILLER}(?:(r)(?:ed)?|(g)(?:reen)?|(b)(?:lue)?|([xyz])){_FILLER}")
_COUNTING = re.compile(r"\d{1,2}")


def _key(name: str) -> str:
    """A name without what spelling changes: ``Red`` and ``RGB_R`` are ``r``, and ``450 nm`` is ``450``."""
    key = re.sub(r"[\s_()-]|(?<=[\d ])nm$", "", name.casefold())
    primary = _PRIMARY.fullmatch(key)
    return "".join(primary.groups("")) if primary else key


def _keys(names: Sequence[str]) -> list[str]:
    return [_key(name) for name in names]


def real_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """The names, or none if they do not tell the channels apart or only number them."""
    keys = _keys(names or ())
    telling = all(keys) and len(set(keys)) == len(keys) and not all(map(_COUNTING.fullmatch, keys))
    return tuple(names or ()) if telling else ()


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Where each of the ``wanted`` is among the names, if each is there once."""
    if not real_names(wanted):
        return None
    for spelt in (list, _keys):  # X, Y and Z may stand beside x and y.
        keys = spelt(names)
        sought = spelt(wanted)
        if all(keys.count(key) == 1 for key in sought):
            return [keys.index(key) for key in sought]
    return None


def rgb_order(names: Sequence[str]) -> list[int] | None:
    return places_of("RGB", names)


def misplaced(wanted: Sequence[str], names: Sequence[str]) -> str | None:
    """A name that both lists have, in different places. Such lists cannot be matched by position."""
    places = {key: place for place, key in enumerate(_keys(real_names(wanted)))}
    moved = (name for place, name in enumerate(names) if places.get(_key(name), place) != place)
    return next(moved, None)


def _by_position(label: str, names: Sequence[str], wanted: Sequence[str]) -> tuple[str, ...]:
    """The remarks on channels that must be taken in order, unless their names contradict that."""
    if not real_names(wanted) or len(names) != len(wanted):
        return ()
    have = ", ".join(names)
    need = ", ".join(wanted)
    if misplaced(wanted, names):
        raise FastsrError(f"{label} has the channels {have}, where {need} are needed. Rename them.")
    return (f"The channels {have} are taken for {need}, in order.",) if real_names(names) else ()


def in_order(source: Source, wanted: Sequence[str]) -> Source:
    """The source with the ``wanted`` channels. They go by position unless both sides name them."""
    if not source.band_names:
        return source
    if places := places_of(wanted, source.band_names):
        return with_bands(source, places)
    remarks = _by_position(source.path, source.band_names, wanted)
    return replace(source, remarks=source.remarks + remarks) if remarks else source


def is_pandas(value: object) -> bool:
    """Whether it is a DataFrame or a Series, without importing pandas."""
    return hasattr(value, "iloc") and hasattr(value, "to_numpy")


def named_responses(responses: Any, wanted: Sequence[str], channels: int) -> Any:
    """The array of a DataFrame or Series, with its channels matched as a table's are.

    Anything else is returned as it is. A model has ``channels``, called ``wanted`` if they have names.
    """
    if not is_pandas(responses):
        return responses
    names = [str(label) for label in responses.axes[-1]]
    places = channel_order("The DataFrame", names, wanted, channels)
    return plain_array(responses.take(places, axis=responses.ndim - 1).infer_objects())


def channel_order(label: str, names: Sequence[str], wanted: Sequence[str], channels: int) -> list[int]:
    """Which of an array's named channels to give a model that has ``channels``, named ``wanted``."""
    places = places_of(wanted, names) or (rgb_order(names) if channels == 3 else None)
    places = places or list(range(len(names)))
    taken = [names[place] for place in places]
    if not places_of(wanted, taken):
        for remark in _by_position(label, taken, wanted):
            log.warning(remark)
    return places


def plain_array(frame: Any) -> Any:
    """The values of a DataFrame or Series. Where pandas has its own kind of missing value, they get NaN."""
    values = frame.to_numpy()
    try:
        return frame.to_numpy(float, na_value=float("nan")) if values.dtype == object else values
    except (TypeError, ValueError) as error:
        raise FastsrError(f"The DataFrame must hold only numbers, but {error}. Drop that column.") from error
