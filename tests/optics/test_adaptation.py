from dataclasses import replace

import numpy as np
import pytest
import synthetic
from numpy.testing import assert_allclose
from published import NM

from fastsr import FastsrError
from fastsr.optics.adaptation import Adaptation
from fastsr.optics.camera import load_camera
from fastsr.optics.lights import load_lights

SPECTRA = synthetic.spectra(500, 31)
DESK_LED = np.exp(-(((NM - 452) / 12) ** 2)) + 1.4 * np.exp(-(((NM - 585) / 65) ** 2))


@pytest.mark.parametrize("channels", [3, 6])
def test_it_comes_nearer_the_flat_light_than_a_white_balance_does(channels):
    curves = synthetic.camera(31, channels)
    adaptation = Adaptation.for_camera(curves, NM)
    flat = SPECTRA @ curves / curves.sum(axis=0)
    for power in (DESK_LED, *load_lights("2300K,3333K", NM).values()):
        responses = SPECTRA * power @ curves
        white = power @ curves
        adapted = responses @ adaptation.mixing(white)
        assert np.abs(adapted / flat - 1).mean() < 0.8 * np.abs(responses / white / flat - 1).mean()


@pytest.mark.parametrize("channels", [1, 2, 3, 16])
def test_white_stays_white_and_the_exposure_changes_nothing(channels):
    adaptation = Adaptation.for_camera(synthetic.camera(31, channels), NM)
    for white in 10 ** np.random.default_rng(0).uniform(-2, 0, (5, channels)):
        mixing = adaptation.mixing(white)
        assert_allclose(white @ mixing, 1, atol=1e-3)
        assert_allclose(adaptation.mixing(1e4 * white) * 1e4, mixing, atol=1e-6 * mixing.max())


def test_twin_channels_do_not_amplify_noise():
    curves = synthetic.camera(31)[:, [0, 1, 1, 2]] * np.linspace([1, 1, 1, 1], [1, 1, 1.001, 1], 31)
    adaptation = Adaptation.for_camera(curves, NM)
    assert np.abs(adaptation.training_mixings() * adaptation.whites[:, :, None]).max() < 5


def test_a_training_lamp_does_not_help_to_predict_its_own_matrix():
    adaptation = Adaptation.for_camera(synthetic.camera(31), NM)
    others = replace(adaptation, lamps=np.delete(adaptation.lamps, 7, axis=0))
    white = adaptation.whites[7]
    assert_allclose(adaptation.training_mixings()[7], others.mixing(white), atol=2e-3)
    assert not np.allclose(adaptation.mixing(white), others.mixing(white), atol=2e-3)


def test_an_infrared_camera_gets_only_lamps_that_are_known_there():
    lamps = Adaptation.for_camera(synthetic.camera(31), NM + 250).lamps
    assert len(lamps) > 10 and lamps.min() > 0


def test_a_channel_that_a_white_leaves_dark_is_refused():
    curves = synthetic.camera(31) * [1, 1, -1]
    with pytest.raises(FastsrError, match="--illuminant E"):
        load_camera(curves, NM).under_any_light(NM)
