"""Totals, means and deviations that a spreadsheet adds after the samples."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

_STATISTICS: dict[str, list[Callable[..., Any]]] = {
    r"(grand |sub)?totals?|sums?|summe|somme|gesamt|": [np.sum],
    r"mean|average|avg|mittelwert|moyenne|promedio|media|": [np.mean],
    r"std?\.? ?(dev)?|sd|standard deviation": [np.std, partial(np.std, ddof=1)],
    r"median": [np.median],
    r"min(imum)?": [np.min],
    r"max(imum)?": [np.max],
}
"""By the whole name that they go under. A sum or a mean may have none."""
_MOST = 8
_BANDS_COMPARED = 64


def summaries_among(names: Sequence[str], values: np.ndarray, wavelengths: np.ndarray | None) -> list[int]:
    """The last of the (samples, bands) that are named as a statistic of the others, and equal it."""
    claims = {}
    for sample in reversed(range(len(names))[-_MOST:]):
        name = names[sample].lower().strip(" :.")
        statistics = [one for words, some in _STATISTICS.items() if re.fullmatch(words, name) for one in some]
        if not statistics or not names[0]:
            break
        claims[sample] = statistics
    if not claims:
        return []
    bands = slice(None, None, values.shape[1] // _BANDS_COMPARED + 1)
    values = values[:, bands]
    # A standard called Std may stand just before a true mean.
    for first in sorted(claims):
        rest = range(first, len(names))
        ranges = [values[:first]]
        if wavelengths is not None:  # A formula over a whole column counts its heading too.
            ranges.append(np.vstack([wavelengths[bands], values[:first]]))
        agree = (all(_agrees(values[one], samples, claims[one]) for one in rest) for samples in ranges)
        if first > 1 and any(agree):
            return list(rest)
    return []


def _agrees(stated: np.ndarray, samples: np.ndarray, statistics: list[Callable[..., np.ndarray]]) -> bool:
    known = np.isfinite(stated) & np.isfinite(samples).all(axis=0)
    if not known.any():
        return False
    stated = stated[known]
    rounding = next((10.0**-digits for digits in range(7) if np.all(stated == stated.round(digits))), 0)
    tolerance = min(rounding, 0.1 * np.abs(stated).max()) + 0.002 * np.abs(stated)
    errors = (np.abs(statistic(samples[:, known], axis=0) - stated) for statistic in statistics)
    return any(np.mean(error <= tolerance) >= 0.9 for error in errors)
