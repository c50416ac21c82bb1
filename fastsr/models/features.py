"""What every feature map is, and what the dense ones have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fastsr.errors import FastsrError
from fastsr.kernels.arrays import read_only
from fastsr.kernels.dense import Dense
from fastsr.kernels.guard import Guard
from fastsr.kernels.losses import Pixels
from fastsr.kernels.reconstruct import SPILL, reconstruct
from fastsr.kernels.tiles import TILE, aligned, padded, padded_rows
from fastsr.kernels.vectors import ROWS
from fastsr.models.guard import Region

MOST_TERMS = 1200
MOST_GRAM_BYTES = 2**28
RANK_TOLERANCE = 1e-11
"""Directions this much weaker than the strongest are rounding error, and are dropped."""
SINGLE_TOLERANCE = 1e-4
"""float32 serves where it is this close to float64, relative to the length of the spectrum."""


@dataclass(frozen=True)
class Shape:
    """The options that shape a feature map. Each map reads those that it has a use for."""

    order: int
    intercept: bool
    guard: bool
    centres: int
    nodes: int
    seed: int


@dataclass(frozen=True, eq=False)
class FeatureMap(ABC):
    """Expands responses into features. Its fields are what a model file holds of it."""

    single: ClassVar[bool] = False
    """Whether kernels can compute it in float32."""
    one_gamma: ClassVar[bool] = False
    """Whether its penalty means the same in every band, so that RELAD does better with one gamma for all."""

    @classmethod
    @abstractmethod
    def check(cls, shape: Shape, channels: int, bands: int) -> None:
        """Refuse, before anything is read, a map that cannot be trained."""

    @classmethod
    @abstractmethod
    def learn(cls, shape: Shape, pixels: Pixels) -> FeatureMap:
        """The map for training pixels like these."""

    @property
    @abstractmethod
    def count(self) -> int:
        """How many features there are."""

    @property
    @abstractmethod
    def products(self) -> int:
        """How many distinct entries a Gram matrix has."""

    @property
    @abstractmethod
    def degrees(self) -> np.ndarray:
        """For each of the paper's terms, the power of the responses' unit that it carries."""

    @abstractmethod
    def design(self, dtype: Any) -> Any:
        """The map as kernels take it, with scratch space for one thread."""

    def folded(self, coefficients: np.ndarray) -> tuple[Self, np.ndarray]:
        """The quickest map and (bands, features) coefficients that predict the same."""
        return self, coefficients

    def made_safe(self, coefficients: np.ndarray, ceiling: float, brightest: float) -> np.ndarray | None:
        """Coefficients that need no safeguard, if the map has such: their spectra lie between 0 and the
        ceiling, for any responses up to ``brightest``.
        """
        return None

    def predict(self, responses: np.ndarray, coefficients: np.ndarray, out: np.ndarray) -> None:
        """``out = features(responses) @ coefficients``, in the precision of the padded coefficients."""
        spare = np.empty((TILE + SPILL, out.shape[1]), out.dtype)
        reconstruct(self.design(coefficients.dtype), read_only(responses), coefficients, spare, out)

    def precision(self, coefficients: np.ndarray, responses: np.ndarray) -> str:
        """float32 where, on responses like these, it loses nothing that matters."""
        if not self.single:
            return "float64"
        responses = responses[:: max(1, len(responses) // 4096)]
        rough, exact = np.empty((2, len(responses), len(coefficients)), np.float32)
        self.predict(responses.astype(np.float32), padded(coefficients.T, np.float32), rough)
        self.predict(responses, padded(coefficients.T, np.float64), exact)
        close = np.linalg.norm(rough - exact, axis=1) <= SINGLE_TOLERANCE * np.linalg.norm(exact, axis=1)
        return "float32" if close.all() else "float64"


class Basis(NamedTuple):
    """How the well-conditioned features that kernels compute relate to the paper's terms."""

    entries: np.ndarray
    """(features, features): which product each entry of a Gram matrix is."""
    of_terms: np.ndarray
    """(terms, features): ``terms = of_terms @ features``, so ``coefficients = raw @ of_terms``."""
    of_features: np.ndarray
    """(features, terms): the reverse."""


def check_size(name: str, terms: int, products: int, bands: int) -> None:
    if terms > MOST_TERMS or 8 * products * bands > MOST_GRAM_BYTES:
        raise FastsrError(
            f"{name} has {terms:,} terms, and its Gram matrices for {bands} bands would take "
            f"{8 * products * bands / 2**20:,.0f} MiB. The limits are {MOST_TERMS:,} terms and "
            f"{MOST_GRAM_BYTES // 2**20} MiB. Lower --order or --centres."
        )


def whiten(columns: np.ndarray, tolerance: float = RANK_TOLERANCE) -> tuple[np.ndarray, np.ndarray]:
    """A map to as many uncorrelated columns of unit mean square as their rank allows, and its inverse."""
    size = np.sqrt(np.mean(columns**2, axis=0))
    size[size == 0] = 1
    _, strength, directions = np.linalg.svd(np.linalg.qr(columns / size, "r"), full_matrices=False)
    if not strength[0]:
        raise FastsrError("Every training response is zero. Check --camera, or the measured responses.")
    kept = strength > tolerance * strength[0]
    strength = strength[kept] / np.sqrt(len(columns))
    directions = directions[kept]
    return directions / size / strength[:, None], (directions * size * strength[:, None]).T


@dataclass(frozen=True, eq=False, kw_only=True)
class DenseMap(FeatureMap):
    """A map in which every pixel has every feature."""

    channels: int
    guard: Region | None = None
    mixing: np.ndarray | None = None
    """(features, terms): whitens terms that whitening the responses would not keep apart."""
    unmixing: np.ndarray | None = None
    _designs: dict[Any, tuple[Any, ...]] = field(default_factory=dict, init=False, repr=False)

    @abstractmethod
    def _expansion(self, dtype: Any) -> tuple[Any, int]:
        """The expansion as kernels take it, and the rows that it needs."""

    @property
    def count(self) -> int:
        return len(self.degrees if self.mixing is None else self.mixing)

    @property
    def products(self) -> int:
        return len(self._products[0])

    @cached_property
    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """The two features of each distinct product, and the product at each entry of a Gram matrix."""
        left, right = np.triu_indices(self.count)
        entries = np.empty((self.count, self.count), np.intp)
        entries[left, right] = entries[right, left] = np.arange(len(left))
        return np.stack([left, right], axis=1), entries

    @cached_property
    def basis(self) -> Basis:
        assert self.mixing is not None and self.unmixing is not None
        return Basis(
            self._products[1], np.ascontiguousarray(self.unmixing), np.ascontiguousarray(self.mixing)
        )

    def design(self, dtype: Any) -> Dense:
        dtype = np.dtype(dtype)
        if dtype not in self._designs:
            region = self.guard or Region(np.empty((0, self.channels)), np.empty((0, 3)))
            guard = Guard(
                np.array(region.ellipsoid, dtype, order="C"),
                np.array(region.facets, dtype, order="C"),
                region.hollow,
            )
            mixing = (
                np.empty((0, 0))
                if self.mixing is None
                else np.pad(self.mixing, ((0, -self.count % ROWS), (0, 0)))
            )
            pairs = np.pad(self._products[0], ((0, -self.products % ROWS), (0, 0)))
            self._designs[dtype] = (
                *self._expansion(dtype),
                guard,
                np.array(mixing, dtype, order="C"),
                np.ascontiguousarray(pairs),
            )
        terms, rows, guard, mixing, pairs = self._designs[dtype]
        head = self.channels + 1 + ROWS
        rows = padded_rows(max(rows, self.channels))
        scratch = aligned((head + rows + len(mixing), TILE), dtype)
        x = scratch[: self.channels]
        gain = scratch[self.channels : head - ROWS]
        products = scratch[head - ROWS : head]
        features = scratch[head + rows :] if len(mixing) else scratch[head : head + padded_rows(self.count)]
        return Dense(
            terms, self.count, guard, mixing, pairs, x, gain, scratch[head : head + rows], features, products
        )

    def __getstate__(self) -> dict[str, Any]:
        # Unpickled arrays may be read-only, for which Numba would compile anew.
        return vars(self) | {"_designs": {}}

    def folded(self, coefficients: np.ndarray) -> tuple[Self, np.ndarray]:
        if self.mixing is None:
            return self, coefficients
        return replace(self, mixing=None, unmixing=None), coefficients @ self.mixing

    def mixed(self, responses: np.ndarray) -> Self:
        """This map with its terms whitened, over responses like these, each brought to the same length."""
        responses = responses[:: max(1, len(responses) // 16384)]
        terms = np.empty((len(responses), self.count))
        self.predict(responses, padded(np.eye(self.count), np.float64), terms)
        length = np.linalg.norm(terms, axis=1, keepdims=True)
        mixing, unmixing = whiten(terms / np.where(length > 0, length, 1))
        return replace(self, mixing=mixing, unmixing=unmixing)
