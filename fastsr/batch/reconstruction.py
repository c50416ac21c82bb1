"""One picture through a model: how its values are taken, its white, and then its rows, a block at a time."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from fastsr.batch.misfit import Doubt, Examination
from fastsr.batch.plan import BatchInput
from fastsr.batch.scaling import Scaling, check_source, encoding_of, in_colour, in_model_order, scale_of
from fastsr.batch.tasks import Tally, blocks
from fastsr.batch.white import WayToWhite
from fastsr.errors import FastsrError
from fastsr.io.scratch import scratch
from fastsr.io.source import Hints, Read, Rows, Source
from fastsr.kernels.arrays import read_only
from fastsr.kernels.outputs import survey
from fastsr.models.model import Model
from fastsr.models.trust.assessor import Flag
from fastsr.store.grid import chunk_dtype
from fastsr.threads import checkpoint

MAX_EXCESS = 1e12
"""A response so many times the brightest in training is no measurement, and its spectrum would overflow."""
COUNTED_FLAGS = {
    "saturated": Flag.CLIPPED,
    "unfamiliar": Flag.UNFAMILIAR,
    "too_dark": Flag.DARK,
    "not_finite": Flag.NO_DATA,
}
MARGINS_IN_A_BLOCK = 8
"""A block is so much taller than the margin that a model needs around it, so that little is done twice."""


Estimate = Callable[[range, int], Iterator[tuple[range, dict[str, np.ndarray]]]]
"""For some rows and a grain: each block of whole grains, with its ``values`` and ``flags``.

``low`` and ``high`` come too, if they are wanted. Each is (rows, columns, depth), in a buffer that the next
block may overwrite.
"""


@dataclass(frozen=True, eq=False, kw_only=True)
class Reconstructor:
    """A model, with what the user said of all the pictures."""

    model: Model
    weights: np.ndarray | None
    """(bands, depth), where only ``spectra @ weights`` is wanted."""
    white: WayToWhite
    order: tuple[int, ...] | None
    """Where each of the model's channels lies in the inputs, if the user said."""
    encoding: str | None
    scale: float | None
    saturation: float | None
    level: float | None
    """Of the intervals, where those are wanted."""

    @property
    def recipe(self) -> tuple[object, ...]:
        """All that the results depend on, but for the pictures."""
        weights = None if self.weights is None else self.weights.astype(np.float32).tobytes()
        reading = (self.order, self.encoding, self.scale, self.saturation, self.model.channel_names)
        return self.model.fingerprint, weights, self.white, reading, self.level

    def hints(self, variable: str | None) -> Hints:
        model = self.model
        return Hints(
            bands=model.channels,
            variable=variable,
            channels=model.channel_names,
            srgb=model.encoding == "srgb",
            encoding=self.encoding,
            saturation=self.saturation,
        )

    def scaling_of(self, source: Source) -> Scaling:
        if source.linearise:
            return Scaling(source.scale or 1.0, "linear", source.saturation)
        scale = self.scale or scale_of(source, self.model)
        encoding = self.encoding or encoding_of(source, self.model)
        return Scaling(scale, encoding, self.saturation or source.saturation)

    def _remarks(self, source: Source, doubts: list[Doubt]) -> Iterator[str]:
        """A strong doubt refuses the picture, unless the user has stated the matter."""
        stated = {"--scale": self.scale, "--encoding": self.encoding, "--channel-order": self.order}
        for doubt in doubts:
            if doubt.is_strong and stated[doubt.matter] is None:
                raise FastsrError(f"{source.path} {doubt.text}")
            yield f"{source.path} {doubt.text}"

    def prepare(self, one: BatchInput, source: Source) -> Reconstruction:
        model = self.model
        source = in_colour(source, model)
        check_source(source, model)
        if self.order:
            source = in_model_order(source, self.order, model)
        scaling = self.scaling_of(source)
        white = self.white.find(one, source, scaling, model)
        familiar = np.array(model.range, float) * (white.responses / model.white if white else 1)
        bound, reduced = _bound(self, white and tuple(white.responses))
        doubts = Examination(
            source=source, scaling=scaling, model=bound, white=white, brightest=familiar.max()
        ).doubts()
        return Reconstruction(
            source=source,
            scaling=scaling,
            model=bound,
            reduced=reduced,
            limits=scaling.stored(familiar),
            level=self.level,
            white=white.record(scaling) if white else {},
            remarks=[*source.remarks, *self._remarks(source, doubts)],
        )


@lru_cache(2)
def _bound(reconstructor: Reconstructor, white: tuple[float, ...] | None) -> tuple[Model, Model]:
    """The model for one white, and the same reduced. Most batches have one white, or none."""
    model = reconstructor.model if white is None else reconstructor.model.for_white(np.array(white))
    return model, model if reconstructor.weights is None else model.reduced(reconstructor.weights)


@dataclass(frozen=True, kw_only=True)
class Reconstruction:
    source: Source
    scaling: Scaling
    model: Model
    """Bound to the picture's white."""
    reduced: Model
    limits: np.ndarray
    """(2, channels): the least and the greatest responses of training, as this file would hold them."""
    level: float | None
    white: dict[str, str]
    """What the outputs record of the picture's white."""
    remarks: list[str]

    def _count_beyond(self, rows: Rows) -> int:
        """How many pixels lie beyond the training range. Values that would overflow are refused."""
        valid = rows.values if rows.mask is None else rows.values[rows.mask]
        valid = np.ascontiguousarray(valid, chunk_dtype(valid.dtype)).ravel()
        low, high = self.limits
        slack = 1e-6 * np.abs(high) if self.source.dtype.kind == "f" else 0.5  # For rounding.
        absurd = MAX_EXCESS * high.max()
        beyond, overflowing = survey(read_only(valid), tuple(low - slack), tuple(high + slack), absurd)
        if overflowing:
            peak = np.abs(valid[np.isfinite(valid)]).max()
            raise FastsrError(
                f"{self.source.path} holds values as large as {peak:.3g}, where the model expects up to "
                f"{high.max():.3g}. Give the value that means 1.0 as --scale."
            )
        return beyond

    def _flags(self, rows: Rows) -> np.ndarray:
        scaling = self.scaling
        flags = self.model.flags(rows.values, **scaling.keywords, saturation=scaling.saturation, workers=1)
        if rows.flags is not None:
            flags |= rows.flags
        if rows.mask is not None:
            flags[~rows.mask] = Flag.NO_DATA
        return flags

    def _count(self, rows: Rows, flags: np.ndarray) -> Counter[str]:
        flagged = {
            name: int(np.count_nonzero(flags & np.uint8(flag))) for name, flag in COUNTED_FLAGS.items()
        }
        counts = Counter(pixels=flags.size, **flagged)
        counts["masked"] = 0 if rows.mask is None else int(np.count_nonzero(~rows.mask))
        if rows.flags is not None:
            unmeasured = rows.flags & np.uint8(Flag.NO_DATA)
            counts["filled_in"] = int(
                np.count_nonzero(unmeasured if rows.mask is None else unmeasured[rows.mask])
            )
        counts["not_finite"] -= counts["masked"] + counts["filled_in"]
        return counts

    def blocks(self, rows: range, grain: int) -> list[range]:
        """The rows in pieces whose results stay in the cache."""
        row_values = self.source.shape[1] * max(self.reduced.depth, self.model.channels)
        tall = max(1, -(-MARGINS_IN_A_BLOCK * self.model.margin // grain))
        return blocks(rows, grain * tall, row_values)

    def _through_model(self, rows: Rows) -> dict[str, np.ndarray]:
        keywords = self.scaling.keywords
        values = scratch("estimated", (*rows.values.shape[:2], self.reduced.depth), np.float32)
        arrays = {"values": self.reduced.apply(rows.values, values, **keywords, workers=1)}
        if self.level:
            arrays["low"], arrays["high"] = self.reduced.interval_around(
                values, rows.values, self.level, **keywords
            )
        if rows.mask is not None:
            for array in arrays.values():
                array[~rows.mask] = np.nan
        return arrays

    def _estimate(
        self, read: Read, tally: Tally, wanted: range, grain: int
    ) -> Iterator[tuple[range, dict[str, np.ndarray]]]:
        """Responses are smaller than spectra, so they are read and flagged in strips of several blocks."""
        margin = self.model.margin
        height = len(self.blocks(wanted, grain)[0])
        for strip in blocks(wanted, height, self.source.shape[1] * self.model.channels):
            top = max(strip.start - margin, 0)
            rows = read(top, strip.stop + margin)
            inside = rows.between(strip.start - top, strip.stop - top)
            tally.counts["beyond_range"] += self._count_beyond(inside)
            flags = self._flags(inside)
            tally.counts.update(self._count(inside, flags))
            for block in self.blocks(strip, grain):
                checkpoint()
                above = min(margin, block.start)
                arrays = self._through_model(
                    rows.between(block.start - above - top, block.stop + margin - top)
                )
                arrays = {name: array[above : above + len(block)] for name, array in arrays.items()}
                yield block, arrays | {"flags": flags[block.start - strip.start :][: len(block), :, None]}

    @contextmanager
    def open(self, tally: Tally) -> Iterator[Estimate]:
        """What there is to report of the rows that are estimated is added to ``tally``."""
        tally.remarks += self.remarks
        tally.white = self.white
        with self.source.open() as read:
            yield partial(self._estimate, read, tally)
