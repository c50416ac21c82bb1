"""How often `apply` names a mistake that spoils a whole picture, on the real data in FASTSR_DATA."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tifffile
from imagecodecs import png_decode

import fastsr
from fastsr.optics import srgb
from fastsr.store.reader import open_store

from . import accuracy, measure
from .measure import QUICK, Figure, benchmark

SPOILED = 0.25
"""The MRAE from the right reading at which a mistake should be named."""
OPTIONS = {
    "swapped channels": "--channel-order",
    "a wrong encoding": "--encoding",
    "a wrong scale": "--scale",
}


class Picture(NamedTuple):
    linear: np.ndarray
    """With 1.0 at full scale."""
    white: dict[str, Any]
    """Keywords for `apply`."""


def _saved(linear: np.ndarray, encoding: str, top: int) -> np.ndarray:
    values = linear.clip(0, 1)
    return np.rint(top * (srgb.encode(values) if encoding == "srgb" else values))


def _versions(linear: np.ndarray, encoding: str) -> Iterator[tuple[str, np.ndarray]]:
    """The right one comes first, with no name."""
    dtype = np.uint8 if encoding == "srgb" else np.uint16
    top = np.iinfo(dtype).max
    right = _saved(linear, encoding, top).astype(dtype)
    yield "", right
    for order in (2, 1, 0), (1, 0, 2):
        yield "swapped channels", right[..., order]
    yield "a wrong encoding", _saved(linear, "linear" if encoding == "srgb" else "srgb", top).astype(dtype)
    for full_scale in 255, 4095:
        yield "a wrong scale", _saved(linear, encoding, full_scale).astype(np.uint16)


def _judge(job: str, model: fastsr.Model, pictures: list[Picture], folder: Path) -> Iterator[Figure]:
    named: dict[str, list[bool]] = {mistake: [] for mistake in OPTIONS}
    refused = 0
    doubted = 0
    for linear, white in pictures[: 1 if QUICK else None]:
        for mistake, values in _versions(linear, model.encoding):
            tifffile.imwrite(folder / "picture.tif", values, photometric="rgb")
            spectra = model.apply(values[::4, ::4], **white)
            stated = {"encoding": "srgb"} if model.encoding == "srgb" and values.itemsize > 1 else {}
            done = fastsr.apply(
                model, folder / "picture.tif", folder / "out", bands="550", force=True, **white, **stated
            )
            said = " ".join([*done.remarks, *done.failed.values()])
            if not mistake:
                right = spectra
                refused += len(done.failed)
                doubted += any(option in said for option in OPTIONS.values())
            elif np.mean(np.abs(spectra / right.clip(1e-9) - 1), where=right > accuracy.FLOOR) >= SPOILED:
                named[mistake].append(OPTIONS[mistake] in said)
    yield Figure(f"{job}: right pictures refused", refused, detail=f"{doubted} of {len(pictures)} doubted")
    for mistake, cases in named.items():
        if cases:
            yield Figure(
                f"{job}: {mistake}", 100 * np.mean(cases), "% named", f"{sum(cases)} of {len(cases)}"
            )


def _rendered(model: fastsr.Model, store: Path) -> list[Picture]:
    pictures = []
    for scene in open_store(store).scenes:
        spectra = np.concatenate([scene.read(index).spectra / scene.scale for index in range(scene.chunks)])
        pictures.append(Picture(model.respond(spectra).reshape(*scene.shape, 3), {}))
    return pictures


def _photographs(data: Path) -> Iterator[Picture]:
    for path in sorted((data / "intel-tau").glob("*.png")):
        about = json.loads(path.with_name(f"{path.stem}_metadata.json").read_text())
        yield Picture(png_decode(path.read_bytes()) / 65535, {"white_colour": about["illuminant_color_raw"]})


@benchmark(None)
def track_mistakes() -> Iterator[Figure]:
    if not os.environ.get("FASTSR_DATA"):
        return
    data = Path(os.environ["FASTSR_DATA"])
    with measure.scratch(1) as folder:
        training, test = accuracy.stores(folder)
        built_in = fastsr.load("srgb")
        yield from _judge("CAVE, the built-in model", built_in, _rendered(built_in, test), folder)
        if QUICK:
            return
        for job, camera in ("sRGB", "srgb"), ("a Nikon", data / "cameras/Nikon_D7000_ssf.csv"):
            model = fastsr.train(training, camera=camera, illuminant="D65")
            yield from _judge(f"CAVE, a model for {job}", model, _rendered(model, test), folder)
        sony = fastsr.train(training, camera=data / "cameras/sr_sonyimx135.mat", channels="2,1,3")
        yield from _judge("INTEL-TAU, a model for any light", sony, list(_photographs(data)), folder)
