"""Wavelengths as files state them: in any unit or none, as numbers or within names."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

_UNITS = {
    r"nm|nanomet(er|re)s?": 1.0,
    r"[uµμ]m|micromet(er|re)s?|microns?": 1e3,
    r"mm|millimet(er|re)s?": 1e6,
    r"m|met(er|re)s?": 1e9,
    r"å|angstroms?": 0.1,
}
_NAME = re.compile(r"\W*(wave|wvl|wl|lambda|λ|longueur|wellenl|(nm|[uµμ]m)\b)", re.IGNORECASE)
_NUMBER_IN_NAME = re.compile(r"(\D*)(\d+(?:[.,]\d+)?(?:e[-+]\d+)?)(\D*)")


def unit_in(text: str) -> float | None:
    """Nanometres in the unit of length that the text mentions, if any."""
    found = (nm for unit, nm in _UNITS.items() if re.search(rf"(?<![^\W\d_])({unit})\b", text.lower()))
    return next(found, None)


def means_wavelength(name: str) -> bool:
    return bool(_NAME.match(name))


def nanometres(values: Sequence[float] | np.ndarray, unit: float | None = None) -> np.ndarray | None:
    """The values in nm, or None if they are no wavelengths. Without a unit, their size tells it."""
    values = np.asarray(values, np.float64).ravel()
    if not len(values) or not np.isfinite(values).all():
        return None
    guesses = [1.0] if np.all(values == np.round(values)) else [1.0, 1e3, 1e9]
    for factor in [unit] if unit else guesses:
        if values.min() * factor >= 100 and values.max() * factor <= 30_000:
            return np.round(values * factor, 4)
    return None


def look_like_wavelengths(values: np.ndarray) -> bool:
    """Whether numbers with no label are wavelengths: in order, and in nm or evenly spaced in micrometres."""
    steps = np.diff(values)
    if len(values) < 3 or not (np.all(steps > 0) or np.all(steps < 0)):
        return False
    if values.min() >= 180:
        return bool(values.min() <= 2600 and values.max() <= 30_000)
    return bool(len(values) >= 8 and 0.25 <= values.min() < 2.6 and np.ptp(steps) < 0.02 * abs(steps.mean()))


def wavelengths_in_names(names: Sequence[str]) -> tuple[list[int], np.ndarray] | None:
    """Which names form a series such as ``400nm``, ``w410nm`` or ``R_420``, and their wavelengths."""
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for index, name in enumerate(names):
        if match := _NUMBER_IN_NAME.fullmatch(name.strip().lower()):
            series["".join(f"{match[1]}|{match[3]}".split())][index] = float(match[2].replace(",", "."))
    for affixes, members in sorted(series.items(), key=lambda item: -len(item[1])):
        values, unit = np.array(list(members.values())), unit_in(affixes)
        if (unit or look_like_wavelengths(np.unique(values))) and (
            nm := nanometres(values, unit)
        ) is not None:
            return list(members), nm
    return None
