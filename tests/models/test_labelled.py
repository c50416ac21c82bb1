"""A DataArray goes in, and one comes out."""

import numpy as np
import pytest
import xarray as xr

import fastsr

PICTURE = np.random.default_rng(0).uniform(0.1, 0.6, (3, 5, 3))


@pytest.fixture(scope="module")
def model():
    return fastsr.load("srgb")


@pytest.mark.parametrize("lazy", [False, True])
def test_coordinates_are_kept_and_channels_matched_by_name(model, lazy):
    coordinates = {"channel": ["B", "G", "R"], "y": [7, 8, 9], "x": np.arange(5) / 2, "time": 12}
    responses = xr.DataArray(PICTURE[..., ::-1], coordinates, ("y", "x", "channel")).transpose("channel", ...)
    responses = responses.chunk(x=2, channel=1) if lazy else responses
    spectra, flags, (low, high) = model.apply(responses), model.flags(responses), model.interval(responses)
    assert (spectra.chunks is not None) == lazy
    assert (spectra.dims, flags.dims) == (("y", "x", "wavelength"), ("y", "x"))
    assert (spectra.y.values.tolist(), spectra.time, spectra.wavelength.units) == ([7, 8, 9], 12, "nm")
    np.testing.assert_array_equal(spectra, model.apply(PICTURE))
    np.testing.assert_array_equal(flags, model.flags(PICTURE))
    for result in spectra, low, high:
        np.testing.assert_array_equal(result.wavelength, model.wavelengths)
    assert ((low <= spectra) & (spectra <= high)).all()


def test_the_channels_are_found_by_their_number_unless_that_is_in_doubt(model):
    assert model.apply(xr.DataArray(PICTURE[0].T, dims=("c", "sample"))).dims == ("sample", "wavelength")
    with pytest.raises(fastsr.FastsrError, match="Call the dimension of the channels 'channel'"):
        model.apply(xr.DataArray(PICTURE, dims=("y", "x", "c")))
    with pytest.raises(fastsr.FastsrError, match="takes 3 channels"):
        model.apply(xr.DataArray(PICTURE[..., :2], dims=("y", "x", "band")))


def test_a_white_that_names_its_channels_goes_by_those_names():
    model = fastsr.load("srgb")
    picture = xr.DataArray([[0.02, 0.1, 0.16], [0.1, 0.5, 0.8]], {"channel": list("BGR")}, ("x", "channel"))
    expected = model.apply(picture.values[:, ::-1], white=[0.8, 0.5, 0.1])
    np.testing.assert_array_equal(model.apply(picture, white=picture[1]), expected)
    frame = picture.to_pandas()
    np.testing.assert_array_equal(model.apply(frame, white=frame.iloc[1]), expected)
