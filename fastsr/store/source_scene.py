"""Any source as a scene: a file that is being ingested, or a user's own zarr that is read in place."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from fastsr.io.scratch import scratch
from fastsr.io.source import Rows, Source, all_valid
from fastsr.store.grid import Grid, chunk_dtype
from fastsr.store.scene import Chunk, Scene


def _pixels(values: np.ndarray, dtype: np.dtype, layer: str) -> np.ndarray:
    """(rows, columns, depth) in any layout and type as C-ordered (pixels, depth)."""
    if values.dtype == dtype and values.flags.c_contiguous and values.flags.aligned:
        return values.reshape(-1, values.shape[2])
    tidy = scratch(f"source {layer}", values.shape, dtype)
    try:
        with np.errstate(over="raise"):
            tidy[...] = values
    except FloatingPointError:  # As infinities they would pass for missing values, and not be refused.
        largest = np.finfo(dtype).max
        tidy[...] = np.where(np.isinf(values), values, values.clip(-largest, largest))
    return tidy.reshape(-1, values.shape[2])


@dataclass(frozen=True, kw_only=True, eq=False)
class SourceScene(Scene):
    sources: dict[str, Source]
    """Of the ``spectra``, and of the ``responses`` where they were measured."""

    @classmethod
    def of(cls, spectra: Source, responses: Source | None = None) -> SourceScene:
        return cls(
            name=spectra.name,
            is_table=spectra.is_table,
            scale=float(spectra.scale or 1),
            response_scale=float((responses and responses.scale) or 1),
            float_responses=responses is not None and responses.dtype.kind == "f",
            grid=Grid.of(spectra.shape[:2], spectra.shape[2]),
            sources={"spectra": spectra} | ({"responses": responses} if responses else {}),
        )

    @property
    def has_mask(self) -> bool:
        return any(source.has_mask for source in self.sources.values())

    @contextmanager
    def open(self) -> Iterator[Callable[[int], Chunk]]:
        @lru_cache(1 if self.grid.across > 1 else 0)  # Sources give whole rows, however long.
        def read_rows(start: int, stop: int) -> dict[str, Rows]:
            return {layer: read(start, stop) for layer, read in reads.items()}

        def read_chunk(index: int) -> Chunk:
            rows, columns = self.grid.window(index)
            start, count = self.grid.span(index)
            blocks = read_rows(rows.start, rows.stop)
            arrays = {
                layer: _pixels(block.values[:, columns], chunk_dtype(self.sources[layer].dtype), layer)
                for layer, block in blocks.items()
            }
            if self.has_mask:
                mask = all_valid(*(block.mask for block in blocks.values()))
                arrays["mask"] = np.ones(count, bool) if mask is None else mask[:, columns].ravel()
            return Chunk(start, **arrays)

        with ExitStack() as stack:
            reads = {layer: stack.enter_context(source.reader()) for layer, source in self.sources.items()}
            yield read_chunk

    def read(self, index: int) -> Chunk:
        with self.open() as read_chunk:
            return read_chunk(index)
