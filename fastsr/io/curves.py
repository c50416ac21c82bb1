"""Curves against wavelength: a camera's sensitivities, or lights."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastsr.choices import words_in
from fastsr.errors import FastsrError
from fastsr.io import suffixes
from fastsr.io.channels import rgb_order
from fastsr.io.source import Hints, reading
from fastsr.io.text import read_text
from fastsr.io.units import STATED_TOLERANCE, look_like_wavelengths, nanometres

Channels = str | Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"?)|//[^\n]*')
_NUMBERED = re.compile(r"(ch(annel)?|c|v|var|col(umn)?|curve)?[ _]?\d", re.IGNORECASE)
_GREEN = (500, 575)
"""The green channel of a colour camera peaks between these, in nm, with blue below and red above."""


class Curves(NamedTuple):
    wavelengths: np.ndarray
    """(points,) in nm, rising."""
    values: np.ndarray
    """(points, curves) float64."""
    names: tuple[str, ...]


class _Found(NamedTuple):
    """Curves as a file has them: perhaps with no wavelengths or names, in any order, and with gaps."""

    wavelengths: np.ndarray | None
    values: np.ndarray
    names: Sequence[str] = ()


def read_curves(path: Path) -> Curves:
    """Read a table, rawtoaces' or dcamprof's JSON, or the arrays of a NumPy, MATLAB or HDF5 file."""
    return _complete(path, _read(path, None, ""), "")


def read_camera(path: Path, channels: Channels | None, wavelengths: np.ndarray | None) -> Curves:
    """A camera's curves, in the order of its pictures' channels. ``wavelengths`` are for a bare array."""
    curves = _read(path, wavelengths, " Or give them as --camera-wavelengths 400:700:10.")
    if channels is None and len(curves.names) == 3 and (rgb := rgb_order(curves.names)):
        channels = [place + 1 for place in rgb]
    picked = curves if channels is None else pick_channels(curves, channels, path.name)
    picked = _complete(path, picked, ", or pick the other curves with --channels")
    if channels is None:
        _check_colour_order(path, picked)
    return picked


def pick_channels(curves: Curves, channels: Channels, camera: str) -> Curves:
    """The curves that ``channels`` lists, by name or by number from 1."""
    words = words_in(channels)
    known = {str(i + 1): i for i in range(len(curves.names))}
    for spell in (str.lower, str):
        names = [spell(channel) for channel in curves.names]
        known |= {channel: i for i, channel in enumerate(names) if names.count(channel) == 1}
    found = [known.get(word, known.get(word.lower(), -1)) for word in words]
    if not found or -1 in found or len(set(found)) < len(found):
        raise FastsrError(
            f"--channels {','.join(words)} does not fit {camera}, with channels {', '.join(curves.names)}. "
            f"Give each at most once, by name or by number from 1 to {len(curves.names)}."
        )
    return Curves(curves.wavelengths, curves.values[:, found], tuple(curves.names[i] for i in found))


def _check_colour_order(path: Path, curves: Curves) -> None:
    """Refuse three curves with no names that are red, green and blue in another order."""
    if len(curves.names) != 3 or not all(map(_NUMBERED.fullmatch, curves.names)):
        return
    visible = curves.wavelengths <= 700
    peaks = curves.wavelengths[np.where(visible[:, None], curves.values, -np.inf).argmax(axis=0)]
    colours = "".join("BGR"[band] for band in np.digitize(peaks, _GREEN))
    if colours != "RGB" and set(colours) == set("RGB"):
        order = ",".join(str(colours.index(colour) + 1) for colour in "RGB")
        raise FastsrError(
            f"The curves in {path} have no names, and peak at {', '.join(f'{nm:.0f}' for nm in peaks)} nm: "
            f"their order is {colours}, and pictures are RGB. Add --channels {order}, "
            f"or --channels 1,2,3 if your responses are {colours} too."
        )


def _complete(path: Path, curves: Curves, other_cure: str) -> Curves:
    for point, curve in np.argwhere(~np.isfinite(curves.values))[:1]:
        empty = np.isnan(curves.values[:, curve]).all()
        where = ": its column is empty" if empty else f" at {curves.wavelengths[point]:g} nm"
        raise FastsrError(
            f"{path} has no value for curve {curves.names[curve]}{where}. Fill it in{other_cure}."
        )
    return curves


def _read(path: Path, given: np.ndarray | None, other_cure: str) -> Curves:
    points = None if given is None else len(given)
    suffix = path.suffix.lower()
    if suffix == ".json":
        found = _from_json(path)
    elif suffix in suffixes.CONTAINERS:
        found = _from_arrays(path, points)
    else:
        found = _from_table(path, points)
    wavelengths = given if found.wavelengths is None else found.wavelengths
    if wavelengths is None or len(np.unique(wavelengths)) < max(len(wavelengths), 2):
        raise FastsrError(
            f"{path} gives no wavelengths for its curves. Put them in the first column, in nm, once each."
            + other_cure
        )
    if given is not None and (
        len(given) != len(found.values)
        or np.abs(np.sort(given) - np.sort(wavelengths)).max() > STATED_TOLERANCE
    ):
        raise FastsrError(
            f"--camera-wavelengths does not fit {path}, whose curves have {len(found.values)} points. "
            "Give a wavelength for each; or leave it out, if the file has its own."
        )
    names = found.names or [""] * found.values.shape[1]
    order = np.argsort(wavelengths)
    return Curves(
        wavelengths[order],
        np.asarray(found.values, np.float64)[order],
        tuple(name or str(place) for place, name in enumerate(names, 1)),
    )


def _from_table(path: Path, points: int | None) -> _Found:
    from fastsr.io.tables.table import read_samples

    samples, _ = read_samples(path, Hints(bands=points, spectra=True))
    if not samples.empty:
        return _Found(samples.wavelengths, samples.values.T, samples.names or ())
    values = list(samples.values)
    names = list(samples.names or ())
    for place, name in samples.empty.items():
        values.insert(place, np.full(samples.values.shape[1], np.nan))
        names.insert(place, name)
    return _Found(samples.wavelengths, np.transpose(values), names)


def _from_json(path: Path) -> _Found:
    kinds = (
        "rawtoaces' JSON, with spectral_data; or dcamprof's, with ssf_bands, red_ssf, green_ssf and blue_ssf"
    )
    with reading(path, kinds):
        document = json.loads(_STRING_OR_COMMENT.sub(r"\1", read_text(path)))  # dcamprof's may have comments.
        if "ssf_bands" in document:
            curves = [document[f"{colour}_ssf"] for colour in ("red", "green", "blue")]
            return _from_dcamprof(document["ssf_bands"], curves, "RGB")
        if "spectrum" in document:
            return _from_dcamprof(document["bands"], [document["spectrum"]], ())
        names = [str(name) for name in document["spectral_data"]["index"]["main"]]
        points = document["spectral_data"]["data"]["main"]
        values = np.array(list(points.values()), np.float64).reshape(len(points), len(names))
        return _Found(nanometres([float(key) for key in points]), values, names)


def _from_dcamprof(bands: list[float], curves: list[Any], names: Sequence[str]) -> _Found:
    """``bands`` lists every wavelength, or else the first, the last and the step."""
    values = np.array(curves, np.float64).reshape(len(curves), -1).T
    if len(bands) == 3 and bands[2] < bands[0] and round((bands[1] - bands[0]) / bands[2]) + 1 == len(values):
        return _Found(nanometres(np.linspace(bands[0], bands[1], len(values))), values, names)
    if len(bands) != len(values):
        raise ValueError(f"its bands do not fit curves of {len(values)} points")
    return _Found(nanometres(bands), values, names)


def _from_arrays(path: Path, points: int | None) -> _Found:
    from fastsr.io.containers import list_arrays, wavelength_lists

    arrays = list_arrays(path)[1]
    listed = wavelength_lists(arrays)
    found: dict[str, _Found] = {}
    bare: dict[str, _Found] = {}
    for name, array in arrays.items():
        if name in listed or len(array.shape) > 2 or max(array.shape, default=0) < 3:
            continue
        values = array.load().reshape(array.shape[0], -1)
        for way in (values.T, values):
            if way.shape[1] > 1 and look_like_wavelengths(way[:, 0].astype(np.float64)):
                found[name] = _Found(nanometres(way[:, 0]), way[:, 1:])
            elif fitting := [nm for nm in listed.values() if len(nm) == len(way)]:
                found[name] = _Found(fitting[0], way)
            elif len(way) == (points if points in values.shape else max(values.shape)):
                bare[name] = _Found(None, way)
    found = found or bare
    if len(found) == 1:
        return found.popitem()[1]
    shapes = {one.values.shape for one in found.values()}
    if len(shapes) == 1 and shapes.pop()[1] == 1:  # A vector for each channel.
        vectors = list(found.values())
        return _Found(vectors[0].wavelengths, np.hstack([one.values for one in vectors]), list(found))
    shown = ", ".join(f"{name} {arrays[name].shape}" for name in found or arrays)
    raise FastsrError(
        f"{path} must hold one array of curves, with wavelengths in its first column or in a variable called "
        f"wavelengths or bands. It holds {shown or 'no numbers'}."
    )
