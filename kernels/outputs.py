"""What happens to pixels on their way into and out of a model in a batch."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def survey(
    responses: np.ndarray, low: np.ndarray, high: np.ndarray, full: float
) -> tuple[int, int, int, float]:
    """Of (pixels, channels): how many are saturated, not finite, and out of range, and the largest size.

    A pixel that is not finite counts as nothing else.
    """
    saturated = undefined = beyond = 0
    peak = 0.0
    for pixel in range(len(responses)):
        top = size = 0.0
        outside = False
        finite = True
        for channel in range(responses.shape[1]):
            value = np.float64(responses[pixel, channel])
            top = max(top, value)
            outside |= (value < low[channel]) | (value > high[channel])
            size = max(size, abs(value))
            finite &= bool(abs(value) < np.inf)
        saturated += finite & (top >= full)
        beyond += finite & outside
        undefined += not finite
        peak = max(peak, size if finite else 0.0)
    return saturated, undefined, beyond, peak


@kernel
def quantise(values: np.ndarray, scale: float, top: int, no_data: int, out: np.ndarray) -> int:
    """Round flat float32 ``values * scale`` into ``out``, clipped to 0..top. Returns the count clipped."""
    clipped = 0
    gain, least, most, missing = np.float32(scale), np.float32(0), np.float32(top), np.float32(no_data)
    for i in range(len(values)):
        level = np.rint(values[i] * gain)
        clipped += (level < least) | (level > most)
        out[i] = np.int32(min(max(level, least), most) if level == level else missing)
    return clipped
