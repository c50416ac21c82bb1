"""The files that the tutorial's three users bring, made from simulated spectra."""

from pathlib import Path

import imagecodecs
import numpy as np
import scipy.io
import synthetic
import tifffile
from chart_shots import CAMERA, FILTERS, NM, chart_picture, classic, exposed, save_chart

from fastsr.optics.reflectances import built_in_reflectances


def painting(seed=0):
    """(96, 128, bands): squares of built-in reflectances."""
    paints = np.random.default_rng(seed).permutation(built_in_reflectances(NM))[:48]
    return paints.reshape(6, 8, -1).repeat(16, axis=0).repeat(16, axis=1)


def save_photos():
    Path("photos").mkdir()
    for seed in range(2):
        encoded = (painting(seed) @ (CAMERA / CAMERA.sum(axis=0))).clip(0, 1) ** (1 / 2.2)
        Path(f"photos/IMG_{seed}.JPG").write_bytes(imagecodecs.jpeg8_encode(np.uint8(255 * encoded)))
    Path("photos/IMG_2.MOV").write_bytes(bytes(64))


def save_shots():
    """Two charts and a painting through two filters, unevenly lit, with dark and flat frames."""
    Path("shots").mkdir()
    random = np.random.default_rng(0)
    second = synthetic.spectra(24, len(NM), seed=1) ** 0.5
    save_chart("second-chart.csv", second)
    subjects = {"chart": chart_picture(classic())[0], "check": chart_picture(second)[0]}
    size = subjects["chart"].shape
    subjects["painting"] = np.pad(painting(), [(24, 24), (32, 32), (0, 0)], "edge")
    subjects["flat"] = np.full(size, 0.9)
    subjects["dark"] = np.zeros(size)
    light = np.linspace(0.8, 1, size[1])[:, None]
    for ending, glass in zip("AB", FILTERS, strict=True):
        for name, cube in subjects.items():
            shot = 0.02 + light * (cube @ exposed(CAMERA * glass[:, None]))
            shot += random.normal(0, 0.001, shot.shape)
            tifffile.imwrite(f"shots/{name}_{ending}.tif", np.uint16(65535 * shot), photometric="rgb")


def save_cubes():
    Path("cubes").mkdir()
    for seed in range(4):
        cube = synthetic.scene(24, len(NM), seed) / 65535
        scipy.io.savemat(f"cubes/scene{seed}.mat", {"cube": cube, "bands": NM})
