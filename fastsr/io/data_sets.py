"""The public data sets that come as MATLAB files, and what their files leave unsaid."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.axes import array_source
from fastsr.io.file_arrays import FileArray
from fastsr.io.source import Read, Reader, Source
from fastsr.io.stages import calibrated, masked_by

ARAD = "ARAD_1K"
"""How the layout of NTIRE 2022's cubes begins. The JPEGs that pair with them are linear."""


def as_published(source: Source, arrays: Mapping[str, FileArray]) -> Source:
    """The source as its data set means it, if the file's ``arrays`` are those of one."""
    name = source.variable
    is_hdf5 = source.layout.startswith("MATLAB v7.3")
    if name == "rgb" and "rad" in arrays:
        raise FastsrError(
            f"{source.path} holds spectra and a preview, not responses. Use `fastsr simulate` for those."
        )
    if name == "rad" and "bands" in arrays and is_hdf5 and arrays[name].shape[-1] > 3:
        return _icvl(source, arrays[name])
    if name == "ref" and "lbl" in arrays and source.shape == (*arrays["lbl"].shape, 31):
        return _harvard(source, arrays["lbl"])
    if name == "cube" and "norm_factor" in arrays:
        return replace(
            source,
            layout=f"{ARAD if is_hdf5 else 'NTIRE 2020'}, {source.layout}",
            quantity="radiance",
            record={"norm_factor": f"{arrays['norm_factor'].load().flat[0]:.9g}"},
        )
    return source


def _icvl(source: Source, rad: FileArray) -> Source:
    """It is turned anticlockwise: its columns, last first, become the rows."""
    turned = array_source(rad, "", band=2, plane=[1, 0])
    return replace(
        turned,
        dtype=np.dtype(np.float32),  # Values of 12 bits lose nothing, and a scene takes half the memory.
        layout="ICVL, MATLAB v7.3 variable rad, turned upright",
        reader=partial(_read_upside_down, turned.reader, turned.shape[0]),
        wavelengths=source.wavelengths,
        scale=4095.0,
        quantity="radiance",
    )


@contextmanager
def _read_upside_down(reader: Reader, height: int) -> Iterator[Read]:
    with reader() as read:
        yield lambda start, stop: read(height - stop, height - start).each(np.flipud)


def _harvard(source: Source, labels: FileArray) -> Source:
    from fastsr.io.tables.table import open_table

    path = Path(source.path)
    beside = [folder / "calib.txt" for folder in path.absolute().parents[:2]]
    calibration = next(filter(Path.is_file, beside), None)
    if calibration is None:
        raise FastsrError(
            f"{path} is from the Harvard set, whose bands must be divided by the camera's sensitivity. "
            "Put the set's calib.txt beside it."
        )
    sensitivity = open_table(calibration).read().values.ravel()
    if len(sensitivity) != 31 or not np.all(sensitivity > 0):
        raise FastsrError(f"{calibration} must hold 31 positive numbers, one for each band of {path}.")
    return replace(
        calibrated(masked_by(source, labels), 1 / sensitivity),
        layout=f"Harvard, {source.layout}, divided by calib.txt",
        wavelengths=np.arange(420.0, 721, 10),
        files=(path, calibration),
    )
