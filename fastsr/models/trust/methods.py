"""The methods of `Model` that say how far its spectra can be trusted."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.errors import FastsrError
from fastsr.models.arrays import map_pixels
from fastsr.models.trust.assessor import Assessor, error_table_of, palette_of

if TYPE_CHECKING:
    from fastsr.models.model import Model


def flags(
    self: "Model",
    responses: Any,
    *,
    white: ArrayLike | None = None,
    white_colour: ArrayLike | None = None,
    scale: float | None = None,
    encoding: str | None = None,
    saturation: float | None = None,
    workers: int | None = None,
) -> Any:
    """Mark the pixels whose spectra should not be relied on.

    Parameters
    ----------
    responses : array_like, shape (..., channels)
        As for `apply`.
    white, white_colour, scale, encoding, workers : optional
        As for `apply`.
    saturation : float, optional
        The level at which the camera clips, in the values of `responses`. By default, their full scale.
        Floats with a full scale of 1 may exceed it, so they are clipped only where they stop at exactly 1.

    Returns
    -------
    ndarray of uint8, shape (...)
        The sum of 1 for clipped, 2 for an unfamiliar colour, 4 for too dark and 8 for no data.
        A model saved by release 0.2.0 never gives 2.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).uniform(0.3, 0.7, (200, 4))
    >>> model = fastsr.fit(spectra[:, :3], spectra, [400, 500, 600, 700], model="lr", method="ls")
    >>> model.flags([[0.5, 0.5, 0.5], [1, 1, 1], [0.5, 0, 0], [0, 0, 0], [np.nan, 0.5, 0.5]]).tolist()
    [0, 1, 2, 4, 8]
    """
    responses, model, scale, encoding = self.take(responses, white, white_colour, scale, encoding)
    assessor = Assessor(model, scale, encoding)
    step = partial(assessor.flags, limits=assessor.limits(responses.dtype, saturation))
    return map_pixels(step, responses, 1, np.uint8, workers=workers)[..., 0]


def interval(
    self: "Model",
    responses: Any,
    level: float = 0.9,
    *,
    white: ArrayLike | None = None,
    white_colour: ArrayLike | None = None,
    scale: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> tuple[Any, Any]:
    """Bound each value of each spectrum.

    On scenes like the training scenes, a share `level` of the true values lie between the two ends.
    A material unlike any in training can share a familiar colour, and lie far outside.

    Parameters
    ----------
    responses : array_like, shape (..., channels)
        As for `apply`.
    level : float, default 0.9
        Between 0 and 1.
    white, white_colour, scale, encoding, workers : optional
        As for `apply`.

    Returns
    -------
    low, high : ndarray of float32, shape (..., bands)
        In the units of the spectra, never negative, and NaN where the spectra are.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).uniform(0.3, 0.7, (200, 4))
    >>> model = fastsr.fit(spectra[:, :3], spectra, [400, 500, 600, 700], model="lr", method="ls")
    >>> low, high = model.interval([0.5, 0.5, 0.5], level=0.9)
    >>> (high - low > 0.1).tolist()  # Only the last band is a guess.
    [False, False, False, True]
    """
    error_table_of(self, level)
    responses, model, scale, encoding = self.take(responses, white, white_colour, scale, encoding)
    step = partial(Assessor(model, scale, encoding).interval, level=level)
    twice = None if self.depth_wavelengths is None else np.tile(self.depth_wavelengths, 2)
    ends = map_pixels(
        step, responses, 2 * self.depth, np.float32, workers=workers, wavelengths=twice, margin=self.margin
    )
    return ends[..., : self.depth], ends[..., self.depth :]


def interval_around(
    self: "Model",
    spectra: np.ndarray,
    responses: np.ndarray,
    level: float = 0.9,
    *,
    white: ArrayLike | None = None,
    scale: float | None = None,
    encoding: str | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """`interval` for one block, in this thread, around the spectra that `apply` gave. Both are C-ordered."""
    responses, model, scale, encoding = self.take(responses, white, None, scale, encoding)
    if spectra.shape != (*responses.shape[:-1], self.depth):
        raise FastsrError(f"Responses of shape {responses.shape} do not give spectra of {spectra.shape}.")
    rows = np.asarray(spectra, np.float32).reshape(-1, self.depth)
    low, high = Assessor(model, scale, encoding).around(rows, responses, level)
    return low.reshape(spectra.shape), high.reshape(spectra.shape)


def check_intervals(self: "Model", level: float) -> None:
    """Raise the error that `interval` would, if the level is wrong or the model has no intervals."""
    error_table_of(self, level)


def log_likelihood(
    self: "Model",
    responses: Any,
    *,
    white: ArrayLike | None = None,
    white_colour: ArrayLike | None = None,
    scale: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
) -> Any:
    """Say how common each pixel's colour was in training, whatever its brightness.

    Parameters
    ----------
    responses : array_like, shape (..., channels)
        As for `apply`.
    white, white_colour, scale, encoding, workers : optional
        As for `apply`.

    Returns
    -------
    ndarray of float32, shape (...)
        The natural logarithm of a density, or NaN where there are no data. Only differences mean anything:
        compare it with `typical_log_likelihood`, or with the same pixels read in another way.

    Examples
    --------
    >>> import fastsr, numpy as np
    >>> spectra = np.random.default_rng(0).uniform(0.3, 0.7, (200, 4))
    >>> model = fastsr.fit(spectra[:, :3], spectra, [400, 500, 600, 700], model="lr", method="ls")
    >>> (model.log_likelihood([[0.5, 0.5, 0.5], [0.5, 0, 0]]) > model.typical_log_likelihood - 3).tolist()
    [True, False]
    """
    palette_of(self)
    responses, model, scale, encoding = self.take(responses, white, white_colour, scale, encoding)
    step = Assessor(model, scale, encoding).log_likelihood
    return map_pixels(step, responses, 1, np.float32, workers=workers)[..., 0]
