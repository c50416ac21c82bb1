"""Scenes in a store, as the data that methods ask for. Whatever two cells both need is computed once."""

from collections.abc import Awaitable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from fastsr.engine.jobs import Call, Remote, Shared
from fastsr.engine.passes import Pass, Work
from fastsr.engine.reading import Reading
from fastsr.engine.samples import CANDIDATES, Collect
from fastsr.errors import FastsrError
from fastsr.kernels.losses import Pixels
from fastsr.models.features import FeatureMap
from fastsr.training.solvers.leverage import plan
from fastsr.training.solvers.problem import TRAINING_SAMPLE, Data, Problem
from fastsr.training.split import Parts

PILOT_PIXELS = 2**16
PILOT_CHUNKS = 64
"""A pilot reads about this many chunks, and at least one of each scene."""
DRAW_CHUNKS = 160
MOST_STRIDE = 4
"""A sample that only tunes or starts a fit comes from about that many chunks, or from one in this many."""


def count_pixels(pixels: Pixels) -> int:
    return len(pixels.weight)


@dataclass(frozen=True)
class Scenes:
    parts: Parts
    reading: Reading
    shared: Shared = field(compare=False)

    @cached_property
    def size(self) -> int:
        sizes = (
            min(part.scene.pixels, self.reading.sample or part.scene.pixels) / part.folds
            for part in self.parts
        )
        return int(sum(sizes)) + 1

    def total(self, work: Work, title: str) -> Awaitable[Any]:
        return Pass(self.parts, self.reading, work, title=title)

    def uniform(self, size: int, chunks: int | None = None) -> Awaitable[Remote[Pixels]]:
        """All the pixels if there are at most ``size``, else equally many from each scene."""
        return self.shared(_collect, self, *((size, chunks) if size < self.size else (None, None)))

    def pilot(self) -> Awaitable[Remote[Pixels]]:
        return self.shared(_pilot, self)

    def sample(self, problem: Problem, size: int) -> Awaitable[Remote[Pixels]]:
        if self.size <= size:
            return self.uniform(size)
        return self.shared(_draw, self, problem.features, problem.training, size)


async def _collect(data: Scenes, size: int | None, chunks: int | None) -> Remote[Pixels]:
    thinned, chunk_limit = (total and -(-total // len(data.parts)) for total in (size, chunks))
    reading = replace(data.reading, thinned=thinned, chunk_limit=chunk_limit)
    return await Pass(data.parts, reading, Collect(), title="Sampling", keep=True)


async def _pilot(data: Scenes) -> Remote[Pixels]:
    pilot = await data.uniform(PILOT_PIXELS, PILOT_CHUNKS)
    found = await Call(count_pixels, pilot)
    if data.size > PILOT_PIXELS and found < PILOT_PIXELS / 16:  # Nearly all is masked: look harder.
        return await data.uniform(PILOT_PIXELS * min(PILOT_PIXELS // (found + 1), 256))
    return pilot


async def _draw(data: Scenes, features: FeatureMap, training: tuple[Data, ...], size: int) -> Remote[Pixels]:
    draw = await plan(data.shared, features, training, data, size)
    chunks = [part.scene.chunks for part in data.parts]
    stride = min(max(sum(chunks) * TRAINING_SAMPLE // (size * DRAW_CHUNKS), 1), MOST_STRIDE)
    share = min(CANDIDATES * draw.share * stride, 1)
    reading = replace(data.reading, share=share, chunk_limit=-(-max(chunks) // stride))
    return await Pass(data.parts, reading, draw, title="Sampling by leverage", keep=True)


def require_pixels(samples: list[Pixels]) -> None:
    if not sum(map(count_pixels, samples)):
        raise FastsrError("The training scenes have no valid pixel: each is masked or not finite.")
