"""Passes that describe scenes: how bright they are, and what training sees of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastsr.engine.jobs import Together
from fastsr.engine.passes import Pass, Work
from fastsr.engine.reading import Batch, Part, Reading
from fastsr.kernels.arrays import read_only
from fastsr.kernels.respond import extremes
from fastsr.store import levels
from fastsr.store.scene import Levels, Scene


@dataclass
class _Brightness(Work):
    def on_chunk(self, batch: Batch) -> levels.Histogram:
        return levels.histogram(batch.chunk)

    def combine(self, results: list[levels.Histogram]) -> levels.Histogram:
        return levels.merge(results)


async def _levels(part: Part) -> Levels:
    return levels.levels(await Pass([part], Reading(), _Brightness(), title="Floors"), part.scene)


async def with_levels(parts: Sequence[Part]) -> dict[int, Scene]:
    """Each part's scene, by position, with its levels measured where its store records none."""
    unknown = {part.position: Part(part.position, part.scene) for part in parts if part.scene.levels is None}
    measured = zip(unknown.values(), await Together(map(_levels, unknown.values())), strict=True)
    return {part.position: part.scene for part in parts} | {
        part.position: replace(part.scene, levels=found) for part, found in measured
    }


class Seen(NamedTuple):
    pixels: int
    range: np.ndarray
    """(2, channels): the least and the greatest responses."""


class Census(Work):
    patient = True

    def on_chunk(self, batch: Batch) -> Seen:
        return Seen(len(batch.pixels.responses), extremes(read_only(batch.pixels.responses)))

    def combine(self, results: list[Seen]) -> Seen:
        ranges = np.array([seen.range for seen in results])
        return Seen(
            sum(seen.pixels for seen in results),
            np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)]),
        )
