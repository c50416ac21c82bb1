"""Corrected shots as one picture, with the first one's size and position."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np

from fastsr.capture.flat_field import CorrectedShot
from fastsr.capture.registration import LEAST_SIDE, EdgeTiles, displacement
from fastsr.io.source import Read, Rows
from fastsr.kernels.captures import resample
from fastsr.progress import log

TILE_COUNTS = (3, 9)
"""Along each side: a few, and more if those show nothing, as around a small object on a plain ground."""
MOST_DRIFT = 0.02
"""In pixels: a run of columns shares one shift while the true one stays this near to it."""
_MASKED = 128
"""Carries the mask among the flags while a shot is moved."""


class JoinedShots:
    """A source's reader. It registers the shots when it is first opened, and its copies keep the result."""

    def __init__(self, shots: Sequence[CorrectedShot]) -> None:
        self.shots = shots
        self.displacements: list[np.ndarray] = []

    def _register(self, reads: list[Read]) -> list[np.ndarray]:
        size = np.min([one.shot.shape[:2] for one in self.shots], axis=0).tolist()
        found = [np.zeros((2, 3)) for _ in reads]
        if min(size) < LEAST_SIDE:
            return found
        first = cache(lambda count: EdgeTiles.of(reads[0], size, count))
        for index in range(1, len(reads)):
            path = self.shots[index].shot.path
            for count in TILE_COUNTS:
                moved = displacement(first(count), EdgeTiles.of(reads[index], size, count), size)
                if moved is not None:
                    found[index] = moved
                    down, across = moved @ [1, size[0] / 2, size[1] / 2]
                    log.debug("%s lies %.2f rows and %.2f columns from the first shot.", path, down, across)
                    break
            else:
                log.warning("%s shares no edges with the first shot, and is taken to lie on it.", path)
        return found

    def _join(self, reads: list[Read], start: int, stop: int) -> Rows:
        sources = [one.shot for one in self.shots]
        columns = sources[0].shape[1]
        values = np.empty((stop - start, columns, sum(one.shape[2] for one in sources)), np.float32)
        flags = np.zeros(values.shape[:2], np.uint8)
        corners = np.array([[1, row, column] for row in (start, stop - 1) for column in (0, columns - 1)])
        channel = 0
        for source, read, moved in zip(sources, reads, self.displacements, strict=True):
            reached = corners[:, 1] + corners @ moved[0]
            margin = 0 if np.all(reached % 1 == 0) and not moved[:, 1:].any() else 2  # Of the cubic.
            top = int(np.clip(np.floor(reached.min()) - margin // 2, 0, source.shape[0] - 1))
            bottom = int(np.clip(np.floor(reached.max()) + margin + 1, top + 1, source.shape[0]))
            shot, mask, shot_flags = read(top, bottom)
            assert shot_flags is not None
            if mask is not None:
                shot_flags[~mask] |= _MASKED
            run = int(np.clip(2 * MOST_DRIFT / max(np.abs(moved[:, 2]).max(), 1e-9), 4, 1024))
            resample(shot, shot_flags, top, source.shape[0], moved, run, start, channel, values, flags)
            channel += source.shape[2]
        if any(source.has_mask for source in sources):
            return Rows(values, flags < _MASKED, flags % _MASKED)
        return Rows(values, None, flags)

    @contextmanager
    def __call__(self) -> Iterator[Read]:
        with ExitStack() as stack:
            reads = [stack.enter_context(shot.open()) for shot in self.shots]
            if len(reads) == 1:
                yield reads[0]
            else:
                self.displacements = self.displacements or self._register(reads)
                yield lambda start, stop: self._join(reads, start, stop)
