"""Passes that describe scenes: how bright they are, and what training sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsr.engine.jobs import Together
from fastsr.engine.passes import Pass, Work
from fastsr.engine.reading import Batch, Part, Reading, hot_pixels
from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import extremes
from fastsr.store import levels
from fastsr.store.scene import Scene

HotLimits = tuple[float, float]


@dataclass
class _Brightness(Work):
    limits: HotLimits | None

    def on_chunk(self, batch: Batch) -> levels.Histogram:
        chunk = batch.chunk
        if self.limits and (hot := hot_pixels(chunk, batch.part.scene, self.limits)) is not None:
            chunk = chunk._replace(mask=~hot if chunk.mask is None else chunk.mask & ~hot)
        return levels.histogram(chunk)

    def combine(self, results: list[levels.Histogram]) -> levels.Histogram:
        return levels.merge(results)


async def _measured(part: Part, limits: HotLimits | None) -> Scene:
    whole = Part(part.position, part.scene)
    histogram = await Pass([whole], Reading(), _Brightness(limits), title="Floors")
    return replace(part.scene, levels=levels.levels(histogram, part.scene))


def _needs_levels(scene: Scene, limits: HotLimits | None) -> bool:
    if scene.levels is None:
        return True
    return limits is not None and (
        (scene.levels.response_peak or 0) > limits[0] or scene.levels.peak > limits[1]
    )


async def with_levels(parts: Sequence[Part], limits: HotLimits | None = None) -> dict[int, Scene]:
    """Each part's scene, by position. Its levels are measured where its store records none, and measured
    again, without the hot pixels, where they exceed the limits on responses and on spectra.
    """
    unknown = {part.position: part for part in parts if _needs_levels(part.scene, limits)}
    measured = await Together(_measured(part, limits) for part in unknown.values())
    return {part.position: part.scene for part in parts} | dict(zip(unknown, measured, strict=True))


class Count(NamedTuple):
    pixels: int
    hot: int
    range: np.ndarray
    """(2, channels): the least and the greatest responses."""


class Census(Work):
    patient = True

    def on_chunk(self, batch: Batch) -> Count:
        responses = batch.pixels.responses
        return Count(len(responses), batch.hot, extremes(read_only(responses)))

    def combine(self, results: list[Count]) -> Count:
        ranges = np.array([count.range for count in results])
        return Count(
            sum(count.pixels for count in results),
            sum(count.hot for count in results),
            np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)]),
        )
