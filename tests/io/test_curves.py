import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fastsr import FastsrError
from fastsr.io.curves import read_camera, read_curves

NM = np.arange(400.0, 701, 10)
CURVES = np.exp(-(((NM[:, None] - [600, 540, 460]) / 30) ** 2))


@pytest.mark.parametrize("bands", [NM.tolist(), [400, 700, 10]])
def test_dcamprof_s_json(tmp_path, bands):
    curves = dict(zip(("red_ssf", "green_ssf", "blue_ssf"), CURVES.T.tolist(), strict=True))
    text = json.dumps({"camera_name": "a // b", "ssf_bands": bands, **curves})
    (tmp_path / "a.json").write_text(f"// Measured in 2020\n{text}")
    np.testing.assert_equal(tuple(read_curves(tmp_path / "a.json")), (NM, CURVES, ("R", "G", "B")))


@pytest.mark.parametrize("name", ["a.npy", "a.txt"])
@pytest.mark.parametrize("values", [CURVES, CURVES.T])
def test_a_bare_array_needs_its_wavelengths(tmp_path, name, values):
    (np.save if name == "a.npy" else np.savetxt)(tmp_path / name, values)
    for wavelengths in (None, NM[1:]):
        with pytest.raises(FastsrError, match="--camera-wavelengths"):
            read_camera(tmp_path / name, None, wavelengths)
    assert_allclose(read_camera(tmp_path / name, None, NM).values, CURVES)


def test_unnamed_curves_in_another_order_than_rgb_are_refused(tmp_path):
    np.savetxt(tmp_path / "a.csv", np.c_[NM, CURVES[:, [1, 2, 0]]], delimiter=",")
    with pytest.raises(FastsrError, match=r"order is GBR.* --channels 3,1,2"):
        read_camera(tmp_path / "a.csv", None, None)
    assert_allclose(read_camera(tmp_path / "a.csv", "3,1,2", None).values, CURVES)


def test_an_empty_column_is_no_missing_channel(tmp_path):
    (tmp_path / "a.csv").write_text("nm,R,G,B\n400,0.1,,0.9\n500,0.2,,0.4\n600,0.8,,0.1\n")
    with pytest.raises(FastsrError, match=r"curve G: its column is empty.*--channels"):
        read_camera(tmp_path / "a.csv", None, None)
    assert read_camera(tmp_path / "a.csv", "1,3", None).names == ("R", "B")
