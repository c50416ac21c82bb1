"""The one type that every reader returns: a cube, a picture or a table, read lazily by rows."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.errors import FastsrError

MAX_BANDS = 20_000
MAX_ROW_VALUES = 2**27
MAX_VALUES = 2**40
MAX_WHOLE_BYTES = 2**33
"""The most that is decoded in one piece, where a format cannot be read in parts."""

CLIPPED = 1
NO_DATA = 8
BY_FLAGS = 3e38
"""The saturation of corrected values, which no longer show what was clipped: their flags do."""


class Rows(NamedTuple):
    """Consecutive rows of a source. The arrays may be read-only."""

    values: np.ndarray
    """(rows, columns, bands), not yet divided by the full scale."""
    mask: np.ndarray | None = None
    """(rows, columns) bool, true where the file calls the pixel valid. NaN is left in ``values``."""
    flags: np.ndarray | None = None
    """(rows, columns) uint8: CLIPPED or NO_DATA, where a correction has hidden that from ``values``."""

    def each(self, change: Callable[[np.ndarray], np.ndarray]) -> Rows:
        """These rows with the same change of geometry made to all their arrays."""
        return Rows(change(self.values), *(None if plane is None else change(plane) for plane in self[1:]))

    def between(self, start: int, stop: int) -> Rows:
        return self.each(lambda array: array[start:stop])


def joined(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    values, *planes = zip(*parts, strict=True)
    return Rows(np.concatenate(values), *(None if one[0] is None else np.concatenate(one) for one in planes))


def all_valid(*masks: np.ndarray | None) -> np.ndarray | None:
    """True where every mask is, or None if there is none."""
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_and, given) if given else None


Read = Callable[[int, int], Rows]
"""``read(start, stop)`` gives those rows. Several threads may call it at once."""
Reader = Callable[[], AbstractContextManager[Read]]


@dataclass(frozen=True)
class Hints:
    """What the caller knows, for files that can be read in several ways."""

    bands: int | None = None
    """How many bands or channels are expected. It finds a bare array's band axis, and is not enforced."""
    variable: str | None = None
    """The array to read, in a file that holds several (--variable)."""
    spectra: bool = False
    """Spectra are wanted, not responses: KAIST's bands rather than its R, G and B."""
    at_once: bool = False
    """The pixels are wanted now, so a small picture may be decoded as it is opened."""
    channels: tuple[str, ...] = ()
    """The names of the channels expected. A file that names its own gives these, in this order."""
    srgb: bool = False
    """sRGB's primaries are wanted: raw files and pictures in other spaces are converted to linear sRGB."""
    encoding: str | None = None
    """What --encoding says. ``linear`` overrules a picture's profile."""
    saturation: float | None = None
    """What --saturation says, for a reader that converts the values."""
    columns: tuple[str, ...] = ()
    """The columns to read of a table, by heading or by number (--columns)."""
    quantity: str | None = None
    """What the spectra are said to be (--quantity). It tells whether a table's may be percent."""
    kept: tuple[float, float] | None = None
    """The range of wavelengths, in nm, that will be kept. A guess from the values looks no further."""


NO_HINTS = Hints()


@dataclass(frozen=True, kw_only=True, eq=False)
class Header:
    """Everything about a cube, a picture or a table but its values. Writers take it, and readers give it."""

    shape: tuple[int, int, int]
    """Rows, columns and bands, upright. A table has one column, and a row for each sample."""
    dtype: np.dtype
    scale: float | None = None
    """The value that means 1.0, or None where it is unknown. See ``usual_scale``."""
    no_data: int | None = None
    """The integer that is written for NaN. A reader gives a mask instead."""
    wavelengths: np.ndarray | None = None
    """(bands,) in nm, in the file's order."""
    band_names: tuple[str, ...] | None = None
    quantity: str | None = None
    """``reflectance`` or ``radiance``, where it is known."""
    encoding: str | None = "linear"
    """``linear``; ``srgb`` where eight bits or a profile suggest it; ``other`` for another profile.

    None where a picture of integers gives no such sign.
    """
    icc_profile: bytes | None = field(default=None, repr=False)
    white: tuple[float, ...] | None = None
    """The linear response to a perfect white, in the picture's light and in the file's own values."""
    white_is_colour: bool = False
    """Only the ratios of ``white`` are known, as for a raw file's as-shot neutral."""
    is_table: bool = False
    is_plane: bool = False
    """Its one band is stored with no axis of its own, as flags are."""
    sample_names: tuple[str, ...] | None = None
    map_info: dict[str, str] = field(default_factory=dict)
    """ENVI's ``map info``, ``coordinate system string`` and the like: key to value, braces included."""
    description: str = ""
    """What made it, in a line."""
    record: dict[str, str] = field(default_factory=dict)
    """Further facts, such as the model that made it."""

    @property
    def array_shape(self) -> tuple[int, ...]:
        """The shape without a table's one column or a plane's one band."""
        rows, columns, bands = self.shape
        return (rows, *([] if self.is_table else [columns]), *([] if self.is_plane else [bands]))

    @property
    def row_bytes(self) -> int:
        return self.shape[1] * self.shape[2] * self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.shape[0] * self.row_bytes


@dataclass(frozen=True, kw_only=True, eq=False)
class Source(Header):
    """What a file's header says, and a way to read its pixels. It holds no open file, and it pickles.

    Its ``dtype`` is that of the values that are read: native-endian, and never float16 or bool. ::

        with source.open() as read:
            values = read(0, 64).values
    """

    name: str
    path: str
    layout: str
    """In words, such as ``ENVI, bil``."""
    reader: Reader = field(repr=False)
    """Opens the file. What it reads may have any strides and dtype: ``open`` tidies both."""
    slab: int = 1
    """So many rows, from a multiple of it, cost little more to read than one."""
    variable: str = ""
    """The array's name, in a file of named arrays."""
    bad_bands: tuple[int, ...] = ()
    """Indices of the bands that the file calls bad. They are still read."""
    has_mask: bool = False
    saturation: float | None = None
    """The value at which the sensor clips, where the file states it."""
    linearise: Callable[[np.ndarray], np.ndarray] | None = field(default=None, repr=False)
    """Set where reading has settled the scale, the encoding and the clipping, so no option applies any more.

    It takes a white (channels,) from the file's own values to those that are read.
    """
    files: tuple[Path, ...] = ()
    """Every file that is read, where that is not just ``path``: a header and its data, or the bands."""
    remarks: tuple[str, ...] = ()
    """What was assumed. The caller logs each once."""

    def __post_init__(self) -> None:
        rows, columns, bands = self.shape
        size = f"{rows} x {columns} x {bands}"
        if min(self.shape) < 1:
            raise FastsrError(f"{self.path} holds no pixels: its size is {size}.")
        if columns * bands > MAX_ROW_VALUES or bands > MAX_BANDS or math.prod(self.shape) > MAX_VALUES:
            raise FastsrError(
                f"{self.path} claims to be {size}, beyond the limit of {MAX_BANDS:,} bands, "
                f"{MAX_ROW_VALUES:,} values in a row and {MAX_VALUES:,} in all. Its header must be damaged."
            )
        if self.wavelengths is not None and len(self.wavelengths) != bands:
            raise FastsrError(
                f"{self.path} lists {len(self.wavelengths)} wavelengths for {bands} bands. Correct the list."
            )

    @property
    def paths(self) -> tuple[str, ...]:
        """Everything that is read."""
        return tuple(map(str, self.files)) or (self.path,)

    @property
    def good_bands(self) -> np.ndarray:
        good = np.ones(self.shape[2], bool)
        good[list(self.bad_bands)] = False
        return good

    @property
    def may_be_encoded(self) -> bool:
        """Whether it is unsafe to take the values for linear without being told."""
        return self.dtype == np.uint8 if self.encoding is None else self.encoding != "linear"

    @property
    def size_in_words(self) -> str:
        rows, columns, bands = self.shape
        return f"{rows} samples of {bands} values" if self.is_table else f"{rows} x {columns} x {bands}"

    @contextmanager
    def open(self) -> Iterator[Read]:
        """Yield ``read(start, stop)``, which gives C-ordered rows. ``stop`` may lie past the end.

        Memory is bounded wherever the format allows; other files are decoded here, once. Reading from top to
        bottom is the fastest order. Damage raises FastsrError.
        """
        with self.reader() as read:

            def tidy(start: int, stop: int) -> Rows:
                rows = read(start, min(stop, self.shape[0]))
                return rows._replace(values=np.ascontiguousarray(rows.values, self.dtype))

            yield tidy

    def read(self) -> Rows:
        """The whole source."""
        with self.open() as read:
            return read(0, self.shape[0])


def native_dtype(dtype: np.dtype, path: object) -> np.dtype:
    """The dtype that a source gives for values stored as ``dtype``."""
    if dtype.kind not in "uif":
        raise FastsrError(f"{path} holds values of type {dtype}, not real numbers.")
    if dtype.kind == "f":
        return np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return dtype.newbyteorder("=")


def usual_scale(dtype: np.dtype) -> float | None:
    """The full scale where no layout says otherwise: 1 for floats, 255 or 65535, and unknown for the rest."""
    return 1.0 if dtype.kind == "f" else {"u1": 255.0, "u2": 65535.0}.get(dtype.str[1:])


def usual_encoding(dtype: np.dtype, bands: int) -> str:
    """Of a bare array: three channels of eight bits are most likely a photograph."""
    return "srgb" if dtype == np.uint8 and bands == 3 else "linear"


def check_positive(option: str, value: float | None) -> None:
    """Refuse a scale or an exposure that was given, unless it and its inverse are finite and above zero."""
    if value is not None and not sys.float_info.min <= value < math.inf:
        raise FastsrError(f"{option} must be a positive number, not {value}.")


def check_fits(path: object, nbytes: int) -> None:
    """Refuse a file that must be decoded in one piece and is too large for that."""
    if nbytes > MAX_WHOLE_BYTES:
        raise FastsrError(
            f"{path} claims {nbytes / 2**30:,.0f} GiB of pixels in a form that cannot be read in parts; the "
            f"limit is {MAX_WHOLE_BYTES >> 30} GiB. If that size is right, save it as ENVI, .npy or TIFF."
        )


def check_plausible(path: str | Path, nbytes: int) -> None:
    """Refuse a file or a folder that claims more pixels than any compression could fit in it."""
    if nbytes <= 2**28 or "://" in str(path):
        return
    size = 0
    for file in Path(path).rglob("*") if Path(path).is_dir() else [Path(path)]:
        size += file.stat().st_size
        if nbytes <= 2**28 + 20_000 * size:
            return
    raise FastsrError(
        f"{path} claims {nbytes / 2**30:,.1f} GiB of pixels in {size:,} bytes. "
        "Its header is damaged or it was cut short: copy it again."
    )


@contextmanager
def read_array(values: np.ndarray, mask: np.ndarray | None = None) -> Iterator[Read]:
    """The reader of a (row, column, band) array in memory: ``reader=partial(read_array, values)``."""
    yield Rows(values, mask).between


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a message. Their exceptions share no base."""
    try:
        yield
    except FastsrError:
        raise
    except Exception as error:
        raise FastsrError(
            f"{path} cannot be read as {kind} ({error}). If it is damaged or cut short, copy it again. "
            "If it is of another kind than its name says, rename it."
        ) from error
