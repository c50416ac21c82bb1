"""The colour of a picture's light, estimated from the picture alone.

Bright pixels tend to have the light's colour: they are white things and highlights. Among them, those count
most whose colour is one that a real lamp gives this camera, and is near that of the picture as a whole.
"""

import numpy as np

NORM = 4
"""The power of the mean over the picture (shades of grey: Finlayson and Trezzi, 2004), and of brightness."""
BRIGHT_PERCENTILE = 99
"""Brighter pixels count no more than these, since they may be lamps of another colour."""
LAMP_SPREAD = 0.1
MEAN_SPREAD = 0.2
"""How far, in log colour, a white is expected to lie from the nearest lamp's and from the picture's mean."""


def log_colour(responses: np.ndarray) -> np.ndarray:
    """The logarithms of positive responses (..., channels), less their mean, which is the brightness."""
    logs = np.log(responses)
    return logs - logs.mean(axis=-1, keepdims=True)


def estimate_white(responses: np.ndarray, lamps: np.ndarray | None) -> np.ndarray:
    """(channels,), of any size, from positive, unclipped, linear responses (pixels, channels).

    ``lamps`` (lamps, channels) are the whites that real lamps give the camera, where those are known.
    """
    responses = responses / responses.max()
    colours = log_colour(responses)
    brightness = np.log(responses).mean(axis=1)
    log_weights = NORM * np.minimum(brightness, np.percentile(brightness, BRIGHT_PERCENTILE))
    mean = log_colour(np.mean(responses**NORM, axis=0)) / NORM
    log_weights -= np.sum((colours - mean) ** 2, axis=1) / (2 * MEAN_SPREAD**2)
    if lamps is not None:
        known = log_colour(lamps[(lamps > 0).all(axis=1)])
        distances = np.sum(colours**2, axis=1)[:, None] + np.sum(known**2, axis=1) - 2 * colours @ known.T
        log_weights -= distances.min(axis=1) / (2 * LAMP_SPREAD**2)
    return np.exp(np.average(colours, axis=0, weights=np.exp(log_weights - log_weights.max())))
