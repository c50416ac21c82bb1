"""Results as JSON holds them."""

import math
from dataclasses import is_dataclass
from typing import Any

import numpy as np


def for_json(value: Any) -> Any:
    """Plain values, with None for a number that is not finite. An object that has a name goes by it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, dict):
        return {key: for_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_json(item) for item in value]
    if hasattr(value, "name"):
        return value.name
    return for_json(vars(value)) if is_dataclass(value) else type(value).__name__
