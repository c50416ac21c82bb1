"""The products of a batch: cubes, a few bands, renderings and a camera's pictures, and their defaults."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from fastsr.batch.plan import BatchInput
from fastsr.batch.writing import Product
from fastsr.choices import PICTURE_BITS, RENDERINGS, SPECTRA_BITS, Name, at_most_one, check_choice
from fastsr.errors import FastsrError
from fastsr.io.curves import Channels
from fastsr.io.formats import FORMATS
from fastsr.io.source import Header, usual_scale
from fastsr.models.model import Model
from fastsr.optics import srgb
from fastsr.optics.camera import Camera, load_camera
from fastsr.optics.lights import load_light
from fastsr.optics.rendering import RGB_SPACES, colour_weights, lab
from fastsr.optics.wavelengths import (
    Wavelengths,
    covered,
    describe_wavelengths,
    parse_wavelengths,
    resampling_matrix,
)

SPECTRA_FORMATS = [name for name, format in FORMATS.items() if format.writer_name and name != "png"]
DTYPES: dict[int, np.dtype] = {8: np.dtype("uint8"), 16: np.dtype("uint16"), 32: np.dtype("float32")}
NO_DATA_LEVEL = 65535


def _band_weights(bands: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """(wavelengths, bands): a spectrum's value at each of the bands, interpolated linearly."""
    if not covered(wavelengths, bands).all():
        raise FastsrError(
            f"The model has {describe_wavelengths(wavelengths)}. Give --bands within that range."
        )
    return np.hstack([resampling_matrix(wavelengths, band[None]) for band in bands])


def _in_sixteen_bits(header: Header, model: Model, format: str | None) -> Header:
    brightest = np.asarray(model.range, np.float32)[1:]
    white = np.ones(model.channels) if model.needs_white else None
    peak = np.abs(model.apply(brightest, white=white, scale=1.0, encoding="linear", workers=1)).max() or 1.0
    if format != "npy":  # A power of two that leaves room for two to four times that spectrum.
        scale = 2.0 ** math.floor(math.log2(2**15 / peak))
        return replace(header, dtype=DTYPES[16], scale=scale, no_data=NO_DATA_LEVEL)
    if not 2**-7 < peak < 2**14:  # NumPy's format has no place for a scale.
        raise FastsrError(
            f"This model's spectra reach about {peak:.2g}, which is out of float16's range. "
            "Leave out --bits, or choose a --format that records a scale."
        )
    return replace(header, dtype=np.dtype("float16"))


def _cubes(
    model: Model, bands: np.ndarray, format: str | None, bits: int | None, extras: tuple[str, ...]
) -> Product:
    """The spectra at these ``bands``: zarr by default, and CSV for tables."""
    if format == "png":
        raise FastsrError(
            "--format png cannot hold spectra or their wavelengths. Write them with --format tiff, and draw "
            "them with `fastsr show --bands`. For a colour picture, give --render srgb."
        )
    check_choice("--format of spectra", format, SPECTRA_FORMATS)
    check_choice("--bits of spectra", bits, SPECTRA_BITS)
    header = Header(shape=(1, 1, len(bands)), dtype=DTYPES[32], wavelengths=bands, quantity=model.quantity)
    if bits == 16:
        header = _in_sixteen_bits(header, model, format)
    product = Product(header, format or "zarr", extras=extras)
    return replace(product, of_tables=replace(product, format=format or "csv"))


def _pictures(floats: Product, format: str | None, bits: int | None, usual_bits: int | None) -> Product:
    """The product in a picture's format. ``usual_bits`` serve where the user's choice allows."""
    check_choice("--format of pictures", format, PICTURE_BITS)
    channels = floats.header.shape[2]
    if bits is None and format in (None, "png", "tiff"):
        bits = usual_bits
    chosen = format or ("png" if bits in PICTURE_BITS["png"] and channels == 3 else "tiff")
    check_choice(f"--bits of {chosen}", bits, PICTURE_BITS[chosen])
    if chosen == "png" and channels not in (1, 3):
        raise FastsrError(f"PNG cannot hold {channels} channels. Use --format tiff.")
    header = replace(floats.header, dtype=DTYPES[bits or PICTURE_BITS[chosen][0]])
    of_tables = replace(floats, format="npy" if format == "npy" else "csv")
    return replace(floats, header=header, format=chosen, of_tables=of_tables)


def camera_pictures(
    camera: Camera, quantity: str | None, exposure: float, format: str | None, bits: int | None
) -> Product:
    """By default an sRGB camera gives ordinary photographs, and any other floats, which lose nothing.

    Pictures of reflectance record their white.
    """
    channels = camera.curves.shape[1]
    record = {"seen_by": camera.name, "illuminant": camera.illuminant or ""}
    header = Header(shape=(1, 1, channels), dtype=DTYPES[32], band_names=camera.channel_names, record=record)
    is_srgb = camera.encoding == "srgb"
    product = _pictures(Product(header, "tiff"), format, bits, 8 if is_srgb else None)
    header = product.header
    if quantity != "radiance":
        white = camera.white * exposure * (usual_scale(header.dtype) or 1)
        header = replace(header, white=tuple(white.tolist()))
    if is_srgb and header.dtype.kind != "f":
        return replace(product, header=replace(header, encoding="srgb"), transfer=srgb.encode)
    return replace(product, header=header)


def _renderings(space: str, light: str, format: str | None, bits: int | None) -> Product:
    """8-bit PNG for screens, 16-bit TIFF for ProPhoto, whose steps would show, and floats for the rest."""
    record = {"rendering": space, "illuminant": light}
    header = Header(shape=(1, 1, 3), dtype=DTYPES[32], record=record)
    if space not in RGB_SPACES:
        check_choice(f"--format of --render {space}", format, ("tiff", "npy", "csv"))
        check_choice(f"--bits of --render {space}", bits, (32,))
        if space == "xyz":
            floats = Product(replace(header, band_names=("X", "Y", "Z")), "tiff")
        else:
            floats = Product(replace(header, band_names=("L*", "a*", "b*")), "tiff", lab)
        return _pictures(floats, format, bits, None)
    rgb = RGB_SPACES[space]
    encoding = "srgb" if space == "srgb" else "other"
    header = replace(header, band_names=("R", "G", "B"), encoding=encoding, icc_profile=rgb.icc_profile())
    floats = Product(header, "tiff", rgb.encode)
    if space == "prophoto":
        return _pictures(floats, format or "tiff", bits, 16)
    return _pictures(floats, format, bits, 16 if format == "tiff" else 8)


@dataclass(frozen=True, kw_only=True)
class ProductOptions:
    """The options of ``apply`` that say what it writes."""

    bands: Wavelengths | None
    render: str | None
    camera: Name | np.ndarray | None
    regions: Name | None
    intervals: float | None
    illuminant: Name | None
    channels: Channels | None
    camera_wavelengths: Wavelengths | None
    format: str | None
    bits: int | None

    def _check(self) -> None:
        kinds = {
            "--bands": self.bands,
            "--render": self.render,
            "--camera": self.camera,
            "--regions": self.regions,
        }
        kind, _ = at_most_one(kinds)
        if self.illuminant is not None and kind not in ("--render", "--camera"):
            raise FastsrError(
                "--illuminant is the light for --render and --camera. To allow for the light that a picture "
                "was taken in, give its white, with --white or --card."
            )
        if kind != "--camera" and (self.channels is not None or self.camera_wavelengths is not None):
            raise FastsrError(
                "--channels and --camera-wavelengths describe the curves of --camera. Give that too."
            )
        if self.intervals is not None and kind in ("--render", "--camera"):
            raise FastsrError(
                f"--intervals bounds spectra, and would be far too wide for the colours of {kind}. "
                "Use it for cubes, with --bands or with --regions."
            )
        if kind == "--regions":
            check_choice("--format of --regions", self.format, ("csv",))
            check_choice("--bits of --regions", self.bits, (32,))

    def check_tables(self, inputs: Iterable[BatchInput]) -> None:
        """The colours of a table are a table of floats. Refuse the options that ask for a picture of them."""
        table = next((one for one in inputs if one.is_table), None)
        is_colour = self.render is not None or self.camera is not None
        if table and is_colour and (self.format in ("png", "tiff") or self.bits in (8, 16)):
            raise FastsrError(
                f"{table.label} is a table, and gives a table of floats. Leave out --format and --bits, "
                "or give --format npy."
            )

    def _rendered(self, space: str, model: Model) -> tuple[Product, np.ndarray]:
        check_choice("--render", space, RENDERINGS)
        if model.quantity != "radiance":
            name, power = load_light(self.illuminant or "D65", model.wavelengths)
        elif self.illuminant is None:
            name = ""
            power = None
        else:
            raise FastsrError(
                "This model gives radiance, which holds its light already. Leave out --illuminant."
            )
        product = _renderings(space, name, self.format, self.bits)
        return product, colour_weights(space, model.wavelengths, power)

    def _seen_by_camera(self, model: Model) -> tuple[Product, np.ndarray]:
        camera = load_camera(
            self.camera,
            model.wavelengths,
            quantity=model.quantity,
            channels=self.channels,
            camera_wavelengths=self.camera_wavelengths,
            illuminant=self.illuminant,
        )
        return camera_pictures(camera, model.quantity, 1.0, self.format, self.bits), camera.curves

    def for_model(self, model: Model) -> tuple[Product, np.ndarray | None]:
        """The product, and the (bands, depth) weights from spectra to it, unless it is the spectra."""
        self._check()
        if self.render is not None:
            return self._rendered(self.render, model)
        if self.camera is not None:
            return self._seen_by_camera(model)
        extras: tuple[str, ...] = ("flags",)
        if self.intervals is not None:
            model.check_intervals(self.intervals)
            extras += ("low", "high")
        if self.bands is None:
            return _cubes(model, model.wavelengths, self.format, self.bits, extras), None
        bands = parse_wavelengths(self.bands, "--bands")
        return _cubes(model, bands, self.format, self.bits, extras), _band_weights(bands, model.wavelengths)
