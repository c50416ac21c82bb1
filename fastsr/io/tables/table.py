"""A table of spectra or responses as a Source, from any kind of file that holds one."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, rgb_order
from fastsr.io.source import NO_HINTS, Hints, Source, read_array
from fastsr.io.tables.block import Block, find_block
from fastsr.io.tables.files import read_cells
from fastsr.io.tables.headings import ABSORBANCE, PERCENT, PERCENT_IN_TITLE
from fastsr.io.tables.instruments import ratio_among, results_among, with_implied_headings, without_spreads
from fastsr.io.tables.layout import Samples, find_samples
from fastsr.io.tables.scale import BRIGHTEST_FRACTION, guess_scale
from fastsr.io.tables.summaries import summaries_among
from fastsr.io.units import without_overlaps
from fastsr.wording import some_of

_DELETED = -1e30
"""Spectral libraries mark a value that is missing with a number below this."""


def open_table(path: Path, hints: Hints = NO_HINTS) -> Source:
    """A table as a source of (samples, 1, bands). It is read whole, here."""
    samples, scale = read_samples(path, hints)
    facts = [f"table, a sample in each {'column' if samples.in_columns else 'row'}"]
    remarks = []
    if samples.wavelengths is not None:
        facts.append(f"{samples.wavelengths.min():g} to {samples.wavelengths.max():g} nm")
    if hints.spectra and scale == 100:
        facts.append("in percent")
    if hints.columns:
        facts.append(f"the columns {','.join(hints.columns)}")
    elif samples.left_out and hints.spectra:
        facts.append(f"without {some_of(samples.left_out)}")
    elif samples.left_out and not places_of(hints.channels, samples.band_names or ()):
        remarks.append(
            f"The channels are {some_of(samples.band_names or [])}, not {some_of(samples.left_out)}."
        )
    if samples.empty:
        remarks.append(f"There are no values under {some_of(list(samples.empty.values()))}.")
    if gaps := _with_gaps(samples, hints):
        remarks.append(f"Samples that lack a value are left out: {some_of(gaps)}.")
    return Source(
        name=path.stem,
        path=str(path),
        shape=(len(samples.values), 1, samples.values.shape[1]),
        dtype=samples.values.dtype,
        layout=", ".join(facts),
        reader=partial(read_array, samples.values[:, None]),
        scale=scale,
        is_table=True,
        wavelengths=samples.wavelengths,
        sample_names=tuple(samples.names) if samples.names and any(samples.names) else None,
        band_names=tuple(samples.band_names) if samples.band_names else None,
        remarks=tuple(remarks),
    )


def _with_gaps(samples: Samples, hints: Hints) -> list[str]:
    """The names, or else the numbers, of the samples that lack a value which is wanted."""
    known = np.isfinite(samples.values)
    if known.all():
        return []
    if hints.kept and samples.wavelengths is not None:
        known |= (samples.wavelengths < hints.kept[0]) | (samples.wavelengths > hints.kept[1])
    return [
        (samples.names and samples.names[one]) or str(one + 1) for one in np.flatnonzero(~known.all(axis=1))
    ]


@np.errstate(all="ignore")  # Cells may hold infinities, or the largest floats.
def read_samples(path: Path, hints: Hints) -> tuple[Samples, float | None]:
    """The samples of a table, and the value that means 1.0, if that is known."""
    cells, scale = read_cells(path, hints)
    block = with_implied_headings(find_block(path, cells, hints))
    samples = _once_each(path, find_samples(block, hints))
    chosen = hints.columns and samples.in_columns
    if (
        samples.names
        and not chosen
        and (summaries := summaries_among(samples.names, samples.values, samples.wavelengths))
    ):
        samples = samples.only(list(range(summaries[0])))
    if not hints.spectra or rgb_order(samples.band_names or ()):
        return samples, scale or 1.0
    if not chosen and samples.wavelengths is not None:
        if samples.names and samples.in_columns:
            samples = samples.only(without_spreads(samples.names, samples.values))
        if samples.names:
            samples = samples.only(results_among(path, samples.names, hints.quantity))
        if ratio := ratio_among(samples.values):
            samples = samples.only([ratio[0]])
            scale = ratio[1]
    if np.any(deleted := samples.values < _DELETED):
        samples = replace(samples, values=np.where(deleted, np.nan, samples.values))
    if _has_percent_signs(block, samples):  # As they are written, which is what --scale applies to.
        return replace(samples, values=100 * samples.values), 100.0
    return samples, scale or _scale(block, samples, hints)


def _once_each(path: Path, samples: Samples) -> Samples:
    """The samples with each wavelength once. Only detectors that overlap may repeat a range."""
    if samples.wavelengths is None:
        return samples
    if not (keep := without_overlaps(samples.wavelengths)).all():
        samples = replace(
            samples, values=samples.values[:, keep], wavelengths=samples.wavelengths[keep], band_names=None
        )
    wavelengths, counts = np.unique(np.asarray(samples.wavelengths), return_counts=True)
    if counts.max() > 1:
        raise FastsrError(
            f"{path} lists {wavelengths[counts.argmax()]:g} nm more than once. Keep one, or if the samples "
            "are stacked, give each a column of its own."
        )
    return samples


def _scale(block: Block, samples: Samples, hints: Hints) -> float | None:
    """What the headings or the titles state; else what the values suggest."""
    if hints.quantity == "reflectance" and not hints.columns and any(map(ABSORBANCE.search, samples.units)):
        raise FastsrError(f"{block.path} holds absorbance. Export it as reflectance.")
    in_percent = [bool(PERCENT.search(unit)) for unit in samples.units]
    if all(in_percent) or any(PERCENT_IN_TITLE.search(title[:200]) for title in block.titles):
        return 100.0
    if any(in_percent) and not np.any(samples.values[np.logical_not(in_percent)] > BRIGHTEST_FRACTION):
        return None
    words = " ".join([block.path.name, *block.titles, *block.headings[:100], *block.units[:100]]).lower()
    of_reflectance = (
        hints.quantity == "reflectance" or any(in_percent) or "refle" in words or "percent" in words
    )
    return guess_scale(samples.values, samples.wavelengths, hints, of_reflectance)


def _has_percent_signs(block: Block, samples: Samples) -> bool:
    """Whether the values are written as 25%, which was read as 0.25."""
    row = block.rows[len(block.rows) // 2]
    cells = block.cells.row(row)
    signed = [block.cells.numbers[row, column] for column, cell in enumerate(cells) if cell.endswith("%")]
    return len(signed) > min(samples.values.shape[not samples.in_columns], len(block.numeric)) / 2
