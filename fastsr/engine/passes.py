"""Passes over a store, and the tree in which their results merge.

The tree depends only on where a chunk lies in its store: not on the workers, nor on the other passes that
share the read, nor on how much of it one task covers. So the bits never change.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

from fastsr.engine.jobs import Request
from fastsr.engine.reading import Batch, Part, Reading
from fastsr.kernels.losses import Pixels
from fastsr.store.scene import Scene
from fastsr.threads import checkpoint

FAN_IN = 4


class Work:
    """What a pass does. It travels to the workers, so it must pickle."""

    patient: ClassVar[bool] = False
    """Whether its pass can wait for another that prepares the same pixels, or until no other is left."""
    keeps: ClassVar[bool] = False
    """Whether its result is pixels, which stay on the workers."""

    def on_chunk(self, batch: Batch) -> Any:
        """The result for one chunk. It must not keep the batch's spectra, which the next read overwrites."""
        return self.on_pixels(batch.pixels)

    def on_pixels(self, pixels: Pixels) -> Any:
        raise NotImplementedError

    def combine(self, results: list[Any]) -> Any:
        """The result for several runs of chunks, in order."""
        raise NotImplementedError

    def finish(self, result: Any) -> Any:
        return result


@dataclass(eq=False)
class Pass(Request):
    """One read of some parts of a store, which are in different scenes."""

    parts: Sequence[Part]
    reading: Reading
    work: Work

    def __post_init__(self) -> None:
        self.keep |= self.work.keeps


def due(passes: Sequence[Pass]) -> Sequence[Pass]:
    """Those of the waiting passes that the next read serves."""
    urgent = {(tuple(one.parts), one.reading) for one in passes if not one.work.patient}
    return [one for one in passes if (tuple(one.parts), one.reading) in urgent] or passes


class Visit(NamedTuple):
    """One pass's business in one scene."""

    number: int
    part: Part
    reading: Reading


class Span(NamedTuple):
    """Some chunks of one scene, and the passes that want any of them."""

    position: int
    scene: Scene
    chunks: Sequence[int]
    visits: list[Visit]

    @property
    def pixels(self) -> float:
        return self.scene.pixels * len(self.chunks) / self.scene.chunks

    def trimmed(self) -> Span:
        """Without what only the scene's other chunks need."""
        if len(self.chunks) == self.scene.chunks:
            return self
        ends = self.chunks[0], self.chunks[-1]
        scenes = {part.scene: part.scene.for_reading(*ends) for _, part, _ in self.visits}
        visits = [
            Visit(number, part._replace(scene=scenes[part.scene]), reading)
            for number, part, reading in self.visits
        ]
        return self._replace(scene=scenes[self.scene], visits=visits)


Branch = list[Span]
"""A part of the merge tree: whole scenes' spans, in order, or a part of one."""


def whole_tree(passes: Sequence[Pass]) -> Branch:
    """Every chunk that any of the passes needs, once."""
    by_scene = defaultdict(list)
    for number, one in enumerate(passes):
        for part in one.parts:
            by_scene[part.position].append(Visit(number, part, one.reading))
    tree = []
    for position, visits in sorted(by_scene.items()):
        scene = visits[0].part.scene
        wanted = {visit.reading.chunks(visit.part) for visit in visits}
        everything = range(scene.chunks)
        chunks = everything if everything in wanted else sorted(set().union(*wanted))
        tree.append(Span(position, scene, chunks, visits))
    return tree


def _stride(first: int, last: int) -> int:
    """How many places each branch covers, at the fork where two places part."""
    stride = 1
    while first // (stride * FAN_IN) != last // (stride * FAN_IN):
        stride *= FAN_IN
    return stride


def fork(branch: Branch) -> list[Branch]:
    """The branches that merge into this one. A single chunk has none."""
    if len(branch) > 1:
        stride = _stride(branch[0].position, branch[-1].position)
        return [list(spans) for _, spans in groupby(branch, lambda span: span.position // stride)]
    chunks = branch[0].chunks
    if len(chunks) == 1:
        return []
    stride = _stride(chunks[0], chunks[-1])
    start = chunks[0] - chunks[0] % stride
    cuts = [bisect_left(chunks, start + i * stride) for i in range(FAN_IN + 1)]
    return [[branch[0]._replace(chunks=chunks[a:b])] for a, b in pairwise(cuts) if a < b]


class Subtotal(NamedTuple):
    """A pass's result for some of its chunks."""

    value: Any
    seconds: float
    chunks: int


Subtotals = dict[int, Subtotal]
"""By the number of their pass."""


class Sweep:
    """What a worker needs to do several passes in one read."""

    def __init__(self, passes: Sequence[Pass]) -> None:
        self.works = [one.work for one in passes]
        self.chunks = [sum(len(one.reading.chunks(part)) for part in one.parts) for one in passes]

    def read(self, branch: Branch) -> Subtotals:
        if branches := fork(branch):
            return self.merge(*map(self.read, branches))
        return self._read_chunk(branch[0])

    def merge(self, *results: Subtotals) -> Subtotals:
        by_pass = defaultdict(list)
        for result in results:
            for number, subtotal in result.items():
                by_pass[number].append(subtotal)
        return {number: self._add(number, subtotals) for number, subtotals in by_pass.items()}

    def _read_chunk(self, span: Span) -> Subtotals:
        checkpoint()
        (index,) = span.chunks
        start = perf_counter()
        chunk = span.scene.read(index)
        reading_time = perf_counter() - start
        batches: dict[tuple[Part, Reading], Batch] = {}
        results = {}
        for number, part, reading in span.visits:
            if index in reading.chunks(part):
                start = perf_counter()
                batch = batches.setdefault((part, reading), Batch(part, reading, index, chunk))
                value = self.works[number].on_chunk(batch)
                results[number] = self._subtotal(number, value, reading_time + perf_counter() - start, 1)
        return results

    def _add(self, number: int, subtotals: list[Subtotal]) -> Subtotal:
        if len(subtotals) == 1:
            return subtotals[0]
        values, seconds, chunks = zip(*subtotals, strict=True)
        return self._subtotal(number, self.works[number].combine(list(values)), sum(seconds), sum(chunks))

    def _subtotal(self, number: int, value: Any, seconds: float, chunks: int) -> Subtotal:
        """A pass is finished as soon as its last chunk is in, which may shrink its result."""
        if chunks == self.chunks[number]:
            value = self.works[number].finish(value)
        return Subtotal(value, seconds, chunks)
