"""fastsr's models as a scikit-learn estimator. It needs scikit-learn, which the ``sklearn`` extra brings."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fastsr.api.train import fit


class SpectralRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Regression from camera responses to spectra.

    Parameters
    ----------
    wavelengths : array_like of shape (bands,), optional
        In nm, rising. By default the bands are taken to run evenly from 400 to 700 nm.
    model, method, solver, order, intercept, components, centres, nodes, anchors, neighbours : optional
        The model and how it is fitted, as for `fastsr.train`. By default it is chosen by validation.
    gamma, floor, guard, augment, seed, workers : optional
        As for `fastsr.train`.

    Attributes
    ----------
    model_ : fastsr.Model
        The fitted model, which can be saved, and gives flags and intervals.
    n_features_in_ : int
        The channels.

    Examples
    --------
    >>> import numpy as np
    >>> from fastsr.estimator import SpectralRegressor
    >>> spectra = np.random.default_rng(0).random((50, 4))
    >>> regressor = SpectralRegressor(wavelengths=[400, 500, 600, 700], model="pr", order=2, method="ls")
    >>> regressor.fit(spectra[:, :3], spectra).predict(spectra[:5, :3]).shape
    (5, 4)
    """

    def __init__(
        self,
        wavelengths: ArrayLike | None = None,
        *,
        model: str | None = None,
        method: str | None = None,
        solver: str | None = None,
        order: int | None = None,
        intercept: bool | None = None,
        components: int | None = None,
        centres: int | None = None,
        nodes: int | None = None,
        anchors: int | None = None,
        neighbours: int | None = None,
        gamma: float | None = None,
        floor: float | None = None,
        guard: bool = True,
        augment: bool = True,
        seed: int = 0,
        workers: int | None = None,
    ) -> None:
        self.wavelengths = wavelengths
        self.model = model
        self.method = method
        self.solver = solver
        self.order = order
        self.intercept = intercept
        self.components = components
        self.centres = centres
        self.nodes = nodes
        self.anchors = anchors
        self.neighbours = neighbours
        self.gamma = gamma
        self.floor = floor
        self.guard = guard
        self.augment = augment
        self.seed = seed
        self.workers = workers

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to (samples, channels) linear responses and (samples, bands) spectra."""
        responses, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True, ensure_min_samples=2
        )
        self._band_shape = targets.shape[1:]
        spectra = targets.reshape(len(targets), -1).astype(np.float64)
        options: dict[str, Any] = self.get_params()
        if self.wavelengths is None:
            options["wavelengths"] = np.linspace(400, 700, spectra.shape[1])
        self.model_ = fit(responses, spectra, **options)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(samples, bands) spectra, from (samples, channels) responses."""
        check_is_fitted(self)
        responses = validate_data(self, X, dtype=np.float64, reset=False)
        spectra = self.model_.apply(responses, workers=self.workers)
        return spectra.astype(np.float64).reshape(len(spectra), *self._band_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True  # Spectra are never negative.
        return tags
