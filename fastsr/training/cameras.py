"""The camera that a store's responses are simulated through, and the light that it is trained under."""

import numpy as np

from fastsr.choices import Name
from fastsr.errors import FastsrError
from fastsr.io.curves import Channels
from fastsr.optics.camera import BUILT_IN, Camera, load_camera
from fastsr.optics.lights import ANY, FLAT
from fastsr.optics.wavelengths import Wavelengths
from fastsr.progress import log
from fastsr.store.scene import Store


def choose_camera(
    store: Store,
    camera: Name | np.ndarray | None,
    channels: Channels | None = None,
    illuminant: Name | None = None,
    camera_wavelengths: Wavelengths | None = None,
    *,
    one_light_for: str | None = None,
) -> Camera | None:
    """None for the store's measured responses, which serve unless a camera is named.

    ``one_light_for`` is an option that was given and cannot work under any light, such as ``--consistent``.
    """
    if store.channels and camera is None:
        if channels is not None or illuminant is not None or camera_wavelengths is not None:
            raise FastsrError(
                "--channels, --camera-wavelengths and --illuminant describe a --camera, "
                "and these responses were measured."
            )
        return None
    built_in = camera is None or (isinstance(camera, str) and camera.lower() in BUILT_IN)
    if illuminant is None and not built_in:
        illuminant = _default_light(store.quantity, one_light_for)
    any_light = isinstance(illuminant, str) and illuminant.lower() == ANY
    if any_light and one_light_for:
        raise FastsrError(
            f"{one_light_for} is for one light. Leave it out, or name the light: --illuminant E."
        )
    loaded = load_camera(
        camera,
        store.wavelengths,
        quantity=store.quantity,
        channels=channels,
        camera_wavelengths=camera_wavelengths,
        illuminant=FLAT if any_light else illuminant,
    )
    return loaded.under_any_light(store.wavelengths) if any_light else loaded


def _default_light(quantity: str | None, one_light_for: str | None) -> str | None:
    """For a camera's own curves."""
    if quantity == "radiance":
        return None
    if one_light_for:
        log.info("%s implies --illuminant E: the model is for a flat light.", one_light_for)
        return FLAT
    if quantity is None:
        log.info(
            "Taking the spectra for radiance, or for reflectance under a flat light. "
            "If they are reflectance, --illuminant any gives a model for real lamps."
        )
        return None
    return ANY
