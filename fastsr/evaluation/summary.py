"""From the sums of a scoring pass to a scene's scores, and which pixels it keeps for the report."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fastsr.engine.reading import name_key
from fastsr.engine.scores import PERCENTILE, Known, Missed, Rules, Scoring, Tallies, mean_relative_error
from fastsr.evaluation.results import Picture, SceneScore, Spread
from fastsr.store.scene import Scene

MAP_SIDE = 200
MAP_VALUES = 2**22
EXAMPLES = 64


def _map_grid(scene: Scene, bands: int) -> np.ndarray:
    """(rows, columns): the positions of evenly spaced pixels."""
    rows, columns = (0, 1) if scene.is_table else scene.shape
    step = -(-max(rows, columns) // min(MAP_SIDE, math.isqrt(MAP_VALUES // bands)))
    return np.arange(0, rows, step)[:, None] * columns + np.arange(0, columns, step)


def pictured(rules: Rules, bands: int, seed: int) -> Rules:
    """The same rules, keeping what the report draws."""
    scene = rules.scene
    random = np.random.default_rng((seed, name_key(scene)))
    examples = np.sort(random.choice(scene.pixels, min(EXAMPLES, scene.pixels), replace=False))
    return replace(rules, mapped=_map_grid(scene, bands).ravel(), examples=examples)


def _pictures(rules: Rules, known: Known, misses: list[Missed]) -> list[Picture]:
    """They share their truth."""
    grid, cells = _map_grid(rules.scene, len(known.by_band)), np.searchsorted(rules.mapped, known.mapped)

    def on_grid(values: np.ndarray) -> np.ndarray:
        filled = np.full((grid.size, *values.shape[1:]), np.nan, np.float32)
        filled[cells] = values
        return filled.reshape(grid.shape + values.shape[1:])

    places = np.stack(np.divmod(known.examples, rules.scene.shape[1]), axis=1)
    truth = on_grid(known.mapped_spectra), places, known.example_spectra
    return [
        Picture(on_grid(np.where(one.mapped < 0, np.nan, one.mapped)), *truth, one.example_spectra)
        for one in misses
    ]


def _percentile(worst: np.ndarray, count: int) -> float:
    """As ``numpy.percentile`` interpolates, from the highest of ``count`` values."""
    if not count:
        return math.nan
    rank = PERCENTILE / 100 * (count - 1)
    low, high = np.sort(worst)[[math.floor(rank) - count, math.ceil(rank) - count]].tolist()
    return high if high == math.inf else low + (high - low) * (rank % 1)


def _quarters(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The MRAE in each quarter of the pixels. A bin that a quartile cuts is shared out in proportion."""
    (pixels, values), sums = counts[:, counts[0] > 0], sums[counts[0] > 0]
    ends, edges = np.cumsum(pixels), np.linspace(0, pixels.sum(), 5)[:, None]
    shares = (np.minimum(ends, edges[1:]) - np.maximum(ends - pixels, edges[:-1])).clip(0) / pixels
    return (shares * sums).sum(axis=1, where=shares > 0) / (shares @ values)


def _spread(count: int, total: float, squares: float, greatest: float, unit: float) -> Spread:
    if not count:
        return Spread(0, math.nan, math.nan, math.nan)
    variance = np.maximum(squares - total * total / count, 0) / max(count - 1, 1)
    return Spread(count, float(total / count * unit), float(np.sqrt(variance) * unit), float(greatest * unit))


@np.errstate(divide="ignore", invalid="ignore")
def _score(rules: Rules, floor: float, known: Known, missed: Missed) -> SceneScore:
    scored = known.by_brightness[0].sum()
    units = {"rms": rules.unit} | {light.name: 1.0 for light in rules.lights}
    spread = {
        name: _spread(known.pixels, total, squares, greatest, unit)
        for (name, unit), (total, squares), greatest in zip(
            units.items(), missed.moments, missed.greatest, strict=True
        )
    }
    return SceneScore(
        scene=rules.scene.name,
        pixels=known.pixels,
        floor=floor * rules.exposure,
        left_out=int((known.pixels - known.by_band).sum()),
        dark_pixels=int(known.pixels - scored),
        mrae=mean_relative_error(known, missed),
        mrae_p99=_percentile(missed.worst, int(scored)),
        rmse=spread["rms"].mean,
        angle=math.degrees(missed.angle / scored),
        spread=spread,
        by_band=tuple((missed.by_band / known.by_band).tolist()),
        by_brightness=tuple(_quarters(known.by_brightness, missed.by_brightness).tolist()),
        seconds=missed.seconds,
    )


def summarise(rules: Rules, floor: float, tallies: Tallies) -> list[SceneScore]:
    """A score for each estimate. Tallies are a hundred times larger, so workers keep none past its scene."""
    known, misses = tallies
    scores = [_score(rules, floor, known, missed) for missed in misses]
    if len(rules.examples):
        for score, picture in zip(scores, _pictures(rules, known, misses), strict=True):
            score.picture = picture
    return scores


@dataclass(eq=False)
class Summarising(Scoring):
    floor: float

    def finish(self, result: Tallies) -> list[SceneScore]:
        return summarise(self.rules, self.floor, result)
