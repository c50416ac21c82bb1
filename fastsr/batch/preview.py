"""A cube of any size as a picture that fits a screen, read once and in bounded memory."""

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.shrinking import shrunk
from fastsr.io.source import Source
from fastsr.optics import cie, srgb
from fastsr.optics.lights import load_light
from fastsr.progress import log

PREVIEW_SIDE = 2048


def brightest(values: np.ndarray) -> float:
    """The level that is drawn as white. A few highlights may lie above it."""
    finite = values[np.isfinite(values)]
    return float(np.percentile(finite, 99.5) or finite.max() or 1) if finite.size else 1.0


def preview(source: Source) -> np.ndarray:
    """(rows, columns, 3) 8-bit sRGB. All but radiance is lit by D65, so that a flat spectrum is grey."""
    nm = source.wavelengths
    if nm is None:
        raise FastsrError(
            f"{source.path} does not say what its {source.shape[2]} bands are, so it has no colours. "
            "Give --wavelengths, such as 400:700:10, or look at the bands with --bands all."
        )
    rising = np.argsort(nm)
    good = rising[source.good_bands[rising]]
    weights = np.zeros((len(nm), 3))
    if len(good) > 3 and nm[good[0]] <= 470 and nm[good[-1]] >= 630:
        curves = cie.observer("cie1931", nm[good]) @ srgb.XYZ_TO_SRGB.T * np.gradient(nm[good])[:, None]
        lit = curves * load_light("D65", nm[good])[1][:, None]
        weights[good] = (curves if source.quantity == "radiance" else lit) / lit.sum(axis=0)
    else:
        picked = good[np.linspace(len(good) - 1, 0, 3).astype(int)]
        weights[picked, range(3)] = 1
        shown = ", ".join(f"{value:g}" for value in nm[picked])
        log.warning("The bands do not span the visible range. False colours show %s nm.", shown)
    linear = shrunk(source, weights, PREVIEW_SIDE)
    return srgb.eight_bits(linear / abs(brightest(linear.max(axis=-1))))
