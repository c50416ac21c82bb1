"""Scores as plain data: of one scene, of one model over its scenes, and of a whole evaluation."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from fastsr.errors import FastsrError
from fastsr.evaluation.metrics import METRICS
from fastsr.evaluation.metrics.metric import mean_of_known
from fastsr.evaluation.metrics.picture import Picture
from fastsr.io.json_values import for_json
from fastsr.models.model import Model
from fastsr.progress import log

EXPOSURES = (0.5, 1.0, 2.0)
SAMPLE = 16384
"""Pixels of each scene that are scored at each of those exposures."""


@dataclass
class SceneScore:
    """Each metric's score is an attribute, such as ``.mrae``."""

    scene: str
    floor: float
    scores: dict[str, Any]
    by_light: dict[str, float] = field(default_factory=dict)
    """MRAE under each lamp, where there are lamps. The scores are then means over them."""
    by_exposure: list[float] | None = None
    """MRAE of a sample at EXPOSURES."""
    seen: str | None = None
    """``trained`` or ``tuned`` if the model was on these pixels, ``same name`` if on others of this name."""
    trial: int | None = None
    picture: Picture | None = field(default=None, repr=False)

    def __getattr__(self, name: str) -> Any:
        if name not in METRICS:
            raise AttributeError(f"A scene's score has no {name}. It has {', '.join(METRICS)}.")
        return self.scores[name]

    def describe(self) -> dict[str, Any]:
        others = {name: value for name, value in vars(self).items() if name not in ("scores", "picture")}
        return others | self.scores


@dataclass(frozen=True)
class Tuning:
    """How gamma was chosen at one band."""

    wavelength: float
    curve: np.ndarray
    gamma: float


@dataclass(eq=False, repr=False)
class Result:
    """One model, or one folder of predictions. Each metric's score over the scenes is an attribute."""

    name: str
    scenes: list[SceneScore]
    model: str | None = None
    method: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    training_seconds: float | None = None
    """One core's time for a trial, shared work included."""
    tuning: Tuning | None = None
    conditions: str = ""
    """The camera, light, sensor and exposure that made its responses, in words."""
    model_label: str = ""
    method_label: str = ""
    """What a cross-validation's tables call them, such as ``A++`` and ``LS``."""

    @property
    def label(self) -> str:
        return f"{self.model_label} {self.method_label}".strip() or self.name

    @classmethod
    def of(cls, name: str, model: Model, scenes: list[SceneScore], conditions: str) -> Result:
        result = cls(name, scenes, model.settings["model"], model.settings["method"], model.settings)
        result.conditions = conditions
        curves = model.training.get("curve", np.empty((0, 0)))
        if tuned := np.flatnonzero(np.isfinite(curves).any(axis=1)).tolist():
            band = tuned[len(tuned) // 2]
            gamma = np.median(model.gamma[..., band])
            result.tuning = Tuning(float(model.wavelengths[band]), curves[band], gamma)
        return result

    def __getattr__(self, name: str) -> Any:
        if name not in METRICS:
            raise AttributeError(f"A result has no {name}. It has {', '.join(METRICS)}.")
        return METRICS[name].over_scenes([scene.scores[name] for scene in self.scenes])

    def on(self, scene: str) -> SceneScore:
        return next(score for score in self.scenes if score.scene == scene)

    @property
    def by_light(self) -> dict[str, float]:
        lamps = self.scenes[0].by_light
        return {lamp: mean_of_known([scene.by_light[lamp] for scene in self.scenes]) for lamp in lamps}

    @property
    def by_exposure(self) -> list[float] | None:
        return self.scenes[0].by_exposure and mean_of_known([scene.by_exposure for scene in self.scenes])

    def describe(self) -> dict[str, Any]:
        scores = (*METRICS, "by_light", "by_exposure", "training_seconds")
        names = ("name", "model", "method", *scores, "conditions", "settings")
        return {name: getattr(self, name) for name in names} | {"scenes": [s.describe() for s in self.scenes]}

    def __repr__(self) -> str:
        return f"<{self.name}: MRAE {self.mrae:.4g} over {len(self.scenes)} scenes>"


@dataclass(frozen=True)
class Comparison:
    """A paired one-sided t-test, over the scenes, that a model's best method beats another in MRAE."""

    model: str
    best: str
    other: str
    t: float
    p: float
    degrees_of_freedom: int


@dataclass(frozen=True)
class Rivalry:
    """A paired two-sided t-test, over the scenes, of the result with the lowest MRAE against another."""

    winner: str
    rival: str
    t: float
    p: float
    """Adjusted for the number of rivals, by Holm's method."""
    degrees_of_freedom: int


@dataclass
class Evaluation:
    """``evaluation[name]`` is a result. Where there is only one, its scores are attributes here too."""

    results: list[Result]
    wavelengths: np.ndarray = field(repr=False)
    quantity: str | None
    settings: dict[str, Any] = field(repr=False)
    """What it takes to repeat the run."""
    groups: list[list[str]] = field(default_factory=list, repr=False)
    """A cross-validation's four groups of scenes."""
    comparisons: list[Comparison] = field(default_factory=list, repr=False)
    rivals: list[Rivalry] = field(default_factory=list, repr=False)
    pictured: dict[str, str] = field(default_factory=dict, repr=False)
    """The scenes that the report draws, under such words as ``example``, ``best`` and ``worst``."""

    @property
    def best(self) -> Result:
        """The result with the lowest MRAE."""
        return min(self.results, key=attrgetter("mrae"))

    @property
    def conditions(self) -> set[str]:
        """With more than one, the results cannot be ranked."""
        return {result.conditions for result in self.results if result.conditions}

    @property
    def families(self) -> dict[str, list[Result]]:
        """A cross-validation's results by their models' labels. Those of ``evaluate`` are one family."""
        families = defaultdict(list)
        for result in self.results:
            families[result.model_label or ("Other methods" if self.groups else "")].append(result)
        return dict(families)

    @property
    def leaders(self) -> list[Result]:
        """The results, less those of a cross-validation's models under any but their best methods."""
        best = {label: min(family, key=attrgetter("mrae")) for label, family in self.families.items()}
        return [one for one in self.results if not one.model_label or one is best[one.model_label]]

    def scenes_to_picture(self, example: str | None = None) -> dict[str, str]:
        """The example, and the best result's best, median and worst scene, each once."""
        scored = [scene for scene in self.best.scenes if not math.isnan(scene.mrae)]
        names = [scene.scene for scene in sorted(scored, key=attrgetter("mrae"))]
        roles = {names[len(names) // 2]: "median"} | {names[0]: "best"} | {names[-1]: "worst"}
        if len(names) == 1:
            roles = {names[0]: "only"}
        ordered = {roles[name]: name for name in names if name in roles and name != example}
        return ({"example": example} if example else {}) | ordered

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    def __getattr__(self, name: str) -> Any:
        if name not in (*METRICS, "by_light", "by_exposure", "scenes") or len(self.results) != 1:
            raise AttributeError(f"An Evaluation has no {name}. Each of its .results has the scores.")
        return getattr(self.results[0], name)

    def describe(self) -> dict[str, Any]:
        """Ready for JSON, which has null for a score that is missing or infinite."""
        results = [result.describe() for result in self.results]
        return for_json(vars(self) | {"results": results, "exposures": EXPOSURES})


def require_scores(result: Result, location: str) -> None:
    empty = [scene.scene for scene in result.scenes if scene.pixels == scene.dark_pixels]
    if len(empty) == len(result.scenes):
        raise FastsrError(
            f"No scored scene of {location} has a valid value above the floor. Check --scenes and --floor."
        )
    if empty:
        log.warning("With no valid value above the floor, these have no MRAE: %s.", ", ".join(empty))
