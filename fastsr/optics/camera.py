"""A camera at a store's wavelengths: the matrix S in ``responses = spectra @ S``."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.curves import Channels, Curves, pick_channels, read_camera
from fastsr.optics import cie
from fastsr.optics.adaptation import Adaptation
from fastsr.optics.lights import ANY, FLAT, NEGLIGIBLE, load_light
from fastsr.optics.srgb import XYZ_TO_SRGB
from fastsr.optics.wavelengths import (
    Wavelengths,
    covered,
    describe_wavelengths,
    parse_wavelengths,
    resampling_matrix,
)
from fastsr.progress import log

BUILT_IN = (*cie.OBSERVERS, "srgb")


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    curves: np.ndarray
    """(bands, channels) float64, the illuminant included, divided by the largest column sum."""
    encoding: str = "linear"
    """How this camera's pictures are encoded: ``linear`` or ``srgb``."""
    channel_names: tuple[str, ...] = ()
    illuminant: str | None = None
    """The light's name. None, ``E`` and ``any`` leave the curves as they are."""
    unlit: np.ndarray | None = None
    """The curves without the light, where that changed them."""
    adaptation: Adaptation | None = None
    """For the light ``any``: what takes responses under any lamp to those of ``curves``."""

    @property
    def white(self) -> np.ndarray:
        """(channels,): the responses to a perfect white."""
        return self.curves.sum(axis=0)

    @property
    def sensitivities(self) -> np.ndarray:
        """(bands, channels): the curves with no light in them."""
        if self.unlit is not None:
            return self.unlit
        if self.illuminant not in (None, FLAT, ANY):
            raise FastsrError(
                f"This model's curves were saved with the light {self.illuminant} in them, so it cannot be "
                "put under another. Train it again."
            )
        return self.curves

    def under(self, name: str, power: np.ndarray) -> Camera:
        """This camera with a light of (bands,) power in place of its own, exposed so that white just fits."""
        curves = self.sensitivities * power[:, None]
        white = curves.sum(axis=0)
        if white.max() <= 0:
            raise FastsrError(f"The camera {self.name} sees nothing under the light {name}.")
        unlit = None if name == FLAT else self.sensitivities
        return replace(self, curves=curves / white.max(), illuminant=name, unlit=unlit, adaptation=None)

    def under_any_light(self, wavelengths: np.ndarray) -> Camera:
        """This camera under the flat light, with the means to take other lights' responses there."""
        flat = self.under(FLAT, np.ones(len(wavelengths)))
        if flat.white.min() <= 0:
            raise FastsrError(
                f"A white gives no positive response in every channel of {self.name}, so it cannot tell one "
                "light from another. Give --illuminant E, or the light's name."
            )
        return replace(flat, illuminant=ANY, adaptation=Adaptation.for_camera(flat.curves, wavelengths))


def load_camera(
    camera: str | os.PathLike[str] | np.ndarray | None,
    wavelengths: np.ndarray,
    *,
    quantity: str | None = None,
    channels: Channels | None = None,
    camera_wavelengths: Wavelengths | None = None,
    illuminant: str | os.PathLike[str] | None = None,
) -> Camera:
    """A built-in camera (None is cie1964), a file of curves, or (bands, channels) curves at ``wavelengths``.

    ``channels`` picks and orders the curves, by name or by number from 1. ``quantity`` is what the spectra
    are: ``srgb`` lights reflectance with D65 unless ``illuminant`` says otherwise.
    """
    wavelengths = np.asarray(wavelengths, np.float64)
    camera = "cie1964" if camera is None else camera
    srgb = isinstance(camera, str) and camera.lower() == "srgb"
    points = (
        None if camera_wavelengths is None else parse_wavelengths(camera_wavelengths, "--camera-wavelengths")
    )
    if points is not None and isinstance(camera, str) and camera.lower() in BUILT_IN:
        raise FastsrError(
            f"--camera-wavelengths is for a file of curves, and {camera} is built in. Leave it out."
        )
    if not isinstance(camera, str | os.PathLike):
        name = "custom"
        own = _from_array(camera, wavelengths if points is None else points)
    elif isinstance(camera, str) and camera.lower() in BUILT_IN:
        name = camera.lower()
        xyz = cie.observer("cie1931" if srgb else name, wavelengths)
        own = Curves(wavelengths, xyz @ XYZ_TO_SRGB.T if srgb else xyz, tuple("RGB" if srgb else "XYZ"))
    elif Path(camera).is_file():
        name = Path(camera).name
        own = read_camera(Path(camera), channels, points)
        channels = None
    else:
        raise FastsrError(
            f"{camera} is neither a camera nor a file. Choose {', '.join(BUILT_IN)}, or a file of curves."
        )
    own = own if channels is None else pick_channels(own, channels, name)
    curves = own.values if own.wavelengths is wavelengths else _at_bands(own, wavelengths, name)

    if illuminant is not None and quantity == "radiance":
        raise FastsrError("The spectra are radiance, which holds its light already. Leave out --illuminant.")
    if srgb and illuminant is None and quantity == "reflectance":
        illuminant = "D65"
    if srgb and illuminant is None and quantity is None:
        log.info("Taking the spectra for radiance. If they are reflectance, add --illuminant D65.")

    brightest = curves.sum(axis=0).max()
    blind = [channel for channel, curve in zip(own.names, curves.T, strict=True) if not curve.any()]
    if blind or brightest <= 0:
        raise FastsrError(
            f"The camera {name} sees nothing at {describe_wavelengths(wavelengths)} in channel "
            f"{', '.join(blind or own.names)}. Give other curves with --camera, or pick some with --channels."
        )
    loaded = Camera(name, curves / brightest, "srgb" if srgb else "linear", own.names)
    if illuminant is None:
        return loaded
    lit = loaded.under(*load_light(illuminant, wavelengths, curves))
    if srgb and lit.illuminant == "D65" and lit.white.min() > 0.8:
        # A grid that is coarse or cuts off the observer's tails would leave D65 slightly off white.
        return replace(lit, curves=lit.curves / lit.white)
    return lit


def _from_array(camera: np.ndarray, wavelengths: np.ndarray) -> Curves:
    values = np.array(camera, np.float64)
    if (
        values.ndim != 2
        or len(values) != len(wavelengths)
        or not values.size
        or not np.isfinite(values).all()
    ):
        raise FastsrError(
            f"A camera's curves must be finite, with the shape ({len(wavelengths)} bands, channels); "
            f"these have the shape {values.shape}."
        )
    return Curves(wavelengths, values, tuple(str(i + 1) for i in range(values.shape[1])))


def _at_bands(curves: Curves, wavelengths: np.ndarray, name: str) -> np.ndarray:
    """Resample a file's curves, refusing those that cannot describe the camera at these bands."""
    grid = curves.wavelengths
    size = np.abs(curves.values)
    spans = f"span {grid[0]:g} to {grid[-1]:g} nm, and the spectra {describe_wavelengths(wavelengths)}"
    beyond = wavelengths[~covered(grid, wavelengths)]
    for end, missing in ((0, beyond < grid[0]), (-1, beyond > grid[-1])):
        if missing.any() and size[end].max() > NEGLIGIBLE * size.max():
            raise FastsrError(
                f"The curves in {name} {spans}. The camera is still sensitive at {grid[end]:g} nm, and "
                "curves are not extrapolated. Give longer ones, or ingest with --resample within them."
            )
    margin = np.ptp(wavelengths) / max(len(wavelengths) - 1, 1) / 2
    inside = covered(np.array([wavelengths.min() - margin, wavelengths.max() + margin]), grid)
    area = size * np.gradient(grid)[:, None]
    outside = area[~inside].sum(axis=0) / np.maximum(area.sum(axis=0), np.finfo(float).tiny)
    shares = ", ".join(
        f"{s:.0%} of channel {c}" for c, s in zip(curves.names, outside, strict=True) if s > 0.1
    )
    problem = f"The curves in {name} {spans}: {shares} lies outside the spectra."
    if outside.max() > 0.5:
        raise FastsrError(
            f"{problem} Pick from {','.join(curves.names)} with --channels, or train on wider spectra."
        )
    if shares:
        log.warning("%s Real pictures will hold light that training never saw.", problem)
    return resampling_matrix(grid, wavelengths).T @ curves.values
