"""Each product is the same reduction of the full cube."""

import io
from pathlib import Path

import colour
import numpy as np
import pytest
import synthetic
import tifffile
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms
from scipy.ndimage import convolve1d

import fastsr
from fastsr import FastsrError
from fastsr.io.opening import open_source

NM = synthetic.wavelengths(31)
SPACES = {"srgb": "sRGB", "display-p3": "Display P3", "prophoto": "ProPhoto RGB"}


def apply(model, output="out", **options):
    result = fastsr.apply(model, "picture.npy", output, **options)
    assert not result.failed
    return result.written[0]


def seen(cube, light):
    """XYZ of the cube and of a perfect white, by colour-science."""
    shape = colour.SpectralShape(400, 700, 10)
    observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"].copy().align(shape)
    power = colour.SDS_ILLUMINANTS[light].copy().align(shape)
    options = {"cmfs": observer, "illuminant": power, "method": "Integration", "shape": shape}
    return [colour.msds_to_XYZ(values, **options) / 100 for values in (cube, np.ones(31))]


@pytest.mark.parametrize("kind", ["lattice", "pr"])
def test_bands_are_those_of_the_cube(trained, picture, kind):
    cube = trained(kind).apply(picture)
    found = xr.open_zarr(apply(trained(kind), bands="650,450,553"))
    assert found.wavelength.values.tolist() == [650, 450, 553]
    expected = np.dstack([cube[..., 25], cube[..., 5], 0.7 * cube[..., 15] + 0.3 * cube[..., 16]])
    assert_allclose(found.spectra, expected, atol=1e-6)


@pytest.mark.parametrize("light", ["D65", "A", "D50"])
@pytest.mark.parametrize("space", [*SPACES, "xyz", "lab"])
def test_renderings_match_colour_science(trained, picture, space, light):
    model = trained("lattice")
    found = np.load(apply(model, render=space, illuminant=light, format="npy"))
    xyz, white = seen(model.apply(picture), light)
    white = colour.XYZ_to_xy(white)
    if space in SPACES:
        found = colour.RGB_to_XYZ(found, SPACES[space], white, "Bradford", apply_cctf_decoding=True)
    if space != "lab":
        found = colour.XYZ_to_Lab(found, white)
    assert colour.delta_E(found, colour.XYZ_to_Lab(xyz, white)).max() < 0.1


@pytest.mark.parametrize("format", ["png", "tiff"])
@pytest.mark.parametrize("space", SPACES)
def test_a_viewer_sees_the_same_colours_in_every_space(trained, picture, space, format):
    expected = np.load(apply(trained(), "floats", render="srgb", illuminant="A", format="npy"))
    with Image.open(apply(trained(), render=space, illuminant="A", format=format, bits=8)) as image:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(image.info["icc_profile"]))
        shown = np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB")))
    assert SPACES[space] in ImageCms.getProfileDescription(profile)
    assert profile.profile.creation_date.year == 2000  # Not the clock's, which would change the bytes.
    assert np.abs(shown - 255 * expected.clip(0, 1)).mean() < 0.7


@pytest.mark.parametrize(("space", "bits"), [("srgb", 8), ("srgb", 16), ("prophoto", 16)])
def test_integers_are_the_floats_rounded(trained, picture, space, bits):
    picture[0] *= 20
    picture[1, 0] = np.nan
    np.save("picture.npy", picture)
    floats = np.load(apply(trained(), "floats", render=space, format="npy"))
    levels = tifffile.imread(apply(trained(), render=space, format="tiff", bits=bits))
    assert_allclose(levels, (2**bits - 1) * np.nan_to_num(floats).clip(0, 1), atol=0.6)


@pytest.mark.parametrize(
    ("space", "name", "dtype"),
    [
        ("srgb", "picture.png", "uint8"),
        ("prophoto", "picture.tif", "uint16"),
        ("lab", "picture.tif", "float32"),
    ],
)
def test_each_rendering_has_a_format_that_suits_it(trained, picture, space, name, dtype):
    source = open_source(apply(trained(), render=space))
    assert (Path(source.path).name, source.dtype, source.record["illuminant"]) == (name, dtype, "D65")


@pytest.mark.parametrize("camera", ["srgb", synthetic.camera(31, channels=5)])
def test_another_camera_sees_what_it_sees_of_the_cube(trained, picture, camera):
    options = {"camera": camera, "illuminant": "A"}
    direct = open_source(apply(trained("lattice"), **options))
    cube = apply(trained("lattice"), "cubes")
    simulated = open_source(*fastsr.simulate(cube, "pictures", **options).written)
    assert (direct.dtype, direct.white) == (simulated.dtype, simulated.white)
    assert_allclose(
        direct.read().values, simulated.read().values, atol=1 if direct.dtype == "uint8" else 1e-6
    )


def test_a_table_is_rendered_as_a_table(trained):
    Path("patches.csv").write_text("name,1,2,3\nsky,0.4,0.2,0.1\nash,0.2,0.2,0.2\n")
    (path,) = fastsr.apply(trained(), "patches.csv", "out", render="lab").written
    lines = Path(path).read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["sample", "sky", "ash"]
    assert lines[0] == "sample,L*,a*,b*"


def test_a_product_is_the_same_on_any_number_of_workers(trained, picture, monkeypatch):
    monkeypatch.setattr("fastsr.io.formats.base.FormatWriter.piece_values", 500)
    found = [
        np.load(apply(trained("lattice"), f"{n}", render="xyz", format="npy", workers=n)) for n in (1, 3)
    ]
    assert_array_equal(*found)


def test_a_product_resumes_and_is_not_taken_for_another(trained, picture):
    apply(trained(), render="srgb")
    assert fastsr.apply(trained(), "picture.npy", "out", render="srgb").kept
    for other in ({"render": "srgb", "illuminant": "A"}, {"render": "display-p3"}, {"camera": "srgb"}):
        with pytest.raises(FastsrError, match="other options"):
            apply(trained(), **other)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bands": "450", "render": "srgb"}, "--bands and --render exclude"),
        ({"bands": "450,750"}, "400:700:10"),
        ({"illuminant": "A"}, "the light for --render and --camera"),
        ({"channels": "1,2"}, "curves of --camera"),
        ({"render": "cmyk"}, "display-p3"),
        ({"render": "lab", "format": "png"}, "tiff, npy, csv"),
        ({"render": "srgb", "format": "zarr"}, "png, tiff"),
        ({"format": "png"}, "png cannot hold spectra"),
        ({"bits": 8}, "32, 16"),
        ({"regions": "labels.png", "format": "zarr"}, "csv"),
    ],
)
def test_options_that_do_not_go_together_are_refused(trained, picture, options, cause):
    with pytest.raises(FastsrError, match=cause):
        apply(trained(), **options)
    assert not Path("out").exists()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_model_that_looks_at_neighbours_is_given_them(trained, picture, monkeypatch, workers):
    def blurred(model, responses, out, **keywords):
        out[:] = convolve1d(responses[..., :1], np.ones(3), axis=0, mode="constant")
        return out

    monkeypatch.setattr(fastsr.Model, "margin", 1)
    monkeypatch.setattr(fastsr.Model, "apply", blurred)
    monkeypatch.setattr("fastsr.io.formats.base.FormatWriter.piece_values", 1)
    monkeypatch.setattr("fastsr.batch.tasks.BLOCK_VALUES", 20 * 44 * 3)
    found = np.load(apply(trained(), format="npy", workers=workers))
    assert_array_equal(found, blurred(None, picture, np.empty_like(found)))
