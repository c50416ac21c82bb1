"""HEIC, as phones save their photographs, through the `heic` extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.colour_spaces import ColourSpace, cicp_space, in_space
from fastsr.io.source import Hints, Read, Rows, Source, check_fits, reading
from fastsr.io.stages import with_alpha


def _opened(path: Path) -> Any:
    """Its main picture, which libheif turns upright."""
    try:
        import pillow_heif
    except ImportError as error:
        raise FastsrError(f"{path} is HEIC, which needs the `heic` extra: pip install pillow-heif") from error
    return pillow_heif.open_heif(path, convert_hdr_to_8bit=False, hdr_to_16bit=False)


def open_file(path: Path, hints: Hints) -> Source:
    with reading(path, "HEIC"):
        picture = _opened(path)
    columns, rows = picture.size
    bits = picture.info["bit_depth"]
    colours = 3 if picture.mode.startswith("RGB") else 1
    source = Source(
        name=path.stem,
        path=str(path),
        shape=(rows, columns, colours + picture.has_alpha),
        dtype=np.dtype(np.uint8 if bits <= 8 else np.uint16),
        layout="HEIC",
        reader=partial(_read, path),
        slab=rows,
        scale=2.0**bits - 1,
    )
    check_fits(path, source.nbytes)
    if picture.has_alpha:
        source = with_alpha(source, list(range(colours)), colours, picture.premultiplied_alpha)
    codes = picture.info.get("nclx_profile") or {}
    space = cicp_space(codes.get("color_primaries", 1), codes.get("transfer_characteristics", 13))
    if profile := picture.info.get("icc_profile"):
        space = ColourSpace("its ICC profile", profile)
    return in_space(source, space, hints)


@contextmanager
def _read(path: Path) -> Iterator[Read]:
    with reading(path, "HEIC"):
        picture = _opened(path)
        values = np.atleast_3d(np.array(picture))
    yield Rows(values[: picture.size[1], : picture.size[0]]).between
