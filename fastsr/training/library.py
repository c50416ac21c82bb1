"""A store for those who have no spectra: the built-in reflectances, from full light to deep shade."""

import numpy as np

from fastsr.optics.reflectances import built_in_reflectances
from fastsr.optics.wavelengths import Wavelengths, parse_wavelengths
from fastsr.store.array_scene import ArrayScene
from fastsr.store.grid import Grid
from fastsr.store.scene import Store
from fastsr.training.split import FOLDS

LOCATION = "the built-in reflectances"
BANDS = "400:700:10"
SCENES = tuple(f"built-in {number + 1}" for number in range(FOLDS))
SHADES = np.exp2(np.linspace(0, -6, 64))


def library_store(resample: Wavelengths | None = None) -> Store:
    """Each reflectance is a row of one scene, so that validation is on materials that a fit never saw."""
    wavelengths = np.sort(parse_wavelengths(BANDS if resample is None else resample, "--resample"))
    reflectances = built_in_reflectances(wavelengths)
    scenes = []
    for number, name in enumerate(SCENES):
        spectra = (reflectances[number::FOLDS, None, :] * SHADES[:, None]).astype(np.float32)
        grid = Grid.of(spectra.shape[:2], len(wavelengths))
        scenes.append(ArrayScene(name=name, grid=grid, spectra=spectra, responses=None))
    return Store(location=LOCATION, scenes=tuple(scenes), wavelengths=wavelengths, quantity="reflectance")
