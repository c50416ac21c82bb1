"""Camera raw files, developed to the sensor's own linear responses."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Hints, Read, Source, read_array, reading


def open_file(path: Path, hints: Hints) -> Source:
    """Demosaiced and upright, with black at 0 and saturation at 65535: no white balance, matrix or curve."""
    try:
        import rawpy
    except ImportError as error:
        raise FastsrError(f"{path} is camera raw, which needs the `raw` extra: pip install rawpy") from error
    with reading(path, "camera raw"), rawpy.imread(str(path)) as raw:
        sizes, channels = raw.sizes, raw.num_colors
    rows, columns = (sizes.width, sizes.height) if sizes.flip & 4 else (sizes.height, sizes.width)
    return Source(
        name=path.stem,
        path=str(path),
        shape=(rows, columns, channels),
        dtype=np.dtype(np.uint16),
        layout="camera raw, demosaiced, without white balance",
        reader=partial(_develop, path, (rows, columns, channels)),
        slab=rows,
        scale=65535.0,
    )


@contextmanager
def _develop(path: Path, shape: tuple[int, int, int]) -> Iterator[Read]:
    import rawpy

    with reading(path, "camera raw"), rawpy.imread(str(path)) as raw:
        values = raw.postprocess(
            output_color=rawpy.ColorSpace.raw,
            output_bps=16,
            gamma=(1, 1),
            user_wb=[1, 1, 1, 1],
            no_auto_bright=True,
            adjust_maximum_thr=0,  # Otherwise the brightest pixel sets the scale.
        )
    if values.shape != shape:
        raise FastsrError(f"{path} has pixels that are not square. Develop it to a linear 16-bit TIFF first.")
    with read_array(values) as read:
        yield read
