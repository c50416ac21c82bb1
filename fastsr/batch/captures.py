"""Stacks, darks and flats in a batch: they must be those that the model was made with."""

from dataclasses import replace

from fastsr.batch.scaling import encoding_of, scale_of
from fastsr.capture.names import same_stack
from fastsr.capture.plan import CapturePlan
from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.models.model import Model
from fastsr.progress import log


def check_capture(plan: CapturePlan, model: Model) -> None:
    """Refuse a capture that lacks what the model's had."""
    made = model.capture
    if made is None:
        return
    lacking = {
        f"--stack {','.join(made.stack)}": made.stack and not same_stack(made.stack, plan.stack),
        "--dark": made.dark and not plan.darks,
        "--flat": made.flat and not plan.flats,
    }
    if options := [option for option, lacks in lacking.items() if lacks]:
        raise FastsrError(
            f"The model was made from pictures read with {' and '.join(options)}, and would be wrong on "
            "others. Give the same here."
        )
    if plan.darks and not made.dark:
        log.warning(
            "The model was made without --dark, so it expects the black level that --dark takes away."
        )


def settled(model: Model, encoding: str | None, scale: float | None, shot: Source) -> Source:
    """A shot as it would be taken if it were the whole picture."""
    return replace(shot, scale=scale or scale_of(shot, model), encoding=encoding or encoding_of(shot, model))
