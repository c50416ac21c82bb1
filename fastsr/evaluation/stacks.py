"""Models that differ only in their coefficients, as one model that has the bands of them all.

The methods of one trial are such models. Stacked, they expand a pixel, or search for its anchor, only once.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastsr.engine.scores import Stack
from fastsr.models.anchored import Anchored
from fastsr.models.model import Model
from fastsr.models.model_file import digest


def _coefficients(model: Model) -> tuple[str, int]:
    """The predictor's field that holds them, and its axis of bands."""
    return ("maps", 2) if isinstance(model.predictor, Anchored) else ("coefficients", 0)


def _likeness(model: Model) -> Hashable:
    if model.settings["consistent"]:  # That step mixes all of a model's bands.
        return model
    return model.units, digest(model.predictor.__getstate__() | {_coefficients(model)[0]: None})


def group_alike(models: Sequence[Model]) -> list[list[Model]]:
    groups = defaultdict(list)
    for model in models:
        groups[_likeness(model)].append(model)
    return list(groups.values())


def stack(models: Sequence[Model]) -> Stack:
    """Of one of the groups that ``group_alike`` gives. Each model's spectra keep their bits."""
    joint = models[0]
    if len(models) > 1:
        name, axis = _coefficients(joint)
        predictors: list[Any] = [model.predictor for model in models]
        joined = np.concatenate([getattr(one, name) for one in predictors], axis)
        joint = replace(
            joint,
            predictor=replace(predictors[0], **{name: joined}),
            wavelengths=np.tile(joint.wavelengths, len(models)),
            coefficients=np.concatenate([model.coefficients for model in models], -1),
        )
    return Stack(partial(joint.apply, scale=1.0, encoding="linear", workers=1), len(models))
