"""The lattice: brightness times a table of spectra, interpolated over two chromaticities and log brightness.

Coordinates are clamped to the training range, so beyond it the map scales with the exposure and needs no
guard.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels.lattice import CORNERS, LIFT, NEIGHBOURS, Cells
from fastsr.kernels.losses import Pixels
from fastsr.kernels.tiles import TILE, aligned
from fastsr.models.features import FeatureMap, Shape, check_size

LEVELS = 5
"""Nodes along the brightness."""
RANGE = (0.001, 0.999)
"""The quantiles of the training pixels at which the outermost nodes lie."""
TREND_PIXELS = 2**14
_PLANE = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])


def _octaves(values: np.ndarray) -> np.ndarray:
    """log2, made linear between powers of two, as a float's bits are."""
    mantissa, exponent = np.frexp(values)
    return exponent + 2 * mantissa - 2


@dataclass(frozen=True, eq=False, kw_only=True)
class Lattice(FeatureMap):
    single: ClassVar[bool] = True
    one_gamma: ClassVar[bool] = True
    nodes: tuple[int, int, int]
    balance: np.ndarray
    """(3,): brightness is the sum of the responses times these. A chromaticity is one term's share."""
    placement: np.ndarray
    """(3, 5): each coordinate, in nodes, from the chromaticities' roots, log2 brightness, and 1."""
    trend: np.ndarray
    """(bands, nodes): a smooth, positive table. The penalty is on the table's ratio to it."""

    def __post_init__(self) -> None:
        shapes = (self.balance.shape, self.placement.shape, len(self.nodes))
        if shapes != ((3,), (3, 5), 3) or min(self.nodes) < 2:
            raise ValueError("the lattice has the wrong shape")

    @classmethod
    def check(cls, shape: Shape, channels: int, bands: int) -> None:
        if channels != 3:
            raise FastsrError(
                f"--model lattice is for three channels, and these responses have {channels}. Use --model pr."
            )
        check_size(f"A lattice of {shape.nodes} nodes a side", 0, shape.nodes**2 * LEVELS * NEIGHBOURS, bands)

    @classmethod
    def learn(cls, shape: Shape, pixels: Pixels) -> Lattice:
        responses = np.maximum(pixels.responses, 0)
        lit = responses.any(axis=1) & (pixels.floor < np.inf)  # Pure noise would stretch the grid.
        if not lit.any():
            raise FastsrError("No training response is positive. Check --camera, or the measured responses.")
        means = responses.mean(axis=0)
        balance = means.max() / 3 / np.maximum(means, 1e-3 * means.max())
        brightness = responses[lit] @ balance
        roots = np.sqrt(responses[lit] * balance / brightness[:, None] + LIFT)
        placement = np.zeros((3, 5))
        placement[:2, :3] = np.linalg.eigh(np.cov(_PLANE @ roots.T, bias=True))[1].T @ _PLANE
        placement[2, 3] = 1
        coordinates = placement[:, :4] @ np.vstack([roots.T, _octaves(brightness)])
        nodes = (shape.nodes, shape.nodes, LEVELS)
        low, high = np.quantile(coordinates, RANGE, axis=1)
        last = np.array(nodes) - 1
        placement[:, 4] = -low
        placement *= (last / np.maximum(high - low, 1e-3))[:, None]
        few = slice(None, None, -(-len(brightness) // TREND_PIXELS))
        colour = np.clip(roots[few] @ placement[:2, :3].T + placement[:2, 4], 0, last[:2])
        rows = np.flatnonzero(lit)[few]
        kept = np.where(pixels.spectra[rows] > pixels.floor[rows, None], pixels.spectra[rows], 0)
        trend = _trend(colour, kept * (pixels.gain / brightness[few, None]), nodes)
        return cls(nodes=nodes, balance=balance, placement=placement, trend=trend)

    @property
    def count(self) -> int:
        return int(np.prod(self.nodes))

    @property
    def products(self) -> int:
        return self.count * NEIGHBOURS

    @property
    def degrees(self) -> np.ndarray:
        return np.ones(self.count, int)

    @cached_property
    def strides(self) -> np.ndarray:
        return np.array([self.nodes[1] * self.nodes[2], self.nodes[2], 1])

    def design(self, dtype: Any) -> Cells:
        kind = np.finfo(dtype)
        placement = self.placement.copy()
        placement[2, 4] -= placement[2, 3] * (kind.maxexp - 1)
        placement[2, 3] /= 2.0**kind.nmant
        scratch = aligned((12, TILE), dtype)
        arrays = (np.array(array, dtype) for array in (self.balance, placement, self.nodes))
        return Cells(
            *arrays, (CORNERS @ self.strides).astype(np.uint64), scratch[:3], scratch[3:4], scratch[4:]
        )  # type: ignore[call-arg]

    def made_safe(self, coefficients: np.ndarray, ceiling: float, brightest: float) -> np.ndarray:
        """The table clipped, node by node, at 0 and at what the brightest response that touches it allows."""
        side = np.linspace(0, 1, 129) ** 2
        face = np.stack(np.broadcast_arrays(1.0, side[:, None], side), axis=-1).reshape(-1, 3)
        faces = brightest * np.concatenate([np.roll(face, turn, axis=1) for turn in range(3)])
        brightness = faces @ self.balance
        roots = np.sqrt(faces * self.balance / brightness[:, None] + LIFT)
        colours = roots @ self.placement[:2, :3].T + self.placement[:2, 4]
        cells = np.clip(colours, 0, np.subtract(self.nodes[:2], 2)).astype(int)
        touching = np.full(self.nodes[:2], brightness.min())
        for corner in np.ndindex(2, 2):
            np.maximum.at(touching, tuple((cells + corner).T), brightness)
        # Only pixels darker than the next level touch a node.
        octaves = (np.arange(1, self.nodes[2] + 1) - self.placement[2, 4]) / self.placement[2, 3]
        next_level = np.append(2 ** (octaves[:-1] + 0.1), np.inf)
        return np.clip(coefficients, 0, ceiling / np.minimum(touching[..., None], next_level).ravel())


def _trend(colour: np.ndarray, ratios: np.ndarray, nodes: tuple[int, int, int]) -> np.ndarray:
    """Each band's positive ratios to the brightness, as the exponential of a quadratic in the colour."""

    def quadratic(points: np.ndarray) -> np.ndarray:
        u, v = (points - colour.mean(axis=0)).T / nodes[0]
        return np.array([np.ones(len(u)), u, v, u * u, u * v, v * v])

    terms = quadratic(colour)
    known = ratios > 0
    gram = ((terms[:, None] * terms).reshape(36, -1) @ known).T.reshape(-1, 6, 6)
    logs = terms @ np.log(np.where(known, ratios, 1))
    ridge = np.diag([1e-6, 1e-3, 1e-3, *[1e-2 + 1e-5 * len(ratios)] * 3])
    fits = np.linalg.solve(gram + ridge, logs.T[..., None])[..., 0]
    change = fits[:, 1:] @ quadratic(np.indices(nodes).reshape(3, -1)[:2].T)[1:]
    return np.exp(fits[:, :1] + change.clip(-4, 4))
