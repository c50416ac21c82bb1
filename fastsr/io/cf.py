"""What an array's attributes say of its values, by the CF conventions that netCDF and xarray follow."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastsr.io.source import Rows, Source, check_positive, usual_scale
from fastsr.io.stages import calibrated, changed, ignoring, within

_DEFAULT_FILLS = {
    "i2": -32767,
    "u2": 65535,
    "i4": -(2**31) + 1,
    "u4": 2**32 - 1,
    "f4": 15 * 2.0**119,
    "f8": 15 * 2.0**119,
}
_FILL_KEYS = ("_FillValue", "missing_value", "Data_Ignore_Value", "data_ignore_value")
_DIVISOR_KEYS = ("full_scale", "Scale_Factor", "reflectance_scale_factor")
"""The value that means 1.0, as our own files, NEON's and converted ENVI cubes give it."""


def numbers_in(attributes: Mapping[str, Any], key: str) -> np.ndarray:
    """An attribute's numbers: none if it is missing, or is text."""
    values = np.ravel(attributes.get(key, ()))
    return values if values.dtype.kind in "uif" else np.empty(0)


def unpacked(values: np.ndarray, attributes: Mapping[str, Any]) -> np.ndarray:
    """A coordinate's values."""
    return values.astype(float) * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0)


def with_default_fill(attributes: dict[str, Any], dtype: np.dtype) -> dict[str, Any]:
    """For netCDF, which fills what was never written with a value that depends on the type."""
    default = _DEFAULT_FILLS.get(dtype.str[1:])
    return (
        attributes if default is None or "_Unsigned" in attributes else {"_FillValue": default} | attributes
    )


def _viewed(dtype: np.dtype, rows: Rows, start: int) -> Rows:
    return rows._replace(values=rows.values.astype(dtype))


def decoded(source: Source, attributes: Mapping[str, Any]) -> Source:
    """Mask the missing values, and unpack the others. Integers stay integers unless they have an offset."""
    sign = {"true": "u", "false": "i"}.get(str(attributes.get("_Unsigned")).lower())
    if sign and source.dtype.kind in "ui":
        dtype = np.dtype(f"{sign}{source.dtype.itemsize}")
        source = replace(changed(source, partial(_viewed, dtype)), dtype=dtype, scale=usual_scale(dtype))

    def packed(key: str) -> np.ndarray:
        values = numbers_in(attributes, key)
        return values.astype(source.dtype) if sign and values.dtype.kind in "ui" else values

    for key in _FILL_KEYS:
        for fill in packed(key):
            source = ignoring(source, fill)
    gain = numbers_in(attributes, "scale_factor")
    offset = numbers_in(attributes, "add_offset")
    limits = {key: packed(key) for key in ("valid_range", "valid_min", "valid_max")}
    low = max([-np.inf, *limits["valid_range"][:1], *limits["valid_min"]])
    high = min([np.inf, *limits["valid_range"][1:], *limits["valid_max"]])
    # Limits are packed as the values are, unless they are floats beside integers.
    are_unpacked = source.dtype.kind != "f" and any(
        one.size and one.dtype.kind == "f" for one in limits.values()
    )
    if are_unpacked and len(gain) == 1:
        low, high = sorted((np.array([low, high], float) - offset.sum()) / gain[0])
    if np.isfinite([low, high]).any():
        source = within(source, low, high)
    if len(gain) or offset.any():
        return calibrated(source, gain if len(gain) else 1.0, offset if len(offset) else 0.0)
    for key in _DIVISOR_KEYS:
        for scale in numbers_in(attributes, key):
            check_positive(f"The {key} in {source.path}", scale)
            source = replace(source, scale=float(scale))
    return source
