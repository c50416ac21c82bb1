"""Small stores of smooth spectra under uneven light, which a model can learn."""

from functools import partial

import numpy as np

from fastsr.io.source import Source, read_array
from fastsr.store.source_scene import SourceScene
from fastsr.store.writer import open_writer

NM = np.arange(400.0, 701, 20)


def scene(seed, shape=(20, 24), nm=NM):
    """(rows, columns, bands) uint16. A few pixels are black, and a few are so in all but their last bands."""
    random = np.random.default_rng(seed)
    waves = np.cos(np.pi * np.arange(5)[:, None] * np.linspace(0, 1, len(nm)))
    paints = 1 / (1 + np.exp(random.normal(size=(*shape, 5)) * 0.6 ** np.arange(5) @ waves))
    cube = (60000 * paints * random.uniform(0.1, 1, (*shape, 1))).astype(np.uint16)
    cube[0, :2] = cube[1, :5, :-3] = 0
    return cube


def source(name, values, mask=None, **header):
    """(rows, columns, depth) in memory, as a file's reader would give it."""
    reader = partial(read_array, values, mask)
    header |= {"shape": values.shape, "dtype": values.dtype, "has_mask": mask is not None}
    return Source(name=name, path=name, layout="an array", reader=reader, **header)


def add(writer, spectra, responses=None, threads=1):
    scene_writer = writer.prepare(SourceScene.of(spectra, responses), origin=spectra.name)
    stored, _ = scene_writer.write(threads)
    scene_writer.commit(stored)


def save(path, cubes, nm=NM, quantity="radiance", masks=None, scale=65535):
    """Add the cubes, by name, or replace those of the same names."""
    with open_writer(path, nm, list(cubes), quantity=quantity, force=True) as writer:
        for name, cube in cubes.items():
            add(writer, source(name, cube, (masks or {}).get(name), scale=scale))
    return path
