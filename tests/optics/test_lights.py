import colour
import numpy as np
import pytest
from numpy.testing import assert_allclose
from published import NM

from fastsr import FastsrError
from fastsr.optics import cie
from fastsr.optics.camera import load_camera
from fastsr.optics.lights import TEST_LIGHTS, load_light, load_lights
from fastsr.optics.reflectances import built_in_reflectances, reflectance_collections

FINE = np.arange(380.0, 781, 5)
CURVES = np.exp(-(((NM[:, None] - [600, 540, 460]) / 30) ** 2))


def test_lights_match_colour_science():
    for name, power in load_lights(TEST_LIGHTS, FINE).items():
        assert_allclose(power, colour.SDS_ILLUMINANTS[name][FINE], atol=1e-6)
    lamps = cie.table("lamps")
    for name, power in zip(lamps.names, lamps.values.T, strict=True):
        if name[1:].isdigit():
            daylight = colour.temperature.CCT_to_xy_CIE_D(100 * int(name[1:]))
            theirs = colour.sd_CIE_illuminant_D_series(daylight)[FINE]
        else:
            theirs = (colour.SDS_LIGHT_SOURCES.get(name) or colour.SDS_ILLUMINANTS[name])[FINE]
        assert_allclose(power, theirs.clip(0) / theirs.max(), atol=6e-5)
    planck = colour.sd_blackbody(3200, colour.SpectralShape(380, 780, 5)).values
    assert_allclose(load_light("3200k", FINE[::-1])[1], planck[::-1] / planck.max(), rtol=1e-6)


def test_a_list_mixes_names_temperatures_and_files(tmp_path):
    np.savetxt(tmp_path / "named.csv", np.c_[NM, CURVES[:, :2]], delimiter=",", header="nm,desk,hall")
    np.savetxt(tmp_path / "bare.txt", np.c_[NM, CURVES[:, :2]])
    np.savetxt(tmp_path / "one, warm.txt", np.c_[NM, CURVES[:, 0]])
    lights = load_lights(f"a, F2,5000 K,{tmp_path / 'named.csv'},{tmp_path / 'bare.txt'}", NM)
    assert list(lights) == ["A", "F2", "5000K", "desk", "hall", "bare 1", "bare 2"]
    assert_allclose(lights["hall"], CURVES[:, 1])
    assert list(load_lights(str(tmp_path / "one, warm.txt"), NM)) == ["one, warm.txt"]
    with pytest.raises(FastsrError, match="2 curves"):
        load_light(tmp_path / "bare.txt", NM)


@pytest.mark.parametrize(
    ("names", "cause"), [("D66", "5000K"), ("50K", "1000K"), ("A,a", "Two lights"), (",", "No light")]
)
def test_mistakes_are_named(names, cause):
    with pytest.raises(FastsrError, match=cause):
        load_lights(names, NM)


def test_a_light_must_be_known_wherever_the_camera_sees():
    infrared = NM + 250
    with pytest.raises(FastsrError, match="380 to 780 nm"):
        load_camera(CURVES, infrared, illuminant="D65")
    assert_allclose(
        load_camera(CURVES, infrared, illuminant="E").curves, load_camera(CURVES, infrared).curves
    )


def test_a_camera_changes_one_light_for_another():
    moved = load_camera(CURVES, NM, illuminant="FL11").under(*load_light("A", NM))
    expected = CURVES * load_light("A", NM)[1][:, None]
    assert_allclose(moved.curves, expected / expected.sum(axis=0).max())
    assert (moved.illuminant, moved.white.max()) == ("A", pytest.approx(1))


def test_built_in_reflectances_are_not_extrapolated():
    library = built_in_reflectances(NM)
    assert library.shape == (289, 31) and library.min() >= 0 and library.max() < 1.1
    assert [len(one) for one in reflectance_collections(NM)] == [99, 190, 39]
    with pytest.raises(FastsrError, match="380 to 780"):
        built_in_reflectances(NM + 100)


def test_real_lamps(data):
    path = data / "lamps/IESTM30_15_Sspds.dat"
    table = np.loadtxt(path, delimiter=",")
    assert_allclose(list(load_lights(path, table[:, 0]).values()), table[:, 1:].T.clip(0), atol=1e-12)
