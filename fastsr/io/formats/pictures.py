"""PNG, JPEG, OpenEXR and their like, upright and at their true depth, through OpenImageIO."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import OpenImageIO as oiio

from fastsr.errors import FastsrError
from fastsr.io.formats.base import FACT_PREFIX, with_facts
from fastsr.io.source import (
    NO_HINTS,
    Hints,
    Read,
    Reader,
    Rows,
    Source,
    check_fits,
    check_plausible,
    read_array,
    usual_scale,
)
from fastsr.io.stages import changed, in_slabs
from fastsr.io.units import wavelengths_in_names

WHOLE_BYTES = 2**26
"""A larger picture is decoded in slabs."""
THUMBNAIL_BYTES = 2**20
_TYPES = {"uint8": "u1", "uint16": "u2", "uint": "u4", "int16": "i2", "double": "f8"}
_NAMES = {"openexr": "OpenEXR", "jpeg2000": "JPEG 2000", "webp": "WebP"}
_SRGB_CHUNKS = re.compile(b"\0\0\0(\1sRGB|\4cICP)")

# Otherwise a JPEG that was cut short is finished in grey, and alpha is multiplied into the colours.
oiio.attribute("imageinput:strict", 1)
_SETTINGS = oiio.ImageSpec()
_SETTINGS.attribute("oiio:UnassociatedAlpha", 1)


def open_file(path: Path, hints: Hints = NO_HINTS) -> Source:
    """Alpha becomes the mask. An OpenEXR file gives its spectral channels, unless R, G and B are expected."""
    with _opened(path) as file:
        spec, kind = file.spec(), file.format_name()
        names, dtype = spec.channelnames, np.dtype(_TYPES.get(str(spec.format), "f4"))
        nbytes = spec.height * spec.width * len(names) * dtype.itemsize
        check_plausible(path, nbytes)
        reader: Reader = partial(_read, path, dtype)
        if hints.at_once and nbytes <= THUMBNAIL_BYTES:
            reader = partial(read_array, _decode(path, file, spec, 0, spec.height))
    channels, wavelengths = [i for i in range(len(names)) if i != spec.alpha_channel], None
    layout = _NAMES.get(kind, kind.upper())
    alpha = None if spec.alpha_channel < 0 or (kind == "bmp" and _is_padded(path)) else spec.alpha_channel
    if kind == "openexr":
        rgb = [names.index(name) for name in "RGB" if name in names]
        bands = wavelengths_in_names([name.removeprefix("S0.") for name in names])
        if bands and (hints.spectra or hints.bands != 3 or len(rgb) < 3):
            order = np.argsort(bands[1])
            channels, wavelengths = [bands[0][i] for i in order], bands[1][order]
            layout += ", a channel for each band"
        elif len(rgb) == 3 and hints.bands in (None, 3):
            channels = rgb
    source = Source(
        name=path.stem,
        path=str(path),
        shape=(spec.height, spec.width, len(channels)),
        dtype=dtype,
        layout=layout,
        reader=reader,
        slab=spec.height,
        scale=usual_scale(dtype),
        wavelengths=wavelengths,
        encoding=likely_encoding(dtype, _profile(path, spec, kind)),
    )
    if channels != list(range(len(names))):
        source = with_alpha(source, channels, alpha)
    facts = {
        one.name: unquote(str(one.value)) for one in spec.extra_attribs if one.name.startswith(FACT_PREFIX)
    }
    return upright(with_facts(source, facts), spec.get_int_attribute("Orientation", 1))


def _is_padded(bmp: Path) -> bool:
    """Without bit masks (BI_RGB), a pixel's fourth byte is unused, though OpenImageIO calls it alpha."""
    with bmp.open("rb", buffering=0) as file:
        return file.read(34)[30:] == bytes(4)


def likely_encoding(dtype: np.dtype, profile: str = "") -> str | None:
    """Eight bits suggest sRGB, unless a colour profile names a wider space. Sixteen need a profile to."""
    profile, eight_bits = profile.lower(), dtype == np.uint8
    if dtype.kind == "f":
        return "linear"
    if "linear" in profile or not (profile or eight_bits):
        return None
    wide = any(space in profile for space in ("p3", "adobe", "prophoto", "2020"))
    return "srgb" if not wide and (eight_bits or "srgb" in profile) else "other"


def _profile(path: Path, spec: Any, kind: str) -> str:
    """The name of the colour space that a picture declares, if it does."""
    if spec.getattribute("ICCProfile") is not None:
        return spec.get_string_attribute("ICCProfile:profile_description") or "unnamed"
    if kind != "png":
        return ""
    space = spec.get_string_attribute("oiio:ColorSpace").lower()
    if space.startswith("lin"):
        return "linear"
    if space and not space.startswith("srgb"):  # From a gAMA or a cICP chunk.
        return space
    if spec.format == oiio.UINT8:
        return ""
    # OpenImageIO calls a PNG sRGB unless it says otherwise, so only its chunks tell whether it says so.
    with path.open("rb", buffering=0) as file:
        return "sRGB" if _SRGB_CHUNKS.search(file.read(4096).partition(b"IDAT")[0]) else ""


def with_alpha(source: Source, channels: list[int], alpha: int | None) -> Source:
    """Keep these channels, and mask the pixels that are wholly transparent."""
    return replace(
        changed(source, partial(_pick, channels, alpha)),
        shape=(*source.shape[:2], len(channels)),
        layout=source.layout + ("" if alpha is None else ", alpha as the mask"),
        has_mask=source.has_mask or alpha is not None,
    )


def _pick(channels: list[int], alpha: int | None, rows: Rows, start: int) -> Rows:
    return Rows(
        rows.values.take(channels, axis=2), rows.mask if alpha is None else rows.values[..., alpha] > 0
    )


def upright(source: Source, orientation: int) -> Source:
    """Turn and mirror a picture as its Exif orientation, 1 to 8, says. That needs all of it in memory."""
    if orientation not in range(2, 9):
        return source
    check_fits(source.path, source.nbytes)
    rows, columns, channels = source.shape
    return replace(
        source,
        shape=(columns, rows, channels) if orientation > 4 else source.shape,
        layout=f"{source.layout}, turned upright",
        slab=max(rows, columns),
        reader=partial(_read_upright, source.reader, rows, orientation),
    )


@contextmanager
def _read_upright(reader: Reader, height: int, orientation: int) -> Iterator[Read]:
    def turn(array: np.ndarray) -> np.ndarray:
        array = array.swapaxes(0, 1) if orientation > 4 else array
        return array[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]

    with reader() as read:
        values, mask, _ = read(0, height)
    with read_array(turn(values), None if mask is None else turn(mask)) as read:
        yield read


def _unreadable(path: Path, cause: str) -> FastsrError:
    cause = " ".join(cause.split())[:200] if path.stat().st_size else "it is empty"
    return FastsrError(f"{path} cannot be read as a picture ({cause}). If it was cut short, copy it again.")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    file = oiio.ImageInput.open(str(path), _SETTINGS)
    if file is None:
        raise _unreadable(path, oiio.geterror())
    try:
        yield file
    finally:
        file.close()


def _decode(path: Path, file: Any, spec: Any, start: int, stop: int) -> np.ndarray:
    top, bottom, channels = spec.y + start, spec.y + stop, spec.nchannels
    kind = spec.format if str(spec.format) in _TYPES else oiio.FLOAT
    if spec.tile_width:
        values = file.read_tiles(0, 0, spec.x, spec.x + spec.width, top, bottom, 0, 1, 0, channels, kind)
    else:
        values = file.read_scanlines(0, 0, top, bottom, 0, 0, channels, kind)
    if values is None or file.has_error:
        raise _unreadable(path, file.geterror())
    return values.reshape(stop - start, spec.width, channels)


@contextmanager
def _read(path: Path, dtype: np.dtype) -> Iterator[Read]:
    with _opened(path) as file:
        spec, lock = file.spec(), threading.Lock()
        height, row_bytes = spec.height, spec.width * spec.nchannels * dtype.itemsize

        def decode(start: int, stop: int) -> Rows:
            with lock:
                return Rows(_decode(path, file, spec, start, stop))

        if height * row_bytes <= WHOLE_BYTES:
            with read_array(decode(0, height).values) as read:
                yield read
        else:
            # To go back, PNG and JPEG start again from the top: tall slabs keep the threads in order.
            step = max(spec.tile_height, 1)
            yield in_slabs(decode, height, max(WHOLE_BYTES // 2 // row_bytes // step, 1) * step, row_bytes)
