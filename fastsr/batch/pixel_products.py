"""Pictures through a model and into a product of as many pixels: a cube, some bands or another picture."""

from dataclasses import dataclass

from fastsr.batch.plan import BatchInput
from fastsr.batch.reconstruction import Reconstruction, Reconstructor
from fastsr.batch.tasks import Tally
from fastsr.batch.writing import Product, ProductWriter
from fastsr.io.outputs import Outputs
from fastsr.io.source import Source
from fastsr.version import VERSION


@dataclass(frozen=True)
class PixelConverter:
    reconstructor: Reconstructor
    product: Product
    recipe: str

    def files(self, one: BatchInput) -> list[str]:
        return self.product.suited_to(one).files(one.name)

    def begin(self, one: BatchInput, source: Source, outputs: Outputs) -> PixelConversion:
        reconstruction = self.reconstructor.prepare(one, source)
        product = self.product.suited_to(one)
        model = self.reconstructor.model
        description = f"Reconstructed by fastsr {VERSION} with model {model.fingerprint}"
        record = {"model": model.fingerprint, "camera": model.camera.name if model.camera else ""}
        record |= reconstruction.white | product.header.record
        if reconstruction.level:
            record["interval"] = str(reconstruction.level)
        writer = product.create(one.name, source, outputs, description=description, record=record)
        return PixelConversion(reconstruction, writer)


@dataclass(frozen=True)
class PixelConversion:
    reconstruction: Reconstruction
    writer: ProductWriter

    @property
    def grain(self) -> int:
        return self.writer.grain

    def fill(self, rows: range) -> Tally:
        tally = Tally()
        with self.reconstruction.open(tally) as estimate, self.writer.open() as write:
            for block, arrays in estimate(rows, self.writer.height):
                tally.counts["clipped_values"] += write(block.start, **arrays)
        return tally
