"""Spectra through a camera and into a picture, a few rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fastsr.batch.plan import BatchInput
from fastsr.batch.tasks import Tally, blocks
from fastsr.batch.writing import Product, ProductWriter
from fastsr.engine.reading import respond_to
from fastsr.errors import FastsrError
from fastsr.io.outputs import Outputs
from fastsr.io.source import Read, Rows, Source
from fastsr.io.stages import in_slabs, with_bands
from fastsr.optics.camera import Camera
from fastsr.optics.wavelengths import describe_wavelengths, same_wavelengths
from fastsr.store.scene import Chunk, Scene, Store
from fastsr.store.source_scene import SourceScene
from fastsr.threads import checkpoint
from fastsr.version import VERSION


def open_spectra(one: BatchInput) -> Source:
    """The good bands of a file of spectra."""
    source = one.open()
    if source.wavelengths is None or source.scale is None:
        raise FastsrError(
            f"{source.path} does not state its wavelengths and its full scale. Copy it into a store with "
            "`fastsr ingest`, which has options for both."
        )
    return with_bands(source, np.flatnonzero(source.good_bands).tolist())


@dataclass(frozen=True)
class Exposure:
    """Turns scenes, and files of spectra, at these ``wavelengths`` into inputs of linear responses."""

    camera: Camera
    wavelengths: np.ndarray
    quantity: str | None
    gain: float

    def _respond(self, chunk: Chunk, scale: float) -> np.ndarray:
        """(pixels, channels). A pixel that is masked or not finite is NaN."""
        responses, finite = respond_to(chunk.spectra, self.camera, self.gain / scale)
        if not finite:
            responses[~np.isfinite(responses).all(axis=1)] = np.nan
        if chunk.mask is not None:
            responses[~chunk.mask] = np.nan
        return responses

    @contextmanager
    def _read(self, scene: Scene) -> Iterator[Read]:
        grid = scene.grid

        def respond(top: int, bottom: int) -> Rows:
            parts = [self._respond(read_chunk(index), scene.scale) for index in grid.covering(top, bottom)]
            rows = np.concatenate(parts, dtype=np.float32).reshape(-1, grid.columns, parts[0].shape[1])
            return Rows(rows[top % grid.height :][: bottom - top])

        with scene.open() as read_chunk:
            yield in_slabs(respond, grid.rows, grid.height, grid.columns * len(self.wavelengths))

    def _responses(self, scene: Scene, label: str) -> Source:
        return Source(
            name=scene.name,
            path=label,
            layout="simulated",
            shape=(*scene.shape, self.camera.curves.shape[1]),
            dtype=np.dtype("float32"),
            is_table=scene.is_table,
            reader=partial(self._read, scene),
        )

    def _open_file(self, one: BatchInput) -> Source:
        source = open_spectra(one)
        nm = np.asarray(source.wavelengths)
        if not same_wavelengths(nm, self.wavelengths):
            raise FastsrError(
                f"{source.path} has {describe_wavelengths(nm)}, and the first input "
                f"{describe_wavelengths(self.wavelengths)}. Simulate it on its own."
            )
        if source.quantity != self.quantity:  # That decides whether the spectra are lit.
            raise FastsrError(
                f"{source.path} holds {source.quantity or 'an unknown quantity'}, unlike the first input. "
                "Simulate it on its own."
            )
        responses = self._responses(SourceScene.of(source), one.label)
        return replace(responses, sample_names=source.sample_names, remarks=source.remarks)

    def of_file(self, one: BatchInput) -> BatchInput:
        return replace(one, open=partial(self._open_file, one))

    def of_scene(self, scene: Scene, store: Store) -> BatchInput:
        label = f"{store.location}/{scene.name}"
        return BatchInput(
            name=scene.name,
            label=label,
            open=partial(self._responses, scene, label),
            facts=scene.fingerprint,
            size=scene.pixels * len(self.wavelengths),
            is_table=scene.is_table,
        )


@dataclass(frozen=True)
class Simulator:
    """The converter of ``simulate``. Its inputs are responses already."""

    product: Product
    recipe: str

    def files(self, one: BatchInput) -> list[str]:
        return self.product.suited_to(one).files(one.name)

    def begin(self, one: BatchInput, source: Source, outputs: Outputs) -> Simulation:
        description = f"Simulated by fastsr {VERSION}"
        return Simulation(
            source, self.product.suited_to(one).create(one.name, source, outputs, description=description)
        )


@dataclass(frozen=True)
class Simulation:
    source: Source
    writer: ProductWriter

    @property
    def grain(self) -> int:
        return self.writer.grain

    def fill(self, rows: range) -> Tally:
        tally = Tally(remarks=list(self.source.remarks))
        with self.source.open() as read, self.writer.open() as write:
            for block in blocks(rows, self.writer.height, self.source.shape[1] * self.source.shape[2]):
                checkpoint()
                responses = read(block.start, block.stop).values
                tally.counts.update(values=responses.size, clipped_values=write(block.start, responses))
        return tally
