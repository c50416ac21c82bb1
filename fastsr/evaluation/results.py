"""Scores as plain data: of one scene, of one model over its scenes, and of a whole evaluation."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

EXPOSURES = (0.5, 1.0, 2.0)
EXPOSURE_SAMPLE = 16384
"""Pixels of each scene that are scored at each of those exposures."""
MEASURES = ("mrae", "mrae_p99", "rmse", "angle")


@dataclass(frozen=True)
class Spread:
    """Of an error over pixels or samples. The standard deviation is a sample's, with n - 1."""

    count: int
    mean: float
    std: float
    max: float

    @classmethod
    def pooled(cls, parts: Sequence["Spread"]) -> "Spread":
        count = sum(part.count for part in parts)
        mean = sum(part.count * part.mean for part in parts) / count
        squares = sum(
            (p.count - 1) * p.std * p.std + p.count * (p.mean - mean) * (p.mean - mean) for p in parts
        )
        return cls(count, mean, math.sqrt(squares / max(count - 1, 1)), max(part.max for part in parts))


@dataclass(frozen=True, eq=False)
class Picture:
    """What the report draws of a scene."""

    errors: np.ndarray
    """(rows, columns): the MRAE at a grid of pixels, NaN where left out. A table's is empty."""
    truth: np.ndarray
    """(rows, columns, bands) at that grid."""
    places: np.ndarray
    """(examples, 2): the row and column of a few seeded pixels."""
    true_spectra: np.ndarray
    spectra: np.ndarray


@dataclass
class SceneScore:
    scene: str
    pixels: int
    """Those that are valid."""
    floor: float
    left_out: int
    """Values at or below the floor."""
    dark_pixels: int
    """Pixels that have no other, and so neither an MRAE nor an angle."""
    mrae: float
    """The mean relative error of all the values above the floor."""
    mrae_p99: float
    """Of the pixels' own MRAEs."""
    rmse: float
    angle: float
    """In degrees."""
    spread: dict[str, Spread]
    """Of the spectral RMS, under ``rms``, and of CIEDE2000 under each illuminant's name."""
    by_band: tuple[float, ...]
    by_brightness: tuple[float, ...]
    """MRAE in each quarter of the pixels, from the dimmest."""
    by_exposure: tuple[float, ...] | None = None
    """MRAE of a sample at EXPOSURES."""
    seconds: float | None = None
    """One core's time to reconstruct the scene, where the model did that on its own."""
    seen: str | None = None
    """``trained`` or ``tuned`` if the model was on these pixels, ``same name`` if on others of this name."""
    trial: int | None = None
    picture: Picture | None = None


@dataclass(frozen=True)
class Tuning:
    """How gamma was chosen at one band."""

    wavelength: float
    curve: np.ndarray
    gamma: float


@dataclass(repr=False)
class Result:
    """One model, or one folder of predictions. Its scores are means over the scenes that have them."""

    name: str
    scenes: list[SceneScore]
    model: str | None = None
    method: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    training_seconds: float | None = None
    """One core's time for a trial, shared work included."""
    tuning: Tuning | None = None

    def mean(self, measure: str) -> Any:
        """Over the scenes, of any of their numbers or lists of numbers."""
        values = np.array([getattr(scene, measure) for scene in self.scenes], float)
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return (values.sum(axis=0, where=known) / known.sum(axis=0)).tolist()

    mrae = property(lambda self: self.mean("mrae"))
    mrae_p99 = property(lambda self: self.mean("mrae_p99"))
    rmse = property(lambda self: self.mean("rmse"))
    angle = property(lambda self: self.mean("angle"))

    @property
    def spread(self) -> dict[str, Spread]:
        """Over all the pixels or samples together, as in Shen's Table 1."""
        scored = [scene.spread for scene in self.scenes if scene.pixels]
        return {name: Spread.pooled([one[name] for one in scored]) for name in scored[0]}

    @property
    def seconds(self) -> float | None:
        """One core's time to reconstruct a scene: the median of those timed."""
        times = [scene.seconds for scene in self.scenes if scene.seconds is not None]
        return float(np.median(times)) if times else None

    def describe(self) -> dict[str, Any]:
        own = ("name", "model", "method", *MEASURES, "spread", "seconds", "training_seconds", "settings")
        names = [one.name for one in fields(SceneScore) if one.name != "picture"]
        return (
            {name: getattr(self, name) for name in own}
            | {name: self.mean(name) for name in names if name.startswith("by_")}
            | {"scenes": [{name: getattr(scene, name) for name in names} for scene in self.scenes]}
        )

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

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self.results}[name]

    def __getattr__(self, name: str) -> Any:
        if name not in (*MEASURES, "spread", "scenes") or len(self.results) != 1:
            raise AttributeError(f"An Evaluation has no {name}. Each of its .results has the scores.")
        return getattr(self.results[0], name)

    def describe(self) -> dict[str, Any]:
        """Ready for JSON, which has null for a score that is missing or infinite."""
        described = {"results": [result.describe() for result in self.results], "exposures": EXPOSURES}
        return _plain(described | {name: value for name, value in vars(self).items() if name != "results"})


def _plain(value: Any) -> Any:
    if isinstance(value, Spread | Comparison):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def compare_methods(results: Sequence[Result]) -> list[Comparison]:
    """The paper's Table 4."""
    from scipy.special import stdtr

    comparisons = []
    for model in dict.fromkeys(result.model for result in results if result.model):
        best, *others = sorted((one for one in results if one.model == model), key=lambda one: one.mrae)
        for other in others:
            pairs = zip(other.scenes, best.scenes, strict=True)
            gains = np.array(
                [worse.mrae - better.mrae for worse, better in pairs if not np.isnan(better.mrae)]
            )
            with np.errstate(all="ignore"):
                t = float(gains.mean() / gains.std(ddof=1) * np.sqrt(len(gains)))
            p = float(stdtr(len(gains) - 1, -t))
            comparisons.append(Comparison(model, str(best.method), str(other.method), t, p, len(gains) - 1))
    return comparisons
