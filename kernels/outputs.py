"""What happens to pixels on their way into and out of a model in a batch."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def survey(
    responses: np.ndarray, low: np.ndarray, high: np.ndarray, full: float
) -> tuple[int, int, int, float]:
    """Of (pixels, channels): how many are saturated, not finite, and out of range, and the largest value.

    A pixel that is not finite counts as nothing else.
    """
    saturated = undefined = beyond = 0
    peak = 0.0
    for pixel in range(len(responses)):
        top, outside, finite = 0.0, False, True
        for channel in range(responses.shape[1]):
            value = np.float64(responses[pixel, channel])
            top = max(top, value)
            outside |= (value < low[channel]) | (value > high[channel])
            finite &= bool(abs(value) < np.inf)
        saturated += finite & (top >= full)
        beyond += finite & outside
        undefined += not finite
        peak = max(peak, top if finite else 0.0)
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


@kernel
def reverse_axes(values: np.ndarray, out: np.ndarray) -> None:
    """Turn (rows, columns, bands) into (bands, columns, at least as many rows), padded with zeros."""
    rows, columns, bands = values.shape
    # So few columns stay in the first cache while each band is picked out.
    for first in range(0, columns, 8):
        for band in range(bands):
            for column in range(first, min(first + 8, columns)):
                source, target = values[:, column, band], out[band, column]
                for row in range(rows):
                    target[row] = source[row]
    out[:, :, rows:] = 0
