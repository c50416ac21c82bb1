"""TIFF pictures and stacks: interleaved, planar or a page for each band, in strips or tiles."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from fastsr.errors import FastsrError
from fastsr.io.axes import array_source, band_axis
from fastsr.io.colour_spaces import in_space
from fastsr.io.facts import escaped
from fastsr.io.file_arrays import Fetch, FileArray, flat_array, from_chunks, loaded_array
from fastsr.io.formats import pictures
from fastsr.io.formats.base import FlatWriter
from fastsr.io.formats.gdal import GDAL_METADATA, GDAL_NODATA, described, gdal_metadata
from fastsr.io.source import NO_HINTS, Hints, Source, check_fits, reading
from fastsr.io.stages import masked_by, upright, with_alpha

BIG_BYTES = 2**32 - 2**25
"""Beyond this a file needs BigTIFF's 64-bit offsets."""
STRIP_BYTES = 1 << 18
_ORIENTATION = 274
_EXIF = 34665
_PROFILE = 34675
_EXTRA = tifffile.EXTRASAMPLE


def open_file(path: Path, hints: Hints = NO_HINTS) -> Source:
    with reading(path, "TIFF"), tifffile.TiffFile(path) as file:
        pages = _pages(file)
        page = pages[0]
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return pictures.open_file(path, hints)
        planes, _, rows, columns, samples = page.shaped
        space = page.photometric.name
        if space == "YCBCR" and page.compression == tifffile.COMPRESSION.JPEG and samples == 3:
            space = "RGB"  # JPEG's decoder converts it, and no other does.
        if space not in ("RGB", "MINISBLACK", "LINEAR_RAW") or page.imagedepth > 1:
            raise FastsrError(
                f"{path} holds {space} values. Save it as RGB, or as grey bands with black at 0."
            )
        planar = samples == 1
        series = file.series[0]
        # Beyond 4 GiB, ImageJ describes only the first page of a stack, and the others follow its values.
        count = series.size // page.size if series.is_truncated else len(pages)
        if count * planes * samples < (file.imagej_metadata or {}).get("images", 0):
            raise EOFError("it ends before its last page")
        if count > 1 and planes * samples > 1:
            raise FastsrError(f"{path} holds {count} pictures in colour. Save each in a file of its own.")
        shape = (count * planes, rows, columns) if planar else (rows, columns, samples)
        axis = 0 if planar else 2
        # tifffile makes pages of an array's first axis, whatever it is.
        if count > 1 and file.is_shaped:
            axis = band_axis(shape, hints.bands)
        source = array_source(_array(path, file, pages, shape), "TIFF", axis)
        orientation = int(page.tags.valueof(_ORIENTATION) or 1)
        if page.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64):
            source = replace(source, scale=2.0**page.bitspersample - 1)
        samples_kept = list(range(source.shape[2]))
        if (alpha := _alpha(source, page, hints)) is not None:
            samples_kept.remove(alpha)
            source = with_alpha(source, samples_kept, alpha, _EXTRA.ASSOCALPHA in page.extrasamples)
        labels = (file.imagej_metadata or {}).get("Labels") or [one.description for one in pages]
        source = described(_with_masks(source, file), page.tags, samples_kept, labels)
        declares = source.shape[2] <= 4 and any(code in page.tags for code in (_PROFILE, _EXIF))
    source = upright(source, orientation)
    if source.shape[2] > 4:
        return source
    return in_space(source, pictures.space_in(path) if declares else None, hints)


def _pages(file: tifffile.TiffFile) -> list[Any]:
    """The pages of the first one's size, which leaves out previews."""
    pages = [page.aspage() for page in file.pages]
    # tifffile only logs a broken chain of pages, which would pass for a stack with fewer bands.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise EOFError("it ends before its last page")
    alike = [page for page in pages if (page.shaped, page.dtype) == (pages[0].shaped, pages[0].dtype)]
    return [page for page in alike if not page.is_mask] or alike


def _alpha(source: Source, page: Any, hints: Hints) -> int | None:
    """Which sample is alpha. Writers call any fourth one so, but a real one is mostly opaque or clear."""
    rows, _, samples = source.shape
    marked = [place for place, kind in enumerate(page.extrasamples) if kind != _EXTRA.UNSPECIFIED]
    if not marked or hints.bands == samples or samples != page.samplesperpixel:
        return None
    alpha = samples - len(page.extrasamples) + marked[0]
    with source.open() as read:
        cover = read(rows // 2, rows // 2 + 16).values[..., alpha]
    # GDAL's alpha is 255 or 32767 where the other bands are floats or signed.
    opaque = np.isin(cover, (0, 255, 32767, source.scale or 0))
    return alpha if opaque.mean() > 0.5 or _EXTRA.ASSOCALPHA in page.extrasamples else None


def _with_masks(source: Source, file: tifffile.TiffFile) -> Source:
    """GDAL keeps a mask in a page of its own, or else in a TIFF beside the picture."""
    path = Path(source.path)
    if (beside := path.with_name(f"{path.name}.msk")).is_file():
        with tifffile.TiffFile(beside) as masks:
            plane = _plane(beside, masks.pages.first, source)
        return replace(masked_by(source, plane), files=(path, beside))
    for page in (page.aspage() for page in file.pages):
        if page.is_mask and not page.is_reduced:
            return masked_by(source, _plane(path, page, source))
    return source


def _read_page(path: Path, index: int) -> np.ndarray:
    return tifffile.imread(path, key=index)


def _plane(path: Path, page: Any, source: Source) -> FileArray:
    if page.shape != source.shape[:2]:
        raise ValueError(f"its mask has the shape {page.shape}")
    return loaded_array(path, page.shape, page.dtype, partial(_read_page, path, page.index))


def _array(path: Path, file: tifffile.TiffFile, pages: list[Any], shape: tuple[int, int, int]) -> FileArray:
    page = pages[0]
    series = file.series[0]
    if series.dataoffset is not None and series.size == math.prod(shape):
        return flat_array(path, series.dataoffset, page.dtype.newbyteorder(file.byteorder), shape)
    piece = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
    chunks = (1, *piece) if page.shaped[4] == 1 else (*piece, shape[2])
    check_fits(path, math.prod(chunks) * page.dtype.itemsize)
    return FileArray(str(path), shape, page.dtype, partial(_open, path, shape, chunks), chunks)


@contextmanager
def _open(path: Path, shape: tuple[int, ...], chunks: tuple[int, ...]) -> Iterator[Fetch]:
    grid = [-(-size // step) for size, step in zip(shape, chunks, strict=True)]
    lock = threading.Lock()
    with tifffile.TiffFile(path) as file:
        pages = _pages(file)

        def decode_segment(index: tuple[int, ...]) -> np.ndarray:
            number, segment = divmod(int(np.ravel_multi_index(index, grid)), math.prod(grid) // len(pages))
            page = pages[number]
            with lock:
                file.filehandle.seek(page.dataoffsets[segment])
                packed = file.filehandle.read(page.databytecounts[segment])
                decode = page.decode
            if len(packed) < page.databytecounts[segment]:
                raise EOFError("it ends early")
            if not packed:  # GDAL leaves out tiles that hold no data.
                return np.full(chunks, page.nodata, page.dtype)
            values = decode(packed, segment, jpegtables=page.jpegtables)[0]
            return values[..., 0] if page.shaped[4] == 1 else values[0]

        yield partial(from_chunks, decode_segment, chunks, pages[0].dtype)


class TiffWriter(FlatWriter):
    """One uncompressed image with a sample for each band, and the metadata that GDAL reads."""

    def create(self) -> None:
        header = self.header
        tags = [(GDAL_METADATA, "s", 0, gdal_metadata(header), True)]
        if header.no_data is not None:
            tags.append((GDAL_NODATA, "s", 0, str(header.no_data), True))
        elif header.dtype.kind == "f":
            tags.append((GDAL_NODATA, "s", 0, "nan", True))
        bands = header.shape[2]
        colour = header.wavelengths is None and bands == 3
        tifffile.imwrite(
            self.path,
            shape=header.shape if bands > 1 else header.shape[:2],
            dtype=header.dtype,
            bigtiff=header.nbytes > BIG_BYTES,
            photometric="rgb" if colour else "minisblack",
            planarconfig="contig" if bands > 1 else None,
            # Unless told, tifffile calls the first extra sample alpha.
            extrasamples=None if colour or bands == 1 else (0,) * (bands - 1),
            rowsperstrip=max(1, STRIP_BYTES // header.row_bytes),
            description=escaped(header.description),
            iccprofile=header.icc_profile,
            metadata=None,
            extratags=tags,
        )
