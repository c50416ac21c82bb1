"""Every format gives back what was written."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastsr.io.formats import FORMATS
from fastsr.io.opening import open_source
from fastsr.io.source import Header, Hints

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")
TEXT = st.text('aZ0 ,;="{}<&%\n\\é光', min_size=1, max_size=8)
RECORDING = ("zarr", "envi", "tiff", "mat", "png")


@st.composite
def results(draw, format):
    """A header and its values, of any kind that the format can hold."""
    rows, columns = draw(st.integers(2, 9)), 1 if format == "csv" else draw(st.integers(2, 9))
    bands = draw(st.sampled_from([1, 3] if format == "png" else [3, 4, 5, 31]))
    dtypes = {"png": ["u1", "u2"], "csv": ["f4"]}.get(format, ["u1", "u2", "f4"])
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    about = {"record": draw(st.dictionaries(st.sampled_from(["model", "camera_name"]), TEXT))}
    if format == "csv" or (format != "png" and draw(st.booleans())):
        about["wavelengths"] = 400 + 10.5 * np.arange(bands)
        about["quantity"] = draw(st.sampled_from([None, "reflectance", "radiance"]))
        about |= {"scale": 2.0 ** draw(st.integers(0, 20)), "no_data": 65535} if dtype == np.uint16 else {}
    else:
        about["band_names"] = tuple(f"c{draw(TEXT)}{band}" for band in range(bands))
        about["white"] = tuple(draw(st.floats(1e-3, 1e5)) for _ in range(bands))
        about["white_is_colour"] = draw(st.booleans())
    header = Header(shape=(rows, columns, bands), dtype=dtype, is_table=format == "csv", **about)
    values = np.random.default_rng(draw(st.integers(0, 99))).random(header.shape)
    values = (values * {"u1": 255, "u2": 65534}.get(dtype.str[1:], 1)).astype(dtype)
    if header.no_data:
        values[0, 0] = header.no_data
    return header, values


@pytest.mark.parametrize("format", [name for name, row in FORMATS.items() if row.writer_name])
@settings(max_examples=12, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_what_was_written_is_read(format, data):
    header, values = data.draw(results(format))
    with tempfile.TemporaryDirectory() as folder:
        writer = FORMATS[format].writer(Path(folder, FORMATS[format].files("a")[-1]), header)
        with patch.object(type(writer), "piece_values", data.draw(st.integers(1, values.size))):
            writer.create()
            with writer.open() as write:
                for top in range(0, len(values), writer.height):
                    write(top, values[top : top + writer.height])
        source = open_source(writer.path, Hints(bands=header.shape[2]))
        rows = source.read()
    assert_array_equal(rows.values.astype(header.dtype), values, strict=True)
    if format != "npy":
        assert_array_equal(source.wavelengths, header.wavelengths)
    if format in RECORDING:
        for fact in ("record", "quantity", "band_names", "white", "white_is_colour"):
            assert getattr(source, fact) == getattr(header, fact), fact
    if format in RECORDING and header.scale:
        assert source.scale == header.scale
        assert np.argwhere(~rows.mask).tolist() == [[0, 0]]
