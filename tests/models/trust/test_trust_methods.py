import pickle
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import synthetic
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fastsr
from fastsr import FastsrError
from fastsr.optics import srgb

OLD_MODEL = Path(__file__).parents[1] / "format_1" / "lattice.npz"
METHODS = {
    "flags": lambda model, responses, **options: model.flags(responses, **options),
    "low": lambda model, responses, **options: model.interval(responses, **options)[0],
    "high": lambda model, responses, **options: model.interval(responses, **options)[1],
    "likelihood": lambda model, responses, **options: model.log_likelihood(responses, **options),
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@pytest.fixture(scope="module")
def model():
    return fastsr.fit(*synthetic.pairs(3000), model="lr", method="ls", workers=1)


@pytest.fixture(scope="module")
def responses():
    return synthetic.pairs(600, seed=1)[0].reshape(20, 30, 3)


def test_each_flag_marks_its_own_pixels(model):
    pixels = {
        (0.3, 0.3, 0.3): 0,
        (1.0, 0.9, 0.9): 1,
        (1.5, 1.4, 1.4): 0,
        (0.0, 0.4, 0.0): 2,
        (0.0, 1.0, 0.0): 3,
        (0.0, 0.0, 0.0): 4,
        (0.0, 1e-4, 0.0): 4,
        (-0.1, -0.1, -0.1): 4,
        (np.nan, 1.0, 0.3): 8,
        (0.3, 0.3, np.inf): 8,
        (0.3, -np.inf, 0.3): 8,
    }
    for repeats in (1, 20):  # Part of a tile, and whole tiles.
        flags = model.flags(list(pixels) * repeats)
        assert flags.dtype == np.uint8
        assert flags.tolist() == list(pixels.values()) * repeats


@pytest.mark.parametrize("encoding", ["linear", "srgb"])
@pytest.mark.parametrize(
    ("dtype", "options", "level"),
    [
        (np.uint8, {}, 255),
        (np.uint16, {}, 65535),
        (np.uint16, {"scale": 4095}, 4095),
        (np.uint16, {"saturation": 15000}, 15000),
        (np.int32, {"scale": 1023}, 1023),
        (np.float32, {"scale": 4095}, 4095),
        (np.float64, {"scale": 4095, "saturation": 4000}, 4000),
    ],
)
def test_clipping_starts_at_its_level_whatever_the_white(model, encoding, dtype, options, level):
    pixels = np.array([[100, level - 1, 100], [100, level, 100]], dtype)
    for white in (None, (200, 250, 120)):
        assert (model.flags(pixels, white=white, encoding=encoding, **options) & 1).tolist() == [0, 1]


def test_a_few_counts_are_too_dark(model):
    assert model.flags(np.array([[2, 2, 2], [3, 3, 3]], np.uint8)).tolist() == [4, 0]


@pytest.mark.parametrize("channels", [1, 2, 3, 6])
def test_unfamiliar_colours_are_the_unlikely_ones(channels):
    model = fastsr.fit(*synthetic.pairs(500, channels=channels), model="lr", method="ls", workers=1)
    familiar = synthetic.pairs(1000, channels=channels, seed=1)[0]
    scrambled = np.random.default_rng(0).uniform(0.01, 0.9, familiar.shape)
    for pixels in (familiar, scrambled):
        unlikely = model.log_likelihood(pixels) < model.palette.unfamiliar
        np.testing.assert_array_equal(model.flags(pixels) == 2, unlikely)
    assert (model.flags(familiar) == 2).mean() < 0.07
    assert channels < 3 or (model.flags(scrambled) == 2).mean() > 0.2
    assert model.log_likelihood(familiar).mean() == pytest.approx(model.typical_log_likelihood, abs=0.3)


def test_the_likelihood_does_not_change_with_the_exposure(model, responses):
    np.testing.assert_allclose(model.log_likelihood(responses / 8), model.log_likelihood(responses))


@each_method
def test_any_array_gives_the_same_as_a_plain_one(model, responses, method):
    expected = method(model, responses)
    assert expected.shape[:2] == responses.shape[:2]
    np.testing.assert_array_equal(method(model, np.asfortranarray(responses)), expected)
    np.testing.assert_array_equal(method(model, responses[::-2, ::3]), expected[::-2, ::3])
    np.testing.assert_array_equal(method(model, responses.astype(">f8")), expected)
    np.testing.assert_array_equal(method(model, responses[3, 4].tolist()), expected[3, 4])
    np.testing.assert_array_equal(method(model, pd.DataFrame(responses[0])), expected[0])
    assert method(model, responses[:0]).shape == expected[:0].shape
    lazy = method(model, da.from_array(responses, chunks=(7, 11, 2)))
    assert isinstance(lazy, da.Array)
    np.testing.assert_array_equal(lazy.compute(scheduler="synchronous"), expected)


@each_method
def test_scale_encoding_and_white_are_read_as_apply_reads_them(model, responses, method):
    expected = method(model, responses)
    tint = np.array([0.5, 0.25, 0.125])
    for found in (
        method(model, responses * 1024, scale=1024),
        method(model, srgb.encode(responses), encoding="srgb"),
        method(model, responses * tint, white=model.white * tint),
        method(model.for_white(model.white * tint), responses * tint),
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-6)


def test_a_masked_pixel_has_no_data(model, responses):
    masked = np.ma.masked_array(responses[0, :2], [[False, True, False], [False] * 3])
    assert model.flags(masked).tolist() == [8, 0]
    assert np.isnan(model.log_likelihood(masked)).tolist() == [True, False]
    for end in model.interval(masked):
        assert np.isnan(end).mean(axis=1).tolist() == [1, 0]


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    pixels=arrays(np.float32, (5, 3), elements=st.floats(-2, 50, width=32) | st.just(np.nan)),
    level=st.floats(1e-6, 0.9999),
)
def test_intervals_hold_the_spectrum_and_grow_with_the_level(model, pixels, level):
    spectra = model.apply(pixels)
    low, high = model.interval(pixels, level)
    lower, higher = model.interval(pixels, (1 + level) / 2)
    known = np.isfinite(pixels).all(axis=1)
    ordered = np.array([0 * spectra, lower, low, spectra, high, higher])
    assert np.isnan(ordered[:, ~known]).all()
    assert (np.diff(ordered[:, known], axis=0) >= 0).all()


def test_black_has_an_interval_of_some_width(model):
    low, high = model.interval([0, 0, 0.0])
    assert (low == 0).all() and (high > 0).all()


def test_an_interval_around_given_spectra_is_the_same(model, responses):
    around = model.interval_around(model.apply(responses), responses, 0.8)
    np.testing.assert_array_equal(around, model.interval(responses, 0.8))


def test_a_reduced_model_takes_each_band_at_its_worst_end(model, responses):
    low, high = model.interval(responses)
    weights = np.zeros((8, 2))
    weights[3, 0] = 1
    weights[[1, 6], 1] = (2, -1)
    least, most = model.reduced(weights).interval(responses)
    np.testing.assert_allclose(least[..., 0], low[..., 3], atol=1e-6)
    np.testing.assert_allclose(least[..., 1], 2 * low[..., 1] - high[..., 6], atol=1e-6)
    np.testing.assert_allclose(most[..., 1], 2 * high[..., 1] - low[..., 6], atol=1e-6)


@each_method
def test_a_saved_or_pickled_model_gives_the_same(model, responses, method, tmp_path):
    model.save(tmp_path / "model.npz")
    for copy in (fastsr.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(method(copy, responses), method(model, responses))


def test_an_old_model_gives_the_flags_that_it_can_and_says_how_to_get_the_rest():
    old = fastsr.load(OLD_MODEL)
    assert old.flags([[0.3, 0, 0], [1, 1, 1], [0, 0, 0], [np.nan, 0, 0]]).tolist() == [0, 1, 4, 8]
    assert not old.has_intervals
    assert old.typical_log_likelihood is None
    for method in (old.interval, old.log_likelihood):
        with pytest.raises(FastsrError, match="Train it again"):
            method([0.3, 0.3, 0.3])


@pytest.mark.parametrize("level", [0, 1, 90, -0.5, np.nan, "0.9", True, None])
def test_a_level_is_a_share(model, level):
    with pytest.raises(FastsrError, match="between 0 and 1"):
        model.interval([0.3, 0.3, 0.3], level)


@pytest.mark.parametrize("saturation", [0, -1, np.nan, "high", (1, 2, 3)])
def test_saturation_is_one_positive_number(model, saturation):
    with pytest.raises(FastsrError, match="positive number"):
        model.flags([0.3, 0.3, 0.3], saturation=saturation)


def test_a_table_of_the_wrong_shape_is_refused_before_a_kernel_reads_it(model):
    with pytest.raises(ValueError, match="do not fit"):
        replace(model.error_table, quantiles=model.error_table.quantiles[..., :-1])
    with pytest.raises(ValueError, match="wrong shape"):
        replace(model.palette, log_density=np.zeros((4, 3)))
    with pytest.raises(ValueError, match="do not fit"):
        replace(model, range=np.ones((2, 4)))
