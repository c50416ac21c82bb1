"""A change of channels, as for a white balance."""

import numpy as np

from fastsr.kernels.jit import kernel


@kernel
def mix_channels(responses: np.ndarray, mixing: np.ndarray, out: np.ndarray) -> None:
    """``out = responses @ mixing``. BLAS is slow on so few columns, and would bring threads of its own."""
    if len(mixing) == 3:  # With constant strides, this vectorises across pixels.
        given = responses.reshape(-1)
        mixed = out.reshape(-1)
        (aa, ab, ac), (ba, bb, bc), (ca, cb, cc) = mixing[0], mixing[1], mixing[2]
        for pixel in range(len(responses)):
            a, b, c = given[3 * pixel], given[3 * pixel + 1], given[3 * pixel + 2]
            mixed[3 * pixel] = a * aa + b * ba + c * ca
            mixed[3 * pixel + 1] = a * ab + b * bb + c * cb
            mixed[3 * pixel + 2] = a * ac + b * bc + c * cc
        return
    for pixel in range(len(responses)):
        out[pixel] = 0
        for channel in range(len(mixing)):
            for other in range(len(mixing)):
                out[pixel, other] += responses[pixel, channel] * mixing[channel, other]
