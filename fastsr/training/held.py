"""Pixels in memory, as the data that methods ask for."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastsr.engine.jobs import Call, Remote, Together
from fastsr.engine.passes import Work
from fastsr.engine.samples import join, take
from fastsr.kernels.losses import Pixels
from fastsr.training.solvers.problem import Data, Problem


@dataclass(eq=False)
class Held:
    """Pixels that a worker holds. They are their own pilot and their own sample."""

    pixels: Remote[Pixels]
    size: int
    """How many there are, at most."""

    def total(self, work: Work, title: str) -> Awaitable[Any]:
        return Call(work.on_pixels, self.pixels, title=title)

    async def pilot(self) -> Remote[Pixels]:
        return self.pixels

    async def sample(self, problem: Problem, size: int) -> Remote[Pixels]:
        return self.pixels


def _thinned(samples: list[Pixels], most: int) -> Pixels:
    pixels = join(samples)
    count = len(pixels.weight)
    if count <= most:
        return pixels
    kept = take(pixels, np.sort(np.random.default_rng(0).choice(count, most, replace=False)))
    return kept._replace(weight=kept.weight * (count / most))


async def in_memory(groups: Sequence[Data], most: int = 2**14) -> Held:
    """At most so many of the groups' pixels, drawn evenly, and weighted to stand for them all."""
    pilots = await Together(data.pilot() for data in groups)
    size = min(most, sum(data.size for data in groups))
    return Held(await Call(_thinned, pilots, most, keep=True), size)
