"""Cubes that some other method made, scored by the rules for models."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.engine.reading import Batch, Part, Reading
from fastsr.errors import FastsrError
from fastsr.evaluation.pixel_errors import Truth
from fastsr.evaluation.scoring import ByMetric, Scoring
from fastsr.io.source import Hints, Read, Source
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.progress import log
from fastsr.store.scene import Scene
from fastsr.threads import checkpoint

OTHER_UNITS = 20
"""Predictions that are this many times too bright or too dim are not a poor estimate, but in other units."""


@dataclass(frozen=True, eq=False)
class Predictions:
    name: str
    sources: dict[str, Source]
    """By the names of their scenes."""
    scale: float | None
    """The value that means 1.0, if the user gave it."""


def _check(source: Source, scene: Scene, wavelengths: np.ndarray, scale: float | None) -> None:
    if source.shape != (shape := (*scene.shape, len(wavelengths))):
        raise FastsrError(
            f"{source.path} is {' x '.join(map(str, source.shape))}, and the scene {scene.name} is "
            f"{' x '.join(map(str, shape))}. Save each prediction with its scene's rows, columns and bands."
        )
    if source.wavelengths is not None and not same_wavelengths(np.sort(source.wavelengths), wavelengths):
        raise FastsrError(
            f"{source.path} has {describe_wavelengths(source.wavelengths)}, and the store "
            f"{describe_wavelengths(wavelengths)}. Ingest the scenes with --resample to match."
        )
    if not (scale or source.scale):
        raise FastsrError(f"{source.path} holds {source.dtype}. Give the value that means 1.0 with --scale.")


def find_cubes(
    folder: Path, scenes: Sequence[Scene], wavelengths: np.ndarray, scale: float | None, variable: str | None
) -> dict[str, Source]:
    """The cube in a folder that bears the name of each scene."""
    from fastsr.io.finding import find_inputs, is_zarr
    from fastsr.io.opening import input_name, open_sources

    wanted = {scene.name.casefold() for scene in scenes}
    candidates = defaultdict(list)
    for path in find_inputs(folder, spectra=True):
        if input_name(path).casefold() in wanted or is_zarr(path):
            for source in open_sources(path, Hints(bands=len(wavelengths), variable=variable, spectra=True)):
                candidates[source.name.casefold()].append(source)
    found = {}
    for scene in scenes:
        matches = candidates[scene.name.casefold()]
        matches = [source for source in matches if source.name == scene.name] or matches
        if not matches:
            raise FastsrError(
                f"{folder} has no prediction of the scene {scene.name}. Name each file after its scene, "
                "or score fewer scenes."
            )
        if len(matches) > 1:
            raise FastsrError(f"{matches[0].path} and {matches[1].path} both predict {scene.name}. Keep one.")
        _check(matches[0], scene, wavelengths, scale)
        found[scene.name] = matches[0]
    for remark in dict.fromkeys(remark for source in found.values() for remark in source.remarks):
        log.info("%s", remark)
    return found


def _estimates(source: Source, read: Read, positions: np.ndarray, scale: float) -> np.ndarray:
    """(pixels, bands), scaled."""
    _, columns, bands = source.shape
    if not len(positions):
        return np.empty((0, bands), np.float32)
    top = int(positions[0]) // columns
    rows = read(top, int(positions[-1]) // columns + 1)
    wanted = positions - top * columns
    values = rows.values.reshape(-1, bands)
    if len(wanted) < len(values):
        values = values[wanted]
    if source.wavelengths is not None and (np.diff(source.wavelengths) < 0).any():
        values = values[:, np.argsort(source.wavelengths)]
    # Leaving such pixels out would reward a method for giving up on the hard ones.
    if not np.isfinite(values).all() or (rows.mask is not None and not rows.mask.ravel()[wanted].all()):
        raise FastsrError(
            f"{source.path} is masked or not finite at pixels where its scene is valid. "
            "Every method is scored on the same pixels: fill them, or mask them in the store too."
        )
    return np.asarray(values if scale == 1 else values / np.float32(scale), np.float32)


def score_file(
    source: Source, scale: float | None, part: Part, reading: Reading, scoring: Scoring
) -> list[ByMetric]:
    """As a pass would, but in one task for the whole scene, since some formats are only decoded whole."""
    tallies: list[list[ByMetric]] = []
    estimated_light = true_light = 0.0
    with source.open() as read:
        for index in range(part.scene.chunks):
            checkpoint()
            chunk = part.scene.read(index)
            # Reading a prediction from a store would overwrite the chunk's buffer.
            batch = Batch(part, reading, index, chunk._replace(spectra=chunk.spectra.copy()))
            truth = Truth(batch, scoring.rules)
            estimates = _estimates(source, read, truth.positions, scale or source.scale or 1.0)
            estimated_light += float(np.abs(estimates[::61]).sum(dtype=np.float64))
            true_light += float(np.abs(truth.spectra[::61] * truth.gain).sum(dtype=np.float64))
            tallies = [scoring.combine([*tallies, [scoring.tally(truth.errors_of(estimates))]])]
    ratio = estimated_light / true_light if estimated_light and true_light else 1.0
    if scale is None and scoring.rules.only is None and not 1 / OTHER_UNITS < ratio < OTHER_UNITS:
        raise FastsrError(
            f"{source.path} is about {ratio:.3g} times as bright as the scene {part.scene.name}, "
            f"whose full scale is {part.scene.scale:g}. Give the value that means 1.0 with --scale."
        )
    return scoring.finish(tallies[0])
