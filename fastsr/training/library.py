"""A store for those who have no spectra: the built-in reflectances, from full light to deep shade."""

import numpy as np

from fastsr.optics.reflectances import reflectance_collections
from fastsr.optics.wavelengths import Wavelengths, resampled_bands
from fastsr.store.array_scene import ArrayScene
from fastsr.store.grid import Grid
from fastsr.store.scene import Store
from fastsr.training.split import FOLDS

LOCATION = "the built-in reflectances"
SCENES = tuple(f"built-in {number + 1}" for number in range(FOLDS))
STOPS = 4
"""From full light to the deepest shade. Six did 1% worse on CAVE, and more on saturated paints."""
SHADES = 64
CIE_SHADES = 16
"""The CIE's samples were picked for their variety. At full weight they cost 1 to 6% on other collections."""
STRAY_LIGHT = 0.01
"""The most white light, from gloss and glare, that is added to a pixel. Real scenes have no purer colours."""


def library_store(resample: Wavelengths | None = None) -> Store:
    """Each reflectance is in one scene, so that validation is on materials that a fit never saw."""
    wavelengths = resampled_bands(resample)
    collections = reflectance_collections(wavelengths)
    usual = np.vstack([collections.rawtoaces, collections.charts])
    random = np.random.default_rng(0)
    scenes = []
    for number, name in enumerate(SCENES):
        share = slice(number, None, FOLDS)
        spectra = np.vstack([_shaded(usual[share], SHADES), _shaded(collections.cie_224[share], CIE_SHADES)])
        spectra += random.uniform(0, STRAY_LIGHT, (len(spectra), 1))
        column = spectra[:, None].astype(np.float32)
        grid = Grid.of(column.shape[:2], len(wavelengths))
        scenes.append(ArrayScene(name=name, grid=grid, spectra=column, responses=None))
    return Store(location=LOCATION, scenes=tuple(scenes), wavelengths=wavelengths, quantity="reflectance")


def _shaded(reflectances: np.ndarray, shades: int) -> np.ndarray:
    """(samples * shades, bands)."""
    levels = np.exp2(np.linspace(0, -STOPS, shades))
    return (reflectances[:, None, :] * levels[:, None]).reshape(-1, reflectances.shape[1])
