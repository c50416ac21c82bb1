"""The steps from a model's inputs to its results: predict, safeguard, make consistent, and reduce."""

from dataclasses import replace

import numpy as np

from fastsr.engine.reading import padded_curves
from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import make_consistent, respond
from fastsr.kernels.tiles import padded
from fastsr.models.regression import Predictor, Regression
from fastsr.models.safeguard import Safeguard

CACHED_VALUES = 2**18
"""Spectra are mended or reduced this many values at a time, while they are still in the cache."""


class Chain:
    """Its arrays are padded to this CPU's vectors, so it is neither pickled nor part of a fingerprint."""

    def __init__(
        self,
        predictor: Predictor,
        safeguard: Safeguard | None,
        consistent_with: np.ndarray | None,
        reduction: np.ndarray | None,
    ) -> None:
        """``consistent_with`` is a camera's (bands, channels) curves, and ``reduction`` (bands, outputs)."""
        mended = safeguard is not None or consistent_with is not None
        if reduction is not None and not mended and isinstance(predictor, Regression):
            predictor = replace(predictor, coefficients=reduction.T @ predictor.coefficients)
            reduction = None
        self._predictor = predictor
        self._safeguard = safeguard
        self._camera = None
        if consistent_with is not None:
            inverse = np.linalg.pinv(consistent_with)
            self._camera = padded(consistent_with.T, np.float64), padded(inverse, np.float64)
        self._reduction = reduction
        # As a camera's curves, since BLAS is slow on so few columns.
        self._weights = None if reduction is None else padded_curves(reduction, np.float32)
        self._in_one_step = not mended and reduction is None

    def of_pixels(self, inputs: np.ndarray, out: np.ndarray) -> None:
        """Fill (pixels, depth) from (pixels, channels)."""
        if self._in_one_step:
            return self._predictor.predict(inputs, out)
        step = max(CACHED_VALUES // self._bands(out), 1)
        for start in range(0, len(inputs), step):
            responses = inputs[start : start + step]
            results = out[start : start + step]
            spectra = self._room_for_spectra(results)
            self._predictor.predict(responses, spectra)
            self._finish(responses, spectra, results)

    def of_picture(self, inputs: np.ndarray, out: np.ndarray) -> None:
        """The same from (rows, columns, channels), for a predictor with a margin."""
        spectra = self._room_for_spectra(out)
        self._predictor.predict_picture(inputs, spectra.reshape(*inputs.shape[:2], -1))
        self._finish(inputs.reshape(len(out), -1), spectra, out)

    def _bands(self, out: np.ndarray) -> int:
        return out.shape[1] if self._reduction is None else len(self._reduction)

    def _room_for_spectra(self, out: np.ndarray) -> np.ndarray:
        return out if self._reduction is None else np.empty((len(out), self._bands(out)), np.float32)

    def _finish(self, inputs: np.ndarray, spectra: np.ndarray, out: np.ndarray) -> None:
        if self._safeguard is not None:
            self._safeguard.apply(inputs, spectra)
        if self._camera is not None:
            make_consistent(read_only(inputs), *self._camera, spectra)
        if self._weights is not None:
            respond(read_only(spectra), self._weights, out)
