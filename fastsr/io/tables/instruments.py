"""Spectrometers' exports, which hold the dark, reference and raw readings beside the result."""

import re
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.tables.block import Block
from fastsr.io.tables.headings import SPREAD, WAVENUMBER
from fastsr.io.units import look_like_wavelengths, means_wavelength
from fastsr.wording import some_of

_AXIS_TITLE = re.compile(r"\W*([xy])[ _]?units?[\s:=,;]+(.*)", re.IGNORECASE)
_LETTERS = {"W": "Wavelength", "D": "Dark", "R": "Reference", "S": "Sample", "P": "Processed"}
"""The headings of Ocean Optics' Jaz."""
_SVC = ["Wavelength", "Radiance (Ref.)", "Radiance (Target)", "Reflectance [%]"]
"""The columns of Spectra Vista's .sig, which has no headings."""
_DEVIATION = re.compile("standard deviation", re.IGNORECASE)
_WITH_DEVIATION = ["Wavelength", "Value", "Standard deviation"]
"""The columns of the USGS's library, which only its titles name."""

_UNIT = r"\s*([(\[].*[)\]])?"
_DARK = re.compile(rf"(dark|dunkel)([ _](spectrum|counts?|current))?{_UNIT}")
_REFERENCE = re.compile(
    rf"(white[ _])?ref(erence|erenz|\.)?([ _](spectrum|counts?))?{_UNIT}|.*\(ref\.?\)|ref\. dn"
)
_RAW = re.compile(
    rf"(sample|scope|raw|target|counts?|probe)([ _](spectrum|counts?|data))?{_UNIT}|.*\(target\)|tgt\. dn"
)
_RATIO = re.compile(r"(?<!-log )(refle[ckx]|transmi|tgt\./ref)|^\W*%[rt]\b|^[rt] ?[(\[]?%")
_CORRECTED = re.compile(r"processed|corrected|irradiance|absorbance")
_BESIDE = re.compile(rf"fwhm{_UNIT}|bandwidth{_UNIT}|-log .*|baseline \d+%[rt]")
_MOST_COLUMNS = 12


def with_implied_headings(block: Block) -> Block:
    """The block with the headings that an instrument abbreviates, leaves out or puts among its titles."""
    headings = list(block.headings)
    named = [headings[column] for column in block.numeric]
    if named[0] == "W" and set(named) <= set(_LETTERS):
        return replace(block, headings=[_LETTERS.get(name, name) for name in headings])
    if block.numeric == [0, 1, 2, 3] and re.search("spectra vista|GER.*SIG", block.cells.lines[0], re.I):
        return replace(block, headings=_SVC + headings[4:])
    lines = list(block.cells.lines.only(slice(block.rows[0])))
    is_unnamed = not any(map(means_wavelength, named)) and look_like_wavelengths(
        block.numbers(block.numeric[0])
    )
    if len(named) == 3 and is_unnamed and _DEVIATION.search(" ".join(lines)):
        for column, heading in zip(block.numeric, _WITH_DEVIATION, strict=True):
            headings[column] = heading
        return replace(block, headings=headings)
    matches = filter(None, (_AXIS_TITLE.match(line[:200]) for line in lines))
    axes = {match[1].lower(): match[2].strip('\t ,;"') for match in matches}
    if set(axes) == {"x", "y"} and len(block.numeric) == 2:
        wavelength, value = block.numeric
        headings[wavelength] = f"Wavelength ({axes['x']})"
        headings[value] = axes["y"]
        return replace(block, headings=headings, titles=lines)
    return block


def results_among(path: Path, names: list[str], quantity: str | None) -> list[int]:
    """Which of the spectra with these names are results, and not the readings that they were made from."""
    everything = list(range(len(names)))
    if len(names) > _MOST_COLUMNS:
        return everything

    def matching(pattern: re.Pattern[str], whole: bool = True) -> list[int]:
        test = pattern.fullmatch if whole else pattern.search
        return [place for place in everything if test(names[place].lower())]

    dark = matching(_DARK)
    reference = matching(_REFERENCE)
    readings = dark + reference + matching(_RAW)
    spreads = matching(SPREAD, whole=False)
    ratios = [place for place in matching(_RATIO, whole=False) if place not in spreads]
    results = ratios or matching(_CORRECTED, whole=False)
    beside = matching(_BESIDE) + (readings + spreads if results else [])
    kept = [place for place in everything if place not in beside] or everything
    in_pairs = any(re.search(r"\(ref|dn$", names[place].lower()) for place in reference)
    if (not results and reference and (dark or in_pairs)) or (ratios and readings and quantity == "radiance"):
        raise FastsrError(
            f"{path} holds an instrument's readings: {some_of(names)}. They are not samples of their own. "
            "Name the one that is wanted with --columns."
        )
    # The same result may be there twice, in percent and from 0 to 1.
    if readings and len(kept) > 1 and set(kept) <= set(results):
        return kept[:1] if all(re.match(r"reflect\.|tgt\.", names[place].lower()) for place in kept) else kept
    return kept


def without_spreads(names: list[str], values: np.ndarray) -> list[int]:
    """The columns but for wavenumbers, and the deviations of the ones before them. Std may be a standard."""

    def is_spread(place: int) -> bool:
        name = names[place]
        if not place or name.lower() == "std" or not SPREAD.search(name):
            return False
        return bool(np.nansum(np.abs(values[place])) < 0.5 * np.nansum(np.abs(values[place - 1])))

    kept = [place for place, name in enumerate(names) if not (is_spread(place) or WAVENUMBER.search(name))]
    return kept or list(range(len(names)))


def ratio_among(values: np.ndarray) -> tuple[int, float] | None:
    """Which of a few unnamed spectra is (sample - dark) / (reference - dark) of the others; its scale."""
    if len(values) not in (3, 4) or values.shape[1] < 20:
        return None
    for result, sample, reference, *others in permutations(range(len(values))):
        dark = values[others[0]] if others else 0.0
        ratio = (values[sample] - dark) / (values[reference] - dark)
        for scale in (100.0, 1.0):
            # Of a / b = c and a / c = b, the reference is the one that is in an instrument's units.
            agrees = np.mean(np.abs(scale * ratio - values[result]) < 0.002 * np.abs(values[result])) > 0.8
            if agrees and np.nanmedian(values[reference]) > max(np.nanmedian(values[result]), 2 * scale):
                return result, scale
    return None
