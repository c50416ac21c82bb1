"""A product's files: where they lie, and how float32 rows get into them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from fastsr.batch.plan import BatchInput
from fastsr.errors import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.formats.base import FormatWriter
from fastsr.io.outputs import Outputs
from fastsr.io.scratch import scratch
from fastsr.io.source import Header, Source
from fastsr.kernels.arrays import read_only
from fastsr.kernels.look_up import look_up
from fastsr.kernels.outputs import quantise, quantise_roots

MAX_ROW_BYTES = 1 << 28
STEPS_PER_LEVEL = 32
"""Enough that the nearest step of a transfer function is right to a thirtieth of a level."""

Transfer = Callable[[np.ndarray], np.ndarray]


@cache
def _levels(transfer: Transfer, dtype: np.dtype) -> np.ndarray:
    """At evenly spaced square roots, along which transfer functions are nearly straight."""
    top = np.iinfo(dtype).max
    roots = np.linspace(0, 1, STEPS_PER_LEVEL * top + 1)
    return np.rint(top * transfer(roots**2)).astype(dtype)


def _encode(linear: np.ndarray, transfer: Transfer, levels: np.ndarray) -> int:
    """Fill flat ``levels``, and count the values that were clipped."""
    table = _levels(transfer, levels.dtype)
    steps = scratch("steps", linear.shape, np.uint32)
    clipped = quantise_roots(linear, len(table) - 1, 0.5 / table[-1], steps)
    look_up(read_only(steps), table, levels)
    return clipped


@dataclass(frozen=True)
class Product:
    """What a batch writes of each pixel's spectrum."""

    header: Header
    """Of one pixel."""
    format: str
    transfer: Transfer | None = None
    """From linear values to those that are stored, where these differ."""
    extras: tuple[str, ...] = ()
    """Of ``flags``, ``low`` and ``high``. A format with no room puts each in a folder of that name."""
    of_tables: Product | None = None
    """What tables give, where that differs."""

    def suited_to(self, one: BatchInput) -> Product:
        return self.of_tables if one.is_table and self.of_tables else self

    def check_suits(self, inputs: Iterable[BatchInput]) -> None:
        products = (self.suited_to(one) for one in inputs)
        if any(one.format == "csv" and one.header.dtype != np.float32 for one in products):
            raise FastsrError(
                "CSV is text, and has no 16-bit form. Leave out --bits, or choose another --format."
            )

    @property
    def recipe(self) -> tuple[object, ...]:
        """What tells its files from others of the same names and linear values."""
        return self.header.dtype.name, self.header.record

    def files(self, stem: str) -> list[str]:
        format = FORMATS[self.format]
        beside = [] if format.has_room else [f"{extra}/{stem}" for extra in self.extras]
        return [name for stem in (*beside, stem) for name in format.files(stem)]

    def pack(self, linear: np.ndarray, slot: str) -> tuple[np.ndarray, int]:
        """Float32 values as they are stored, in the scratch ``slot``, and how many had to be clipped."""
        dtype = self.header.dtype
        if dtype.kind == "f":
            return (self.transfer(linear) if self.transfer else linear).astype(dtype, copy=False), 0
        levels = scratch(slot, linear.shape, dtype)
        if self.transfer:
            return levels, _encode(linear.ravel(), self.transfer, levels.ravel())
        no_data = self.header.no_data or 0
        top = no_data - 1 if no_data else np.iinfo(dtype).max
        return levels, quantise(linear.ravel(), float(self.header.scale or top), top, no_data, levels.ravel())

    def _header_for(self, source: Source, facts: dict[str, Any]) -> Header:
        header = replace(
            self.header,
            shape=(*source.shape[:2], self.header.shape[2]),
            is_table=source.is_table,
            sample_names=source.sample_names,
            map_info=source.map_info,
            **facts,
        )
        if header.row_bytes > MAX_ROW_BYTES:
            raise FastsrError(
                f"{source.path} has rows of {source.shape[1]:,} pixels, and a row of the output may take "
                f"only {MAX_ROW_BYTES >> 20} MiB. If it is a list of pixels, save it with one in each row."
            )
        return header

    def create(self, stem: str, source: Source, outputs: Outputs, **facts: Any) -> ProductWriter:
        """Make the files for ``source``, aside. ``facts`` are further fields of their header."""
        format = FORMATS[self.format]
        header = self._header_for(source, facts)
        extras = {extra: _flags_header(header) if extra == "flags" else header for extra in self.extras}
        inside, outside = (extras, {}) if format.has_room else ({}, extras)
        main = format.writer(outputs.aside(stem + format.suffix), header, inside)
        beside = {
            extra: format.writer(outputs.aside(f"{extra}/{stem}{format.suffix}"), about)
            for extra, about in outside.items()
        }
        for writer in (main, *beside.values()):
            writer.create()
        return ProductWriter(self, main, beside)


def _flags_header(header: Header) -> Header:
    return Header(
        shape=(*header.shape[:2], 1),
        dtype=np.dtype("uint8"),
        band_names=("flags",),
        is_table=header.is_table,
        is_plane=True,
        sample_names=header.sample_names,
        map_info=header.map_info,
        description="The sum of 1 for clipped, 2 for an unfamiliar colour, 4 for too dark and 8 for no data",
    )


@dataclass(frozen=True)
class ProductWriter:
    """One input's files. It pickles, and each task opens it."""

    product: Product
    main: FormatWriter
    beside: dict[str, FormatWriter]

    @property
    def height(self) -> int:
        """Rows are written in multiples of this."""
        return self.main.height

    @property
    def grain(self) -> int:
        """Tasks may share the rows at multiples of this."""
        return self.height if self.main.in_parts else self.main.header.shape[0]

    @contextmanager
    def open(self) -> Iterator[Callable[..., int]]:
        """Yield ``write(top, values, **extras)``, which returns how many of the values it had to clip.

        Extras that the product does not have are left out.
        """

        def write(top: int, values: np.ndarray, **extras: np.ndarray) -> int:
            stored, clipped = self.product.pack(values, "packed")
            extras = {extra: extras[extra] for extra in self.product.extras}
            for bound in extras.keys() - {"flags"}:
                extras[bound], _ = self.product.pack(extras[bound], f"packed {bound}")
            for extra, write_beside in writes_beside.items():
                write_beside(top, extras.pop(extra))
            write_main(top, stored, **extras)
            return clipped

        with ExitStack() as files:
            write_main = files.enter_context(self.main.open())
            writes_beside = {extra: files.enter_context(one.open()) for extra, one in self.beside.items()}
            yield write
