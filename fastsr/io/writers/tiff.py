"""TIFF: one uncompressed image with a sample for each band, and the metadata that GDAL reads."""

import io
from functools import lru_cache

import tifffile

from fastsr.io.formats.tiff import GDAL_METADATA, GDAL_NODATA
from fastsr.io.writers.flat import FramedCanvas

BIG_BYTES = 2**32 - 2**25
"""Beyond this a file needs BigTIFF's 64-bit offsets."""
STRIP_BYTES = 1 << 18


@lru_cache(8)
def _gdal_metadata(wavelengths: tuple[float, ...], scale: float | None) -> str:
    items = io.StringIO()
    for band, nm in enumerate(wavelengths):
        for name, more, value in (
            ("DESCRIPTION", ' role="description"', f"{nm:.10g} nm"),
            ("wavelength", "", f"{nm:.10g}"),
            ("wavelength_units", "", "Nanometers"),
            ("CENTRAL_WAVELENGTH_UM", ' domain="IMAGERY"', f"{nm / 1000:.10g}"),
            *([("SCALE", ' role="scale"', 1 / scale), ("OFFSET", ' role="offset"', 0)] if scale else []),
        ):
            items.write(f'<Item name="{name}" sample="{band}"{more}>{value}</Item>')
    return f"<GDALMetadata>{items.getvalue()}</GDALMetadata>"


class TiffCanvas(FramedCanvas):
    suffixes = (".tif",)

    def lay_out(self) -> list[tuple[int, int]]:
        sheet, tags = self.sheet, []
        if sheet.wavelengths is not None:
            tags.append(
                (GDAL_METADATA, "s", 0, _gdal_metadata(tuple(sheet.wavelengths.tolist()), sheet.scale), True)
            )
            tags.append((GDAL_NODATA, "s", 0, "nan" if sheet.scale is None else str(sheet.no_data), True))
        bands = sheet.shape[2]
        colour = sheet.wavelengths is None and bands == 3
        with tifffile.TiffWriter(self.paths[0], bigtiff=sheet.nbytes > BIG_BYTES) as file:
            place = file.write(
                shape=sheet.shape if bands > 1 else sheet.shape[:2],
                dtype=sheet.dtype,
                photometric="rgb" if colour else "minisblack",
                planarconfig="contig" if bands > 1 else None,
                # Unless told, tifffile calls the first extra sample alpha.
                extrasamples=None if colour or bands == 1 else (0,) * (bands - 1),
                rowsperstrip=max(1, STRIP_BYTES // sheet.row_bytes),
                description=sheet.source,
                metadata=None,
                extratags=tags,
                returnoffset=True,
            )
        assert place is not None
        return [place]
