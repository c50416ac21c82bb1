"""PNG, JPEG, OpenEXR and their like, upright and at their true depth, through OpenImageIO."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import imagecodecs
import numpy as np
import OpenImageIO as oiio

from fastsr.errors import FastsrError
from fastsr.io.colour_spaces import ColourSpace, in_space
from fastsr.io.colour_tags import declared_space
from fastsr.io.facts import FACT_PREFIX, with_facts
from fastsr.io.source import (
    NO_HINTS,
    Hints,
    Read,
    Reader,
    Rows,
    Source,
    check_plausible,
    read_array,
    usual_scale,
)
from fastsr.io.stages import in_slabs, upright, with_alpha
from fastsr.io.units import wavelengths_in_names

WHOLE_BYTES = 2**26
"""A larger picture is decoded in slabs."""
THUMBNAIL_BYTES = 2**20
_TYPES = {"uint8": "u1", "uint16": "u2", "uint": "u4", "int16": "i2", "double": "f8"}
_NAMES = {"openexr": "OpenEXR", "jpeg2000": "JPEG 2000", "jpegxl": "JPEG XL", "webp": "WebP"}
_HARMLESS = re.compile("extraneous bytes before marker|Invalid SOS parameters|unknown JFIF revision")
"""What libjpeg says of many cameras' photographs, whose pixels are whole."""

# libpng warns of flaws in chunks that it does not need, and that OpenImageIO has read already.
logging.getLogger("imagecodecs").setLevel(logging.ERROR)


def open_file(path: Path, hints: Hints = NO_HINTS) -> Source:
    """Alpha becomes the mask. An OpenEXR file gives its spectral channels, unless R, G and B are expected."""
    with _opened(path) as file:
        spec = file.spec()
        kind = file.format_name()
        names = spec.channelnames
        dtype = np.dtype(_TYPES.get(str(spec.format), "f4"))
        nbytes = spec.height * spec.width * len(names) * dtype.itemsize
        check_plausible(path, nbytes)
        reader: Reader = partial(_read, path, dtype)
        if hints.at_once and nbytes <= THUMBNAIL_BYTES:
            reader = partial(read_array, _decode(path, file, spec, 0, spec.height))
    channels = [i for i in range(len(names)) if i != spec.alpha_channel]
    wavelengths = None
    layout = _NAMES.get(kind, kind.upper())
    alpha = None if spec.alpha_channel < 0 or (kind == "bmp" and _is_padded(path)) else spec.alpha_channel
    if kind == "openexr":
        rgb = [names.index(name) for name in "RGB" if name in names]
        bands = wavelengths_in_names([name.removeprefix("S0.") for name in names])
        if bands and (hints.spectra or hints.bands != 3 or len(rgb) < 3):
            order = np.argsort(bands[1])
            channels = [bands[0][i] for i in order]
            wavelengths = bands[1][order]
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
    )
    if channels != list(range(len(names))):
        source = with_alpha(source, channels, alpha, premultiplied=kind == "openexr")
    facts = {
        one.name: unquote(str(one.value)) for one in spec.extra_attribs if one.name.startswith(FACT_PREFIX)
    }
    source = upright(with_facts(source, facts), spec.get_int_attribute("Orientation", 1))
    return in_space(source, declared_space(path, spec, kind), hints)


def space_in(path: Path) -> ColourSpace | None:
    with _opened(path) as file:
        return declared_space(path, file.spec(), file.format_name())


def _is_padded(bmp: Path) -> bool:
    """Without bit masks (BI_RGB), a pixel's fourth byte is unused, though OpenImageIO calls it alpha."""
    with bmp.open("rb", buffering=0) as file:
        return file.read(34)[30:] == bytes(4)


def _unreadable(path: Path, cause: str) -> FastsrError:
    cause = " ".join(cause.split())[:200] if path.stat().st_size else "it is empty"
    return FastsrError(
        f"{path} cannot be read as a picture ({cause}). If it was cut short, copy it again. "
        "If it is of another kind than its name says, rename it."
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    settings = oiio.ImageSpec()
    settings.attribute("oiio:UnassociatedAlpha", 1)  # Otherwise alpha is multiplied into the colours.
    file = oiio.ImageInput.open(str(path), settings)
    if file is None:
        raise _unreadable(path, oiio.geterror())
    try:
        yield file
    finally:
        file.close()


def _decode_png(path: Path) -> np.ndarray:
    """imagecodecs takes under half of OpenImageIO's time."""
    try:
        return imagecodecs.png_decode(path.read_bytes())
    except imagecodecs.PngError as error:
        raise _unreadable(path, str(error)) from error


def _decode(path: Path, file: Any, spec: Any, start: int, stop: int) -> np.ndarray:
    if file.format_name() == "png" and spec.nchannels == 3 and stop - start == spec.height:
        return _decode_png(path)
    top = spec.y + start
    bottom = spec.y + stop
    channels = spec.nchannels
    kind = spec.format if str(spec.format) in _TYPES else oiio.FLOAT
    if spec.tile_width:
        values = file.read_tiles(0, 0, spec.x, spec.x + spec.width, top, bottom, 0, 1, 0, channels, kind)
    else:
        values = file.read_scanlines(0, 0, top, bottom, 0, 0, channels, kind)
    # A JPEG that was cut short is finished in grey, with only a complaint to show it.
    complaints = [line for line in file.geterror().splitlines() if not _HARMLESS.search(line)]
    if values is None or complaints:
        raise _unreadable(path, " ".join(complaints))
    return values.reshape(stop - start, spec.width, channels)


@contextmanager
def _read(path: Path, dtype: np.dtype) -> Iterator[Read]:
    with _opened(path) as file:
        spec = file.spec()
        lock = threading.Lock()
        height = spec.height
        row_bytes = spec.width * spec.nchannels * dtype.itemsize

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
