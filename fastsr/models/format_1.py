"""Opens model files of format 1. They give what they gave, but clipped at 0, and capped where it was wild."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastsr.models.safeguard import CEILING, Safeguard
from fastsr.models.schema import SCHEMA

RECORDS = {
    "Model": "model",
    "Camera": "camera",
    "Regression": "regression",
    "Anchored": "anchored",
    "Region": "region",
    "Polynomial": "polynomial",
    "RootPolynomial": "roots",
    "RadialBasis": "gaussians",
    "Lattice": "lattice",
}
"""Format 1 tagged each record with the name of a class."""


def migrate(packed: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The Model in a header of format 1."""
    packed = _retagged(packed)
    packed["fields"]["response_range"] = packed["fields"].pop("range")
    model = SCHEMA.unpack(packed, arrays)
    if model.settings["model"] == "lattice":  # Its nodes were clipped whenever it was applied.
        table = np.maximum(model.predictor.coefficients, 0)
        model = replace(model, predictor=replace(model.predictor, coefficients=table))
    white = _white(model)
    if not model.settings["guard"] or model.settings["consistent"]:
        return replace(model, white=white)
    brightest = model.range[1].max() / model.units[0]
    return replace(
        model, white=white, safeguard=Safeguard(CEILING * _peak(model) / model.units[1], brightest)
    )


def _retagged(packed: Any) -> Any:
    if not isinstance(packed, dict) or "class" not in packed:
        return packed
    fields = {key: _retagged(value) for key, value in packed["fields"].items()}
    return {"record": RECORDS[packed["class"]], "fields": fields}


def _peak(model: Any) -> float:
    """The brightest training value, which format 1 did not record: the greatest of three low estimates."""
    estimates = [2 * float(np.median(model.apply(model.range[1] / 2, scale=1)))]
    if model.camera is not None:
        estimates.append(model.range[1].max() * model.units[1] / model.units[0])
    if model.settings["floor"] is None:
        estimates.append(1000 * model.training["floors"].max())
    return float(max(estimates))


def _white(model: Any) -> np.ndarray | None:
    """The responses to a perfect white. For measured ones, from the map's flattest spectrum near mid grey."""
    if model.camera is not None:
        return model.respond(np.ones(len(model.wavelengths)))
    grey = model.range[1] / 2
    steps = np.diag(grey / 10)
    spectrum = model.apply(grey, scale=1)
    slopes = model.apply(grey + steps, scale=1) - spectrum
    white = grey + np.linalg.lstsq(slopes.T, spectrum.mean() - spectrum, rcond=0.02)[0] @ steps
    return white / spectrum.mean() if spectrum.mean() > 0 and (white > 0).all() else None
