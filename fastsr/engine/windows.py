"""Pixels with their neighbours, for models that look around: rows that span chunks, and back to a picture."""

import numpy as np

from fastsr.store.scene import Chunk, Scene


def read_rows(scene: Scene, start: int, stop: int) -> Chunk:
    """Those of these whole rows that the scene has, as one chunk that no later read overwrites."""
    rows, columns = scene.shape
    first = max(start, 0) * columns
    end = min(stop, rows) * columns
    pieces = []
    for index in scene.grid.covering(max(start, 0), min(stop, rows)):
        chunk = scene.read(index)
        wanted = slice(max(first - chunk.start, 0), end - chunk.start)
        mask = np.ones(len(chunk.spectra), bool) if chunk.mask is None else chunk.mask
        pieces.append(
            [None if one is None else one[wanted].copy() for one in (chunk.spectra, chunk.responses, mask)]
        )
    spectra, responses, mask = zip(*pieces, strict=True)
    measured = None if responses[0] is None else np.concatenate(responses)
    return Chunk(first, np.concatenate(spectra), measured, np.concatenate(mask))


def as_picture(values: np.ndarray, places: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(rows, columns, depth) float32, from the (pixels, depth) values at these places. The rest is 0."""
    if len(places) == shape[0] * shape[1]:
        return values.astype(np.float32, copy=False).reshape(*shape, -1)
    picture = np.zeros((shape[0] * shape[1], values.shape[1]), np.float32)
    picture[places] = values
    return picture.reshape(*shape, -1)
