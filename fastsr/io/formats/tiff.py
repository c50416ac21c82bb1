"""TIFF pictures and stacks: interleaved, planar or a page for each band, in strips or tiles."""

import html
import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import tifffile

from fastsr.errors import FastsrError
from fastsr.io.axes import array_source, band_axis
from fastsr.io.file_arrays import Fetch, FileArray, flat_array, from_chunks
from fastsr.io.formats import pictures
from fastsr.io.formats.base import FlatWriter, escaped, facts_of, with_facts
from fastsr.io.formats.pictures import likely_encoding, upright, with_alpha
from fastsr.io.source import NO_HINTS, Header, Hints, Source, check_fits, reading
from fastsr.io.stages import calibrated, ignoring
from fastsr.io.units import nanometres, unit_in, wavelengths_in_names

GDAL_METADATA, GDAL_NODATA = 42112, 42113
BIG_BYTES = 2**32 - 2**25
"""Beyond this a file needs BigTIFF's 64-bit offsets."""
STRIP_BYTES = 1 << 18
_ORIENTATION, _PROFILE = 274, 34675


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
        planar, series = samples == 1, file.series[0]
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
        tags = {
            code: page.tags.valueof(code) for code in (_ORIENTATION, _PROFILE, GDAL_METADATA, GDAL_NODATA)
        }
        labels = (file.imagej_metadata or {}).get("Labels") or [one.description for one in pages]
        if page.dtype.kind == "u" and page.bitspersample not in (8, 16, 32, 64):
            source = replace(source, scale=2.0**page.bitspersample - 1)
        source = _described(source, tags[GDAL_METADATA] or "", labels, tags[GDAL_NODATA])

    bands = source.shape[2]
    if bands <= 4:
        encoding = pictures.open_file(path).encoding if tags[_PROFILE] else likely_encoding(source.dtype)
        source = replace(source, encoding=encoding)
    if sum(page.extrasamples[-1:]) > 0 and bands in (2, 4) and hints.bands != bands and _is_alpha(source):
        source = with_alpha(source, list(range(bands - 1)), bands - 1)
    return upright(source, int(tags[_ORIENTATION] or 1))


def _pages(file: tifffile.TiffFile) -> list[Any]:
    """The pages of the first one's size, which leaves out previews."""
    pages = [page.aspage() for page in file.pages]
    # tifffile only logs a broken chain of pages, which would pass for a stack with fewer bands.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise EOFError("it ends before its last page")
    return [page for page in pages if (page.shaped, page.dtype) == (pages[0].shaped, pages[0].dtype)]


def _is_alpha(source: Source) -> bool:
    """Writers call any fourth channel alpha. A real one is mostly opaque or clear."""
    with source.open() as read:
        last = read(source.shape[0] // 2, source.shape[0] // 2 + 16).values[..., -1]
    return bool(np.mean((last == 0) | (last == source.scale)) > 0.5)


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
    grid, lock = [-(-size // step) for size, step in zip(shape, chunks, strict=True)], threading.Lock()
    with tifffile.TiffFile(path) as file:
        pages = _pages(file)

        def decode_segment(index: tuple[int, ...]) -> np.ndarray:
            number, segment = divmod(int(np.ravel_multi_index(index, grid)), math.prod(grid) // len(pages))
            page = pages[number]
            with lock:
                file.filehandle.seek(page.dataoffsets[segment])
                packed, decode = file.filehandle.read(page.databytecounts[segment]), page.decode
            if len(packed) < page.databytecounts[segment]:
                raise EOFError("it ends early")
            if not packed:  # GDAL leaves out tiles that hold no data.
                return np.full(chunks, page.nodata, page.dtype)
            values = decode(packed, segment, jpegtables=page.jpegtables)[0]
            return values[..., 0] if page.shaped[4] == 1 else values[0]

        yield partial(from_chunks, decode_segment, chunks, pages[0].dtype)


def _described(source: Source, gdal: str, labels: list[str], no_data: str | None) -> Source:
    """Add the wavelengths, scale and missing value that GDAL's metadata or the pages' labels give."""
    items: dict[str, dict[int, str]] = defaultdict(dict)
    facts = {}
    for item in ElementTree.fromstring(gdal or "<GDALMetadata/>"):
        name, text = item.get("name", ""), html.unescape(item.text or "")
        if "sample" in item.attrib:
            items[name.lower()][int(item.attrib["sample"])] = text
        else:
            facts[name] = unquote(text)
    bands = source.shape[2]
    lists = {
        name: [values[i] for i in sorted(values)] for name, values in items.items() if len(values) == bands
    }
    named = wavelengths_in_names(lists.get("description", labels))
    wavelengths = named[1] if named and len(named[0]) == bands else None
    if "wavelength" in lists:
        unit = unit_in(lists.get("wavelength_units", [""])[0])
        wavelengths = nanometres(np.array(lists["wavelength"], float), unit)
    elif wavelengths is None and "central_wavelength_um" in lists:
        wavelengths = nanometres(np.array(lists["central_wavelength_um"], float), 1e3)
    # GDAL writes neither for a band whose scale is 1 and whose offset is 0.
    gain, offset = (
        np.array([items[name].get(band, usual) for band in range(bands)], float)
        for name, usual in (("scale", 1), ("offset", 0))
    )
    source = ignoring(replace(source, wavelengths=wavelengths), None if no_data is None else float(no_data))
    return with_facts(calibrated(source, gain, offset), facts)


def _gdal_metadata(header: Header) -> str:
    root = ElementTree.Element("GDALMetadata")

    def add(name: str, text: object, **place: str) -> None:
        # GDAL escapes the text once more than XML does.
        ElementTree.SubElement(root, "Item", {"name": name, **place}).text = html.escape(
            str(text), quote=False
        )

    for key, text in facts_of(header).items():
        add(key, escaped(text))
    for band in range(header.shape[2]):
        sample = str(band)
        if header.wavelengths is not None:
            nm = header.wavelengths[band]
            add("DESCRIPTION", f"{nm:.10g} nm", sample=sample, role="description")
            add("wavelength", f"{nm:.10g}", sample=sample)
            add("wavelength_units", "Nanometers", sample=sample)
            add("CENTRAL_WAVELENGTH_UM", f"{nm / 1000:.10g}", sample=sample, domain="IMAGERY")
        elif header.band_names:
            add("DESCRIPTION", escaped(header.band_names[band]), sample=sample, role="description")
        if header.scale is not None:
            add("SCALE", 1 / header.scale, sample=sample, role="scale")
            add("OFFSET", 0, sample=sample, role="offset")
    return ElementTree.tostring(root).decode()


class TiffWriter(FlatWriter):
    """One uncompressed image with a sample for each band, and the metadata that GDAL reads."""

    def create(self) -> None:
        header = self.header
        tags = [(GDAL_METADATA, "s", 0, _gdal_metadata(header), True)]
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
