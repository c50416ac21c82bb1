"""Small stores of smooth spectra under uneven light, which a model can learn."""

import numpy as np

from fastsr.store.writing import open_writer

NM = np.arange(400.0, 701, 20)


def scene(seed, shape=(20, 24), nm=NM):
    """(rows, columns, bands) uint16. A few pixels are black, and a few are so in all but their last bands."""
    random = np.random.default_rng(seed)
    waves = np.cos(np.pi * np.arange(5)[:, None] * np.linspace(0, 1, len(nm)))
    paints = 1 / (1 + np.exp(random.normal(size=(*shape, 5)) * 0.6 ** np.arange(5) @ waves))
    cube = (60000 * paints * random.uniform(0.1, 1, (*shape, 1))).astype(np.uint16)
    cube[0, :2] = cube[1, :5, :-3] = 0
    return cube


def save(path, cubes, nm=NM, quantity="radiance", masks=None, scale=65535):
    """Add the cubes, by name, or replace those of the same names."""
    with open_writer(path, nm, list(cubes), quantity=quantity, force=True) as writer:
        for name, cube in cubes.items():
            mask = (masks or {}).get(name)
            draft = writer.draft(name, cube.shape[:2], cube.dtype, scale=scale, masked=mask is not None)
            draft.commit([draft.write(0, cube, mask=mask)])
    return path
