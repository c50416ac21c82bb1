"""Lights at a store's wavelengths: the CIE's illuminants, black bodies, real lamps and users' files."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fastsr.choices import Name, words_in
from fastsr.errors import FastsrError
from fastsr.io.curves import Curves, read_curves
from fastsr.optics import cie
from fastsr.optics.wavelengths import covered, describe_wavelengths, resampling_matrix

ANY = "any"
"""In place of a light's name: whichever light a picture's white says it was."""
FLAT = "E"
TEST_LIGHTS = ("A", "D50", "D65", "FL2", "FL11", "LED-B2", "LED-B4", "HP3")
"""Tungsten, two daylights, two kinds of fluorescent tube, a warm and a cool LED, and a metal halide lamp."""
NEGLIGIBLE = 0.05
"""A curve below this share of its peak may be taken for zero, where something is not known."""
KELVINS = (1000, 100_000)
_SECOND_RADIATION_CONSTANT = 1.4388e7
"""In nm K."""
_BLACK_BODIES = 1e6 / np.arange(50, 551, 25)
"""From 20,000 K down to a candle's 1,800, in even steps of colour."""
_DARK_CHANNEL = 0.01


def load_lights(
    names: Name | Sequence[Name], wavelengths: np.ndarray, camera_curves: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Each light's (bands,) relative power, from a list such as ``A,FL2,5000K,lamps.csv``.

    A file holds a curve for each of its lamps. Power is averaged over each band, so that the lines of a
    fluorescent lamp are not missed, and is zero outside the light's table (380 to 780 nm for the CIE's).
    A light is refused if the (bands, channels) ``camera_curves`` see beyond that.
    """
    if isinstance(names, str | os.PathLike):
        names = [names] if Path(names).is_file() else words_in(str(names))
    lights: dict[str, np.ndarray] = {}
    for name in filter(None, names):
        curves = _curves(name, wavelengths)
        if camera_curves is not None and not _covers(curves, wavelengths, camera_curves):
            raise FastsrError(
                f"The light {name} is known from {curves.wavelengths[0]:g} to {curves.wavelengths[-1]:g} nm, "
                "and the camera sees beyond that. Give a file that covers the camera's range, "
                "or a black body, such as 3000K."
            )
        for label, power in zip(curves.names, _at_bands(curves, wavelengths), strict=True):
            if not power.any():
                raise FastsrError(f"The light {label} has no power at {describe_wavelengths(wavelengths)}.")
            if label in lights:
                raise FastsrError(f"Two lights are called {label}. Give each once, with a name of its own.")
            lights[label] = power
    if not lights:
        raise FastsrError("No light is named. Give a list, such as A,FL2,5000K,lamps.csv.")
    return lights


def load_light(
    name: Name, wavelengths: np.ndarray, camera_curves: np.ndarray | None = None
) -> tuple[str, np.ndarray]:
    """The name and power of one light, as ``load_lights`` gives them."""
    lights = load_lights([name], wavelengths, camera_curves)
    if len(lights) > 1:
        raise FastsrError(f"{name} holds {len(lights)} curves. An illuminant's file must hold one.")
    return lights.popitem()


def black_body(kelvins: float, wavelengths: np.ndarray) -> np.ndarray:
    """(bands,) power by Planck's law, with a peak of 1."""
    power = wavelengths**-5.0 / np.expm1(_SECOND_RADIATION_CONSTANT / (wavelengths * kelvins))
    return power / power.max()


def lamp_family(camera_curves: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """(lamps, bands): the lights that a camera of unlit (bands, channels) curves is likely to meet.

    They are black bodies, daylights, and fluorescent, discharge and LED lamps. One that is not known over the
    camera's range is left out, and so is one that leaves a channel nearly dark.
    """
    tables = [cie.table("illuminants"), cie.table("lamps")]
    lamps = [_at_bands(table, wavelengths) for table in tables if _covers(table, wavelengths, camera_curves)]
    family = np.vstack([*lamps, *(black_body(kelvins, wavelengths) for kelvins in _BLACK_BODIES)])
    power_seen = family @ camera_curves / np.abs(camera_curves).sum(axis=0)
    return family[power_seen.min(axis=1) > _DARK_CHANNEL * power_seen.max(axis=1)]


def lamp_whites(camera_curves: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """(lamps, channels): the white under each lamp of the family, with 1 in its brightest channel."""
    whites = lamp_family(camera_curves, wavelengths) @ camera_curves
    return whites / whites.max(axis=1, keepdims=True)


def _curves(name: Name, wavelengths: np.ndarray) -> Curves:
    """A light, or a file's lights, on a grid of their own."""
    label = str(name).upper().replace(" ", "")
    if label == FLAT:
        return Curves(np.sort(wavelengths), np.full((len(wavelengths), 1), 100.0), (label,))
    illuminants = cie.table("illuminants")
    if (key := label.replace("FL", "F")) in illuminants.names:
        return Curves(
            illuminants.wavelengths, illuminants.values[:, [illuminants.names.index(key)]], (label,)
        )
    if re.fullmatch(r"\d+(\.\d*)?K", label):
        kelvins = float(label.removesuffix("K"))
        if not KELVINS[0] <= kelvins <= KELVINS[1]:
            raise FastsrError(f"A black body must be from {KELVINS[0]}K to {KELVINS[1]}K, not {name}.")
        grid = np.sort(wavelengths).astype(np.float64)
        return Curves(grid, black_body(kelvins, grid)[:, None], (label,))
    if not Path(name).is_file():
        raise FastsrError(
            f"{name} is neither an illuminant nor a file. Choose from {', '.join(illuminants.names)}; "
            "or give a black body's temperature, such as 5000K, or a table of wavelengths and power."
        )
    return _from_file(Path(name))


def _from_file(path: Path) -> Curves:
    grid, values, names = read_curves(path)
    if len(names) == 1:
        return Curves(grid, values, (path.name,))
    return Curves(grid, values, tuple(f"{path.stem} {name}" if name.isdigit() else name for name in names))


def _covers(lights: Curves, wavelengths: np.ndarray, camera_curves: np.ndarray) -> bool:
    sensitivity = np.abs(camera_curves)
    beyond = sensitivity[~covered(lights.wavelengths, wavelengths)]
    return bool(beyond.max(initial=0) <= NEGLIGIBLE * sensitivity.max())


def _at_bands(lights: Curves, wavelengths: np.ndarray) -> np.ndarray:
    """(lights, bands). A spectrometer's noise below zero is no light."""
    return np.maximum(lights.values.T @ resampling_matrix(lights.wavelengths, wavelengths), 0)
