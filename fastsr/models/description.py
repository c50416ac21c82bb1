"""What a model remembers of how it was made."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np


@dataclass(frozen=True)
class Capture:
    """How the pictures that a model was calibrated on were joined and corrected. New ones must match."""

    stack: tuple[str, ...] = ()
    dark: bool = False
    flat: bool = False
    saturation: float | None = None
    """The level at which the camera clips, in the pictures' own values, if that is not full scale."""

    @classmethod
    def of(cls, facts: dict[str, Any] | None) -> Capture | None:
        """From what a store remembers."""
        return cls(tuple(facts["stack"]), facts["dark"], facts["flat"]) if facts else None


class Options(TypedDict, total=False):
    """The options of ``train``, with the defaults filled in. None where the model has no use for one."""

    model: str
    method: str
    solver: str | None
    order: int | None
    intercept: bool | None
    components: int | None
    centres: int | None
    nodes: int | None
    anchors: int | None
    neighbours: int | None
    blocks: int | None
    filters: int | None
    steps: int | None
    patch_size: int | None
    batch_size: int | None
    gamma: float | None
    floor: float | None
    guard: bool
    consistent: bool
    augment: bool
    sample: int | None
    validation_sample: int | None
    noise: float | None
    bits: int | None
    stops: float | None
    seed: int


class Errors(TypedDict):
    mrae: float | None
    """None where no true value is above the floor."""
    rmse: float


class HeldOutErrors(Errors):
    """A model's errors on pixels that its fit did not see."""

    pixels: int
    baseline: Errors
    """Those of plain linear least squares."""


class Training(TypedDict, total=False):
    """The data, and what the method reports. Arrays have a value for each band, unless said otherwise."""

    scenes: tuple[str, ...]
    validation_scenes: tuple[str, ...]
    fingerprints: dict[str, str]
    floors: np.ndarray
    """One for each of ``scenes``."""
    pixels: int
    peak: float
    """The brightest training value, hot values aside."""
    hot_pixels: int
    """Those left out for a value far beyond all the others."""
    spectral_noise: float
    """The deviation of the noise on the training spectra, where it is enough to matter."""
    gains: dict[str, float]
    """Each measured picture's own gain, where they differed."""
    channel_names: tuple[str, ...]
    """Of measured responses."""
    candidates: dict[str, float | None]
    """The validation MRAE of each model that ``auto`` tried."""
    augmented: bool
    held_out: HeldOutErrors
    left_out: np.ndarray
    curve: np.ndarray
    """(bands, 41): the validation MRAE at each magnitude of gamma."""
    components: int
    parameters: int
    steps: int
    best_step: int
    """Of a network: the step whose weights validated best, and were kept."""
    objective: np.ndarray
    gap: np.ndarray
    passes: np.ndarray
    converged: np.ndarray
