"""DataFrames of responses and spectra, paired by their labels as tables are by their names."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastsr.errors import FastsrError
from fastsr.io.channels import is_pandas, plain_array, real_names
from fastsr.io.sample_names import rows_by_name
from fastsr.io.units import STATED_TOLERANCE, wavelengths_in_names


def paired_frames(responses: Any, spectra: Any, wavelengths: ArrayLike) -> tuple[Any, Any, tuple[str, ...]]:
    """The responses and spectra as arrays, and the channels' names. What is no DataFrame is left as it is.

    Rows are paired by the frames' indexes. Columns of spectra that are named by wavelength are put in the
    order of ``wavelengths``, in nm.
    """
    channel_names: tuple[str, ...] = ()
    if _is_frame(responses) and _is_frame(spectra) and len(responses) == len(spectra):
        rows = rows_by_name(_sample_names(spectra), _sample_names(responses), ("`spectra`", "`responses`"))
        responses = responses if rows is None else responses.take(rows)
    if _is_frame(responses):
        channel_names = real_names([str(label) for label in responses.columns])
        responses = plain_array(responses)
    if _is_frame(spectra):
        spectra = plain_array(_at_wavelengths(spectra, np.asarray(wavelengths)))
    return responses, spectra, channel_names


def _is_frame(value: Any) -> bool:
    return is_pandas(value) and value.ndim == 2


def _sample_names(frame: Any) -> list[str]:
    """The labels of the rows. pandas' own 0, 1, 2... are positions, not names."""
    names = [str(label) for label in frame.index]
    return [] if names == [str(row) for row in range(len(names))] else names


def _at_wavelengths(spectra: Any, wavelengths: np.ndarray) -> Any:
    named = wavelengths_in_names([str(label) for label in spectra.columns])
    if named is None or wavelengths.ndim != 1:
        return spectra
    distances = np.abs(np.subtract.outer(wavelengths, named.wavelengths))
    lacking = wavelengths[distances.min(axis=1) > STATED_TOLERANCE]
    if len(lacking):
        raise FastsrError(
            f"The columns of `spectra` are named by wavelength, and none is at {lacking[0]:g} nm. "
            "Give the wavelengths that they have."
        )
    return spectra.take(np.array(named.places)[distances.argmin(axis=1)], axis=1)
