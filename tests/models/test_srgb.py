import itertools

import colour
import numpy as np
from numpy.testing import assert_allclose

import fastsr
from fastsr.optics import srgb

COLOURS = np.uint8(list(itertools.product(range(0, 256, 15), repeat=3)))


def test_the_built_in_model_is_what_its_command_makes(run, tmp_path):
    """If training has changed: fastsr train --camera srgb -o fastsr/models/srgb.npz --force."""
    run("train", "--camera", "srgb", "-o", tmp_path / "srgb.npz")
    made = fastsr.load(tmp_path / "srgb.npz")
    shipped = fastsr.load("srgb")
    assert (made.settings, made.training["scenes"]) == (shipped.settings, shipped.training["scenes"])
    # Other CPUs round otherwise, and the solver stops anywhere close to its optimum.
    assert np.abs(made.apply(COLOURS) - shipped.apply(COLOURS)).mean() < 0.002


def test_it_recovers_a_colour_chart():
    model = fastsr.load("srgb")
    chart = np.array(
        [one[model.wavelengths] for one in colour.SDS_COLOURCHECKERS["BabelColor Average"].values()]
    )
    pixels = np.rint(255 * srgb.encode(model.respond(chart).clip(0, 1))).astype(np.uint8)
    assert_allclose(np.sqrt(np.mean((model.apply(pixels) - chart) ** 2, axis=1)).mean(), 0, atol=0.04)
