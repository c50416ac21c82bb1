"""Learns how far a model can be trusted: which colours it knows, and how it errs on unseen pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastsr.models.model import Model
from fastsr.training.trust.density import learn_palette
from fastsr.training.trust.residuals import HeldOut, learn_error_table

__all__ = ["HeldOut", "learn_error_table", "learn_palette", "with_trust"]


def with_trust(model: Model, held_out: Sequence[HeldOut]) -> Model:
    """The model with flags and intervals, where the held-out pixels also show its training colours."""
    joined = HeldOut(*map(np.concatenate, zip(*held_out, strict=True)))
    palette = learn_palette(joined.responses, joined.groups)
    return replace(model, palette=palette, error_table=learn_error_table(palette, joined))
