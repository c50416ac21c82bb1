"""Training pixels for any light: each is lit by a lamp of its own, and then adapted to the flat light."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import respond_under_lamps
from fastsr.kernels.tiles import padded
from fastsr.optics.camera import Camera
from fastsr.optics.sensor import Sensor


def respond_to_lamps(
    spectra: np.ndarray, camera: Camera, gain: float, keys: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The responses to ``gain * spectra``, each under its key's lamp, and whether all are finite."""
    responses = np.empty((len(spectra), len(camera.white)))
    finite = respond_under_lamps(read_only(spectra), _lit_curves(camera, gain), keys, responses)
    return responses, finite


def adapt_responses(responses: np.ndarray, camera: Camera, keys: np.ndarray) -> np.ndarray:
    """What the model will make of those responses, given the white of each one's lamp."""
    adapted = np.empty(responses.shape)
    respond_under_lamps(read_only(responses), _mixings(camera), keys, adapted)
    return adapted


def simulate_any_light(
    spectra: np.ndarray, camera: Camera, gain: float, sensor: Sensor | None, random: np.random.Generator
) -> np.ndarray:
    """Both steps, for finite spectra that lie in no scene and have their exposures already."""
    keys = np.arange(len(spectra))
    responses, _ = respond_to_lamps(spectra, camera, gain, keys)
    if sensor is not None:
        responses, _ = replace(sensor, stops=0).capture(responses, random)
    return adapt_responses(responses, camera, keys)


@lru_cache(16)
def _lit_curves(camera: Camera, gain: float) -> np.ndarray:
    assert camera.adaptation is not None
    return _for_kernel(gain * camera.adaptation.lamps[:, :, None] * camera.curves)


@lru_cache(16)
def _mixings(camera: Camera) -> np.ndarray:
    assert camera.adaptation is not None
    return _for_kernel(camera.adaptation.training_mixings() * camera.white)


def _for_kernel(matrices: np.ndarray) -> np.ndarray:
    return padded(np.pad(matrices.mT, ((0, 0), (0, 2), (0, 0))), np.float64)
