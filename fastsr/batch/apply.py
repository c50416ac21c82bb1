"""One input through a model and into its outputs, a few rows at a time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from fastsr.batch.plan import BatchInput
from fastsr.batch.products import Product
from fastsr.batch.scaling import Scaling, check_channels, encoding_of, scale_of
from fastsr.batch.tasks import Tally, blocks
from fastsr.errors import FastsrError
from fastsr.io.formats import FORMATS
from fastsr.io.formats.base import FormatWriter
from fastsr.io.outputs import Outputs
from fastsr.io.scratch import scratch
from fastsr.io.source import Rows, Source
from fastsr.kernels.outputs import survey
from fastsr.models.model import Model
from fastsr.store.grid import chunk_dtype
from fastsr.threads import checkpoint
from fastsr.version import VERSION

MAX_ROW_BYTES = 1 << 28
MAX_EXCESS = 1e12
"""A response so many times the brightest in training is no measurement, and its spectrum would overflow."""
DARK_SHARE = 0.1
"""A block that stays under this share of the brightest response in training is dark."""


@dataclass(frozen=True)
class Reconstructor:
    """The converter of ``apply``."""

    model: Model
    product: Product
    encoding: str | None
    scale: float | None
    recipe: str

    def files(self, one: BatchInput) -> list[str]:
        return FORMATS[self.product.suited(one.is_table).format].files(one.name)

    def begin(self, one: BatchInput, source: Source, outputs: Outputs) -> "Reconstruction":
        model = self.model
        check_channels(source, model)
        scaling = Scaling(self.scale or scale_of(source, model), self.encoding or encoding_of(source, model))
        product = self.product.suited(one.is_table)
        description = f"Reconstructed by fastsr {VERSION} with model {model.fingerprint}"
        record = {"model": model.fingerprint, "camera": model.camera.name if model.camera else ""}
        header = product.header_for(source, description=description, record=record)
        if header.row_bytes > MAX_ROW_BYTES:
            raise FastsrError(
                f"{source.path} has rows of {source.shape[1]:,} pixels, and a row of spectra may take only "
                f"{MAX_ROW_BYTES >> 20} MiB. If it is a list of pixels, save it with one in each row."
            )
        writer = FORMATS[product.format].writer(outputs.aside(self.files(one)[-1]), header)
        writer.create()
        return Reconstruction(source, scaling, model, product, writer)


@dataclass(frozen=True)
class Reconstruction:
    source: Source
    scaling: Scaling
    model: Model
    product: Product
    writer: FormatWriter

    @property
    def grain(self) -> int:
        return self.writer.height if self.writer.in_parts else self.source.shape[0]

    def _count(self, rows: Rows) -> Counter[str]:
        values = rows.values
        valid = values.reshape(-1, values.shape[2]) if rows.mask is None else values[rows.mask]
        low, high = self.scaling.stored(np.array(self.model.range, float))
        whole = self.source.dtype.kind != "f"
        slack = 0.5 if whole else 1e-6 * np.abs(high)  # Rounding does not take a pixel out of range.
        full = self.scaling.scale if whole or self.scaling.scale != 1 else np.inf  # Plain floats have no top.
        saturated, not_finite, beyond, peak = survey(valid, low - slack, high + slack, float(full))
        if peak > MAX_EXCESS * high.max():
            raise FastsrError(
                f"{self.source.path} holds values as large as {peak:.3g}, where the model expects up to "
                f"{high.max():.3g}. Give the value that means 1.0 as --scale."
            )
        pixels = values.shape[0] * values.shape[1]
        return Counter(
            pixels=pixels,
            masked=pixels - len(valid),
            saturated=saturated,
            not_finite=not_finite,
            beyond_range=beyond,
            bright_blocks=int(peak >= self.scaling.stored(DARK_SHARE * self.model.range.max())),
        )

    def _spectra(self, rows: Rows) -> np.ndarray:
        spectra = scratch("reconstructed", (*rows.values.shape[:2], len(self.model.wavelengths)), np.float32)
        self.model.apply(rows.values, spectra, **self.scaling._asdict(), workers=1)
        if rows.mask is not None:
            spectra[~rows.mask] = np.nan
        return spectra

    def fill(self, rows: range) -> Tally:
        tally = Tally(remarks=list(self.source.remarks))
        row_values = self.source.shape[1] * max(len(self.model.wavelengths), self.model.channels)
        with self.source.open() as read, self.writer.open() as write:
            for block in blocks(rows, self.writer.height, row_values):
                checkpoint()
                responses = read(block.start, block.stop)
                values = np.asarray(responses.values, chunk_dtype(self.source.dtype))
                responses = responses._replace(values=values)
                tally.counts.update(self._count(responses))
                stored, clipped = self.product.pack(self._spectra(responses))
                tally.counts["clipped_values"] += clipped
                write(block.start, stored)
        return tally
