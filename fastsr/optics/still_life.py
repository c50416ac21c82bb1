"""Synthetic scenes: painted balls on a table, from measured reflectances and the CIE's daylights."""

import warnings

import numpy as np

from fastsr.optics.lights import load_light

WAVELENGTHS = np.arange(400.0, 701, 10)
SHAPE = (132, 198)
DAYLIGHTS = ("D50", "D55", "D65", "D75")
SUN = np.array([-0.55, -0.45, 0.7])
"""Towards the light: down the rows, along the columns, and out of the picture."""


def measured_paints() -> np.ndarray:
    """(paints, bands): the colour charts and test samples that colour-science ships."""
    with warnings.catch_warnings(action="ignore"):
        from colour import SDS_COLOURCHECKERS
        from colour.quality.datasets import SDS_VS

    charts = [
        SDS_COLOURCHECKERS["BabelColor Average"],
        SDS_COLOURCHECKERS["ColorChecker N Ohta"],
        *SDS_VS.values(),
    ]
    return np.array(
        [np.interp(WAVELENGTHS, one.wavelengths, one.values) for chart in charts for one in chart.values()]
    )


def render(paints: np.ndarray, seed: int) -> np.ndarray:
    """(rows, columns, bands) uint16 radiance. Each colour is a new blend of two paints."""
    random = np.random.default_rng(seed)

    def blend() -> np.ndarray:
        first, second = paints[random.choice(len(paints), 2, replace=False)]
        return (first * (second / first) ** random.uniform(0, 0.35)).astype(np.float32)

    y, x = np.indices(SHAPE, np.float32)
    grey = np.full(len(WAVELENGTHS), 0.35, np.float32)
    cube = (0.55 + 0.4 * y / SHAPE[0])[..., None] * np.where((y < 0.4 * SHAPE[0])[..., None], blend(), grey)
    for row, column in np.ndindex(4, 6):
        radius = random.uniform(11, 16)
        top, left = 33 * np.array([row, column]) + 16 + random.uniform(-4, 4, 2)
        down, along = (y - top) / radius, (x - left) / radius
        shadow = np.hypot(down - 0.3, along - 0.25)
        cube[shadow < 1.2] *= np.clip(shadow[shadow < 1.2] * 1.5 - 0.8, 0.45, 1)[:, None]
        inside = np.hypot(down, along) < 1
        facing = SUN @ [down[inside], along[inside], np.sqrt(1 - np.hypot(down, along)[inside] ** 2)]
        lit = facing.clip(0, 1)[:, None]
        cube[inside] = blend() * (0.2 + 0.8 * lit) + 0.15 * lit**60
    _, light = load_light(DAYLIGHTS[seed % len(DAYLIGHTS)], WAVELENGTHS)
    cube *= random.uniform(0.7, 0.9) * 65535 * light / light.max()
    return cube.clip(0, 65535).astype(np.uint16)
