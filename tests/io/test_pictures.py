import struct
import zlib

import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from published import cube

from fastsr import FastsrError
from fastsr.io.finding import find_inputs
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

PHOTO = cube((40, 56, 3), "uint8")


@pytest.mark.parametrize("whole", [0, 2**20])
def test_sixteen_bits_and_alpha_are_exact(tmp_path, monkeypatch, whole):
    monkeypatch.setattr("fastsr.io.formats.pictures.WHOLE_BYTES", whole)
    pixels = np.array([[[1000, 2000, 4095, 30000]], [[1, 2, 3, 0]]], np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    values, mask, _ = open_source(tmp_path / "a.png").read()
    assert_array_equal(values, pixels[..., :3])
    assert mask.tolist() == [[True], [False]]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_jpeg_is_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg", exif=exif)
    source = open_source(tmp_path / "a.jpg")
    assert source.encoding == "srgb"
    assert_array_equal(source.read().values, ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")))


def test_a_tiffs_fourth_channel_is_alpha_only_if_it_looks_so(tmp_path):
    values = cube((8, 9, 4))
    tifffile.imwrite(tmp_path / "data.tif", values, photometric="rgb")
    assert_array_equal(open_source(tmp_path / "data.tif").read().values, values)
    Image.fromarray(PHOTO).convert("RGBA").save(tmp_path / "photo.tif")
    assert_array_equal(open_source(tmp_path / "photo.tif").read().values, PHOTO)


def test_a_tiff_of_twelve_bits_has_their_full_scale(tmp_path):
    try:
        tifffile.imwrite(tmp_path / "a.tif", cube((8, 10, 3)), bitspersample=12)
    except NotImplementedError:
        pytest.skip("this imagecodecs reads packed integers, but cannot write them")
    source = open_source(tmp_path / "a.tif")
    assert source.scale == 4095
    assert_array_equal(source.read().values, cube((8, 10, 3)))


@pytest.mark.parametrize("space", ["miniswhite", "ycbcr"])
def test_a_tiff_whose_values_are_not_light_is_refused(tmp_path, space):
    tifffile.imwrite(tmp_path / "a.tif", PHOTO if space == "ycbcr" else PHOTO[..., 0], photometric=space)
    with pytest.raises(FastsrError, match=space.upper()):
        open_source(tmp_path / "a.tif")


def test_a_tiff_with_jpeg_inside_is_rgb(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((32, 32, 3), (200, 90, 30), np.uint8), compression="jpeg")
    assert open_source(tmp_path / "a.tif").read().values[9, 9] == pytest.approx([200, 90, 30], abs=2)


@pytest.mark.parametrize("tile", [0, 16])
def test_kaist_gives_its_bands_or_its_colours(tmp_path, tile):
    values, spec = cube((20, 21, 34), "float32"), oiio.ImageSpec(21, 20, 34, "float")
    spec.channelnames = ["R", "G", "B", *(f"w{nm}nm" for nm in range(420, 721, 10))]
    spec.alpha_channel, spec.tile_width, spec.tile_height = -1, tile, tile
    file = oiio.ImageOutput.create("exr")
    assert file.open(str(tmp_path / "a.exr"), spec) and file.write_image(values) and file.close()
    source = open_source(tmp_path / "a.exr", Hints(spectra=True))
    assert source.wavelengths.tolist() == list(range(420, 721, 10))
    assert_array_equal(source.read().values, values[..., 3:])
    assert_array_equal(open_source(tmp_path / "a.exr", Hints(3)).read().values, values[..., :3])


@pytest.mark.parametrize("share", [0, 0.7])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.bmp"])
def test_a_picture_cut_short_is_named(tmp_path, name, share):
    path = tmp_path / name
    Image.fromarray(PHOTO).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(FastsrError, match=name):
        open_source(path).read()


def test_an_absurd_size_is_refused_on_opening(tmp_path):
    png = bytearray(imagecodecs.png_encode(PHOTO))
    png[16:24] = struct.pack(">II", 60_000, 60_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(FastsrError, match=r"a\.png"):
        open_source(tmp_path / "a.png")


def test_numbered_photos_are_separate_inputs(tmp_path):
    photos = [tmp_path / f"IMG_{number}.JPG" for number in (1, 2)]
    for path in photos:
        Image.fromarray(PHOTO).save(path)
    (tmp_path / "notes.txt").write_text("two photos")
    assert find_inputs([tmp_path, tmp_path / "*.JPG"]) == list(map(str, photos))
    with pytest.raises(FastsrError, match="does not exist"):
        find_inputs(tmp_path / "*.png")
    with pytest.raises(FastsrError, match="not ndarray"):
        find_inputs(PHOTO)


def test_raw_is_the_sensors_linear_response(data):
    rawpy = pytest.importorskip("rawpy")
    values = open_source(data / "formats/colorchart.dng").read().values / 65535
    with rawpy.imread(str(data / "formats/colorchart.dng")) as raw:
        black = raw.black_level_per_channel[0]
        sensor = (raw.raw_image_visible.astype(float) - black) / (raw.white_level - black)
        means = [sensor[raw.raw_colors_visible == colour].mean() for colour in range(3)]
    assert values.mean(axis=(0, 1)) == pytest.approx(means, rel=0.02)


def test_the_padding_of_a_bmp_is_not_alpha(tmp_path):
    pixels = np.pad(PHOTO[::-1, :, ::-1], [(0, 0), (0, 0), (0, 1)]).tobytes()
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, 56, 40, 1, 32)
    (tmp_path / "a.bmp").write_bytes(header + pixels)
    values, mask, _ = open_source(tmp_path / "a.bmp").read()
    assert_array_equal(values, PHOTO)
    assert mask is None


@pytest.mark.parametrize(
    ("chunk", "encoded"),
    [
        (b"tIME" + bytes([7, 0, 1, 1, 0, 0, 0]), False),
        (b"gAMA" + struct.pack(">I", 100_000), False),
        (b"gAMA" + struct.pack(">I", 45_455), True),
        (b"cICP" + bytes([9, 16, 0, 1]), True),
        (b"cICP" + bytes([1, 13, 0, 1]), True),
        (b"sRGB\0", True),
    ],
)
def test_a_png_of_sixteen_bits_may_declare_a_curve(tmp_path, chunk, encoded):
    png = imagecodecs.png_encode(cube((4, 5, 3)))
    chunk = struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    (tmp_path / "a.png").write_bytes(png[:33] + chunk + png[33:])
    assert open_source(tmp_path / "a.png").may_be_encoded == encoded


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("inside", [True, False])
def test_a_tiffs_mask_is_the_one_that_gdal_gives(tmp_path, inside):
    values = cube((5, 16, 20), "float32")
    size = {"count": 5, "height": 16, "width": 20, "dtype": "float32"}
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=inside), rasterio.open(tmp_path / "a.tif", "w", **size) as file:
        file.write(values)
        file.write_mask(values[0] > 900)
    rows = open_source(tmp_path / "a.tif").read()
    assert_array_equal(rows.values, values.transpose(1, 2, 0))
    assert_array_equal(rows.mask, values[0] > 900)


@pytest.mark.parametrize(("dtype", "opaque"), [("uint16", 65535), ("float32", 255)])
def test_alpha_after_any_number_of_bands_is_a_mask(tmp_path, dtype, opaque):
    values = cube((8, 9, 6), dtype)
    values[..., 5] = opaque * (values[..., 0] > 900)
    layout = {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": (0, 0, 0, 0, 2)}
    tifffile.imwrite(tmp_path / "a.tif", values, **layout)
    rows = open_source(tmp_path / "a.tif").read()
    assert_array_equal(rows.values, values[..., :5])
    assert_array_equal(rows.mask, values[..., 0] > 900)


def test_associated_alpha_is_divided_out(tmp_path):
    values = np.full((32, 8, 4), (40000, 40000, 40000, 65535), np.uint16)
    values[0] = (20000, 20000, 20000, 32768)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="rgb", extrasamples=[1])
    assert open_source(tmp_path / "a.tif").read().values == pytest.approx(np.full((32, 8, 3), 40000), abs=1)


def test_flaws_that_leave_the_pixels_of_a_jpeg_whole_are_borne(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.jpg")
    jpeg = (tmp_path / "a.jpg").read_bytes()
    iptc = b"Photoshop 3.0\x008BIM\4\4\0\0\0\0\0\6\x1c\2\x78\x7f\xffa"
    segment = b"\xff\xed" + struct.pack(">H", len(iptc) + 2) + iptc
    (tmp_path / "b.jpg").write_bytes(jpeg[:2] + segment + b"stray" + jpeg[2:])
    assert_array_equal(open_source(tmp_path / "b.jpg").read().values, Image.open(tmp_path / "a.jpg"))
