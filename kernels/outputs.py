"""What happens to pixels on their way into and out of a model in a batch."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def survey(
    responses: np.ndarray, low: tuple[float, ...], high: tuple[float, ...], absurd: float
) -> tuple[int, int]:
    """Of flat pixels that are finite: how many are out of range, and how many have a size above ``absurd``.

    The limits are tuples, so that the number of channels is a constant and the loop vectorises.
    """
    channels = len(low)
    beyond = overflowing = 0
    for pixel in range(len(responses) // channels):
        outside = huge = False
        finite = True
        for channel in range(channels):
            value = np.float64(responses[pixel * channels + channel])
            outside |= bool((value < low[channel]) | (value > high[channel]))
            huge |= bool(abs(value) > absurd)
            finite &= bool(abs(value) < np.inf)
        beyond += finite & outside
        overflowing += finite & huge
    return beyond, overflowing


@kernel
def quantise(values: np.ndarray, scale: float, top: int, no_data: int, out: np.ndarray) -> int:
    """Round flat float32 ``values * scale`` into ``out``, clipped to 0..top. Returns the count clipped."""
    clipped = 0
    gain = np.float32(scale)
    least = np.float32(0)
    most = np.float32(top)
    missing = np.float32(no_data)
    for i in range(len(values)):
        level = np.rint(values[i] * gain)
        clipped += (level < least) | (level > most)
        out[i] = np.int32(min(max(level, least), most) if level == level else missing)
    return clipped


@kernel
def quantise_roots(values: np.ndarray, steps: int, slack: float, out: np.ndarray) -> int:
    """Round the square roots of flat float32 ``values``, clipped to 0..1, to so many steps. NaN becomes 0.

    Returns how many lay more than ``slack`` outside that range.
    """
    clipped = 0
    zero = np.float32(0)
    one = np.float32(1)
    for i in range(len(values)):
        value = values[i]
        clipped += (value < np.float32(-slack)) | (value > np.float32(1 + slack))
        out[i] = np.int32(np.rint(np.sqrt(min(value, one) if value > zero else zero) * np.float32(steps)))
    return clipped


@kernel
def add_to_regions(spectra: np.ndarray, pixels: np.ndarray, regions: np.ndarray, sums: np.ndarray) -> None:
    """Add each of the ``pixels`` of (pixels, bands) to its region's sums (regions, 2, bands): x and x²."""
    for i in range(len(pixels)):
        spectrum = spectra[pixels[i]]
        plain = sums[regions[i], 0]
        squared = sums[regions[i], 1]
        for band in range(len(spectrum)):
            value = np.float64(spectrum[band])
            plain[band] += value
            squared[band] += value * value
