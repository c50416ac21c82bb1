import warnings

import numpy as np
import pytest

from fastsr.optics.colour_difference import Light, colour_difference

with warnings.catch_warnings(action="ignore"):
    import colour

WHITE = np.array([1 / 3, 1 / 3])
"""The chromaticity of XYZ = (1, 1, 1)."""


def oracle(first, second):
    return colour.delta_E(colour.XYZ_to_Lab(first, WHITE), colour.XYZ_to_Lab(second, WHITE), "CIE 2000")


@pytest.mark.parametrize("distance", [1e-3, 0.05, 1])
def test_it_matches_colour_science(distance):
    """Far pairs have hues that wrap around 0, or are nearly opposite. Some XYZ is dark or negative."""
    random = np.random.default_rng(0)
    first = random.uniform(0, 1.05, (5003, 3)) ** 2
    second = first + distance * random.uniform(-0.5, 0.5, first.shape)
    np.testing.assert_allclose(colour_difference(first.T, second.T), oracle(first, second), atol=1e-6)


def test_greys_have_no_hue():
    first = np.array([[0.0, 0, 0], [0.2, 0.2, 0.2], [0.2, 0.2, 0.2], [1, 1, 1], [0.3, 0.2, 0.7]])
    second = np.array([[0.0, 0, 0], [0.5, 0.5, 0.5], [0.2, 0.3, 0.1], [0, 0, 0], [0.3, 0.2, 0.7]])
    np.testing.assert_allclose(colour_difference(first.T, second.T), oracle(first, second), atol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("ours", "theirs"), [("D65", "D65"), ("F2", "FL2")])
@pytest.mark.parametrize(
    ("observer", "curves"),
    [("cie1931", "CIE 1931 2 Degree Standard Observer"), ("cie1964", "CIE 1964 10 Degree Standard Observer")],
)
def test_lights_give_the_xyz_of_colour_science(ours, theirs, observer, curves):
    shape = colour.SpectralShape(380, 780, 5)
    patches = [one.copy().align(shape) for one in colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"].values()]
    xyz = np.array(
        [
            colour.sd_to_XYZ(
                one,
                colour.MSDS_CMFS[curves].copy().align(shape),
                colour.SDS_ILLUMINANTS[theirs].copy().align(shape),
                method="Integration",
            )
            for one in (colour.sd_ones(shape), *patches)
        ]
    )
    found = np.array([one.values for one in patches]) @ Light.of(ours, observer, shape.wavelengths).weights.T
    np.testing.assert_allclose(found, xyz[1:] / xyz[0], rtol=1e-4)
