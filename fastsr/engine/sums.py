"""The pass that every solver is built on: a loss, its gradient and its Gram matrices, summed over pixels."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from fastsr.engine.passes import Work
from fastsr.kernels.accumulate import accumulate
from fastsr.kernels.arrays import read_only
from fastsr.kernels.lattice import Cells
from fastsr.kernels.losses import SQUARES, TOTALS, Loss, Pixels
from fastsr.kernels.tiles import TILE, aligned, padded, padded_columns, padded_rows

NO_DUALS = np.empty((0, 0, 0), np.float32)
NO_WIDENING = np.empty((0, 0), np.float32)


class Expandable(Protocol):
    """What a pass needs of a feature map."""

    @property
    def count(self) -> int:
        """How many features there are."""

    @property
    def products(self) -> int:
        """How many distinct entries a Gram matrix has."""

    def design(self, dtype: Any) -> Any:
        """The map as kernels take it, with scratch space for one thread."""


class Sums(NamedTuple):
    """Each is indexed first by group and band. Only A+ and A++ have more than one group."""

    counted: np.ndarray
    """Values above the floor."""
    loss: np.ndarray
    """Squared or absolute errors."""
    smoothed: np.ndarray
    aligned: np.ndarray
    """Slope times error: the value of the dual point that the smoothed loss suggests."""
    promised: np.ndarray
    """The same with the slopes that the last Newton step expected here, where there are duals."""
    overshoot: np.ndarray
    """How far those slopes exceed 1, in all."""
    gradient: np.ndarray
    """(groups, bands, features)."""
    gram: np.ndarray
    """(groups, bands, products), with one band standing for all under plain squares."""

    def of_bands(self, bands: slice) -> Sums:
        return Sums(*(field if field.shape[1] == 1 else field[:, bands] for field in self))


def add_sums(sums: list[Sums]) -> Sums:
    return Sums(*(sum(fields[1:], fields[0]) for fields in zip(*sums, strict=True)))


def for_kernels(pixels: Pixels) -> Pixels:
    responses, spectra, gain, floor, weight = pixels
    return Pixels(read_only(responses), read_only(spectra), float(gain), read_only(floor), read_only(weight))


@dataclass
class Accumulate(Work):
    features: Expandable
    loss: int
    coefficients: np.ndarray | None = None
    """(groups, bands, features), or None for zeros."""
    smoothing: np.ndarray | None = None
    """(groups, bands)."""
    derivatives: int = 2
    """0 for the loss alone, 1 with its gradient, 2 with its Gram matrices too."""
    dtype: Any = np.float64
    groups: int = 1

    def on_pixels(self, pixels: Pixels) -> Sums:
        return self(pixels)

    def combine(self, results: list[Sums]) -> Sums:
        return add_sums(results)

    def finish(self, result: Sums) -> Sums:
        """In C order, as they would come from a worker: strides change the order in which BLAS adds."""
        return Sums(*map(np.ascontiguousarray, result))

    def __call__(
        self, pixels: Pixels, duals: np.ndarray = NO_DUALS, widening: np.ndarray = NO_WIDENING
    ) -> Sums:
        features = self.features
        dtype = self.dtype
        bands = pixels.spectra.shape[1]
        width = padded_columns(bands, dtype)
        groups = self.groups if self.coefficients is None else len(self.coefficients)
        smoothing = np.ones((groups, width), dtype)
        if self.smoothing is not None:
            smoothing[:, :bands] = self.smoothing
        shared = self.loss == SQUARES
        slopes = features.count if self.derivatives > 0 else 0
        products = features.products if self.derivatives > 1 else 0
        totals = aligned((groups, TOTALS, width), np.float64)
        design = features.design(dtype)
        # A lattice adds to its sums for each pixel, where a dense map does so once a tile.
        summed = dtype if isinstance(design, Cells) else np.float64
        gradient = aligned((groups, padded_rows(slopes), width), summed)
        gram = aligned((groups, padded_rows(products), padded_columns(1, dtype) if shared else width), summed)
        accumulate(
            design,
            for_kernels(pixels),
            Loss(self.loss, smoothing, duals, widening),
            np.empty((0, 0, 0), dtype) if self.coefficients is None else padded(self.coefficients.mT, dtype),
            aligned((2, TILE, width), dtype),
            (totals, gradient, gram),
        )
        gram = gram.sum(axis=2, keepdims=True) if shared else gram[..., :bands]
        return Sums._make(
            [
                *totals[..., :bands].swapaxes(0, 1),
                gradient[:, :slopes, :bands].mT.astype(np.float64, copy=False),
                gram[:, :products].mT.astype(np.float64, copy=False),
            ]
        )
