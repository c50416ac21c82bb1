import numpy as np
import pandas as pd
import pytest
import xarray as xr
from published import cube, save_envi

from fastsr import FastsrError
from fastsr.io.channels import named_responses
from fastsr.io.formats import FORMATS
from fastsr.io.opening import open_source
from fastsr.io.source import Header, Hints


def responses(tmp_path, header, wanted):
    """The table's nth column holds n tenths."""
    row = ",".join(f"0.{column}" for column in range(header.count(",") + 1))
    (tmp_path / "t.csv").write_text(f"{header}\n{row}\n{row}\n")
    raster = open_source(tmp_path / "t.csv", Hints(len(wanted), channels=tuple(wanted)))
    return np.rint(10 * raster.read().values[0, 0]).tolist(), raster.remarks


@pytest.mark.parametrize(
    ("header", "wanted", "columns"),
    [
        ("NIR,Red edge,green,gain", ["G", "red_edge", "nir"], [2, 1, 0]),
        ("R,G,B,NIR", ["R", "G", "NIR"], [0, 1, 3]),
        ("R,G,B", "BGR", [2, 1, 0]),
        ("x,y,Z,Y,X", "XYZ", [4, 3, 2]),
        ("650 nm,clear,450 nm,550 nm", ["450", "550", "650", "clear"], [2, 3, 0, 1]),
        ("ch2,ch1", ["ch1", "ch2"], [1, 0]),
        ("a,b,c", "213", [0, 1, 2]),
    ],
)
def test_named_columns_are_matched(tmp_path, header, wanted, columns):
    assert responses(tmp_path, header, wanted) == (columns, ())


def test_other_names_go_by_position_unless_that_contradicts_one(tmp_path):
    columns, (remark,) = responses(tmp_path, "R,G,B,IR", ["R", "G", "B", "NIR"])
    assert columns == [0, 1, 2, 3] and "taken for R, G, B, NIR" in remark
    with pytest.raises(FastsrError, match="IR, R, G, B, where R, G, B, NIR"):
        responses(tmp_path, "IR,R,G,B", ["R", "G", "B", "NIR"])


@pytest.mark.filterwarnings("ignore:Consolidated metadata", "ignore:The data type")
def test_envi_and_zarr_name_their_channels(tmp_path):
    values, names = cube((4, 5, 3)), ["Blue", "Green", "Red"]
    save_envi(tmp_path / "a.img", values, extra="band names = {Blue, Green, Red}", wavelengths=[])
    xr.Dataset({"a": (("y", "x", "channel"), values)}, {"channel": names}).to_zarr(tmp_path / "a.zarr")
    for name in ("a.img", "a.zarr"):
        raster = open_source(tmp_path / name, Hints(3, channels=("R", "G", "B")))
        np.testing.assert_array_equal(raster.read().values, values[..., ::-1])


def test_a_name_given_twice_is_refused(tmp_path):
    with pytest.raises(FastsrError, match="R, R, B, where R, G, B"):
        responses(tmp_path, "R,R,B", "RGB")


@pytest.mark.parametrize("wanted", [("R", "G", "B"), ("RGB_R", "RGB_G", "RGB_B"), ()])
def test_a_dataframe_s_channels_are_matched_as_a_table_s(wanted):
    frame = pd.DataFrame({"name": ["a", "b"], "Blue": [3, 6], "G": [2, 5], "r": [1, 4]})
    assert named_responses(frame, wanted, 3).tolist() == [[1, 2, 3], [4, 5, 6]]
    assert named_responses(frame.iloc[0], wanted, 3).tolist() == [1, 2, 3]
    assert named_responses(pd.DataFrame([[3, 2, 1]]), wanted, 3).tolist() == [[3, 2, 1]]


def test_a_dataframe_with_doubtful_channels_is_refused():
    with pytest.raises(FastsrError, match="IR, R, G, where R, G, NIR"):
        named_responses(pd.DataFrame([[1, 2, 3]], columns=["IR", "R", "G"]), ("R", "G", "NIR"), 3)


def test_a_recorded_white_moves_with_its_channels(tmp_path):
    values = np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    header = Header(shape=(2, 2, 3), dtype=values.dtype, band_names=("B", "G", "R"), white=(0.25, 0.5, 1))
    FORMATS["tiff"].writer(tmp_path / "shot.tif", header).save(values)
    source = open_source(tmp_path / "shot.tif", Hints(channels=("R", "G", "B")))
    assert source.read().values[0, 0].tolist() == [2, 1, 0]
    assert source.white == (1, 0.5, 0.25)
