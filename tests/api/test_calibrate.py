import html
import json
import re
import shlex
import sys

import numpy as np
import pytest
import tifffile
from browser import assert_every_score_is_in_view
from chart_shots import CAMERA, FILTERS, chart_picture, classic, corners_of, exposed, rms, save_chart
from numpy.testing import assert_allclose
from PIL import Image
from published import NM

import fastsr
from fastsr import FastsrError
from fastsr.optics import srgb
from fastsr.optics.rendering import RGB_SPACES

CURVES = exposed(CAMERA)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def shot():
    picture, centres = chart_picture(classic() @ CURVES, turn=10, tilt=0.03)
    return picture + np.random.default_rng(0).normal(0, 0.002, picture.shape), centres


def calibrated(picture, corners, **keywords):
    np.save("chart.npy", picture)
    return fastsr.calibrate("chart.npy", None, **{"chart": "classic", "corners": corners} | keywords)


def centres_of(patches):
    return [[patch["row"], patch["column"]] for patch in patches]


def words(corners):
    return [f"{row:.1f},{column:.1f}" for row, column in corners]


def test_two_shots_with_frames_make_a_model_that_asks_for_the_same(run):
    other = classic()[::-1] ** 1.3
    for name, spectra in {"chart": classic(), "second": other, "white": np.ones((24, 31))}.items():
        for ending, glass in zip("AB", FILTERS, strict=True):
            picture, centres = chart_picture(spectra @ exposed(CAMERA * glass[:, None]))
            picture = np.full(picture.shape, 0.7) if name == "white" else picture
            falloff = np.linspace(0.7, 1, picture.shape[1])[:, None]
            tifffile.imwrite(f"{name}_{ending}.tif", (500 + 60_000 * falloff * picture).astype(np.uint16))
    tifffile.imwrite("dark.tif", np.full(picture.shape, 500, np.uint16))
    capture = "--stack", "A,B", "--dark", "dark.tif", "--flat", "white_*.tif"
    chart = "--chart", "classic", "--corners", *words(corners_of(centres))
    second = "--verify", "second_A.tif", "second_B.tif", "--verify-chart", save_chart("other.csv", other)
    found = json.loads(run("calibrate", "chart_?.tif", *chart, *capture, *second, "--json").stdout)

    assert_allclose(centres_of(found["patches"]), centres, atol=0.1)
    assert [patch["left_out"] for patch in found["patches"]] == [None] * 24
    assert found["wavelengths"] == NM.tolist()
    assert (
        "--stack A,B and --dark and --flat"
        in run("apply", "model.npz", "chart_A.tif", "-o", "x", status=1).stderr
    )
    run("apply", "model.npz", "second_?.tif", "chart_?.tif", *capture, "-o", "out", "--format", "npy")
    at = tuple(centres.astype(int).T)
    verified = found["verification"]["held_out"]["rms"]["mean"]
    assert verified == pytest.approx(rms(np.load("out/second.npy")[at], other), rel=0.02)
    assert verified < 0.025
    assert found["held_out"]["rms"]["mean"] > 1.2 * rms(np.load("out/chart.npy")[at], classic())


def test_the_model_is_an_ordinary_one(shot, run):
    picture, centres = shot
    calibrated(picture, corners_of(centres), resample="450:650:20").model.save("m.npz")
    model = fastsr.load("m.npz")
    responses = classic() @ CURVES
    spectra = model.apply(responses)
    assert rms(spectra, classic()[:, 5:26:2]) < 0.03
    assert_allclose(model.apply(responses / 2), spectra / 2, atol=1e-3)
    assert_allclose(model.apply(responses / 2, white=CURVES.sum(axis=0) / 2), spectra, atol=0.01)
    low, high = model.interval(responses)
    assert np.mean((low <= classic()[:, 5:26:2]) & (classic()[:, 5:26:2] <= high)) > 0.85
    assert model.apply(np.eye(3)).min() >= 0
    assert "reflectance" in run("info", "m.npz").stdout


@pytest.mark.parametrize(
    ("order", "by_columns", "remark"),
    [
        ([2, 3, 0, 1], False, "upside down"),
        ([1, 0, 3, 2], False, "mirrored"),
        ([0, 3, 2, 1], False, "on its side"),
        ([0, 1, 2, 3], True, "column by column"),
    ],
)
def test_a_chart_in_another_order_is_put_right(shot, caplog, order, by_columns, remark):
    picture, centres = shot
    listed = np.arange(24).reshape(4, 6).ravel("F" if by_columns else "C")
    done = calibrated(picture, corners_of(centres)[order], chart=save_chart("t.csv", classic()[listed]))
    assert_allclose(centres_of(done.patches), centres[listed], atol=0.1)
    assert remark in caplog.text


def test_spoilt_patches_are_named_and_left_out(shot):
    picture, centres = shot[0].copy(), shot[1]

    def part(patch, top=-8, bottom=8):
        row, column = centres[patch].astype(int)
        return picture[row + top : row + bottom, column - 8 : column + 8]

    part(18)[...] = 1
    part(2, bottom=-2)[...] += 0.15
    part(15)[...] *= np.linspace(0.6, 1.2, 16)[:, None]
    part(8)[...] += 0.15
    part(10)[...] = np.nan
    part(5)[8, 8] = 0.9
    done = calibrated(picture, corners_of(centres), saturation=1)
    faults = {
        place: patch["left_out"].split()[0] for place, patch in enumerate(done.patches) if patch["left_out"]
    }
    assert faults == {2: "glare", 8: "unlike", 10: "no", 15: "uneven", 18: "clipped"}
    assert rms(done.model.apply(classic() @ CURVES), classic()) < 0.035
    json.dumps(done.describe(), allow_nan=False)


def test_twelve_bits_are_seen_to_clip_in_a_file_of_sixteen(shot):
    picture, centres = shot
    done = calibrated(np.clip(6000 * picture, 0, 4095).astype(np.uint16), corners_of(centres))
    assert [patch["name"] for patch in done.patches if patch["left_out"] == "clipped"] == ["white 9.5"]


def test_uneven_light_and_a_black_level_are_allowed_for(shot, caplog):
    picture, centres = shot
    light = np.exp(np.linspace(-0.3, 0.3, picture.shape[1]))[:, None]
    for spoilt, black, remark in ((picture * light, 0, "--flat"), (picture + 0.04, 0.04, "--dark")):
        model = calibrated(spoilt, corners_of(centres)).model
        assert rms(model.apply(classic() @ CURVES + black), classic()) < 0.033
        assert remark in caplog.text


def test_any_chart_and_any_channels():
    spectra = np.vstack([classic(), classic()[:11] ** 2])
    curves = np.c_[np.exp(-0.5 * ((NM[:, None] - np.linspace(410, 690, 12)) / 10) ** 2) / 4, np.zeros(31)]
    picture, centres = chart_picture(spectra @ curves, (5, 7), pitch=8)
    done = calibrated(picture, corners_of(centres, 7), chart=save_chart("t.csv", 100 * spectra), grid="5x7")
    assert done.describe()["held_out"]["rms"]["mean"] < 0.01


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"chart": "shuffled.csv"}, "do not fit the spectra of the chart shuffled.csv"),
        ({"corners": "8,8 8,60 40,60 40,8"}, "--corners are the centres"),
        ({"corners": "8,8 8,400 40,400 40,8"}, "8,400 lies outside"),
        ({"corners": "8,8 40,60 8,60 40,8"}, "must go round"),
        ({"corners": "8,8 8,60"}, "four times"),
        ({"grid": "5x5"}, "24 spectra, not the 25"),
        ({"chart": "shuffled.csv", "columns": "2:21", "corners": None, "grid": "4x5"}, "Only a ColorChecker"),
        ({"resample": "400:800:10"}, "not extrapolated"),
        ({"chart": "passport"}, "neither a chart nor a file"),
        ({"verify": "chart.npy"}, "--verify-chart"),
        ({"report": "a.pdf"}, "must end in .html"),
    ],
)
def test_mistakes_are_refused_by_their_cause(shot, keywords, cause):
    save_chart("shuffled.csv", np.random.default_rng(0).permutation(classic()))
    with pytest.raises(FastsrError, match=cause):
        calibrated(shot[0], **{"corners": corners_of(shot[1])} | keywords)


def test_encoded_shots_are_not_taken_for_linear(shot):
    encoded = (65535 * srgb.encode(shot[0].clip(0))).astype(np.uint16)
    with pytest.raises(FastsrError, match="far better with --encoding srgb"):
        calibrated(encoded, corners_of(shot[1]))
    model = calibrated(encoded, corners_of(shot[1]), encoding="srgb").model
    assert rms(model.apply(encoded[tuple(shot[1].astype(int).T)]), classic()) < 0.035


def test_shots_that_are_not_stacked_are_refused(shot):
    for name in ("a_A", "a_B"):
        np.save(name, shot[0])
    with pytest.raises(FastsrError, match=r"2 pictures.*--stack"):
        fastsr.calibrate("a_*.npy", chart="classic")


def test_the_chart_is_found_or_refused(monkeypatch):
    picture, centres = chart_picture(classic() @ CURVES, pitch=30, turn=125, tilt=0.03, size=(300, 300))
    found = calibrated(picture[:, ::-1], None).patches
    assert_allclose(centres_of(found), centres * [1, -1] + [0, 299], atol=1.5)
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(FastsrError, match=r"capture extra.*--corners"):
        calibrated(picture, None)


@pytest.mark.slow
def test_the_report_fits_a_phone_and_its_command_repeats_it(shot, run, tmp_path):
    picture = shot[0].copy()
    picture[tuple(slice(int(middle) - 8, int(middle) + 8) for middle in shot[1][3])] = np.nan
    np.save("<b>.npy", picture)
    verify = "--verify", "<b>.npy", "--verify-chart", "classic"
    corners = "--corners", *words(corners_of(shot[1]))
    run("calibrate", "<b>.npy", "--chart", "classic", *corners, *verify, "--report", "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>" not in page.partition("<body>")[2]
    printed = " ".join(assert_every_score_is_in_view(tmp_path / "r.html"))
    assert "no data" in printed and "The second chart" in printed
    run(*shlex.split(command_in(page))[1:])
    assert (tmp_path / "r.html").read_text(encoding="utf-8").count("<img") == page.count("<img")


def command_in(page):
    return html.unescape(re.sub("<[^>]*>", "", re.search("<pre.*</pre>", page, re.S)[0]))


def save_twelve_bits(name, picture, black=0):
    tifffile.imwrite(name, np.rint(black + 4095 * picture).clip(0, 4095).astype(np.uint16))
    return name


def test_a_model_of_twelve_bits_in_sixteen_asks_for_no_other_scale(shot):
    picture, centres = shot
    chart = save_twelve_bits("chart.tif", 0.8 * picture)
    model = fastsr.calibrate(chart, None, chart="classic", corners=corners_of(centres)).model
    assert fastsr.apply(model, chart, "right").remarks == []
    (remark,) = fastsr.apply(model, chart, "wrong", scale=4095).remarks
    assert "were read with --scale 65535" in remark
    (remark,) = fastsr.apply(model, save_twelve_bits("bright.tif", 1.5 * picture), "bright").remarks
    assert "give --saturation 4095" in remark


def test_clipping_below_full_scale_is_found_before_the_flat_hides_it_and_is_remembered(shot):
    picture, centres = shot
    falloff = np.linspace(1, 0.8, picture.shape[1])[:, None]
    chart = save_twelve_bits("chart.tif", 1.8 * falloff * picture)
    flat = save_twelve_bits("flat.tif", 0.7 * falloff * np.ones(picture.shape))
    done = fastsr.calibrate(chart, "model.npz", chart="classic", corners=corners_of(centres), flat=flat)
    assert done.patches[18]["left_out"] == "clipped"
    clipped = (tifffile.imread(chart) == 4095).any(axis=2).sum()
    assert fastsr.apply("model.npz", chart, "out", flat=flat).saturated == clipped


def test_a_dark_is_refused_where_the_model_has_learned_the_black_level(shot):
    picture, centres = shot
    chart = save_twelve_bits("chart.tif", 0.7 * picture, black=512)
    dark = save_twelve_bits("dark.tif", 0 * picture, black=512)
    model = fastsr.calibrate(chart, None, chart="classic", corners=corners_of(centres)).model
    with pytest.raises(FastsrError, match="made without --dark"):
        fastsr.apply(model, chart, "out", dark=dark)


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_chart_that_is_found_is_called_mirrored_only_if_it_is(shot, caplog, is_mirrored):
    caplog.set_level("INFO", "fastsr")
    calibrated(shot[0][:, ::-1] if is_mirrored else shot[0], None)
    assert ("mirrored" in caplog.text) == is_mirrored


def test_a_photograph_in_another_colour_space_calibrates_and_applies(shot):
    picture, centres = shot
    profile = RGB_SPACES["display-p3"].icc_profile()
    Image.fromarray(srgb.eight_bits(picture)).save("chart.png", icc_profile=profile)
    done = fastsr.calibrate("chart.png", None, chart="classic", corners=corners_of(centres), encoding="srgb")
    spectra = np.load(*fastsr.apply(done.model, "chart.png", "out", format="npy").written)
    assert np.mean(rms(spectra[tuple(np.rint(centres).astype(int).T)], classic())) < 0.05
