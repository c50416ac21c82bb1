"""Declared colour spaces and raw files, against colour-science and LibRaw."""

import struct
import sys
import zlib

import colour
import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

FOR_SRGB = Hints(srgb=True)
LEVELS = np.random.default_rng(0).integers(0, 65535, (16, 16, 3)).astype(np.uint16)
PHOTO = (LEVELS >> 8).astype(np.uint8)
ADOBE, P3 = "Adobe RGB (1998)", "Display P3"


def as_srgb(values, name):
    space = colour.RGB_COLOURSPACES[name]
    return colour.RGB_to_RGB(
        space.cctf_decoding(values), space, "sRGB", chromatic_adaptation_transform="Bradford"
    )


def profile_of(name):
    space = colour.RGB_COLOURSPACES[name]
    return imagecodecs.cms_profile(
        "rgb",
        whitepoint=(*space.whitepoint, 1),
        primaries=np.c_[space.primaries, np.ones(3)].ravel().tolist(),
        transferfunction=space.cctf_decoding(np.linspace(0, 1, 1024)).astype("f4"),
    )


def save_png(path, values, *chunks):
    png = imagecodecs.png_encode(values)
    whole = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks]
    path.write_bytes(png[:33] + b"".join(whole) + png[33:])


def save_exif_adobe(path):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: 0xFFFF, 0xA005: {1: "R03"}})
    Image.fromarray(PHOTO).save(path, exif=exif)


def chrm(*chromaticities):
    return b"cHRM" + struct.pack(">8I", *(round(1e5 * value) for value in chromaticities))


def gama(exponent):
    return b"gAMA" + struct.pack(">I", round(1e5 / exponent))


DECLARED = {
    "icc.jpg": (P3, lambda p: Image.fromarray(PHOTO).save(p, icc_profile=profile_of(P3))),
    "icc.tif": ("ProPhoto RGB", lambda p: tifffile.imwrite(p, LEVELS, iccprofile=profile_of("ProPhoto RGB"))),
    "float.tif": (
        P3,
        lambda p: tifffile.imwrite(p, LEVELS / 65535, photometric="rgb", iccprofile=profile_of(P3)),
    ),
    "cicp.png": (P3, lambda p: save_png(p, LEVELS, b"cICP\x0c\x0d\0\1", gama(2.2))),
    "chrm.png": (
        ADOBE,
        lambda p: save_png(p, PHOTO, gama(2.2), chrm(0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)),
    ),
    "exif.jpg": (ADOBE, save_exif_adobe),
}


@pytest.mark.parametrize("name", DECLARED)
def test_a_declared_space_is_converted_for_srgb_and_else_left(tmp_path, name):
    space, save = DECLARED[name]
    save(tmp_path / name)
    stored = open_source(tmp_path / name)
    assert stored.encoding == "other"
    values = stored.read().values
    source = open_source(tmp_path / name, FOR_SRGB)
    linear, _, flags = source.read()
    assert (source.encoding, source.scale) == ("linear", 1) and linear.min() < -0.01
    assert_allclose(linear, as_srgb(values / stored.scale, space), atol=1e-3)
    assert_array_equal(flags, (values == stored.scale).any(axis=2))
    assert_array_equal(
        open_source(tmp_path / name, Hints(srgb=True, encoding="linear")).read().values, values
    )


def test_neighbouring_levels_of_sixteen_bits_stay_apart(tmp_path):
    ramp = np.arange(30000, 30256, dtype=np.uint16).repeat(3).reshape(1, -1, 3)
    tifffile.imwrite(
        tmp_path / "a.tif", ramp, iccprofile=imagecodecs.cms_profile("adobergb"), photometric="rgb"
    )
    assert np.all(np.diff(open_source(tmp_path / "a.tif", FOR_SRGB).read().values[0, :, 1]) > 0)


def test_srgb_by_any_mark_is_left_as_it_is(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "icc.png", icc_profile=profile_of("sRGB"))
    save_png(tmp_path / "chrm.png", LEVELS, gama(2.2), chrm(0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06))
    for path in tmp_path.iterdir():
        source = open_source(path, FOR_SRGB)
        assert (source.encoding, source.dtype.kind) == ("srgb", "u")


def test_aces_in_openexr(tmp_path):
    space = colour.RGB_COLOURSPACES["ACEScg"]
    picture = oiio.ImageBuf(np.float32(LEVELS / 30000))
    picture.specmod().attribute("chromaticities", "float[8]", (*space.primaries.ravel(), *space.whitepoint))
    picture.write(str(tmp_path / "a.exr"))
    assert_allclose(
        open_source(tmp_path / "a.exr", FOR_SRGB).read().values, as_srgb(LEVELS / 30000, "ACEScg"), atol=2e-3
    )


def test_what_cannot_be_converted_is_refused_by_name(tmp_path):
    save_png(tmp_path / "a.png", LEVELS, b"cICP\x09\x10\0\1")
    with pytest.raises(FastsrError, match=r"BT\.2020 with the transfer function PQ"):
        open_source(tmp_path / "a.png", FOR_SRGB)


def test_heic_needs_its_extra_and_is_converted(tmp_path, monkeypatch):
    heif = pytest.importorskip("pillow_heif")
    picture = np.full((64, 48, 3), (200, 90, 60), np.uint8)
    heif.from_pillow(Image.fromarray(picture)).save(
        tmp_path / "a.heic", icc_profile=profile_of(P3), quality=95
    )
    values = open_source(tmp_path / "a.heic", FOR_SRGB).read().values
    assert_allclose(values, as_srgb(picture / 255, P3), atol=0.015)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(FastsrError, match="`heic` extra"):
        open_source(tmp_path / "a.heic")


def test_a_wide_gamut_photograph_gives_the_spectra_of_its_srgb_twin(tmp_path):
    spectra = np.random.default_rng(0).random((300, 7))
    model = fastsr.fit(None, spectra, np.arange(400, 701, 50), camera="srgb", model="lr", method="ls")
    levels = LEVELS // 8 + 30000
    save_png(tmp_path / "p3.png", levels, b"cICP\x0c\x0d\0\1")
    result = fastsr.apply(model, tmp_path / "p3.png", tmp_path / "out", format="npy", encoding="srgb")
    assert_allclose(np.load(result.written[0]), model.apply(as_srgb(levels / 65535, P3)), atol=2e-3)


NEUTRAL = np.array([0.5, 1, 0.8])
XYZ_TO_CAMERA = np.array([[0.9, -0.2, -0.1], [-0.4, 1.2, 0.2], [-0.1, 0.2, 0.6]])


def save_dng(path, camera, gains=None, orientation=1):
    """An RGGB mosaic of 12 bits with a black level, from (rows, columns, 3) responses."""
    rows, columns = np.indices(camera.shape[:2])
    mosaic = np.rint(camera[rows, columns, rows % 2 + columns % 2].clip(0, 1) * 3839 + 256).astype(np.uint16)

    def rationals(values):
        return [part for value in np.ravel(values) for part in (round(value * 1e4), 10000)]

    tags = [
        (274, "H", 1, orientation),
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50708, "s", 0, "Test camera"),
        (50714, "H", 1, 256),
        (50717, "H", 1, 4095),
        (50721, "2i", 9, rationals(XYZ_TO_CAMERA)),
        (50728, "2I", 3, rationals(NEUTRAL)),
        (50778, "H", 1, 21),
    ]
    if gains is not None:
        head = struct.pack(">10I4dI", 0, 0, *mosaic.shape, 0, 1, 1, 1, 2, 2, 1, 1, 0, 0, 1)
        content = struct.pack(">5I", 1, 9, 0x1030000, 0, 92) + head + np.array(gains, ">f4").tobytes()
        tags.append((51009, "B", len(content), content))
    tifffile.imwrite(path, mosaic, photometric="cfa", subfiletype=0, extratags=tags, metadata=None)
    return path


def test_raw_is_developed_by_its_own_matrix_and_white_for_srgb_only(tmp_path):
    pytest.importorskip("rawpy")
    truth = np.array([0.4, 0.2, -0.02])  # Beyond sRGB's gamut.
    to_camera = XYZ_TO_CAMERA @ colour.RGB_COLOURSPACES["sRGB"].matrix_RGB_to_XYZ
    camera = np.ones((40, 60, 3)) * (to_camera @ truth / to_camera.sum(axis=1) * NEUTRAL)
    camera[:4, :4] = 1
    path = save_dng(tmp_path / "a.dng", camera, orientation=6)
    values, _, flags = open_source(path, FOR_SRGB).read()
    assert_allclose(values[30, 20] / 65535, truth, atol=2e-3)
    assert flags[:4, -4:].all() and flags.sum() < 40
    source = open_source(path)
    assert_allclose(source.read().values[30, 20] / source.scale, camera[20, 20], atol=1e-3)
    assert_allclose(np.array(source.white) / source.scale, NEUTRAL, rtol=1e-3)
    assert source.white_is_colour and 0.98 < source.saturation / source.scale <= 1


def test_the_gain_map_of_a_dng_is_applied(tmp_path):
    pytest.importorskip("rawpy")
    shading = 1 + (np.arange(60) + 0.5) / 60
    path = save_dng(tmp_path / "a.dng", np.full((40, 60, 3), 0.6) / shading[:, None], gains=[[1, 2], [1, 2]])
    assert_allclose(open_source(path).read().values / 65535, 0.6, atol=2e-3)
