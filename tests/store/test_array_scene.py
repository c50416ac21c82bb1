import numpy as np
import pytest

from fastsr import FastsrError
from fastsr.store import grid
from fastsr.store.array_scene import store_of_arrays

NM = [400, 500, 600, 700]


@pytest.mark.parametrize("lead", [(70,), (9, 8), (2, 90), (3, 4, 5)])
@pytest.mark.parametrize("dtype", [">f4", "float16", ">u2", "int64"])
def test_any_layout_gives_plain_chunks(monkeypatch, lead, dtype):
    monkeypatch.setattr(grid, "CHUNK_PIXELS", 16)
    rng = np.random.default_rng(0)
    spectra = np.asfortranarray((99 * rng.random((*lead, 8))).astype(dtype))[::-1, ..., ::2]
    responses = np.ma.masked_less(rng.random((*lead, 3)), 0.02)
    (scene,) = store_of_arrays(responses, spectra, NM, scale=100).scenes
    chunks = [scene.read(i) for i in range(scene.chunks)]
    assert all(chunk.spectra.flags.c_contiguous and chunk.spectra.dtype.isnative for chunk in chunks)
    assert (scene.is_table, scene.scale) == (len(lead) == 1, 100)
    np.testing.assert_array_equal(np.concatenate([chunk.spectra for chunk in chunks]), spectra.reshape(-1, 4))
    valid = np.concatenate([np.ones(len(c.spectra), bool) if c.mask is None else c.mask for c in chunks])
    np.testing.assert_array_equal(valid, ~responses.mask.any(axis=-1).ravel())


def test_full_scales():
    def scales(responses, spectra, scale=None):
        (scene,) = store_of_arrays(np.ones((5, 3), responses), np.ones((5, 4), spectra), NM, scale).scenes
        return scene.response_scale, scene.scale

    assert scales("uint8", "uint16") == (255, 65535)
    assert scales("uint16", "float32", 4095) == (4095, 1)
    assert scales("float64", "float32", 4095) == (4095, 4095)
    with pytest.raises(FastsrError, match="scale="):
        scales("int32", "float32")


@pytest.mark.parametrize(
    ("responses", "spectra", "wavelengths", "cause"),
    [
        ((6, 3), (5, 4), NM, "must agree"),
        ((5, 3), (4, 5), NM, "bands last"),
        ((5, 3), (5, 4), NM[::-1], "rising"),
        ((3,), (4,), NM, "one row for each"),
    ],
)
def test_mistakes_are_named(responses, spectra, wavelengths, cause):
    with pytest.raises(FastsrError, match=cause):
        store_of_arrays(np.ones(responses), np.ones(spectra), wavelengths)
