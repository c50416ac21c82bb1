"""Wavelengths as files state them: in any unit or none, as numbers or within names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

STATED_TOLERANCE = 0.51
"""How far, in nm, wavelengths that a user gives may be from a file's own. People round them."""

_UNITS = {
    r"nm|nanomet(er|re)s?": 1.0,
    r"[uµμ]m|micromet(er|re)s?|microns?": 1e3,
    r"mm|millimet(er|re)s?": 1e6,
    r"m|met(er|re)s?": 1e9,
    r"å|angstroms?": 0.1,
}
_NAME = re.compile(
    r"\W*(wave|wvl|wl|lambda|λ|longueur|wellenl|longitud de|lunghezza d|golflengte|波[長长]|(nm|[uµμ]m)\b)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d{1,9}(?:[.,]\d{1,20})?(?:e[-+]\d\d?)?")
_NANOMETRES = re.compile(rf"{_NUMBER.pattern}(?= ?\[?nm)")


class NamedBands(NamedTuple):
    places: list[int]
    """Among the names."""
    wavelengths: np.ndarray


def unit_in(text: str) -> float | None:
    """Nanometres in the unit of length that the text mentions, if any."""
    found = (nm for unit, nm in _UNITS.items() if re.search(rf"(?<![^\W\d_])({unit})\b", text.lower()))
    return next(found, None)


def means_wavelength(name: str) -> bool:
    return bool(_NAME.match(name))


def names_bands(name: str) -> bool:
    """Whether an array or a dimension of this name may list the bands."""
    return means_wavelength(name) or bool(re.fullmatch(r"bands?|w|lam(da)?s?|cent(er|re)s", name.lower()))


def stated_nanometres(values: np.ndarray, unit: str) -> np.ndarray | None:
    """The values in nm, or None if they are no wavelengths. ``unit`` is what a file says, if anything."""
    if "wavenumber" in unit.lower():
        return nanometres(1e7 / values, 1.0) if values.all() else None
    if unit.strip().lower() in ("", "unknown", "<unspecified>"):
        return nanometres(values)
    return nanometres(values, unit_in(unit)) if unit_in(unit) else None


def nanometres(values: Sequence[float] | np.ndarray, unit: float | None = None) -> np.ndarray | None:
    """The values in nm, or None if they are no wavelengths. Without a unit, their size tells it."""
    values = np.asarray(values, np.float64).ravel()
    if not len(values) or not np.all(np.abs(values) < 1e9):
        return None
    guesses = [1.0] if np.all(values == np.round(values)) else [1.0, 1e3, 1e9]
    longest = 300_000 if unit else 30_000  # Libraries of minerals reach far into the infrared.
    for factor in [unit] if unit else guesses:
        if values.min() * factor >= 100 and values.max() * factor <= longest:
            return np.round(values * factor, 4)
    return None


def without_overlaps(wavelengths: np.ndarray) -> np.ndarray:
    """Which bands to keep where an instrument's detectors overlap: each one's, to the middle of the overlap.

    A detector has many bands, and reaches further than the one before. Any other list is kept whole.
    """
    rising = wavelengths if wavelengths[-1] > wavelengths[0] else -wavelengths
    starts = np.flatnonzero(np.diff(rising) <= 0) + 1
    keep = np.ones(len(rising), bool)
    if len(starts) > 3 or np.diff([0, *starts, len(rising)]).min() < 20:
        return keep
    ends = np.append(starts[1:], len(rising))
    for first, start, end in zip([0, *starts], starts, ends, strict=False):
        if not rising[(first + start) // 2] < rising[start] <= rising[start - 1] < rising[end - 1]:
            return np.ones(len(rising), bool)
        middle = (rising[start - 1] + rising[start]) / 2
        keep[first:start] &= rising[first:start] <= middle
        keep[start:end] &= rising[start:end] > middle
    return keep


def look_like_wavelengths(values: np.ndarray) -> bool:
    """Whether numbers with no label are wavelengths: in order, and in nm or in steady steps of µm."""
    if len(values) < 3 or not np.all((values > 0) & (values < 1e9)):
        return False
    steps = np.diff(values[without_overlaps(values)])
    if not (np.all(steps > 0) or np.all(steps < 0)):
        return False
    if values.min() >= 180:
        return bool(values.min() <= 2600 and values.max() <= 30_000)
    even = len(values) >= 8 and np.ptp(steps) < 0.02 * abs(steps.mean())
    steady = len(values) >= 30 and np.median(np.abs(np.diff(steps))) < 0.1 * abs(np.median(steps))
    if values.min() >= 100:
        return bool((even or steady) and 380 <= values.max() <= 30_000)
    return bool((even or steady) and (0.17 if steady else 0.25) <= values.min() < 2.6)


def series_in_names(names: Sequence[str]) -> list[NamedBands]:
    """Each series such as ``400nm``, ``w410nm`` or ``R_420`` among the names, the longest first."""
    series: dict[str, dict[int, float]] = defaultdict(dict)
    for place, name in enumerate(map(str.lower, names)):
        if match := _NANOMETRES.search(name) or _NUMBER.search(name):
            before = re.sub(r"\d+", "", name[: match.start()])  # As in B1 450nm, B2 550nm.
            affixes = f"{before}|{name[match.end() :]}".replace(" ", "")
            series[affixes][place] = float(match[0].replace(",", "."))
    if "|" in series and "|nm" in series:  # Only some have the unit, as in 400 nm, 410, 420.
        joined = dict(sorted((series["|nm"] | series["|"]).items()))
        if look_like_wavelengths(np.array(list(joined.values()))):
            series["|nm"] = joined
            del series["|"]
    found = []
    for affixes, members in sorted(series.items(), key=lambda item: -len(item[1]))[:10]:
        values = np.array(list(members.values()))
        unit = unit_in(affixes)
        wavelengths = nanometres(values, unit)
        if wavelengths is not None and (unit or look_like_wavelengths(np.unique(values))):
            found.append(NamedBands(list(members), wavelengths))
    return found


def wavelengths_in_names(names: Sequence[str]) -> NamedBands | None:
    """The longest series of wavelengths among the names."""
    return next(iter(series_in_names(names)), None)
