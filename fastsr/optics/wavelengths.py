"""Wavelength grids: as users type them, in words, and from one to another."""

import re
from collections.abc import Sequence

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.source import MAX_BANDS

TOLERANCE = 0.01
"""Wavelengths this close, in nm, are the same."""

Wavelengths = str | Sequence[float] | np.ndarray


def parse_wavelengths(given: Wavelengths, option: str = "--wavelengths") -> np.ndarray:
    """(bands,) in nm, in the order given, from ``400:700:10`` (ends included), ``450,550`` or numbers."""
    cure = "Give FIRST:LAST:STEP in nm, such as 400:700:10, or a list, such as 450,550,650."
    try:
        if isinstance(given, str):
            words = re.split(
                r"[,;\s]+", re.sub(r"\s*:\s*", ":", given.lower().replace("nm", "")).strip("[], ")
            )
            values = np.concatenate([_expand(word) for word in words])
        else:
            values = np.array(given, np.float64).ravel()
    except (ValueError, TypeError) as error:
        raise FastsrError(f"{option} {given} is not a list of wavelengths: {error}. {cure}") from error
    if not len(values) or not np.all((values >= 100) & (values < 1e6)):
        raise FastsrError(f"{option} must hold wavelengths in nanometres, from 100 up. {cure}")
    if len(np.unique(values)) < len(values):
        raise FastsrError(f"{option} names a wavelength twice. {cure}")
    return values


def resampled_bands(resample: Wavelengths | None) -> np.ndarray:
    """(bands,), rising: those of a model that has no store to take them from."""
    return np.sort(parse_wavelengths("400:700:10" if resample is None else resample, "--resample"))


def _expand(word: str) -> np.ndarray:
    numbers = [float(part) for part in word.split(":")]
    if len(numbers) == 1:
        return np.array(numbers)
    if len(numbers) != 3:
        raise ValueError("a range has three numbers")
    first, last, step = numbers
    steps = abs((last - first) / step) if step else np.inf
    if not steps < MAX_BANDS:
        raise ValueError(f"it has more than {MAX_BANDS:,} bands")
    if steps < 0.999 and first != last:
        raise ValueError("the step comes last")
    if abs(steps - round(steps)) * abs(step) > 10 * TOLERANCE:
        raise ValueError(f"steps of {step:g} from {first:g} do not land on {last:g}")
    return np.linspace(first, last, round(steps) + 1)


def describe_wavelengths(wavelengths: np.ndarray) -> str:
    """Such as ``400:700:10 nm``, or ``580 bands from 366.551 to 1048.42 nm`` for uneven steps."""
    steps = np.diff(wavelengths)
    if len(steps) > 1 and np.ptp(steps) < 1e-3:
        return f"{wavelengths[0]:g}:{wavelengths[-1]:g}:{abs(steps.mean()):g} nm"
    if len(wavelengths) <= 8:
        return ",".join(f"{value:g}" for value in wavelengths) + " nm"
    return f"{len(wavelengths)} bands from {wavelengths[0]:g} to {wavelengths[-1]:g} nm"


def same_wavelengths(first: np.ndarray, second: np.ndarray) -> bool:
    return len(first) == len(second) and bool(np.all(np.abs(np.subtract(first, second)) <= TOLERANCE))


def covered(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Which of the target's wavelengths lie within the source's range."""
    return (target >= source.min() - TOLERANCE) & (target <= source.max() + TOLERANCE)


def resampling_matrix(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """(source, target) weights, so that ``values @ matrix`` is on the target's grid. Any order is allowed.

    Where the source is finer, a band is the mean over its width, which reaches halfway to its nearer
    neighbour. Elsewhere it is interpolated linearly. Nothing is extrapolated: such columns are zero.
    """
    source = np.asarray(source, np.float64)
    target = np.asarray(target, np.float64)
    order = np.argsort(source)
    grid = source[order]
    gaps = np.diff(np.sort(target), prepend=-np.inf, append=np.inf)
    widths = np.minimum(gaps[:-1], gaps[1:])[np.argsort(np.argsort(target))]
    matrix = np.zeros((len(source), len(target)))
    for band in np.flatnonzero(covered(source, target)):
        centre = target[band]
        width = widths[band] if len(target) > 1 else 0.0
        nearest = np.abs(grid - centre).argmin()
        around = np.diff(grid[max(nearest - 1, 0) : nearest + 2])
        if len(around) and around.min() < 0.9 * width:
            low, high = max(centre - width / 2, grid[0]), min(centre + width / 2, grid[-1])
            points = np.concatenate([[low], grid[(grid > low) & (grid < high)], [high]])
            shares = np.convolve(np.diff(points), [0.5, 0.5]) / (high - low)
        else:
            points = np.array([grid[nearest] if abs(grid[nearest] - centre) <= TOLERANCE else centre])
            shares = np.ones(1)
        places = np.interp(points, grid, np.arange(len(grid)))
        below = places.astype(int)
        np.add.at(matrix[:, band], order[below], shares * (1 - places + below))
        np.add.at(matrix[:, band], order[np.minimum(below + 1, len(grid) - 1)], shares * (places - below))
    return matrix
