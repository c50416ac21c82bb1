"""A folder with a grey picture for each band, as CAVE is published."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from fastsr.errors import FastsrError
from fastsr.files.cube import Raster, Read, Rows, reading
from fastsr.files.stored import SLAB_BYTES
from fastsr.files.units import nanometres
from fastsr.threads import checkpoint


def open_bands(folder: Path, files: dict[float, Path], open_band: Callable[[Path], Raster]) -> Raster:
    """``files`` are the bands by their numbers, rising. Numbers that can be wavelengths are taken so."""
    numbers, paths = np.array(list(files)), tuple(files.values())
    in_nm = all("nm" in path.stem.lower() for path in paths)
    steps = np.diff(numbers)
    wavelengths = nanometres(numbers, 1.0) if in_nm or (numbers[0] >= 200 and steps.min() > 1) else None
    step = 1 if wavelengths is None else np.median(steps)
    # Filters may be spaced in any way, but an even grid with a hole in it has lost a file.
    even = wavelengths is None or (np.mean(steps == step) >= 0.75 and not np.any(steps % step))
    missing = list(numbers[:-1][steps > step] + step) if even else []
    if wavelengths is None and 1 < numbers[0] < 10:
        missing = [numbers[0] - 1]
    if missing:
        raise FastsrError(
            f"{folder} lacks band {missing[0]:g}: its {len(paths)} bands run from {paths[0].name} to "
            f"{paths[-1].name}. Restore it; or if these are separate pictures, name the files themselves."
        )
    bands = [open_band(path) for path in paths]
    first = bands[0]
    for band in bands:
        if (band.shape[:2], band.dtype) != (first.shape[:2], first.dtype):
            sizes = [f"{b.path} is {b.shape[0]} x {b.shape[1]}, {b.dtype}" for b in (band, first)]
            raise FastsrError(f"{sizes[0]}, but {sizes[1]}. The bands of a folder must be alike.")
    raster = Raster(
        name=folder.resolve().name if folder.name in ("", "..") else folder.name,
        path=str(folder),
        shape=(*first.shape[:2], len(bands)),
        dtype=first.dtype,
        layout="folder of bands",
        reader=partial(_read, bands),
        scale=first.scale,
        wavelengths=wavelengths,
        files=paths,
    )
    if not all(re.search(r"_ms_\d\d\.png$", path.name, re.IGNORECASE) for path in paths):
        return raster
    if len(paths) == 30 and numbers[0] == 1:
        return replace(raster, remarks=("It is named like a CAVE scene, but lacks band 31.",))
    cave = {"wavelengths": np.arange(400.0, 701, 10), "quantity": "reflectance"}
    return replace(raster, layout="CAVE, folder of bands", **cave) if len(paths) == 31 else raster  # type: ignore[arg-type]


def _grey(band: Raster, values: np.ndarray) -> np.ndarray:
    if values.shape[2] > 1 and np.any(values[..., 1:] != values[..., :1]):
        raise FastsrError(f"{band.path} is in colour. Each picture in a folder of bands must be grey.")
    return values[..., 0]


def _decode(band: Raster, plane: np.ndarray) -> None:
    if band.layout == "PNG" and band.shape[2] == 1:  # Straight into place, which saves two copies.
        with reading(band.path, "a picture"):
            imagecodecs.png_decode(Path(band.path).read_bytes(), out=plane)
    else:
        plane[...] = _grey(band, band.read().values)


@contextmanager
def _read(bands: list[Raster]) -> Iterator[Read]:
    with ExitStack() as stack:
        if sum(band.nbytes for band in bands) <= SLAB_BYTES:
            # Each file is closed before the next is opened: there may be more bands than file handles.
            # A spare row keeps planes of 512 x 512 from all landing on the same cache lines.
            rows, columns, _ = bands[0].shape
            planes = np.empty((len(bands), rows + 1, columns), bands[0].dtype)
            for band, plane in zip(bands, planes[:, :rows], strict=True):
                checkpoint()
                _decode(band, plane)
            yield lambda start, stop: Rows(planes[:, start:stop].transpose(1, 2, 0))
        else:
            reads = [(band, stack.enter_context(band.open())) for band in bands]
            yield lambda start, stop: Rows(
                _interleaved([_grey(b, read(start, stop).values) for b, read in reads])
            )


def _interleaved(planes: list[np.ndarray]) -> np.ndarray:
    return np.stack(planes, axis=1).transpose(0, 2, 1)
