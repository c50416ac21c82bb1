"""xarray's DataArrays, in and out. xarray is never imported here: whoever has one has imported it."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import channel_order

CHANNEL_DIMENSIONS = ("channel", "channels", "band", "bands", "rgb", "colour", "color")


def is_labelled(array: object) -> bool:
    return "xarray" in sys.modules and isinstance(array, sys.modules["xarray"].DataArray)


def channels_last(responses: Any, names: Sequence[str], channels: int) -> Any:
    """The DataArray with its channels along its last dimension, in the model's order where they are named."""
    sized = [dimension for dimension, size in responses.sizes.items() if size == channels]
    named = [dimension for dimension in responses.dims if str(dimension).lower() in CHANNEL_DIMENSIONS]
    if len(candidates := named or sized) != 1:
        raise FastsrError(
            f"The model takes {channels} channels, and the responses have the dimensions "
            f"{dict(responses.sizes)}. Call the dimension of the channels 'channel'."
        )
    (dimension,) = candidates
    if dimension in responses.coords and responses[dimension].dtype.kind in "UO":
        labels = [str(label) for label in responses[dimension].values]
        responses = responses.isel({dimension: channel_order("The DataArray", labels, names, channels)})
    return responses.transpose(..., dimension)


def labelled_like(responses: Any, results: Any, wavelengths: np.ndarray | None) -> Any:
    """A DataArray of results for each pixel, with all of the responses' coordinates but the channels'."""
    *kept, channels = responses.dims
    coordinates = {name: values for name, values in responses.coords.items() if channels not in values.dims}
    if wavelengths is not None:
        coordinates["wavelength"] = ("wavelength", wavelengths, {"units": "nm"})
    return sys.modules["xarray"].DataArray(results, coordinates, (*kept, "wavelength"))
