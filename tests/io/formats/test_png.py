"""PNGs of three channels have a decoder of their own. Pillow is the oracle."""

import numpy as np
import pytest
from PIL import Image

from fastsr import FastsrError
from fastsr.io.opening import open_source


@pytest.fixture
def image():
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8))


@pytest.mark.parametrize("colours", [None, 200, 4])
def test_true_colour_and_palettes_are_read_in_silence(image, tmp_path, caplog, colours):
    saved = image.quantize(colours) if colours else image
    saved.save(tmp_path / "picture.png", icc_profile=b"damaged" * 9)
    np.testing.assert_array_equal(open_source(tmp_path / "picture.png").read().values, saved.convert("RGB"))
    assert "PNG warning" not in caplog.text


def test_one_that_was_cut_short_is_refused(image, tmp_path):
    path = tmp_path / "picture.png"
    image.save(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(FastsrError, match="If it was cut short"):
        open_source(path).read()
