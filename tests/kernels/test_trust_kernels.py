import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from fastsr.models.trust.error_table import ErrorTable
from fastsr.models.trust.palette import ColourAxes, Places


@pytest.mark.parametrize("channels", [1, 3, 7])
def test_places_are_projections_of_the_roots_of_the_shares(channels):
    random = np.random.default_rng(channels)
    count = max(channels - 1, 2)
    axes = ColourAxes(
        random.uniform(0.5, 2, channels), random.normal(size=(count, channels)), random.random(count)
    )
    mixing = np.eye(channels) + random.normal(0, 0.1, (channels, channels))
    responses = random.uniform(0.05, 1, (205, channels))

    terms = np.maximum(responses @ mixing * axes.balance, 0)
    brightness = terms.sum(axis=1)
    along = np.sqrt(terms / brightness[:, None] + 0.02) @ axes.axes.T - axes.origin
    expected = [along[:, 0], along[:, 1], (along[:, 2:] ** 2).sum(axis=1), brightness]
    np.testing.assert_allclose(axes.places(responses, mixing), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("bands", [1, 8, 31])
def test_an_interval_is_a_quantile_times_the_interpolated_table_times_a_size(bands):
    random = np.random.default_rng(bands)
    table = random.uniform(0.05, 1, (4, 3, 2, bands))
    errors = ErrorTable(table, 0.01, 1.0, 0.3, np.array([0.5]), np.zeros((2, 1, bands)))
    u, v, distance, brightness = random.uniform(0, 1.2, (4, 100)).astype(np.float32)
    spectra = random.uniform(-0.05, 0.8, (100, bands)).astype(np.float32)
    multipliers = random.uniform(0.5, 3, (2, bands)) * [[-1], [1]]

    grid = (np.linspace(0.25, 0.75, 4), np.linspace(0.25, 0.75, 3), np.log([0.01, 1]))
    points = np.stack([u.clip(0.25, 0.75), v.clip(0.25, 0.75), np.log(brightness.clip(0.0101, 1))], axis=1)
    sizes = (abs(spectra) + np.maximum(abs(spectra).mean(axis=1, keepdims=True), 0.3)) / 2
    expected = spectra + multipliers[:, None] * RegularGridInterpolator(grid, table)(points) * sizes
    found = errors.around(spectra, Places(u, v, distance, np.maximum(brightness, 0.0101)), multipliers)
    np.testing.assert_allclose(found, np.maximum(expected, 0), atol=1e-5)
