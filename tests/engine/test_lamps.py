import numpy as np
import pytest
import synthetic
from numpy.testing import assert_allclose

from fastsr.engine.lamps import adapt_responses, respond_to_lamps
from fastsr.optics.camera import load_camera

NM = synthetic.wavelengths(19)


@pytest.mark.parametrize("channels", [2, 3, 7])
def test_each_key_has_its_lamp_and_that_lamps_mixing(channels):
    camera = load_camera(synthetic.camera(19, channels), NM).under_any_light(NM)
    spectra = synthetic.spectra(1000, 19)
    keys = 3_000_000_000 + 3 * np.arange(1000)
    lamps = [int(key) * 2654435769 % 2**32 * len(camera.adaptation.lamps) >> 32 for key in keys]
    assert np.ptp(np.bincount(lamps)) <= 4

    responses, finite = respond_to_lamps(spectra, camera, 0.5, keys)
    assert finite
    assert_allclose(responses, 0.5 * spectra * camera.adaptation.lamps[lamps] @ camera.curves)
    mixings = camera.adaptation.training_mixings()[lamps] * camera.white
    assert_allclose(adapt_responses(responses, camera, keys), np.einsum("pc,pcd->pd", responses, mixings))

    spectra[500, -1] = np.inf
    assert not respond_to_lamps(spectra, camera, 0.5, keys)[1]
