from types import SimpleNamespace

import numpy as np
import pytest

from fastsr.store.levels import histogram, levels, merge
from fastsr.store.scene import Chunk

SCENE = SimpleNamespace(scale=8.0, response_scale=2.0)


@pytest.mark.parametrize(
    ("dtype", "error"), [("uint8", 1e-12), ("uint16", 1e-12), ("float32", 5e-4), ("float64", 5e-4)]
)
@pytest.mark.parametrize("pixels", [30, 9000])
@pytest.mark.parametrize("power", [1, 7])
def test_levels_match_numpy(dtype, error, pixels, power):
    rng = np.random.default_rng(0)
    spectra = (rng.random((pixels, 7)) ** power * 250).astype(dtype)
    responses, mask = rng.random((pixels, 3)), rng.random(pixels) < 0.9
    responses[3, 1], spectra[~mask] = np.inf, 255
    if spectra.dtype.kind == "f":
        spectra[5, 0], spectra[6, 0], spectra[7, 0] = np.nan, -np.inf, -3
    valid = mask & np.isfinite(spectra).all(axis=1) & np.isfinite(responses).all(axis=1)
    parts = zip(*(np.array_split(array, 3) for array in (spectra, responses, mask)), strict=True)
    found = levels(merge([histogram(Chunk(0, *part)) for part in parts]), SCENE)
    values = spectra[valid].astype(float) / 8
    assert found.floor == pytest.approx(
        min(np.percentile(values, 99.9) / 1000, np.median(values) / 10), rel=error
    )
    assert (found.peak, found.response_peak) == (values.max(), responses[valid].max() / 2)


def test_a_scene_with_no_valid_pixel_has_levels_of_zero():
    empty = histogram(Chunk(0, np.full((4, 3), np.nan)))
    found = levels(merge([empty, empty]), SCENE)
    assert (found.floor, found.peak, found.response_peak) == (0, 0, None)
