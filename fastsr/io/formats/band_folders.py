"""A folder with a grey picture for each band, as CAVE is published."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import Read, Rows, Source, all_valid, read_array, reading
from fastsr.io.stages import SLAB_BYTES
from fastsr.io.units import nanometres
from fastsr.threads import checkpoint

OpenBand = Callable[[Path], Source]


def open_bands(folder: Path, files: dict[float, Path], open_band: OpenBand) -> Source:
    """``files`` are the bands by their numbers, rising. Numbers that can be wavelengths are taken so."""
    numbers = np.array(list(files))
    paths = tuple(files.values())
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
    first = open_band(paths[0])
    source = Source(
        name=folder.resolve().name if folder.name in ("", "..") else folder.name,
        path=str(folder),
        shape=(*first.shape[:2], len(paths)),
        dtype=first.dtype,
        layout="folder of bands",
        reader=partial(_read, first, paths, open_band),
        slab=first.shape[0],
        scale=first.scale,
        wavelengths=wavelengths,
        has_mask=first.has_mask,
        files=paths,
    )
    if not all(re.search(r"_ms_\d\d\.png$", path.name, re.IGNORECASE) for path in paths):
        return source
    if len(paths) == 30 and numbers[0] == 1:
        return replace(source, remarks=("It is named like a CAVE scene, but lacks band 31.",))
    if len(paths) != 31:
        return source
    return replace(
        source, layout="CAVE, folder of bands", wavelengths=np.arange(400.0, 701, 10), quantity="reflectance"
    )


def _grey(band: Source, values: np.ndarray) -> np.ndarray:
    if values.shape[2] > 1 and np.any(values[..., 1:] != values[..., :1]):
        raise FastsrError(f"{band.path} is in colour. Each picture in a folder of bands must be grey.")
    return values[..., 0]


def _like(first: Source, band: Source) -> Source:
    if (band.shape[:2], band.dtype, band.scale) != (first.shape[:2], first.dtype, first.scale):
        sizes = [
            f"{b.path} is {b.shape[0]} x {b.shape[1]}, {b.dtype} with a full scale of {b.scale}"
            for b in (band, first)
        ]
        raise FastsrError(f"{sizes[0]}, but {sizes[1]}. The bands of a folder must be alike.")
    return band


def _decode(first: Source, path: Path, open_band: OpenBand, plane: np.ndarray) -> np.ndarray | None:
    """Fill the plane, and return its mask."""
    if first.layout == "PNG" and first.shape[2] == 1:
        with reading(path, "a picture"):
            content = path.read_bytes()
            if content[16:26] == _grey_header(plane):  # Straight into place, which saves two copies.
                imagecodecs.png_decode(content, out=plane)
                return None
    band = _like(first, open_band(path))
    values, mask, _ = band.read()
    plane[...] = _grey(band, values)
    return mask


def _grey_header(plane: np.ndarray) -> bytes:
    """How a PNG gives the width, height, depth and colour type of such a plane."""
    return struct.pack(">IIBB", *plane.shape[::-1], 8 * plane.itemsize, 0)


@contextmanager
def _read(first: Source, paths: tuple[Path, ...], open_band: OpenBand) -> Iterator[Read]:
    with ExitStack() as stack:
        if first.nbytes * len(paths) <= SLAB_BYTES:
            # Each file is closed before the next is opened: there may be more bands than file handles.
            # A spare row keeps planes of 512 x 512 from all landing on the same cache lines.
            rows, columns, _ = first.shape
            planes = np.empty((len(paths), rows + 1, columns), first.dtype)
            mask = None
            for path, plane in zip(paths, planes[:, :rows], strict=True):
                checkpoint()
                mask = all_valid(mask, _decode(first, path, open_band, plane))
            with read_array(planes[:, :rows].transpose(1, 2, 0), mask if first.has_mask else None) as read:
                yield read
        else:
            bands = [_like(first, open_band(path)) for path in paths]
            yield partial(_interleaved, bands, [stack.enter_context(band.open()) for band in bands])


def _interleaved(bands: list[Source], reads: list[Read], start: int, stop: int) -> Rows:
    values, masks, _ = zip(*(read(start, stop) for read in reads), strict=True)
    planes = np.stack(list(map(_grey, bands, values, strict=True)), axis=1)
    return Rows(planes.transpose(0, 2, 1), all_valid(*masks) if bands[0].has_mask else None)
