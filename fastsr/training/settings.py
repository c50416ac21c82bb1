"""The options of training, their defaults, and the tables that give the models and methods their names."""

import math
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

from fastsr.choices import check_choice
from fastsr.errors import FastsrError
from fastsr.models.features import Shape
from fastsr.models.kinds import LOCAL, MODELS, Kind
from fastsr.training.solvers.irls import irls
from fastsr.training.solvers.least_squares import (
    least_squares,
    per_channel_least_squares,
    relative_least_squares,
)
from fastsr.training.solvers.pls import partial_least_squares
from fastsr.training.solvers.problem import Problem, Solution
from fastsr.training.solvers.relad import relad
from fastsr.training.solvers.wiener import wiener

MOST_CHANNELS = 256
MOST_ORDER = 12
MOST_ANCHORS = 2**16

Solver = Callable[[Problem], Coroutine[Any, Any, Solution]]


@dataclass(frozen=True)
class Method:
    label: str
    solvers: dict[str, Solver]
    """The first is the default."""
    tunes: str | None = "gamma"
    """The option that is chosen on validation data unless it is given."""
    models: tuple[str, ...] = tuple(MODELS)
    """Those that it serves. The last is the default where that is not among them."""
    intercept: bool | None = None
    """What it needs, if it has a need."""
    relative: bool = False
    """Whether its loss divides by the truth, and so has a floor."""


METHODS = {
    "ls": Method("LS", {"direct": least_squares}),
    "ls-pc": Method("LS-pc", {"direct": per_channel_least_squares}),
    "rels": Method("RELS", {"direct": relative_least_squares}, relative=True),
    "relad": Method("RELAD", {"newton": relad, "irls": irls}, relative=True),
    "pls": Method("PLS", {"direct": partial_least_squares}, "components", ("lr", "rpr", "rbfn", "pr"), True),
    "wiener": Method("Wiener", {"direct": wiener}, None, ("lr",), False),
}

_LIMITS: dict[str, tuple[Any, float, float]] = {
    "order": (Integral, 1, MOST_ORDER),
    "components": (Integral, 1, 10**4),
    "centres": (Integral, 1, 10**6),
    "nodes": (Integral, 4, 24),
    "anchors": (Integral, 1, MOST_ANCHORS),
    "neighbours": (Integral, 1, 2**20),
    "sample": (Integral, 1, math.inf),
    "validation_sample": (Integral, 1, math.inf),
    "seed": (Integral, 0, math.inf),
    "bits": (Integral, 0, 16),
    "gamma": (Real, 0, 1e100),
    "floor": (Real, 0, 1e100),
    "noise": (Real, 0, 1),
    "stops": (Real, 0, 10),
}


@dataclass(frozen=True)
class Settings:
    """The options of ``fastsr train``. None stands for a default that depends on the others or the data."""

    model: str | None = None
    method: str = "relad"
    solver: str | None = None
    order: int | None = None
    intercept: bool | None = None
    components: int | None = None
    centres: int | None = None
    nodes: int | None = None
    anchors: int | None = None
    neighbours: int | None = None
    gamma: float | None = None
    floor: float | None = None
    guard: bool = True
    consistent: bool = False
    sample: int | None = None
    validation_sample: int | None = None
    noise: float | None = None
    bits: int | None = None
    stops: float | None = None
    seed: int = 0

    @property
    def kind(self) -> Kind:
        return MODELS[self.model or "pr"]

    @property
    def solve(self) -> Solver:
        solvers = METHODS[self.method].solvers
        return solvers[self.solver or next(iter(solvers))]

    @property
    def tuned(self) -> bool:
        option = METHODS[self.method].tunes
        return self.kind.guide is not None or (option is not None and getattr(self, option) is None)

    @property
    def shape(self) -> Shape:
        """For completed settings."""
        return Shape(
            self.order or 1, bool(self.intercept), self.guard, self.centres or 0, self.nodes or 0, self.seed
        )

    def completed(self, channels: int, bands: int) -> "Settings":
        """Checked, and with the defaults of the model and the method filled in."""
        self._check_numbers()
        check_choice("--method", str(self.method), METHODS)
        check_choice("--model", self.model, MODELS)
        method = METHODS[self.method]
        model = self.model or ("pr" if "pr" in method.models else method.models[-1])
        kind = MODELS[model]
        if model not in method.models:
            raise FastsrError(
                f"--method {self.method} serves --model {', '.join(method.models)}, not {model}."
            )
        if channels > MOST_CHANNELS:
            raise FastsrError(f"The responses have {channels} channels, and the limit is {MOST_CHANNELS}.")
        self._check_uses(model)
        many = channels > 3
        intercept = many and model == "pr" if method.intercept is None else method.intercept
        defaults: dict[str, Any] = {
            "order": 2 if many else 6,
            "intercept": intercept,
            "centres": 45,
            "nodes": 12,
        }
        defaults |= {option: getattr(kind, option) for option in LOCAL}
        filled = {option: defaults[option] for option in kind.options if getattr(self, option) is None}
        settings = replace(self, model=model, solver=self.solver or next(iter(method.solvers)), **filled)
        kind.features.check(settings.shape, channels, bands)
        return settings

    def _check_uses(self, model: str) -> None:
        """Refuse an option that would be ignored."""
        kind, method = MODELS[model], METHODS[self.method]
        for option in ("order", "intercept", "centres", "nodes", "anchors", "neighbours"):
            if getattr(self, option) is not None and option not in kind.options:
                raise FastsrError(f"--model {model} has no use for --{option}. Leave it out.")
        for option in ("gamma", "components"):
            if getattr(self, option) is not None and option != method.tunes:
                raise FastsrError(f"--method {self.method} has no use for --{option}. Leave it out.")
        if self.solver is not None and self.solver not in method.solvers:
            raise FastsrError(
                f"--solver {self.solver} does not serve --method {self.method}. RELAD has newton and irls."
            )
        if None not in (method.intercept, self.intercept) and method.intercept != self.intercept:
            raise FastsrError(
                f"--method {self.method} {'always' if method.intercept else 'never'} has an intercept."
            )

    def _check_numbers(self) -> None:
        for option, (kind, low, high) in _LIMITS.items():
            value = getattr(self, option)
            if value is None and getattr(Settings, option) is None:
                continue
            if not (isinstance(value, kind) and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                limits = f"from {low} to {high:,}" if high < 1e99 else f"of at least {low}"
                raise FastsrError(f"--{option.replace('_', '-')} must be {number} {limits}, not {value!r}.")
