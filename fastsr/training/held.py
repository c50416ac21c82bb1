"""Pixels in memory, as the data that methods ask for."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

from fastsr.engine.jobs import Call, Remote
from fastsr.engine.passes import Work
from fastsr.kernels.losses import Pixels
from fastsr.training.solvers.problem import Problem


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
