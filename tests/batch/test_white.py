import json
from pathlib import Path

import numpy as np
import pytest
import synthetic
import tifffile
from numpy.testing import assert_allclose
from PIL import Image

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source

WHITE = np.array([20000.0, 36000, 50000])
CARD = (10, 12, 12)


@pytest.fixture
def shot(picture):
    """The counts in shot.tif: the picture under a coloured light, with a grey card in it."""
    balanced = picture / synthetic.camera(31).sum(axis=0)
    balanced[2:18, 4:20] = 0.18
    return save(balanced * WHITE)


def save(counts, name="shot.tif"):
    counts = np.rint(counts.clip(0, 65535)).astype(np.uint16)
    tifffile.imwrite(name, counts, photometric="rgb")
    return counts


def apply(model, inputs="shot.tif", output="out", **options):
    result = fastsr.apply(model, inputs, output, format="tiff", **options)
    assert not result.failed
    return open_source(result.written[0])


def failure(model, **options):
    (message,) = fastsr.apply(model, "shot.tif", "out", **options).failed.values()
    return message


@pytest.mark.parametrize(
    ("options", "known_from"),
    [
        ({"white": "20000, 36000,5e4"}, "numbers"),
        ({"white": WHITE}, "numbers"),
        ({"white": "whites.csv"}, "table"),
        ({"card": "10,12,12"}, "card"),
    ],
)
def test_every_way_to_the_white_gives_the_same_reflectance(trained, shot, options, known_from):
    Path("whites.csv").write_text("picture,1,2,3\nother,1,1,1\nShot.TIF,20000,36000,50000\n")
    cube = apply(trained(), **options)
    assert_allclose(cube.read().values, trained().apply(shot, white=WHITE), atol=1e-6)
    assert_allclose(cube.read().values[10, 12].mean(), 0.18, rtol=0.03)
    recorded = [cube.record[key] for key in ("white", "white_from", "reflectance")]
    assert recorded == ["20000,36000,50000", known_from, "absolute"]


def test_a_colour_alone_gives_reflectance_up_to_one_factor_and_says_so(trained, shot, run):
    trained().save("m.npz")
    command = ("apply", "m.npz", "shot.tif", "-o", "out", "--format", "tiff", "--white-colour", "2,3.6,5")
    assert "White: 0.4,0.72,1 (numbers). The reflectance is up to one factor." in run(*command).stdout
    cube = open_source("out/shot.tif")
    assert cube.record["reflectance"] == "up to one factor"
    assert_allclose(cube.read().values * 65535 / 50000, trained().apply(shot, white=WHITE), atol=1e-5)
    assert (
        json.loads(run(*command, "--force", "--json").stdout)["whites"][str(Path(cube.path).resolve())][
            "white_from"
        ]
        == "numbers"
    )


def test_balanced_is_full_scale(trained, shot):
    found = apply(trained(), white="balanced", scale=60000).read().values
    assert_allclose(found, trained().apply(shot, white=[60000] * 3), atol=1e-6)


def test_a_white_is_in_the_files_encoding(trained):
    np.save("photo.npy", np.full((4, 4, 3), [200, 180, 150], np.uint8))
    cube = apply(trained(), "photo.npy", white=(200, 180, 150), encoding="srgb")
    assert_allclose(cube.read().values.mean(), 1, rtol=0.03)
    assert cube.record["white"] == "200,180,150"


def test_auto_finds_the_colour_of_the_light(trained, paints):
    light = fastsr.simulate(paints, "in", camera=synthetic.camera(31), illuminant="A", scenes="wall0")
    cube = apply(trained(), "in", white="auto")
    assert (cube.record["white_from"], cube.record["reflectance"]) == ("auto", "up to one factor")
    assert_allclose(np.array(cube.record["white"].split(","), float), light.white, atol=0.1)


def test_a_table_of_whites_can_grow_and_a_changed_row_is_noticed(trained, shot):
    save(shot, "next.tif")
    Path("whites.txt").write_text("shot 20000 36000 50000\n")
    result = fastsr.apply(trained(), "*.tif", "out", white="whites.txt")
    assert (len(result.written), "Add a row named next" in next(iter(result.failed.values()))) == (1, True)
    Path("whites.txt").write_text("shot 20000 36000 50000\nnext 21000 36000 50000\n")
    result = fastsr.apply(trained(), "*.tif", "out", white="whites.txt")
    assert (len(result.kept), len(result.written)) == (1, 1)
    Path("whites.txt").write_text("shot 22000 36000 50000\nnext 21000 36000 50000\n")
    assert [
        Path(path).name for path in fastsr.apply(trained(), "*.tif", "out", white="whites.txt").failed
    ] == ["shot.tif"]


def test_a_noisy_white_card_serves(trained, shot):
    shot = shot.astype(float)
    shot[2:18, 4:20] = 0.9 * WHITE * np.random.default_rng(0).normal(1, 0.08, (16, 16, 3))
    save(shot)
    white = apply(trained(), card=CARD, card_reflectance=0.9).record["white"]
    assert_allclose(np.array(white.split(","), float), WHITE, rtol=0.02)


@pytest.mark.parametrize(
    ("part", "gain", "cause"),
    [
        (np.s_[8:11, 10:13], 20, "clipped"),
        (np.s_[2:18, 4:20], 0.2, "in shadow"),
        (np.s_[2:18, 4:20], 0.001, "too dark"),
        (np.s_[2:18, 4:11], 0.7, "not uniform"),
        (np.s_[2:18:2, 4:20], 0.4, "not uniform"),
    ],
)
def test_a_bad_card_is_refused(trained, shot, part, gain, cause):
    shot = shot.astype(float)
    shot[part] *= gain
    save(shot)
    assert cause in failure(trained(), card=CARD)


def test_a_card_must_lie_in_the_picture_and_below_saturation(trained, shot):
    assert "reaches beyond" in failure(trained(), card=(2, 12, 12))
    assert "clipped" in failure(trained(), card=CARD, saturation=8000)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"white": "1,2"}, "each of 3 channels"),
        ({"white": "1,0,2"}, "positive"),
        ({"white": "sunny"}, "neither numbers nor a file"),
        ({"white_colour": "auto"}, "neither numbers nor a file"),
        ({"white": "auto", "card": CARD}, "exclude each other"),
        ({"card": "10,12"}, "a size"),
        ({"card_reflectance": 0.5}, "goes with --card"),
        ({"card": CARD, "card_reflectance": 18}, "such as 0.18"),
    ],
)
def test_a_white_that_makes_no_sense_is_refused(trained, shot, options, cause):
    with pytest.raises(FastsrError, match=cause):
        apply(trained(), **options)


@pytest.mark.parametrize(("format", "bits", "full"), [("tiff", 32, 1), ("png", 16, 65535)])
def test_simulate_records_its_white(paints, format, bits, full):
    options = {"illuminant": "A", "exposure": 0.5, "format": format, "bits": bits, "scenes": "wall0"}
    result = fastsr.simulate(paints, "in", camera=synthetic.camera(31), **options)
    source = open_source(*result.written)
    assert source.white == result.white
    assert source.white[0] < source.white[1] < source.white[2] == pytest.approx(full / 2)


def test_a_model_for_any_light_refuses_without_a_white_and_names_the_ways(trained, shot, run):
    trained(illuminant="any").save("m.npz")
    refusal = run("apply", "m.npz", "shot.tif", "-o", "out", status=1).stderr
    assert all(
        way in refusal for way in ("--white R,G,B", "--card", "--white-colour", "auto", "--illuminant E")
    )
    with pytest.raises(FastsrError, match="records no white"):
        fastsr.apply("m.npz", "shot.tif", "out")
    assert not Path("out").exists()


@pytest.mark.parametrize(("bits", "cube_bits"), [(32, 32), (16, 16)])
def test_a_model_for_any_light_takes_the_white_that_simulate_recorded(trained, paints, shot, bits, cube_bits):
    options = {"camera": synthetic.camera(31), "illuminant": "A", "exposure": 0.5, "bits": bits}
    (picture,) = fastsr.simulate(paints, "in", scenes="wall0", **options).written
    result = fastsr.apply(trained(illuminant="any"), [picture, "shot.tif"], "out", bits=cube_bits)
    cube = open_source(*result.written)
    assert (cube.record["white_from"], cube.record["reflectance"]) == ("picture's record", "absolute")
    truth = synthetic.spectra(1600, 31, 0).reshape(40, 40, 31)
    assert np.mean(np.abs(cube.read().values / cube.scale / truth - 1)) < 0.15
    assert "records no white" in result.failed[str(Path("shot.tif").resolve())]


def test_a_raw_file_gives_its_as_shot_neutral(trained, data):
    result = fastsr.apply(trained(illuminant="any"), data / "formats/colorchart.dng", "out", bands=[550])
    (white,) = result.whites.values()
    assert (white["white_from"], white["reflectance"]) == ("as-shot neutral", "up to one factor")


def test_the_built_in_model_takes_a_photograph(run):
    Image.new("RGB", (16, 8), (118, 118, 118)).save("photo.jpg")
    run("apply", "srgb", "photo.jpg", "-o", "out")
    assert_allclose(open_source("out/photo.zarr").read().values[..., 3:-3], 0.18, rtol=0.15)
