"""What an array's attributes say of its values, by the CF conventions that netCDF and xarray follow."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.io.source import Source, check_positive
from fastsr.io.stages import calibrated, ignoring


def numbers_in(attributes: Mapping[str, Any], key: str) -> np.ndarray:
    """An attribute's numbers: none if it is missing, or is text."""
    values = np.ravel(attributes.get(key, ()))
    return values if values.dtype.kind in "uif" else np.empty(0)


def unpacked(values: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
    """A coordinate's values."""
    return values.astype(float) * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)


def decoded(source: Source, attributes: Mapping[str, Any]) -> Source:
    """Mask the missing values, and unpack the others. Integers stay integers unless they have an offset."""
    for key in ("_FillValue", "missing_value"):
        for fill in numbers_in(attributes, key):
            source = ignoring(source, fill)
    gain, offset = numbers_in(attributes, "scale_factor"), numbers_in(attributes, "add_offset")
    if len(gain) or offset.any():
        return calibrated(source, gain if len(gain) else 1.0, offset if len(offset) else 0.0)
    for scale in numbers_in(attributes, "full_scale"):  # Our stores and MATLAB files say it this way.
        check_positive(f"The full_scale in {source.path}", scale)
        source = replace(source, scale=float(scale))
    return source
