"""The colours that a model was trained on: where a pixel lies among them, and how common it was."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.tiles import TILE, aligned
from fastsr.kernels.trust import Locator, locate

MARGIN = 0.25
"""The plane of colours runs from 0 to 1 each way, and training's colours keep this far from its edges."""
FREEDOM = 4
"""Distances from the plane follow Student's distribution with this many degrees of freedom."""


class Places(NamedTuple):
    """Where pixels lie. Each is (pixels,)."""

    u: np.ndarray
    v: np.ndarray
    """The two coordinates in the plane of colours."""
    distance: np.ndarray
    """From that plane, squared, in standard deviations. It is 0 for up to three channels."""
    brightness: np.ndarray
    """NaN where a response is not finite."""

    def cells(self, count: int) -> np.ndarray:
        """Each pixel's cell, counted row by row, in a plane cut into ``count`` each way."""
        row, column = (np.fmin(np.fmax(along * count, 0), count - 1).astype(np.intp) for along in self[:2])
        return row * count + column


@dataclass(frozen=True, eq=False)
class ColourAxes:
    """Principal components of the roots of the channels' shares, which do not change with the exposure."""

    balance: np.ndarray
    """(channels,): brightness is the sum of the scaled, linear responses times these."""
    axes: np.ndarray
    """(axes, channels), at least two."""
    origin: np.ndarray
    """(axes,)."""

    def __post_init__(self) -> None:
        if self.axes.shape != (len(self.origin), len(self.balance)) or len(self.axes) < 2:
            raise ValueError("the axes of the colours have the wrong shape")

    def locator(self, mixing: np.ndarray) -> Locator:
        """For values that are scaled, linear responses once they are multiplied by ``mixing``."""
        axes, channels = self.axes.shape
        scratch = aligned((2 * channels + axes + 4, TILE), np.float32)
        return Locator(
            balance=np.array((mixing * self.balance).T, np.float32, order="C"),
            axes=np.array(self.axes, np.float32, order="C"),
            origin=np.array(self.origin, np.float32),
            responses=scratch[:channels],
            roots=scratch[channels : 2 * channels],
            along=scratch[2 * channels : -4],
            places=scratch[-4:],
        )

    def places(self, values: np.ndarray, mixing: np.ndarray | None = None) -> Places:
        """Of (pixels, channels), with ``mixing`` as for `locator`."""
        locator = self.locator(np.eye(len(self.balance)) if mixing is None else mixing)
        out = np.empty((4, len(values)), np.float32)
        locate(locator, read_only(np.require(values, np.float32, "A")), out)
        return Places(*out)

    @property
    def tail(self) -> float:
        """The power by which the density falls with the squared distance from the plane."""
        return (FREEDOM + len(self.axes) - 2) / 2

    def log_falloff(self, places: Places) -> np.ndarray:
        """The log density of each pixel's colour, less that of the nearest colour in the plane."""
        return -self.tail * np.log1p(places.distance / FREEDOM)


@dataclass(frozen=True, eq=False)
class Palette:
    axes: ColourAxes
    log_density: np.ndarray
    """(cells, cells), over the plane. Its edges stand for all that lies beyond them."""
    typical: float
    """The mean log likelihood of pixels from scenes that were left out."""
    unfamiliar: float
    """The log likelihood under which a colour is flagged."""
    dark: float
    """The brightness at or under which a pixel is too dark."""

    def __post_init__(self) -> None:
        if not self.log_density.size or self.log_density.shape != (len(self.log_density),) * 2:
            raise ValueError("the density of the colours has the wrong shape")

    def log_likelihood(self, places: Places) -> np.ndarray:
        in_plane = self.log_density.take(places.cells(len(self.log_density)))
        return in_plane + self.axes.log_falloff(places) + 0 * places.brightness

    @cached_property
    def reach(self) -> np.ndarray:
        """The squared distance from each cell at which colours become unfamiliar: negative if its own are."""
        excess = self.log_density - self.unfamiliar
        return np.array(FREEDOM * np.expm1(excess / self.axes.tail), np.float32, order="C")
