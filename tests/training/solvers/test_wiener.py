import naive
import numpy as np
import pytest
import synthetic

import fastsr


@pytest.mark.parametrize(("pixels", "bands", "channels"), [(5000, 8, 3), (300, 31, 16), (100, 1, 4)])
def test_measured_pairs(pixels, bands, channels):
    responses, spectra, nm = synthetic.pairs(pixels, bands, channels)
    model = fastsr.fit(responses, spectra, nm, method="wiener", guard=False)
    expected = naive.wiener(responses, spectra)
    assert model.name == "lr-wiener"
    np.testing.assert_allclose(model.coefficients, expected, atol=1e-7)
    np.testing.assert_allclose(model.apply(responses), responses @ expected, atol=1e-5)


def test_a_camera_without_noise_streams_over_a_store(small_store, small_cubes):
    model = fastsr.train(small_store, method="wiener")
    spectra = np.stack(list(small_cubes.values())).reshape(-1, 8) / 65535
    np.testing.assert_allclose(
        model.coefficients, naive.wiener(spectra @ model.camera.curves, spectra), atol=1e-7
    )


def test_a_channel_and_its_copy_share_their_weight():
    spectra, camera = synthetic.spectra(200, 8), synthetic.camera(8)[:, [0, 1, 1, 2]]
    model = fastsr.fit(None, spectra, synthetic.wavelengths(8), camera=camera, method="wiener", guard=False)
    np.testing.assert_allclose(model.coefficients, model.apply(np.eye(4)), atol=1e-5)
