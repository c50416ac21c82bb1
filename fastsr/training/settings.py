"""The options of training, their defaults, and the tables that give the models and methods their names."""

import math
from collections.abc import Callable, Coroutine
from dataclasses import asdict, dataclass, replace
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from fastsr.choices import check_choice
from fastsr.errors import FastsrError
from fastsr.models.description import Options
from fastsr.models.features import Shape
from fastsr.models.kinds import MODELS, REGRESSIONS, Kind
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

AUTO = "auto"
MODEL_OPTIONS = tuple(dict.fromkeys(option for kind in MODELS.values() for option in kind.options))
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
    models: tuple[str, ...] = REGRESSIONS
    """Those that it serves."""
    intercept: bool | None = None
    """What it needs, if it has a need."""
    relative: bool = False
    """Whether its loss divides by the truth, and so has a floor."""


METHODS = {
    "ls": Method("LS", {"direct": least_squares}),
    "ls-pc": Method("LS-pc", {"direct": per_channel_least_squares}),
    "rels": Method("RELS", {"direct": relative_least_squares}, relative=True),
    "relad": Method("RELAD", {"newton": relad, "irls": irls}, models=tuple(MODELS), relative=True),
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
    "blocks": (Integral, 1, 64),
    "filters": (Integral, 1, 1024),
    "steps": (Integral, 1, 10**8),
    "patch_size": (Integral, 1, 1024),
    "batch_size": (Integral, 1, 4096),
    "sample": (Integral, 1, math.inf),
    "validation_sample": (Integral, 1, math.inf),
    "seed": (Integral, 0, math.inf),
    "bits": (Integral, 0, 16),
    "gamma": (Real, 0, 1e100),
    "floor": (Real, 0, 1e100),
    "noise": (Real, 0, 1),
    "stops": (Real, 0, 10),
}


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


@dataclass(frozen=True)
class Settings:
    """The options of ``fastsr train``. None stands for a default that depends on the others or the data."""

    model: str | None = None
    method: str | None = None
    solver: str | None = None
    order: int | None = None
    intercept: bool | None = None
    components: int | None = None
    centres: int | None = None
    nodes: int | None = None
    anchors: int | None = None
    neighbours: int | None = None
    blocks: int | None = None
    filters: int | None = None
    steps: int | None = None
    patch_size: int | None = None
    batch_size: int | None = None
    gamma: float | None = None
    floor: float | None = None
    guard: bool = True
    consistent: bool = False
    augment: bool = True
    sample: int | None = None
    validation_sample: int | None = None
    noise: float | None = None
    bits: int | None = None
    stops: float | None = None
    seed: int = 0

    @property
    def kind(self) -> Kind:
        """For completed settings, other than ``auto``. So are the next three."""
        return MODELS[str(self.model)]

    @property
    def loss(self) -> Method:
        return METHODS[str(self.method)]

    @property
    def solve(self) -> Solver:
        return self.loss.solvers[str(self.solver)]

    @property
    def shape(self) -> Shape:
        return Shape(
            self.order or 1, bool(self.intercept), self.guard, self.centres or 0, self.nodes or 0, self.seed
        )

    @property
    def solver_tunes(self) -> bool:
        """Whether the method has an option left to choose on validation data."""
        return self.loss.tunes is not None and getattr(self, self.loss.tunes) is None

    @property
    def tuned(self) -> bool:
        """Whether anything is chosen on validation data."""
        return self.model == AUTO or self.kind.guide is not None or self.solver_tunes

    def as_options(self) -> Options:
        """As a model keeps them."""
        given = asdict(self).items()
        return cast(
            Options, {key: item.item() if isinstance(item, np.generic) else item for key, item in given}
        )

    def completed(self, channels: int, bands: int) -> Settings:
        """Checked, and with the defaults of the model and the method filled in. ``auto`` stays as it is."""
        self._check_numbers()
        check_choice("--method", self.method, METHODS)
        check_choice("--model", self.model, (AUTO, *MODELS))
        if channels > MOST_CHANNELS:
            raise FastsrError(f"The responses have {channels} channels, and the limit is {MOST_CHANNELS}.")
        model = self.model or self._implied_model()
        if model == AUTO:
            self._check_auto()
            return replace(self, model=AUTO)
        settings = replace(self, model=model, method=self.method or "relad")
        if model not in settings.loss.models:
            raise FastsrError(
                f"--method {self.method} serves --model {', '.join(settings.loss.models)}, not {model}."
            )
        settings._check_uses()
        settings = settings._with_defaults(channels)
        settings.kind.features.check(settings.shape, channels, bands)
        return settings

    def _implied_model(self) -> str:
        """With no ``--model``, an option that belongs to one model names it."""
        if self.method == "wiener":
            return "lr"
        if self.centres is not None:
            return "rbfn"
        if self.nodes is not None:
            return "lattice"
        papers = (self.order, self.intercept, self.gamma, self.solver, self.components)
        if self.method == "pls" or not self.guard or any(option is not None for option in papers):
            return "pr"
        return AUTO

    def _with_defaults(self, channels: int) -> Settings:
        many = channels > 3
        defaults: dict[str, Any] = {
            "order": 2 if many else 6,
            "intercept": many and self.model == "pr" if self.loss.intercept is None else self.loss.intercept,
            "centres": 45,
            "nodes": 12,
            "anchors": self.kind.anchors,
            "neighbours": self.kind.neighbours,
            "blocks": 16,
            "filters": 64,
            "steps": 20_000,
            "patch_size": 50,
            "batch_size": 64,
        }
        filled = {option: defaults[option] for option in self.kind.options if getattr(self, option) is None}
        solver = None if self.kind.trained_by else self.solver or next(iter(self.loss.solvers))
        return replace(self, solver=solver, augment=self.augment and self.kind.augmentable, **filled)

    def _check_auto(self) -> None:
        for option in (*MODEL_OPTIONS, "gamma", "components", "solver"):
            if getattr(self, option) is not None:
                raise FastsrError(
                    f"--model auto has no use for {_flag(option)}. Name the model that it is for."
                )
        if not self.guard:
            raise FastsrError("--model auto has no use for --no-guard. Name the model that it is for.")

    def _check_uses(self) -> None:
        """Refuse an option that would be ignored."""
        method = self.loss
        unused = [option for option in MODEL_OPTIONS if option not in self.kind.options]
        for option in (*unused, "gamma", "solver") if self.kind.trained_by else unused:
            if getattr(self, option) is not None:
                raise FastsrError(f"--model {self.model} has no use for {_flag(option)}. Leave it out.")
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
                raise FastsrError(f"{_flag(option)} must be {number} {limits}, not {value!r}.")
