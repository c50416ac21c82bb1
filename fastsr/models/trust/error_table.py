"""How large a model's errors were on pixels that it had not seen, by colour and brightness."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastsr.kernels.arrays import read_only
from fastsr.kernels.lattice import CORNERS
from fastsr.kernels.tiles import TILE, aligned
from fastsr.kernels.trust import Corners, widen
from fastsr.models.arrays import padded_bands
from fastsr.models.trust.palette import MARGIN, Places

TAIL_POWER = 1 / 3
"""Beyond the rarest error seen, one that is n times rarer is taken to be n to this power times larger."""


def node_positions(places: Places, nodes: tuple[int, ...], darkest: float, brightest: float) -> np.ndarray:
    """(3, pixels) float32: where pixels lie, counted in the nodes of a table that spans training."""
    positions = np.stack([places.u, places.v, places.brightness.clip(darkest, brightest)])
    np.log(positions[2], out=positions[2])
    spans = ((MARGIN, 1 - MARGIN), (MARGIN, 1 - MARGIN), (math.log(darkest), math.log(brightest)))
    for row, count, (first, last) in zip(positions, nodes, spans, strict=True):
        row -= first
        row *= (count - 1) / (last - first)
        row.clip(0, count - 1, out=row)
    return positions


@dataclass(frozen=True, eq=False)
class ErrorTable:
    table: np.ndarray
    """(nodes, nodes, levels, bands): the mean error, as a share of a value's size."""
    darkest: float
    brightest: float
    """The brightness of the table's first and last levels."""
    least: float
    """A value's size is halfway between itself and its spectrum's mean, which counts as at least this."""
    tails: np.ndarray
    """(tails,): rising probabilities, up to a half."""
    quantiles: np.ndarray
    """(2, tails, bands): the truth lay under the first, and over the second, with each probability.

    They are measured from the estimate, in mean errors.
    """

    def __post_init__(self) -> None:
        if self.table.ndim != 4 or min(self.table.shape[:3]) < 2 or not 0 < self.darkest < self.brightest:
            raise ValueError("the table of errors has the wrong shape")
        if self.quantiles.shape != (2, len(self.tails), self.table.shape[3]):
            raise ValueError("the quantiles do not fit the table of errors")

    def multipliers(self, level: float) -> np.ndarray:
        """(2, bands): the ends of a central interval, in mean errors. It always holds the estimate."""
        tail = (1 - level) / 2
        position = np.interp(np.log(tail), np.log(self.tails), np.arange(len(self.tails)))
        weights = np.maximum(1 - abs(np.arange(len(self.tails)) - position), 0)
        ends = weights @ self.quantiles * max(self.tails[0] / tail, 1) ** TAIL_POWER
        return np.stack([np.minimum(ends[0], 0), np.maximum(ends[1], 0)])

    def around(
        self, spectra: np.ndarray, places: Places, multipliers: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """(2, pixels, bands): the low and the high ends, around float32 spectra.

        ``out`` may have any strides, except along the bands.
        """
        if spectra.shape != (len(places.u), self.table.shape[3]):
            raise ValueError("the spectra do not fit the responses")
        positions = node_positions(places, self.table.shape[:3], self.darkest, self.brightest)
        return _ends(self._table, positions, spectra, self.least, multipliers, out)

    @cached_property
    def _table(self) -> np.ndarray:
        return padded_bands(self.table)


def interpolate(table: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(pixels, bands) of a table: the half-width of intervals of one mean error, for values of size 1."""
    black = np.zeros((positions.shape[1], table.shape[3]), np.float32)
    return _ends(padded_bands(table), positions, black, 2.0, np.ones((2, table.shape[3])))[1]


def _ends(
    table: np.ndarray,
    positions: np.ndarray,
    spectra: np.ndarray,
    least: float,
    multipliers: np.ndarray,
    out: np.ndarray | None = None,
) -> np.ndarray:
    if out is None:
        out = np.empty((2, *spectra.shape), np.float32)
    *nodes, bands = table.shape
    offsets = (CORNERS @ (nodes[1] * nodes[2], nodes[2], 1)).astype(np.uint64)
    scratch = aligned((9, TILE), np.float32)
    corners = Corners(np.array(nodes, np.float32), offsets, scratch[:1], scratch[1:])
    rows = read_only(table.reshape(-1, bands))
    tile = aligned((TILE, bands), np.float32)
    widen(
        corners, rows, read_only(positions), read_only(spectra), least, padded_bands(multipliers), tile, out
    )
    return out
