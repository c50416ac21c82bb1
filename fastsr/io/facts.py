"""The facts that our outputs keep beside their values, as named texts that any format can hold."""

import json
import re
import string
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from fastsr.choices import QUANTITIES
from fastsr.io.source import Header, Source, reading

FACT_PREFIX = "fastsr_"
_PLAIN = re.sub("[{}%]", "", string.punctuation) + " "


def facts_of(header: Header) -> dict[str, str]:
    """What few formats have a place of their own for, as named texts. ``with_facts`` reads them back."""
    facts = {re.sub(r"\W", "_", key, flags=re.ASCII): text for key, text in header.record.items()}
    facts["quantity"] = header.quantity or facts.get("quantity", "")
    if header.band_names:
        facts["band_names"] = json.dumps(list(header.band_names))
    if header.white is not None:
        key = "white_colour_response" if header.white_is_colour else "white_response"
        facts[key] = json.dumps([float(value) for value in header.white])
    return {FACT_PREFIX + key: text for key, text in facts.items() if text}


def with_facts(source: Source, attributes: Mapping[str, Any]) -> Source:
    """The source with what ``facts_of`` put among a file's attributes."""
    record = {
        key.removeprefix(FACT_PREFIX): text
        for key, text in attributes.items()
        if key.startswith(FACT_PREFIX) and isinstance(text, str)
    }
    record.pop("result", None)  # It only marks a zarr as ours.
    if not record:
        return source
    bands = source.shape[2]
    quantity = record.pop("quantity") if record.get("quantity") in QUANTITIES else source.quantity
    is_colour = "white_colour_response" in record
    with reading(source.path, "a file that fastsr wrote"):
        names = tuple(map(str, json.loads(record.pop("band_names", "[]"))))
        listed = record.pop("white_colour_response" if is_colour else "white_response", "[]")
        white = tuple(map(float, json.loads(listed)))
    # Other programs copy such attributes along, even when they pick some of the bands.
    return replace(
        source,
        record=record,
        quantity=quantity,
        band_names=source.band_names or (names if len(names) == bands else None),
        white=white if len(white) == bands else None,
        white_is_colour=is_colour,
    )


def escaped(text: str) -> str:
    """The text as one line of ASCII without braces, which ``urllib.parse.unquote`` restores."""
    return quote(text, _PLAIN, errors="replace")
