"""Stacks, darks and flats in a batch: they must be those that the model was made with."""

from dataclasses import replace
from functools import partial

from fastsr.batch.plan import BatchInput, BatchResult, inputs_in, plan_inputs
from fastsr.batch.reconstruction import Reconstructor
from fastsr.capture.capture_plan import CapturePlan
from fastsr.capture.names import Shots, same_stack
from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.io.stamps import stamp
from fastsr.models.model import Model
from fastsr.progress import log


def check_capture(plan: CapturePlan, model: Model) -> None:
    """Refuse a capture that lacks what the model's had, or takes away a black level that it has learned."""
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
        problem = "The model was made without --dark, so it expects the black level that --dark takes away."
        if model.settings.get("intercept"):
            raise FastsrError(f"{problem} Leave out --dark, or make the model again with it.")
        log.warning(problem)
    if plan.flats and not made.flat:
        log.warning("The model was made without --flat, so it is for the light where its chart lay.")


def _settled(reconstructor: Reconstructor, shot: Source) -> Source:
    """A shot as it would be taken if it were the whole picture."""
    scaling = reconstructor.scaling_of(shot)
    return replace(shot, scale=scaling.scale, encoding=scaling.encoding)


def _captured(capture: CapturePlan, reconstructor: Reconstructor, picture: Shots) -> BatchInput:
    shots = [shot for path in picture.paths for shot in inputs_in(capture.hints, path)]
    paths = tuple(path for shot in shots for path in shot.paths)
    return BatchInput(
        name=picture.name,
        label=picture.paths[0],
        open=partial(capture.open, picture, partial(_settled, reconstructor)),
        paths=paths,
        stamp=stamp(*paths),
        size=sum(shot.size for shot in shots),
        is_table=shots[0].is_table,
    )


def plan_captures(
    paths: list[str], capture: CapturePlan, reconstructor: Reconstructor, result: BatchResult
) -> list[BatchInput]:
    """An input for each picture, of one shot or of a stack. Incomplete stacks are noted in ``result``."""
    whole, faults = capture.group(paths)
    result.failed |= faults
    pictures = {picture.paths[0]: picture for picture in whole}
    return plan_inputs(pictures, lambda first: [_captured(capture, reconstructor, pictures[first])], result)
