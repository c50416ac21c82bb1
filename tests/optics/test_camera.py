import json

import colour
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose
from published import NM

from fastsr import FastsrError
from fastsr.io.curves import read_curves
from fastsr.optics import cie, srgb
from fastsr.optics.camera import load_camera
from fastsr.optics.wavelengths import parse_wavelengths, resampling_matrix

CURVES = np.exp(-(((NM[:, None] - [600, 540, 460]) / 30) ** 2))


def test_tables_and_transfer_function_match_colour_science():
    for name, title in (("cie1931", "CIE 1931 2"), ("cie1964", "CIE 1964 10")):
        theirs = colour.MSDS_CMFS[f"{title} Degree Standard Observer"]
        assert_allclose(cie.observer(name, theirs.wavelengths), theirs.values, atol=1e-9)
    levels = np.arange(256, dtype=np.uint8)
    assert_allclose(srgb.decode(levels, 255), colour.cctf_decoding(levels / 255), rtol=1e-6)
    assert_allclose(srgb.encode(srgb.decode(levels / 255)), levels / 255, atol=1e-7)


def test_srgb_lights_reflectance_so_that_white_is_white():
    camera = load_camera("srgb", NM, quantity="reflectance")
    assert (camera.encoding, camera.illuminant) == ("srgb", "D65")
    assert_allclose(camera.curves.sum(axis=0), 1)
    assert load_camera("srgb", NM, quantity="radiance").illuminant is None


def test_every_kind_of_file_gives_the_same_camera(tmp_path):
    rows = np.c_[NM, CURVES]
    np.savetxt(tmp_path / "bgr.csv", rows[::-1, [0, 3, 2, 1]], delimiter=",", header="nm,B,G,R")
    np.savetxt(tmp_path / "across.txt", rows.T)
    np.savez(tmp_path / "a.npz", filters=CURVES, bands=NM[None])
    scipy.io.savemat(tmp_path / "a.mat", {"data": rows})
    points = {f"{nm:g}": list(row) for nm, row in zip(NM, CURVES, strict=True)}
    spectral = {"index": {"main": list("RGB")}, "data": {"main": points}}
    (tmp_path / "a.json").write_text(json.dumps({"spectral_data": spectral}))
    expected = CURVES / CURVES.sum(axis=0).max()
    for path in tmp_path.iterdir():
        assert_allclose(load_camera(path, NM).curves, expected, err_msg=path.name)
    assert_allclose(load_camera(tmp_path / "a.json", NM, channels="b,2,R").curves, expected[:, ::-1])


def test_a_narrow_filter_between_bands_is_not_missed(tmp_path):
    nm = np.arange(380, 721)
    np.savetxt(tmp_path / "a.txt", np.c_[nm, nm == 503, nm == 600])
    assert_allclose(load_camera(tmp_path / "a.txt", NM).curves[[10, 20]], np.eye(2))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"camera": "nikon"}, "cie1931"),
        ({"channels": "R"}, "X, Y, Z"),
        ({"illuminant": "D66"}, "D65"),
        ({"illuminant": "A", "quantity": "radiance"}, "radiance"),
        ({"camera": CURVES[1:]}, "31 bands"),
    ],
)
def test_mistakes_name_the_choices(keywords, cause):
    with pytest.raises(FastsrError, match=cause):
        load_camera(**{"camera": None, "wavelengths": NM} | keywords)


def test_resampling_averages_finer_grids_and_interpolates_coarser():
    fine = np.arange(380, 720.5, 0.5)
    assert_allclose((fine - 500) ** 2 @ resampling_matrix(fine, NM), (NM - 500) ** 2 + 100 / 12, atol=0.05)
    assert_allclose(
        CURVES[::-1, 0] @ resampling_matrix(NM[::-1], fine), np.interp(fine, NM, CURVES[:, 0], 0, 0)
    )


def test_typed_wavelengths():
    assert_allclose(parse_wavelengths("400 : 700 : 10 nm"), NM)
    assert parse_wavelengths("[450, 550,650]").tolist() == [450, 550, 650]
    for text in ("400:10:700", "400:700", "0.4,0.5", "400:700:0", "400,400", "blue", "400:700:1e-9"):
        with pytest.raises(FastsrError, match="400:700:10"):
            parse_wavelengths(text)


def test_real_cameras(data):
    for path in (data / "cameras").iterdir():
        channels = "r,g,b" if "sentera" in path.name else "2,1,3" if "imx135" in path.name else None
        red, *_, blue = NM[load_camera(path, NM, channels=channels).curves.argmax(axis=0)]
        assert red > 580 and blue < 500, path.name
    with pytest.raises(FastsrError, match=r"nir.*--channels"):
        load_camera(data / "cameras/sentera_6x_band_response.csv", NM)


def test_real_curves_agree_with_other_readers(data):
    folder = data / "cameras"
    d40 = np.load(folder / "example_D40_camera_w_gain.npz")
    canon = json.loads((folder / "Canon_EOS_5D_Mark_II_380_780_5.json").read_text())["spectral_data"]["data"]
    tables = {
        "RGB_Camera_QE.csv": np.loadtxt(folder / "RGB_Camera_QE.csv", delimiter=",", skiprows=1),
        "sentera_6x_band_response.csv": np.loadtxt(
            folder / "sentera_6x_band_response.csv", delimiter=",", skiprows=1
        ),
        "Nikon_D7000_ssf.csv": np.loadtxt(folder / "Nikon_D7000_ssf.csv", delimiter=","),
        "nikon_sensitivity.txt": np.loadtxt(folder / "nikon_sensitivity.txt"),
        "sr_sonyimx135.mat": scipy.io.loadmat(folder / "sr_sonyimx135.mat")["data"],
        "example_D40_camera_w_gain.npz": np.c_[d40["bands"].ravel(), d40["filters"]],
        "Canon_EOS_5D_Mark_II_380_780_5.json": [[float(nm), *row] for nm, row in canon["main"].items()],
    }
    for name, table in tables.items():
        wavelengths, values, _ = read_curves(folder / name)
        assert_allclose(np.c_[wavelengths, values], table, err_msg=name)
