"""The rows of a cross-validation, each a model under a method, and their cells, one in each trial."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fastsr.errors import FastsrError
from fastsr.evaluation.crossval.groups import Trial
from fastsr.progress import log
from fastsr.training.settings import METHODS, MODELS, Settings
from fastsr.training.split import Split
from fastsr.training.trainer import Trainer

PAPER_METHODS = ("ls", "ls-pc", "rels", "relad")
RECIPE: dict[str, Any] = {"floor": 0.0, "guard": False, "validation_sample": 2000}
RELAD_RECIPE: dict[str, Any] = {"solver": "irls", "sample": 30_000}
MODEL_OPTIONS = {option for kind in MODELS.values() for option in kind.options}
METHOD_OPTIONS = {"solver", "gamma", "components"}


class Row(NamedTuple):
    model: str
    """As ``--models`` names it."""
    settings: Settings
    """Completed."""

    @property
    def name(self) -> str:
        return f"{self.model}-{self.settings.method}"


class Cell(NamedTuple):
    row: Row
    trial: Trial

    @property
    def file_stem(self) -> str:
        return f"{self.row.name}-trial{self.trial.number}"

    @property
    def split(self) -> Split:
        """What ``train --train --validate`` makes of the trial."""
        return Split((self.trial.training,), (self.trial.validation,) if self.row.settings.tuned else ())


def _unused(shared: Settings, model: str, method: str) -> set[str]:
    """The options that were given, and that this model under this method has no use for."""
    used = {*MODELS[model].options, METHODS[method].tunes}
    if shared.solver in METHODS[method].solvers:
        used.add("solver")
    return {name for name in MODEL_OPTIONS | METHOD_OPTIONS if getattr(shared, name) is not None} - used


def _rows_of(
    trainer: Trainer, shared: Settings, model: str, methods: Sequence[str], paper: bool
) -> list[Row]:
    rows = []
    for method in methods:
        if model in METHODS[method].models:
            changes: dict[str, Any] = dict.fromkeys(_unused(shared, model, method))
            if paper:
                changes |= RECIPE | (RELAD_RECIPE if method == "relad" else {})
            rows.append(Row(model, trainer.complete(replace(shared, model=model, method=method, **changes))))
    if not rows:
        raise FastsrError(f"None of --methods {','.join(methods)} serves {model}. Add one that does.")
    return rows


def choose_rows(
    trainer: Trainer, shared: Settings, models: Sequence[str], methods: Sequence[str], paper: bool
) -> list[Row]:
    """Each model under each method that serves it. With no ``models``, all those that suit the data.

    An option in ``shared`` goes to the rows that have a use for it.
    """
    for option, names, table in (("--models", models, MODELS), ("--methods", methods, METHODS)):
        if unknown := [name for name in names if name not in table]:
            raise FastsrError(f"{option} takes {', '.join(table)}, not {unknown[0]!r}.")
    recipe = RECIPE | RELAD_RECIPE
    if paper and any(getattr(shared, name) not in (None, recipe[name]) for name in recipe if name != "guard"):
        raise FastsrError("--paper has its own floor, samples and solver. Leave those options out.")
    _rows_of(trainer, shared, "lr", ["ls"], paper)  # A mistake that every row has is not a model's unfitness.
    rows = []
    for model in models or MODELS:
        try:
            rows += _rows_of(trainer, shared, model, methods or PAPER_METHODS, paper)
        except FastsrError as error:
            if models:
                raise
            log.info("Leaving out %s: %s", model, error)
    unused = [_unused(shared, str(row.settings.model), str(row.settings.method)) for row in rows]
    if ignored := sorted(set.intersection(*unused)):
        raise FastsrError(f"None of these models and methods has a use for --{ignored[0]}. Leave it out.")
    return rows
