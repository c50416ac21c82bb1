"""A user's own regressor, fitted and then scored as a model is."""

import copy
import threading
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from fastsr.errors import FastsrError
from fastsr.models.model import Model

_predicting = threading.Lock()
"""Nothing says that a user's ``predict`` may run on two threads at once."""


class Regressor(Protocol):
    def fit(self, responses: np.ndarray, spectra: np.ndarray, /) -> Any: ...

    def predict(self, responses: np.ndarray, /) -> ArrayLike: ...


def fit_copies(regressor: Regressor, responses: np.ndarray, spectra: np.ndarray) -> list[Regressor]:
    """One fitted copy; or one for each band, if it refuses several outputs, as boosted trees do."""

    def fitted(targets: np.ndarray) -> Regressor:
        own = copy.deepcopy(regressor)
        own.fit(responses.copy(), targets.copy())
        return own

    try:
        return [fitted(spectra)]
    except ValueError:
        return [fitted(band) for band in spectra.T]


@dataclass(frozen=True, eq=False)
class Outsider:
    name: str
    copies: list[Regressor]
    peer: Model
    """A model that was trained on the same scenes. Both meet the same responses."""

    def for_white(self, white: np.ndarray) -> Outsider:
        return replace(self, peer=self.peer.for_white(white))

    def predict(self, responses: np.ndarray, out: np.ndarray) -> None:
        if not len(responses):
            return
        if self.peer.mixing is not None:
            responses = responses @ self.peer.mixing
        with _predicting:  # Each gets its own copy of the responses, since some scale them in place.
            estimates = np.column_stack([one.predict(responses.copy()) for one in self.copies])
        if estimates.shape != out.shape:
            raise FastsrError(
                f"{self.name} predicted the shape {estimates.shape} for {len(out)} pixels of {out.shape[1]} "
                "bands. Its predict() must give a row for each pixel, and a column for each band."
            )
        out[:] = estimates
