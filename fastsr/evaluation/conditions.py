"""How the responses that a model is scored on are made: by which camera, lamp, sensor and exposure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastsr.engine.reading import Batch, respond_to
from fastsr.errors import FastsrError
from fastsr.io.stamps import digest
from fastsr.optics.camera import Camera
from fastsr.optics.lights import FLAT, TEST_LIGHTS, load_lights
from fastsr.optics.sensor import Sensor

BLACK_BODIES = ("2800K", "4000K", "6500K")


@dataclass(frozen=True)
class Conditions:
    camera: Camera | None = None
    """With any lamp in its curves. None for the store's measured responses."""
    sensor: Sensor | None = None
    units: tuple[float, float] = (1.0, 1.0)
    """The model's, where the responses are simulated: its sensor's full scale is 1 in them."""
    lamp: str = ""
    """Under one, the model is told the white, and the truth is reflectance whatever the exposure."""

    @property
    def _gain(self) -> float:
        return self.units[0] / self.units[1]

    @property
    def white(self) -> np.ndarray:
        """(channels,): what ``responses`` gives for a perfect white under a lamp, but for the sensor."""
        assert self.camera is not None
        return self.camera.white * self._gain

    def responses(self, batch: Batch, exposure: float) -> np.ndarray:
        """(valid pixels, channels), scaled and linear. A chunk always gets the same noise."""
        pixels = batch.pixels
        responses = pixels.responses
        if self.camera is not None and self.camera is not batch.reading.camera:
            responses, _ = respond_to(pixels.spectra, self.camera, pixels.gain)
        if (gain := exposure * self._gain) != 1:
            responses = responses * gain
        if self.sensor is not None:
            recorded, _ = self.sensor.capture(responses / self.units[0], batch.random("scoring"))
            responses = recorded * self.units[0]
        # The white is exposed as the picture is.
        return responses / exposure if self.lamp and exposure != 1 else responses


def usual_lamps(camera: Camera, wavelengths: np.ndarray) -> dict[str, np.ndarray]:
    """For a model that serves any light. Only black bodies are known beyond the visible range."""
    try:
        return load_lights(TEST_LIGHTS, wavelengths, camera.sensitivities)
    except FastsrError:
        return load_lights(BLACK_BODIES, wavelengths)


def camera_in_words(camera: Camera | None, lamps: Sequence[str]) -> str:
    if camera is None:
        return "measured responses"
    # An array of curves has no name to tell it from another.
    name = digest(camera.curves.tolist())[:6] if camera.name == "custom" else camera.name
    if len(lamps) > len(TEST_LIGHTS):
        return f"camera {name}, under each of {len(lamps)} lamps"
    if lamps:
        return f"camera {name}, under {'each of ' * (len(lamps) > 1)}{' / '.join(lamps)}"
    light = "" if camera.illuminant in (None, FLAT) else f", under {camera.illuminant}"
    return f"camera {name}{light}"


def sensor_in_words(sensor: Sensor | None) -> Iterator[str]:
    if sensor and sensor.noise:
        yield f"noise {sensor.noise:g}"
    if sensor and sensor.bits:
        yield f"{sensor.bits} bits"
