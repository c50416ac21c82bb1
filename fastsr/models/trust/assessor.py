"""Flags, intervals and likelihoods for a block of a user's pixels."""

from dataclasses import dataclass, replace
from enum import IntFlag
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels import trust
from fastsr.kernels.arrays import read_only
from fastsr.models.arrays import blank_masked
from fastsr.models.trust.error_table import ErrorTable
from fastsr.models.trust.palette import ColourAxes, Palette, Places
from fastsr.optics import srgb

if TYPE_CHECKING:
    from fastsr.models.model import Model

DARK_SHARE = 1e-3
"""A pixel is too dark at this share of training's brightest."""
FEWEST_COUNTS = 3
"""A pixel of integers is too dark if no channel reaches this."""
_ROUNDING = 1e-6


class Flag(IntFlag):
    CLIPPED = trust.CLIPPED
    UNFAMILIAR = trust.UNFAMILIAR
    DARK = trust.DARK
    NO_DATA = trust.NO_DATA


def palette_of(model: Model) -> Palette:
    if model.palette is None:
        raise FastsrError(
            f"This model, made by fastsr {model.version}, has no record of its training colours. "
            "Train it again to get one."
        )
    return model.palette


def error_table_of(model: Model, level: float) -> ErrorTable:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise FastsrError(f"The level of an interval lies between 0 and 1, such as 0.9, not {level!r}.")
    if model.error_table is None and model.palette is None:
        raise FastsrError(
            f"This model, made by fastsr {model.version}, has no intervals. "
            "Train it again with this version, on the same data, to get them."
        )
    if model.error_table is None:
        raise FastsrError(
            "This model has no intervals, since too little could be held out when it was trained. "
            "Train it on more samples, or name scenes to hold out with --validate."
        )
    return model.error_table


def _any_colour(model: Model) -> Palette:
    """For a model with no record of its colours, but only of its brightest responses. All are familiar."""
    peaks = model.range[1]
    balance = 1 / np.maximum(peaks, 1e-3 * peaks.max()) / len(peaks)
    axes = ColourAxes(balance, np.zeros((2, len(peaks))), np.zeros(2))
    return Palette(axes, np.zeros((1, 1)), typical=0.0, unfamiliar=-1.0, dark=DARK_SHARE)


@dataclass(frozen=True, eq=False)
class Assessor:
    """A model, with the scale and the encoding of one array of responses.

    Its public methods are steps for ``map_pixels``, once their keywords are bound.
    """

    model: Model
    scale: float
    encoding: str

    def _linear(self, block: np.ndarray) -> np.ndarray:
        """(pixels, channels) float32. The scale is left to `_mixing`, which costs nothing for each pixel."""
        values = np.ma.getdata(block, subok=False)
        with np.errstate(over="ignore"):
            if self.encoding == "srgb":
                values = srgb.decode(values, self.scale)
            return np.require(values, np.float32, ("C", "A")).reshape(-1, self.model.channels)

    @cached_property
    def _mixing(self) -> np.ndarray:
        mixing = np.eye(self.model.channels) if self.model.mixing is None else self.model.mixing
        return mixing if self.encoding == "srgb" else mixing / self.scale

    def _places(self, block: np.ndarray) -> Places:
        return palette_of(self.model).axes.places(self._linear(block), self._mixing)

    def limits(self, dtype: np.dtype, saturation: float | None) -> trust.Limits:
        """What `flags` holds responses of this type to."""
        integers = dtype.kind != "f"
        clipped_to = np.inf
        if saturation is None and integers:
            saturation = self.model.saturation
        if saturation is not None:
            if not isinstance(saturation, Real) or not 0 < saturation < np.inf:
                raise FastsrError(f"The level of saturation must be a positive number, not {saturation}.")
            clipped_from = float(saturation)
        elif integers:
            clipped_from = min(self.scale, np.iinfo(dtype).max)
        else:
            clipped_from = self.scale
            if self.scale == 1:  # Plain floats have no ceiling, but those that stop at exactly 1 had one.
                clipped_to = 1 + _ROUNDING
        levels = np.array(
            [clipped_from * (1 - _ROUNDING), clipped_to, FEWEST_COUNTS - 0.5 if integers else 0]
        )
        if self.encoding == "srgb":
            levels = srgb.decode(levels, self.scale)
        clipped_from, clipped_to, least_response = levels.tolist()
        return trust.Limits(clipped_from, clipped_to, least_response, self._palette.dark, self._palette.reach)

    @cached_property
    def _palette(self) -> Palette:
        return self.model.palette or _any_colour(self.model)

    def flags(self, block: np.ndarray, out: np.ndarray, *, limits: trust.Limits) -> None:
        locator = self._palette.axes.locator(self._mixing)
        limits = limits._replace(reach=read_only(limits.reach))
        trust.flag(locator, limits, read_only(self._linear(block)), out.reshape(-1))
        if np.ma.is_masked(block):
            out[np.ma.getmaskarray(block).any(axis=-1).ravel()] = Flag.NO_DATA

    def log_likelihood(self, block: np.ndarray, out: np.ndarray) -> None:
        out[:, 0] = palette_of(self.model).log_likelihood(self._places(block))
        blank_masked(block, out)

    def interval(self, block: np.ndarray, out: np.ndarray, *, level: float) -> None:
        """``out`` holds each pixel's low ends, and then its high ends."""
        self.around(None, block, level, out.reshape(len(out), 2, self.model.depth).swapaxes(0, 1))

    def around(
        self, spectra: np.ndarray | None, block: np.ndarray, level: float, out: np.ndarray | None = None
    ) -> np.ndarray:
        """(2, pixels, depth): the two ends. ``spectra`` is what the model gives, if the caller has that."""
        model = self.model
        error_table = error_table_of(model, level)
        places = self._places(block)
        if spectra is None or model.reduction is not None:
            spectra = np.empty((len(places.u), len(model.wavelengths)), np.float32)
            self._unreduced.predict(block, spectra, self.scale, self.encoding)
        multipliers = error_table.multipliers(level)
        if model.reduction is None:
            return error_table.around(spectra, places, multipliers, out)
        ends = error_table.around(spectra, places, multipliers)
        # Neighbouring bands err together, so each is taken at the end that moves the result furthest.
        weights = model.reduction.astype(np.float32)
        return np.add(ends @ np.maximum(weights, 0), ends[::-1] @ np.minimum(weights, 0), out=out)

    @cached_property
    def _unreduced(self) -> Model:
        return self.model if self.model.reduction is None else replace(self.model, reduction=None)
