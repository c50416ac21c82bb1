"""What a batch writes of each pixel's spectrum, in which format, and at what depth."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastsr.choices import PICTURE_BITS, SPECTRA_BITS, check_choice
from fastsr.errors import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.scratch import scratch
from fastsr.io.source import Header
from fastsr.kernels.outputs import quantise
from fastsr.models.model import Model
from fastsr.optics import srgb
from fastsr.optics.camera import Camera

SPECTRA_FORMATS = [name for name, format in FORMATS.items() if format.writer_name and name != "png"]
DTYPES: dict[int, np.dtype] = {8: np.dtype("uint8"), 16: np.dtype("uint16"), 32: np.dtype("float32")}
NO_DATA_LEVEL = 65535


@dataclass(frozen=True)
class Product:
    header: Header
    """Of one pixel."""
    format: str
    transfer: Callable[[np.ndarray], np.ndarray] | None = None
    """From linear values to those that are stored, where these differ."""
    of_tables: "Product | None" = None
    """What tables give, where that differs."""

    def suited(self, to_table: bool) -> "Product":
        return self.of_tables if to_table and self.of_tables else self

    def header_for(self, source: Header, **facts: Any) -> Header:
        return replace(
            self.header,
            shape=(*source.shape[:2], self.header.shape[2]),
            is_table=source.is_table,
            sample_names=source.sample_names,
            map_info=source.map_info,
            **facts,
        )

    def pack(self, linear: np.ndarray, slot: str = "packed") -> tuple[np.ndarray, int]:
        """Float32 values as they are stored, in the scratch ``slot``, and how many had to be clipped."""
        dtype = self.header.dtype
        values = self.transfer(linear) if self.transfer else linear
        if dtype.kind == "f":
            return values.astype(dtype, copy=False), 0
        levels = scratch(slot, values.shape, dtype)
        no_data = self.header.no_data or 0
        top = no_data - 1 if no_data else np.iinfo(dtype).max
        return levels, quantise(values.ravel(), float(self.header.scale or top), top, no_data, levels.ravel())


def _in_sixteen_bits(header: Header, model: Model, format: str | None) -> Header:
    brightest = np.asarray(model.range, np.float32)[1:]
    peak = np.abs(model.apply(brightest, scale=1.0, encoding="linear", workers=1)).max() or 1.0
    if format != "npy":  # A power of two that leaves room for two to four times that spectrum.
        scale = 2.0 ** math.floor(math.log2(2**15 / peak))
        return replace(header, dtype=DTYPES[16], scale=scale, no_data=NO_DATA_LEVEL)
    if not 2**-7 < peak < 2**14:  # NumPy's format has no place for a scale.
        raise FastsrError(
            f"This model's spectra reach about {peak:.2g}, which is out of float16's range. "
            "Leave out --bits, or choose a --format that records a scale."
        )
    return replace(header, dtype=np.dtype("float16"))


def cubes(model: Model, format: str | None, bits: int | None) -> Product:
    """The spectra themselves: zarr by default, and CSV for tables."""
    check_choice("--format", format, SPECTRA_FORMATS)
    check_choice("--bits", bits, SPECTRA_BITS)
    nm = model.wavelengths
    header = Header(shape=(1, 1, len(nm)), dtype=DTYPES[32], wavelengths=nm, quantity=model.quantity)
    if bits == 16:
        header = _in_sixteen_bits(header, model, format)
    return Product(header, format or "zarr", of_tables=Product(header, format or "csv"))


def camera_pictures(camera: Camera, format: str | None, bits: int | None) -> Product:
    """By default an sRGB camera gives ordinary photographs, and any other floats, which lose nothing."""
    check_choice("--format", format, PICTURE_BITS)
    channels = camera.curves.shape[1]
    if bits is None and camera.encoding == "srgb" and format in (None, "png", "tiff"):
        bits = 8
    format = format or ("png" if bits in PICTURE_BITS["png"] and channels == 3 else "tiff")
    check_choice(f"--bits of {format}", bits, PICTURE_BITS[format])
    if format == "png" and channels not in (1, 3):
        raise FastsrError(f"PNG cannot hold the {channels} channels of {camera.name}. Use --format tiff.")
    dtype = DTYPES[bits or PICTURE_BITS[format][0]]
    floats = Header(shape=(1, 1, channels), dtype=DTYPES[32], band_names=camera.channel_names)
    of_tables = Product(floats, "npy" if format == "npy" else "csv")
    if camera.encoding == "srgb" and dtype.kind != "f":
        return Product(replace(floats, dtype=dtype, encoding="srgb"), format, srgb.encode, of_tables)
    return Product(replace(floats, dtype=dtype), format, of_tables=of_tables)
