"""The rows of a cross-validation, each a model under a method, and their cells, one in each trial."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, NamedTuple

from fastsr.errors import FastsrError
from fastsr.evaluation.crossval.groups import Trial
from fastsr.models.kinds import MODELS, REGRESSIONS
from fastsr.progress import log
from fastsr.training.settings import METHODS, MODEL_OPTIONS, Settings
from fastsr.training.split import Split
from fastsr.training.trainer import Trainer

PAPER_METHODS = ("ls", "ls-pc", "rels", "relad")
RECIPE: dict[str, Any] = {"floor": 0.0, "guard": False, "validation_sample": 2000}
RELAD_RECIPE: dict[str, Any] = {"solver": "irls", "sample": 30_000}
METHOD_OPTIONS = ("solver", "gamma", "components")
NEVER_A_MODELS_OWN = ("model", "method", "floor", "seed", "consistent", "noise", "bits", "stops")
"""All rows meet the same responses, and are scored on the same values."""


class Row(NamedTuple):
    model: str
    """As ``--models`` names it, with any options: ``pr:order=3``."""
    settings: Settings
    """Completed."""

    @property
    def name(self) -> str:
        return f"{self.model}-{self.settings.method}"

    @property
    def model_label(self) -> str:
        _, *options = self.model.split(":")
        return self.settings.kind.label + (f" ({', '.join(options)})" if options else "")


class Cell(NamedTuple):
    row: Row
    trial: Trial

    @property
    def file_stem(self) -> str:
        return f"{self.row.name}-trial{self.trial.number}".replace(":", "_")

    @property
    def split(self) -> Split:
        """What ``train --train --validate`` makes of the trial."""
        return Split((self.trial.training,), (self.trial.validation,))


def _options_of(words: Sequence[str], entry: str) -> dict[str, Any]:
    """From words such as ``order=3``."""
    kinds = {one.name: str(one.type) for one in fields(Settings) if one.name not in NEVER_A_MODELS_OWN}
    options: dict[str, Any] = {}
    for word in words:
        name, _, text = word.partition("=")
        name = name.replace("-", "_")
        if name not in kinds or name in options or not text:
            raise FastsrError(
                f"--models {entry} cannot take {word!r}. Give each option once, as in pr:order=3. "
                f"The options are {', '.join(kinds)}."
            )
        options[name] = text
        with suppress(ValueError):
            options[name] = json.loads(text) if text in ("true", "false") or text.isdecimal() else float(text)
        if isinstance(options[name], bool) != (is_flag := "bool" in kinds[name]):
            raise FastsrError(
                f"In --models {entry}, {name} {'must' if is_flag else 'cannot'} be true or false."
            )
    return options


def _unused(given: Settings, model: str, method: str) -> set[str]:
    """The options that were given, and that this model under this method has no use for."""
    used = {*MODELS[model].options, METHODS[method].tunes}
    if given.solver in METHODS[method].solvers:
        used.add("solver")
    return {name for name in (*MODEL_OPTIONS, *METHOD_OPTIONS) if getattr(given, name) is not None} - used


def _rows_of(
    trainer: Trainer, shared: Settings, entry: str, methods: Sequence[str], paper: bool
) -> list[Row]:
    """For one entry of ``--models``."""
    model, *words = entry.split(":")
    if model not in MODELS:
        raise FastsrError(f"--models takes {', '.join(MODELS)}, not {model!r}.")
    own = _options_of(words, entry)
    given = replace(shared, **own)
    recipe = RECIPE | RELAD_RECIPE
    fixed = [name for name in recipe if name != "guard" or name in own]
    if paper and any(getattr(given, name) not in (None, recipe[name]) for name in fixed):
        raise FastsrError("--paper has its own floor, guard, samples and solver. Leave those options out.")
    unused = {method: _unused(given, model, method) for method in methods if model in METHODS[method].models}
    if not unused:
        raise FastsrError(f"None of --methods {','.join(methods)} serves {model}. Add one that does.")
    if ignored := sorted(set(own).intersection(*unused.values())):
        raise FastsrError(f"In --models {entry}, {model} has no use for {ignored[0]} under these methods.")
    rows = []
    for method, options in unused.items():
        changes: dict[str, Any] = dict.fromkeys(options)
        if paper:
            changes |= recipe if method == "relad" else RECIPE
        rows.append(Row(entry, trainer.complete(replace(given, model=model, method=method, **changes))))
    return rows


def choose_rows(
    trainer: Trainer, shared: Settings, models: Sequence[str], methods: Sequence[str], paper: bool
) -> list[Row]:
    """Each model under each method that serves it. With no ``models``, all those that suit the data.

    An option in ``shared`` goes to the rows that have a use for it.
    """
    if unknown := [name for name in methods if name not in METHODS]:
        raise FastsrError(f"--methods takes {', '.join(METHODS)}, not {unknown[0]!r}.")
    _rows_of(trainer, shared, "lr", ["ls"], paper)  # A mistake that every row has is not a model's unfitness.
    rows = []
    for entry in models or REGRESSIONS:
        try:
            rows += _rows_of(trainer, shared, entry, methods or PAPER_METHODS, paper)
        except FastsrError as error:
            if models:
                raise
            log.info("Leaving out %s: %s", entry, error)
    unused = [_unused(shared, str(row.settings.model), str(row.settings.method)) for row in rows]
    if ignored := sorted(set.intersection(*unused)):
        raise FastsrError(f"None of these models and methods has a use for --{ignored[0]}. Leave it out.")
    return rows
