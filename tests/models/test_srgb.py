import itertools

import colour
import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import fastsr
from fastsr.optics import srgb

COLOURS = np.uint8(list(itertools.product(range(0, 256, 15), repeat=3)))


@pytest.mark.slow
def test_the_built_in_model_is_what_its_command_makes(run, tmp_path):
    """If training has changed: fastsr train --camera srgb -o fastsr/models/srgb.npz --force."""
    run("train", "--camera", "srgb", "-o", tmp_path / "srgb.npz")
    made = fastsr.load(tmp_path / "srgb.npz")
    shipped = fastsr.load("srgb")
    assert (made.settings, made.training["scenes"]) == (shipped.settings, shipped.training["scenes"])
    # Other CPUs round otherwise, and the solver stops anywhere close to its optimum.
    assert np.abs(made.apply(COLOURS) - shipped.apply(COLOURS)).mean() < 0.002
    for ours, theirs in zip(made.interval(COLOURS), shipped.interval(COLOURS), strict=True):
        assert np.abs(ours - theirs).mean() < 0.02 * theirs.mean()


def test_its_spectra_are_plausible_and_have_their_pixels_colours():
    model = fastsr.load("srgb")
    spectra = model.apply(COLOURS)
    assert spectra.min() >= 0 and np.median(spectra.max(axis=1)) < 1
    assert_allclose(model.apply(np.uint8([255, 255, 255]))[3:-3], 1, atol=0.1)
    asked, given = (
        colour.XYZ_to_Lab(colour.sRGB_to_XYZ(linear, apply_cctf_decoding=False))
        for linear in (srgb.decode(COLOURS, 255), model.respond(spectra))
    )
    assert np.median(np.linalg.norm(given - asked, axis=1)) < 2


def test_it_recovers_a_chart_that_it_never_saw():
    model = fastsr.load("srgb")
    chart = np.array([one[model.wavelengths] for one in colour.SDS_COLOURCHECKERS["PMC"].values()])
    pixels = np.rint(255 * srgb.encode(model.respond(chart).clip(0, 1))).astype(np.uint8)
    assert_allclose(np.sqrt(np.mean((model.apply(pixels) - chart) ** 2, axis=1)).mean(), 0, atol=0.04)


@pytest.mark.parametrize("name", ["grey.png", "grey.jfif", "grey.gif"])
def test_a_black_and_white_photograph_is_taken_for_grey(tmp_path, name):
    Image.fromarray(np.full((16, 16), 128, np.uint8)).save(tmp_path / name)
    (written,) = fastsr.apply("srgb", tmp_path, tmp_path / "out", format="npy").written
    np.testing.assert_allclose(np.load(written)[3, 4], fastsr.load("srgb").apply(np.uint8([128] * 3)), 1e-5)
