import json

import numpy as np
import pytest
from PIL import Image

import fastsr
from fastsr import FastsrError

NM = np.arange(400, 701, 10)
BANDS = ("--wavelengths", "400:700:10")


@pytest.fixture
def cube(tmp_path):
    """Stripes of white, 18% grey, red and blue, with one pixel that is not finite."""
    stripes = np.array([np.ones(31), np.full(31, 0.18), NM > 600, NM < 490], np.float32)
    values = stripes.repeat(10, axis=0)[None].repeat(20, axis=0)
    values[0, 0, 3] = np.nan
    np.save(tmp_path / "$x^$.npy", values)
    return tmp_path / "$x^$.npy"


@pytest.mark.parametrize("step", [1, 2])
def test_a_preview_has_the_right_colours(tmp_path, cube, run, monkeypatch, step):
    monkeypatch.setattr("fastsr.batch.preview.PREVIEW_SIDE", 40 // step)
    run("show", cube, "-o", tmp_path / "p.png", *BANDS)
    pixels = np.asarray(Image.open(tmp_path / "p.png")).astype(int)
    white, grey, red, blue = pixels[3, 2 :: 10 // step]
    assert pixels.shape == (20 // step, 40 // step, 3)
    assert np.ptp(white) == np.ptp(grey) == 0
    assert grey[0] / white[0] == pytest.approx(118 / 255, abs=0.02)
    assert red[0] > 3 * red[1:].max() and blue[2] > 2 * blue[:2].max()


def test_spectra_at_points(tmp_path, cube, run):
    printed = run("show", cube, "--at", "5,25", "--at", "1, 12", *BANDS).stdout
    assert printed.startswith("wavelength (nm),row 5 column 25,row 1 column 12\n")
    table = np.loadtxt(printed.splitlines(), delimiter=",", skiprows=1)
    np.testing.assert_allclose(table.T, [NM, NM > 600, np.full(31, 0.18)], rtol=1e-6)
    run("show", cube, "--at", "5,25", "--at", "1,12", "-o", tmp_path / "p.csv", *BANDS)
    assert (tmp_path / "p.csv").read_text(encoding="utf-8") == printed
    assert json.loads(run("show", cube, "--at", "0,0", "--json").stdout)["spectra"]["row 0 column 0"][
        2:4
    ] == [1, None]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bands": "452,650"}, ["450 nm", "650 nm"]),
        ({"at": [(5, 25)]}, ["row 5 column 25", "wavelength (nm)"]),
    ],
)
def test_figures_are_labelled(tmp_path, cube, options, words):
    fastsr.show(cube, tmp_path / "p.svg", wavelengths=NM, **options)
    assert all(word in (tmp_path / "p.svg").read_text() for word in [*words, "$x^$"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--wavelengths"),
        ({"at": ["20,0"]}, "0,0 to 19,39"),
        ({"at": ["middle"]}, "ROW,COLUMN"),
        ({"bands": "900", "wavelengths": NM}, "400:700:10"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(tmp_path, cube, options, cause):
    with pytest.raises(FastsrError, match=cause):
        fastsr.show(cube, tmp_path / "p.png", **options)
    assert list(tmp_path.iterdir()) == [cube]


@pytest.mark.parametrize("at", [(5, 25), np.array([5, 25]), [(5, 25)], np.array([[5, 25]]), "5,25"])
def test_one_point_needs_no_list(cube, at):
    assert fastsr.show(cube, at=at).spectra == {"row 5 column 25": (NM > 600).tolist()}


def test_a_scene_is_picked_from_a_store(small_store, small_cubes):
    (spectrum,) = fastsr.show(small_store, scene="b1", at=(2, 3)).spectra.values()
    np.testing.assert_allclose(spectrum, small_cubes["b1"][2, 3] / 65535, rtol=1e-6)


def test_a_picture_is_replaced_only_by_force(tmp_path, cube, run):
    (tmp_path / "p.png").write_text("mine")
    assert "--force" in run("show", cube, "-o", tmp_path / "p.png", *BANDS, status=1).stderr
    assert (tmp_path / "p.png").read_text() == "mine"


def test_a_variable_and_a_scene_exclude_each_other():
    with pytest.raises(fastsr.FastsrError, match="exclude each other"):
        fastsr.show("cube.npy", at=(0, 0), variable="one", scene="other")
