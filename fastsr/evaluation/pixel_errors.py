"""Each pixel's errors, from one fused loop over the true and the estimated spectra. Metrics reduce these."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastsr.engine.reading import Batch
from fastsr.io.scratch import scratch
from fastsr.kernels.arrays import read_only
from fastsr.kernels.scores import RUN, compare, conclude, survey
from fastsr.kernels.tiles import aligned, padded_columns
from fastsr.optics.colour_difference import Light
from fastsr.store.scene import Scene


@dataclass(frozen=True, eq=False)
class Rules:
    """How one scene is scored."""

    scene: Scene
    """With its levels."""
    bands: int
    floor: float
    exposure: float = 1.0
    illuminants: tuple[Light, ...] = ()
    """For colour differences."""
    seed: int = 0
    crop: int = 0
    """The width of the border that is not scored."""
    only: np.ndarray | None = None
    """The positions of the pixels to score, where that is not all of them."""

    @property
    def pixels(self) -> int:
        """How many are inside the border."""
        rows, columns = self.scene.shape
        return (rows - 2 * self.crop) * (columns - 2 * self.crop)

    @property
    def unit(self) -> float:
        """The scene's peak as exposed. Errors are summed in this unit, so that no square overflows."""
        assert self.scene.levels is not None
        return self.exposure * (self.scene.levels.peak or 1.0)

    def scored(self, batch: Batch) -> np.ndarray | slice:
        """Which of a chunk's valid pixels are scored."""
        if self.only is None and not self.crop:
            return slice(None)
        positions = batch.positions
        kept = np.ones(len(positions), bool) if self.only is None else np.isin(positions, self.only)
        if self.crop:
            for place, size in zip(np.divmod(positions, self.scene.shape[1]), self.scene.shape, strict=True):
                kept &= (place >= self.crop) & (place < size - self.crop)
        return np.flatnonzero(kept)


def _rounded_down(floor: float, dtype: np.dtype) -> float:
    """So that values of this type lie on the same side of it as they do of the floor itself."""
    nearest = dtype.type(min(floor, float(np.finfo(dtype).max)))
    return float(np.nextafter(nearest, dtype.type(0)) if float(nearest) > floor else nearest)


class Truth:
    """The scored pixels of a chunk, ready for any number of estimates."""

    def __init__(self, batch: Batch, rules: Rules) -> None:
        self.batch = batch
        self.rules = rules
        self.rows = rules.scored(batch)
        """Among the batch's valid pixels."""
        self.spectra = read_only(batch.pixels.spectra[self.rows])
        """(pixels, bands), as stored."""
        self.gain = batch.pixels.gain * rules.exposure
        self.pixels = len(self.spectra)
        self._dtype = np.result_type(self.spectra, np.float32)
        self.floor = _rounded_down(batch.pixels.floor[:1].sum(), self._dtype)
        """In the units of ``spectra``."""
        self._projections: dict[bytes, np.ndarray] = {}

        self.surveyed = self._for_pixels("surveyed", 2)
        counts = self._for_bands()
        survey(self.spectra, self.floor, self.gain / rules.unit, counts, self.surveyed)
        self.values_by_band = counts[:, : rules.bands].sum(axis=0, dtype=np.float64)
        """How many are above the floor."""
        self.lit_pixels = int(np.count_nonzero(self.surveyed[0] > 0))
        """Those with any value above the floor."""

    @property
    def positions(self) -> np.ndarray:
        return self.batch.positions[self.rows]

    def _for_pixels(self, slot: str, rows: int) -> np.ndarray:
        sums = scratch(slot, (rows, padded_columns(self.pixels, np.float32)), np.float32)
        sums.fill(0)
        return sums

    def _for_bands(self) -> np.ndarray:
        return aligned((-(-self.pixels // RUN), padded_columns(self.rules.bands, self._dtype)), self._dtype)

    def projected(self, weights: np.ndarray) -> np.ndarray:
        """``weights @ spectra.T``, scaled, and computed once for all the estimates."""
        key = weights.tobytes()
        if key not in self._projections:
            floats = scratch("true floats", self.spectra.shape, np.float32)
            floats[:] = self.spectra
            self._projections[key] = (weights @ floats.T) * self.gain
        return self._projections[key]

    def errors_of(self, estimates: np.ndarray, seconds: float = np.nan) -> PixelErrors:
        """For (pixels, bands) float32. The result lasts until this thread's next call."""
        unit = self.rules.unit
        sums = self._for_pixels("errors", 3)
        by_band = self._for_bands()
        compare(self.spectra, read_only(estimates), self.floor, self.gain / unit, 1 / unit, by_band, sums)
        conclude(self.surveyed, self.rules.bands, sums)
        mrae, rmse, angle = sums[:, : self.pixels]
        by_band = by_band[:, : self.rules.bands].sum(axis=0, dtype=np.float64)
        return PixelErrors(
            self, estimates, seconds, mrae, rmse, angle, np.where(np.isnan(by_band), np.inf, by_band)
        )


@dataclass(frozen=True, eq=False)
class PixelErrors:
    """Of one estimate of a chunk. The arrays are reused, so a metric copies what it keeps."""

    truth: Truth
    estimates: np.ndarray
    """(pixels, bands), scaled."""
    seconds: float
    """One core's time to make the estimates."""
    mrae: np.ndarray
    """(pixels,): over the bands above the floor, and -1 where there is none."""
    rmse: np.ndarray
    """(pixels,), in ``Rules.unit``."""
    angle: np.ndarray
    """(pixels,) in radians, and 0 where there is no MRAE."""
    relative_by_band: np.ndarray
    """(bands,): the sums of the relative errors above the floor."""
    bounds: Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]] | None = None
    """From some rows and a level to the lows and highs of their intervals, where the model has intervals."""
