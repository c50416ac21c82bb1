"""Pictures at their true depth."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import OpenImageIO as oiio

from fastsr.errors import FastsrError
from fastsr.files.cube import NO_HINTS, Hints, Raster, Read, read_array, usual_scale


def open_picture(path: Path, hints: Hints = NO_HINTS) -> Raster:
    file = oiio.ImageInput.open(str(path))
    if file is None:
        raise FastsrError(f"{path} cannot be read as a picture ({oiio.geterror()}).")
    spec = file.spec()
    dtype = np.dtype(str(spec.format))
    return Raster(
        name=path.stem, path=str(path), shape=(spec.height, spec.width, spec.nchannels), dtype=dtype,
        layout=file.format_name(), reader=partial(_read, path), scale=usual_scale(dtype),
        encoding="srgb" if dtype == np.uint8 else None,
    )  # fmt: skip


@contextmanager
def _read(path: Path) -> Iterator[Read]:
    with read_array(oiio.ImageInput.open(str(path)).read_image("unknown")) as read:
        yield read
