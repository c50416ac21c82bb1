"""Learns how far a model can be trusted: which colours it knows, and how it errs on unseen pixels."""

from fastsr.training.trust.density import learn_palette
from fastsr.training.trust.residuals import HeldOut, learn_error_table

__all__ = ["HeldOut", "learn_error_table", "learn_palette"]
