"""What the formats share: the interface of a writer, and the facts that are kept beside the values."""

import json
import os
import re
import string
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Protocol
from urllib.parse import quote

import numpy as np

from fastsr.choices import QUANTITIES
from fastsr.io.source import Header, Source, reading

FACT_PREFIX = "fastsr_"
_PLAIN = re.sub("[{}%]", "", string.punctuation) + " "


class Write(Protocol):
    def __call__(self, top: int, values: np.ndarray, **extras: np.ndarray) -> None:
        """Write C-ordered (rows, columns, bands), and the same rows of the extra arrays, from row ``top``.

        ``top`` is a multiple of the writer's ``height``, as is the count of all rows but the last.
        """


@dataclass(frozen=True)
class FormatWriter(ABC):
    """An output that is written a few rows at a time. It holds no open file, and it pickles.

    ::

        writer.create()
        with writer.open() as write:
            write(0, values)
    """

    path: Path
    header: Header
    extras: dict[str, Header]

    in_parts: ClassVar[bool] = False
    """Several tasks may open it at once, each for its own rows. Otherwise one writes from the top down."""
    piece_values: ClassVar[int] = 1 << 18
    """So many stay in the cache from the model to the write."""

    @property
    def paths(self) -> list[Path]:
        return [self.path]

    @property
    def height(self) -> int:
        """The rows of a piece."""
        rows, columns, bands = self.header.shape
        most = max(1, self.piece_values // (columns * bands))
        pieces = -(-rows // most)
        return -(-rows // pieces)

    def create(self) -> None:  # noqa: B027
        """Make what all the tasks share. It is called once, before any of them opens the output."""

    @abstractmethod
    def open(self) -> AbstractContextManager[Write]: ...

    def save(self, values: np.ndarray, **extras: np.ndarray) -> None:
        """Write the whole output at once."""
        self.create()
        with self.open() as write:
            write(0, np.ascontiguousarray(values), **extras)


class FlatWriter(FormatWriter):
    """For formats whose first file ends in the values, as they lie in memory. ``create`` leaves room."""

    in_parts = True

    @contextmanager
    def open(self) -> Iterator[Write]:
        with self.paths[0].open("r+b") as file:
            start = file.seek(0, os.SEEK_END) - self.header.nbytes

            def write(top: int, values: np.ndarray, **extras: np.ndarray) -> None:
                file.seek(start + top * self.header.row_bytes)
                file.write(values.data)

            yield write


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
