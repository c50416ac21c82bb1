import json

import imagecodecs
import numpy as np
import pytest
import spectral
import tifffile
import xarray as xr
from PIL import ImageCms

import fastsr
from fastsr.io.opening import open_source
from fastsr.io.source import Hints

NM = np.arange(400.0, 701, 10)
RNG = np.random.default_rng(0)
MAP = RNG.random((3, 31)) / 3
RESPONSES = np.vstack([RNG.random((200, 3)) * 0.8, [0, 0, 0], [0.8, 0.8, 0.8]])
PICTURE = (RNG.random((150, 130, 3)) * 0.8).astype(np.float32)


def linear_model(responses=RESPONSES, **options):
    spectra = responses / options.get("scale", 1) @ MAP
    return fastsr.fit(responses, spectra, wavelengths=NM, model="lr", method="ls", gamma=0, **options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    linear_model().save(path)
    return path


def save(path, values):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, values)
    else:
        path.write_bytes(imagecodecs.png_encode(values))
    return path


def close(found, expected, error=1e-5):
    np.testing.assert_allclose(found, expected, atol=error)


@pytest.mark.parametrize("bits", [32, 16])
@pytest.mark.parametrize("format", ["zarr", "envi", "tiff", "mat", "npy"])
def test_every_format_is_read_back_with_its_wavelengths(tmp_path, model, format, bits):
    picture = PICTURE.copy()
    picture[3, 4, 1] = np.nan
    (path,) = fastsr.apply(
        model, save(tmp_path / "a.npy", picture), tmp_path / "out", format=format, bits=bits
    ).written
    raster = open_source(path, Hints(spectra=True))
    values, mask, _ = raster.read()
    close(
        np.where(True if mask is None else mask[..., None], values / raster.scale, np.nan),
        picture @ MAP,
        1e-5 if bits == 32 else 3e-4,
    )
    assert format == "npy" or raster.wavelengths.tolist() == NM.tolist()


@pytest.mark.parametrize("format", ["zarr", "mat", "tiff"])
def test_one_image_shared_among_threads(tmp_path, model, monkeypatch, format):
    monkeypatch.setattr("fastsr.batch.tasks.BLOCK_VALUES", 1)
    picture = np.tile(PICTURE, (3, 2, 1))
    result = fastsr.apply(
        model, save(tmp_path / "a.npy", picture), tmp_path / "out", format=format, workers=3
    )
    close(open_source(result.written[0]).read().values, picture @ MAP)
    assert result.pixels == 450 * 260


def test_odd_pixels_are_defined_and_counted(tmp_path, model, run):
    floats = np.array([[[0, 0, 0], [-0.1, 0.2, 0.2], [np.nan, 0, 0], [np.inf, 0, 0], [0.5, 0.5, 0.5]]] * 4)
    save(tmp_path / "in/floats.npy", floats)
    save(tmp_path / "in/deep.png", np.array([[[65535, 9, 9], [1000, 2000, 4095]]], np.uint16))
    summary = json.loads(run("apply", model, tmp_path / "in", "-o", tmp_path / "out", "--json").stdout)
    assert [summary[name] for name in ("pixels", "saturated", "not_finite", "beyond_range")] == [22, 1, 8, 5]
    spectra = xr.open_zarr(tmp_path / "out/floats.zarr").spectra.values[0]
    assert np.isnan(spectra[2:4]).all()
    close(spectra[[0, 1, 4]], np.maximum(floats[0, [0, 1, 4]] @ MAP, 0))
    close(xr.open_zarr(tmp_path / "out/deep.zarr").spectra[0, 1], np.array([1000, 2000, 4095]) / 65535 @ MAP)


def test_a_photograph_is_converted_or_refused(tmp_path, model, run):
    photo = save(tmp_path / "photo.png", np.full((4, 5, 3), 128, np.uint8))
    assert "--encoding" in run("apply", model, photo, "-o", tmp_path / "out", status=1).stderr
    for encoding, level in (("srgb", 0.2158605), ("linear", 128 / 255)):
        run("apply", model, photo, "-o", tmp_path / encoding, "--encoding", encoding, "--format", "npy")
        close(np.load(tmp_path / encoding / "photo.npy")[0, 0], level * MAP.sum(axis=0))


def test_sixteen_bits_that_declare_srgb_are_not_taken_for_linear(tmp_path, model):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 5, 3), 32896, np.uint16), iccprofile=profile)
    (failure,) = fastsr.apply(model, tmp_path / "a.tif", tmp_path / "out").failed.values()
    assert "--encoding" in failure


def test_float16_is_refused_where_it_would_overflow(tmp_path):
    bright = fastsr.fit(RESPONSES, 1e6 * RESPONSES @ MAP, wavelengths=NM, model="lr", method="ls", gamma=0)
    picture = save(tmp_path / "a.npy", PICTURE)
    with pytest.raises(fastsr.FastsrError, match="float16"):
        fastsr.apply(bright, picture, tmp_path / "out", format="npy", bits=16)
    raster = open_source(*fastsr.apply(bright, picture, tmp_path / "out", bits=16).written)
    close(raster.read().values / raster.scale / 1e6, PICTURE @ MAP, 1e-4)


def test_pictures_are_read_at_the_scale_of_training(tmp_path, model, caplog):
    measured = linear_model((RESPONSES * 4095).astype(np.uint16), scale=4095)
    counts = (PICTURE * 4095).astype(np.uint16)
    save(tmp_path / "in/a.png", counts)
    save(tmp_path / "in/b.npy", (PICTURE * 255).astype(np.uint8))
    result = fastsr.apply(measured, tmp_path / "in", tmp_path / "out", format="npy")
    close(np.load(tmp_path / "out/a.npy"), counts / 4095 @ MAP)
    assert "--scale" in result.failed[str(tmp_path / "in/b.npy")]
    fastsr.apply(model, tmp_path / "in/a.png", tmp_path / "dark")
    assert "far below the training range" in caplog.text


def test_an_output_named_like_a_file_is_remarked_on_once(tmp_path, model, run):
    command = "apply", model, save(tmp_path / "a.npy", PICTURE), "-o", tmp_path / "out.hdr"
    assert "out.hdr will be a folder" in run(*command).stderr
    assert (tmp_path / "out.hdr" / "a.zarr").is_dir()
    assert not run(*command).stderr


def test_spectra_given_as_input_point_to_evaluate(tmp_path, model):
    result = fastsr.apply(model, save(tmp_path / "a.npy", PICTURE @ MAP), tmp_path / "out")
    assert "fastsr evaluate" in result.failed[str(tmp_path / "a.npy")]


def test_a_table_gives_a_table(tmp_path, model):
    (tmp_path / "patches.csv").write_text(
        "name,R,G,B\nsky,0.1,0.2,0.4\n=1+1,0.5,0.5,0.5\nleaf,0,0.3,0\nink,0,0,0\n"
    )
    (path,) = fastsr.apply(model, tmp_path / "patches.csv", tmp_path / "out").written
    table = np.loadtxt(path, str, delimiter=",", encoding="utf-8-sig")
    assert table[:3, 0].tolist() == ["sample", "sky", "'=1+1"]
    close(table[1, 1:].astype(float), [0.1, 0.2, 0.4] @ MAP)


def test_named_columns_are_taken_by_name(tmp_path, run):
    names, responses = np.array(["uv", "cyan", "amber"]), RESPONSES[:200]
    for file, order in (("camera.csv", [0, 1, 2]), ("shuffled.csv", [2, 0, 1])):
        np.savetxt(
            tmp_path / file, responses[:, order], "%.9f", ",", header=",".join(names[order]), comments=""
        )
    np.savetxt(tmp_path / "spectra.csv", responses @ MAP, "%.9f", ",")
    store, model = tmp_path / "s.zarr", tmp_path / "m.npz"
    fastsr.ingest(tmp_path / "spectra.csv", store, responses=tmp_path / "camera.csv", wavelengths=NM)
    assert fastsr.info(store)["channel_names"] == list(names)
    trained = run("train", "--store", store, "--model", "lr", "--method", "ls", "--gamma", 0, "-o", model)
    assert "with the channels uv, cyan, amber" in trained.stdout
    (path,) = fastsr.apply(model, tmp_path / "shuffled.csv", tmp_path / "out").written
    close(np.loadtxt(path, delimiter=",", skiprows=1), responses @ MAP)


def test_envi_keeps_its_place_and_its_mask(tmp_path, model):
    picture = PICTURE.copy()
    picture[0, 0] = -9999
    place = ["UTM", "1", "1", "441000", "4855000", "2", "2", "15", "North", "WGS-84"]
    spectral.envi.save_image(
        str(tmp_path / "a.hdr"), picture, metadata={"map info": place, "data ignore value": -9999}
    )
    result = fastsr.apply(model, tmp_path / "a.img", tmp_path / "out", format="envi")
    image = spectral.open_image(result.written[0])
    assert (image.metadata["map info"], result.masked, result.beyond_range) == (place, 1, 0)
    assert np.isnan(image.read_pixel(0, 0)).all()


def test_a_zarr_of_several_pictures(tmp_path, model):
    xr.Dataset(
        {"rgb": (("time", "channel", "y", "x"), np.stack([PICTURE, PICTURE / 2]).transpose(0, 3, 1, 2))}
    ).to_zarr(tmp_path / "film.zarr", zarr_format=2)
    result = fastsr.apply(model, tmp_path / "film.zarr", tmp_path / "out", format="npy")
    close(np.load(result.written[1]), PICTURE / 2 @ MAP)
    assert len(fastsr.apply(model, tmp_path / "film.zarr", tmp_path / "out", format="npy").kept) == 2


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1)])
@pytest.mark.parametrize("format", ["zarr", "envi", "tiff", "mat"])
def test_one_pixel_or_one_line_of_16_channels_gives_240_bands(tmp_path, shape, format):
    nm, wide = np.linspace(400, 878, 240), np.random.default_rng(1).random((16, 240)) / 16
    responses = np.random.default_rng(2).random((70, 16))
    model = fastsr.fit(responses, responses @ wide, wavelengths=nm, model="lr", method="ls", gamma=0)
    picture = responses[: max(shape)].reshape(*shape, 16)
    result = fastsr.apply(model, save(tmp_path / "a.npy", picture), tmp_path / "out", format=format)
    raster = open_source(*result.written)
    assert raster.shape == (*shape, 240)
    close(raster.read().values, picture @ wide)
    close(raster.wavelengths, nm)


def test_the_camera_and_the_models_id_are_shown_and_recorded(tmp_path, small_store, run):
    model = fastsr.train(small_store, camera="cie1931", model="lr", method="ls")
    model.save(tmp_path / "m.npz")
    printed = run(
        "apply", tmp_path / "m.npz", save(tmp_path / "a.npy", PICTURE), "-o", tmp_path / "out"
    ).stdout
    assert f"Model {model.fingerprint}, for the camera cie1931." in printed
    record = xr.open_zarr(tmp_path / "out/a.zarr").attrs
    assert (record["fastsr_model"], record["fastsr_camera"]) == (model.fingerprint, "cie1931")


@pytest.mark.parametrize(("gain", "scale"), [(1, 1e-320), (1, 1e-200), (1e60, None), (-1e60, None)])
def test_values_that_would_overflow_are_refused(tmp_path, model, run, gain, scale):
    picture = save(tmp_path / "a.npy", gain * PICTURE.astype(float))
    options = ("--scale", scale) if scale else ()
    assert "--scale" in run("apply", model, picture, "-o", tmp_path / "out", *options, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_huge_values_with_their_scale_are_right(tmp_path, model):
    picture = save(tmp_path / "a.npy", 1e60 * PICTURE.astype(float))
    close(
        np.load(*fastsr.apply(model, picture, tmp_path / "out", scale=1e60, format="npy").written),
        PICTURE @ MAP,
    )
