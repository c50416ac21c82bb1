"""What a real camera adds to ideal responses. A model that never met it amplifies it."""

from dataclasses import dataclass

import numpy as np

from fastsr.optics import srgb

READ_NOISE = 0.1
"""The noise in the dark, as a share of that at full scale."""


@dataclass(frozen=True)
class Sensor:
    noise: float = 0.0
    """The standard deviation at full scale. It falls with the root of the response, as shot noise does."""
    bits: int = 0
    """Clip to 0 and 1, and round to this depth, unless 0."""
    stops: float = 0.0
    """Each pixel's exposure is drawn evenly from this many stops down to as many up."""
    encoding: str = "linear"

    def capture(
        self, responses: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The linear responses as recorded, and each pixel's exposure where it varies."""
        values = responses.astype(np.float32)
        exposure = None
        if self.stops:
            exposure = np.exp2(self.stops * (2 * random.random(len(values), np.float32) - 1))
            values *= exposure[:, None]
        if self.noise:
            spread = self.noise * np.sqrt(READ_NOISE**2 + (1 - READ_NOISE**2) * np.maximum(values, 0))
            values += spread * random.standard_normal(values.shape, np.float32)
        if self.bits:
            top = 2**self.bits - 1
            values = values.clip(0, 1)
            if self.encoding == "srgb":
                values = srgb.decode(np.rint(srgb.encode(values) * top).astype(np.uint16), top)
            else:
                values = np.rint(values * top) / top
        return values.astype(np.float64), exposure
