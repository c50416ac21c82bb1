"""Pictures through a model and into tables: each region's mean spectrum, its spread and its pixels."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastsr.batch.plan import BatchInput
from fastsr.batch.reconstruction import Reconstruction, Reconstructor
from fastsr.batch.regions import Labels, Squares
from fastsr.batch.tasks import Tally
from fastsr.io.formats.csv import band_heading, text_cell
from fastsr.io.outputs import Outputs
from fastsr.io.source import Source
from fastsr.kernels.outputs import add_to_regions
from fastsr.models.trust.assessor import Flag

FLAG_HEADINGS = {
    "clipped": Flag.CLIPPED,
    "unfamiliar": Flag.UNFAMILIAR,
    "too_dark": Flag.DARK,
    "no_data": Flag.NO_DATA,
}


def _in_all(by_flags: np.ndarray) -> Counter[str]:
    """The summary's counts, from (16,) counts by flags. They are of the regions, not of the rows read."""
    flags = {
        "saturated": Flag.CLIPPED,
        "unfamiliar": Flag.UNFAMILIAR,
        "too_dark": Flag.DARK,
        "masked": Flag.NO_DATA,
    }
    flagged = {name: int(by_flags[np.arange(16) & bit > 0].sum()) for name, bit in flags.items()}
    return Counter(pixels=int(by_flags.sum()), **flagged)


@dataclass(frozen=True)
class RegionConverter:
    reconstructor: Reconstructor
    regions: Squares | Labels
    recipe: str

    def _tables(self, one: BatchInput) -> dict[str, str]:
        bounds = ("low", "high") if self.reconstructor.level else ()
        return {bound: f"{bound}/{one.name}.csv" for bound in bounds} | {"values": f"{one.name}.csv"}

    def files(self, one: BatchInput) -> list[str]:
        return list(self._tables(one).values())

    def begin(self, one: BatchInput, source: Source, outputs: Outputs) -> RegionConversion:
        paths = {table: outputs.aside(name) for table, name in self._tables(one).items()}
        return RegionConversion(self.reconstructor.prepare(one, source), self.regions, paths)


@dataclass(frozen=True)
class RegionConversion:
    reconstruction: Reconstruction
    regions: Squares | Labels
    paths: dict[str, Path]
    """Of the table of ``values``, and of those of the ``low`` and ``high`` bounds."""

    @property
    def grain(self) -> int:
        """One task takes all the rows, so that the sums never depend on the workers."""
        return self.reconstruction.source.shape[0]

    def _add_up(self, rows: range, tally: Tally) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """(regions, 16) counts of pixels by their flags, and each table's sums over the unflagged ones."""
        reconstruction = self.reconstruction
        regions = len(self.regions.names)
        counts = np.zeros((regions, 16), int)
        sums = {table: np.zeros((regions, 2, reconstruction.model.depth)) for table in self.paths}
        with self.regions.open(reconstruction.source) as members, reconstruction.open(tally) as estimate:
            for block in reconstruction.blocks(rows, 1):
                pixels, owners = members(block)
                if not len(pixels):
                    continue
                _, arrays = next(estimate(block, len(block)))
                flags = arrays["flags"].ravel()[pixels]
                np.add.at(counts.ravel(), 16 * owners + flags, 1)
                kept = flags == 0
                for table, totals in sums.items():
                    add_to_regions(
                        arrays[table].reshape(-1, totals.shape[2]), pixels[kept], owners[kept], totals
                    )
        return counts, sums

    def _write(self, table: str, counts: dict[str, np.ndarray], spectra: dict[str, np.ndarray]) -> None:
        """``counts`` are columns by their headings, and ``spectra`` (regions, bands) by their prefixes."""
        bands = list(map(band_heading, self.reconstruction.model.wavelengths))
        lines = [["region", *counts, *(prefix + band for prefix in spectra for band in bands)]]
        for region, name in enumerate(self.regions.names):
            numbers = (f"{value:.7g}" for values in spectra.values() for value in values[region])
            lines.append([text_cell(name), *(str(column[region]) for column in counts.values()), *numbers])
        self.paths[table].write_text("".join(",".join(line) + "\n" for line in lines), encoding="utf-8")

    def fill(self, rows: range) -> Tally:
        tally = Tally()
        by_flags, sums = self._add_up(rows, tally)
        pixels = by_flags[:, :1]
        counts = {"pixels": pixels[:, 0], "flagged": by_flags[:, 1:].sum(axis=1)}
        counts |= {
            name: by_flags[:, np.arange(16) & bit > 0].sum(axis=1) for name, bit in FLAG_HEADINGS.items()
        }
        tally.counts = _in_all(by_flags.sum(axis=0))
        with np.errstate(invalid="ignore", divide="ignore"):
            means = {table: totals[:, 0] / pixels for table, totals in sums.items()}
            spread = np.sqrt(np.maximum(sums["values"][:, 1] / pixels - means["values"] ** 2, 0))
        self._write("values", counts, {"": means.pop("values"), "sd_": spread})
        for bound, mean in means.items():  # A region's pixels share their error, so these do not draw in.
            self._write(bound, {}, {"": mean})
        if empty := [name for name, count in zip(self.regions.names, pixels, strict=True) if not count]:
            tally.remarks.append(
                f"{self.reconstruction.source.path}: {len(empty)} regions, such as {empty[0]}, have no "
                "spectrum, since all their pixels are flagged. The table counts the flags."
            )
        return tally
