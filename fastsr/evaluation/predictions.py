"""Cubes that some other method made, scored by the rules for models."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastsr.engine.reading import Batch, Part, Reading
from fastsr.engine.scores import Rules, Tallies, Truth, combine_tallies
from fastsr.errors import FastsrError
from fastsr.evaluation.results import SceneScore
from fastsr.evaluation.summary import summarise
from fastsr.io.source import Read, Source
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store.scene import Scene
from fastsr.threads import checkpoint

OTHER_UNITS = 20
"""Predictions that are this many times too bright or too dim are not a poor estimate, but in other units."""


class Predictions(NamedTuple):
    name: str
    rasters: dict[str, Source]
    """By the names of their scenes."""
    scale: float | None
    """The value that means 1.0, if the user gave it."""


def check_prediction(raster: Source, scene: Scene, wavelengths: np.ndarray, scale: float | None) -> None:
    if raster.shape != (*scene.shape, len(wavelengths)):
        theirs, ours = (
            " x ".join(map(str, shape)) for shape in (raster.shape, (*scene.shape, len(wavelengths)))
        )
        raise FastsrError(
            f"{raster.path} is {theirs}, and the scene {scene.name} is {ours}. "
            "Save each prediction with its scene's rows, columns and bands."
        )
    if raster.wavelengths is not None and not same_wavelengths(np.sort(raster.wavelengths), wavelengths):
        raise FastsrError(
            f"{raster.path} has {describe_wavelengths(raster.wavelengths)}, and the store "
            f"{describe_wavelengths(wavelengths)}. Ingest the scenes with --resample to match."
        )
    if not (scale or raster.scale):
        raise FastsrError(f"{raster.path} holds {raster.dtype}. Give the value that means 1.0 with --scale.")


def _estimates(raster: Source, read: Read, positions: np.ndarray, scale: float) -> np.ndarray:
    """(pixels, bands), scaled."""
    _, columns, bands = raster.shape
    if not len(positions):
        return np.empty((0, bands), np.float32)
    top = int(positions[0]) // columns
    values, mask, _ = read(top, int(positions[-1]) // columns + 1)
    rows, values = positions - top * columns, values.reshape(-1, bands)
    values = values if len(rows) == len(values) else values[rows]
    if raster.wavelengths is not None and (np.diff(raster.wavelengths) < 0).any():
        values = values[:, np.argsort(raster.wavelengths)]
    # Leaving such pixels out would reward a method for giving up on the hard ones.
    if not np.isfinite(values).all() or (mask is not None and not mask.ravel()[rows].all()):
        raise FastsrError(
            f"{raster.path} is masked or not finite at pixels where its scene is valid. "
            "Every method is scored on the same pixels: fill them, or mask them in the store too."
        )
    return np.asarray(values if scale == 1 else values / np.float32(scale), np.float32)


def score_file(raster: Source, scale: float | None, part: Part, reading: Reading, rules: Rules) -> SceneScore:
    """One task for the whole scene, because some formats can only be decoded whole."""
    tallies, light = list[Tallies](), np.zeros(2)
    with raster.open() as read:
        for index in range(part.scene.chunks):
            checkpoint()
            batch = Batch(part, reading, index, part.scene.read(index))
            # Reading a prediction from a store would overwrite the chunk's buffer.
            pixels = batch.pixels._replace(spectra=batch.pixels.spectra.copy())
            truth = Truth(pixels, batch.positions, rules)
            estimates = _estimates(raster, read, batch.positions, scale or raster.scale or 1.0)
            light += np.abs(estimates[::61]).sum(), np.abs(truth.spectra[::61] * truth.gain).sum()
            tallies = [
                combine_tallies([*tallies, (truth.known, truth.score(estimates.__getitem__))], part.scene)
            ]
    if scale is None and light.all() and not 1 / OTHER_UNITS < (ratio := light[0] / light[1]) < OTHER_UNITS:
        raise FastsrError(
            f"{raster.path} is about {ratio:.3g} times as bright as the scene {part.scene.name}, "
            f"whose full scale is {part.scene.scale:g}. Give the value that means 1.0 with --scale."
        )
    (score,) = summarise(rules, reading.floor_of(part.scene), tallies[0])
    return replace(score, seconds=None)
