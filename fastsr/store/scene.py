"""What a pass needs to know of a scene, wherever its pixels are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastsr.store.grid import Grid


class Chunk(NamedTuple):
    """Consecutive pixels of a scene, as stored: C-ordered, native-endian uint8, uint16, float32 or float64.

    The arrays may be read-only, and may be a buffer that this thread's next read overwrites.
    """

    start: int
    """The first pixel's index in the scene, counted along the rows."""
    spectra: np.ndarray
    """(pixels, bands)."""
    responses: np.ndarray | None = None
    """(pixels, channels), where they were measured. They are linear."""
    mask: np.ndarray | None = None
    """(pixels,) bool, true where the pixel is valid."""

    def taken(self, rows: np.ndarray) -> Chunk:
        """A copy of some of its pixels, as a chunk of their own."""
        responses, mask = (
            None if one is None else one.take(rows, axis=0) for one in (self.responses, self.mask)
        )
        return Chunk(0, self.spectra.take(rows, axis=0), responses, mask)


@dataclass(frozen=True)
class Levels:
    """How bright a scene's valid pixels are, after scaling."""

    floor: float
    """A thousandth of the 99.9th percentile, and at most a tenth of the median."""
    peak: float
    response_peak: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene(ABC):
    """A cube or a table. It pickles small where it lives in a store, so that workers read for themselves."""

    name: str
    grid: Grid
    is_table: bool = False
    scale: float = 1.0
    """The stored value of a spectrum that means 1.0."""
    response_scale: float = 1.0
    float_responses: bool = False
    """The measured responses came as floats, so new ones in floats have ``response_scale`` too."""
    levels: Levels | None = None
    """Recorded at ingest. Where it is missing, a pass measures it."""
    fingerprint: str = ""
    """Changes when the pixels do."""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns. A table has one column of pixels."""
        return self.grid.rows, self.grid.columns

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def chunks(self) -> int:
        """How many chunks there are. Each holds whole rows, or part of one where a row is too long."""
        return self.grid.chunks

    @abstractmethod
    def read(self, index: int) -> Chunk:
        """Read one chunk. Damage raises FastsrError."""

    def for_reading(self, first: int, last: int) -> Scene:
        """The scene for a task that reads these chunks and their neighbours. It may pickle smaller."""
        return self

    def open(self) -> AbstractContextManager[Callable[[int], Chunk]]:
        """Yield a ``read`` for many chunks, which keeps any files open. Threads may share it."""
        return nullcontext(self.read)


@dataclass(frozen=True, kw_only=True, eq=False)
class Store:
    """Scenes that share their bands."""

    location: str
    scenes: tuple[Scene, ...]
    """Sorted by name."""
    wavelengths: np.ndarray
    """(bands,) in nm, rising."""
    quantity: str | None = None
    """``reflectance``, ``radiance``, or None where unknown."""
    channels: int | None = None
    """How many channels the measured responses have, or None where there are none."""
    response_encoding: str | None = None
    """How the measured pictures were encoded before they were stored: ``linear`` or ``srgb``."""
    capture: dict[str, Any] | None = None
    """Their ``stack``, and whether a ``dark`` and a ``flat`` corrected them, if any of those did."""
    channel_names: tuple[str, ...] = ()
    """Of the measured responses, where their source named them."""
