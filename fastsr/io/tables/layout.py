"""Which way a table runs: a sample in each row or in each column, and where its wavelengths are."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, rgb_order
from fastsr.io.source import MAX_BANDS, Hints
from fastsr.io.tables.block import Block
from fastsr.io.tables.columns import (
    channels_among,
    measured_columns,
    named_columns,
    naming_column,
    option_of_columns,
)
from fastsr.io.tables.headings import (
    CHANNEL,
    NAMING,
    PLACING,
    SETTING,
    SPREAD,
    UNSEEN,
    WAVENUMBER,
    counts_up,
)
from fastsr.io.units import (
    NamedBands,
    look_like_wavelengths,
    means_wavelength,
    nanometres,
    series_in_names,
    unit_in,
    wavelengths_in_names,
)
from fastsr.wording import some_of


@dataclass(frozen=True)
class Samples:
    values: np.ndarray
    """(samples, bands) float64."""
    in_columns: bool
    names: list[str] | None = None
    wavelengths: np.ndarray | None = None
    band_names: list[str] | None = None
    units: list[str] = field(default_factory=list)
    """What the headings say that may state a unit: of each sample if ``in_columns``, else of all."""
    left_out: list[str] = field(default_factory=list)
    """Columns or rows of numbers that are not among the values."""
    empty: dict[int, str] = field(default_factory=dict)
    """The headings that have no values under them, by the places that they would have among the samples."""

    def only(self, kept: list[int]) -> Samples:
        """These samples alone, with the others listed as left out."""
        if len(kept) == len(self.values):
            return self
        others = sorted(set(range(len(self.values))) - set(kept))
        called = [(self.names and self.names[sample]) or f"spectrum {sample + 1}" for sample in others]
        return replace(
            self,
            values=self.values[kept],
            names=self.names and [self.names[sample] for sample in kept],
            units=[self.units[sample] for sample in kept] if self.in_columns else self.units,
            left_out=self.left_out + called,
        )


def find_samples(block: Block, hints: Hints) -> Samples:
    across = [series for series in series_in_names(block.headings) if len(series.places) > 1]
    has_channels = not hints.spectra and _has_channels(block, hints)
    column = _wavelength_column(block, hints, across)
    if column is not None and not places_of(hints.channels, block.headings):
        return _by_wavelength_column(block, column, hints)
    has_bands = has_channels or (across and len(across[0].places) > 2)
    if not has_bands and block.numeric[0] > 0 and (samples := _by_labels(block, hints)):
        return samples
    return _in_rows(block, hints, across)


def _names_wavelengths(heading: str) -> bool:
    return means_wavelength(heading) and not re.search(r"\d{3}", heading)


def _wavelength_column(block: Block, hints: Hints, across: list[NamedBands]) -> int | None:
    """The column that holds wavelengths, by its heading or else by its values."""
    numeric = block.numeric
    if len(numeric) < 2:
        return None
    for column in sorted(numeric, key=lambda column: bool(WAVENUMBER.search(block.headings[column]))):
        if _names_wavelengths(block.headings[column]):
            values = block.numbers(column)
            if not across or (nanometres(values[~np.isnan(values)]) is not None and not counts_up(values)):
                return column
    if hints.bands in (len(numeric), len(numeric) - 1) and hints.bands != len(block.rows):
        return None
    for column in (*numeric[:2], numeric[-1]):
        values = block.numbers(column)
        values = values[~np.isnan(values)]
        heading = block.headings[column]
        if not look_like_wavelengths(values) or (heading and NAMING.fullmatch(heading) and across):
            continue
        # Samples may be numbered 401, 402...; and a grey ramp rises evenly in every column.
        steps = np.diff(values)
        numbered = (across or (heading and NAMING.fullmatch(heading))) and np.all(steps == 1)
        if numbered or (across and column in across[0].places):
            continue
        if not hints.spectra and (len(values) < 5 or np.ptp(steps) > 0 or rgb_order(block.headings)):
            continue
        alike = (block.numbers(other) for other in numeric)
        if not all(look_like_wavelengths(one) and (one[0] < 100) == (values[0] < 100) for one in alike):
            return column
    return None


def _by_wavelength_column(block: Block, column: int, hints: Hints) -> Samples:
    heading = f"{block.headings[column]} {block.units[column]}"
    if WAVENUMBER.search(heading):
        raise FastsrError(f"{block.path} lists wavenumbers. Export it with wavelengths, in nm.")
    # Rows of dates, settings or totals have a word in the place of a wavelength.
    stated = block.numbers(column)
    known = np.flatnonzero(~np.isnan(stated))
    block = replace(block, rows=block.rows[known[0] : known[-1] + 1])
    stated = block.values([column])[:, 0]
    wavelengths = nanometres(stated, unit_in(heading))
    if wavelengths is None:
        row = block.rows[np.argmax(~(stated > 0)) if np.any(~(stated > 0)) else np.argmin(stated)]
        raise FastsrError(
            f"{block.place(row)}: {block.cells.column(column, np.array([row]))[0]!r} is not a wavelength. "
            "Give every row one, in nm."
        )
    repeats = [other for other in block.numeric if other != column and _repeats(block, other, column)]
    if repeats and block.titles:  # Each pair of columns has its sample's name over its wavelengths.
        block = _with_names_of_pairs(block, [column, *repeats])
    samples = _in_columns(block, hints, [column, *repeats])
    units = [f"{unit} {heading}" for unit in samples.units]
    return replace(samples, wavelengths=wavelengths, units=units)


def _repeats(block: Block, column: int, first: int) -> bool:
    """Whether the column gives the wavelengths again, as where each sample has its own."""
    if block.cells.numbers[block.rows[0], column] != block.cells.numbers[block.rows[0], first]:
        same = False
    else:
        same = np.allclose(block.numbers(column), block.numbers(first), rtol=1e-4)
    if not same and block.headings[column] == block.headings[first] != "":
        raise FastsrError(
            f"{block.path} has unlike wavelengths in columns {first + 1} and {column + 1}. "
            "Give each sample a file of its own, and ingest them with --resample."
        )
    return same


def _with_names_of_pairs(block: Block, wavelength_columns: list[int]) -> Block:
    above = block.cells.row(len(block.titles) - 1)
    if not all(column < len(above) and above[column] for column in wavelength_columns):
        return block
    headings = list(block.headings)
    units = list(block.units)
    for column in wavelength_columns:
        if column + 1 < len(headings):
            units[column + 1] += f" {headings[column + 1]}"
            headings[column + 1] = above[column]
    return replace(block, headings=headings, units=units)


def _by_labels(block: Block, hints: Hints) -> Samples | None:
    """A sample in each column, if the rows are labelled as bands are: 400nm, 410nm; or R, G, B."""
    label = block.numeric[0] - 1
    texts = block.cells.column(label, block.rows[: 2 * MAX_BANDS])
    series = wavelengths_in_names(texts)
    named = _are_channels(block, texts, hints)
    if named:
        places = channels_among(texts, hints)
    elif (
        series and len(series.places) > max(2, len(texts) / 4) and _may_be_bands(block, label, texts, series)
    ):
        places = series.places
    else:
        return None
    samples = _in_columns(replace(block, rows=block.rows[places]), hints, [])
    return replace(
        samples,
        wavelengths=None if named or series is None else series.wavelengths,
        band_names=[texts[place] for place in places],
        units=[f"{unit} {texts[places[0]]}" for unit in samples.units],
        left_out=samples.left_out + [texts[row] for row in sorted(set(range(len(texts))) - set(places))],
    )


def _are_channels(block: Block, labels: list[str], hints: Hints) -> bool:
    """Whether the rows' labels are channels. Samples too are called red, green and blue."""
    places = places_of(hints.channels, labels) or rgb_order(labels)
    if hints.spectra or not places or all(CHANNEL.fullmatch(block.headings[i]) for i in block.numeric):
        return False
    others = [label for place, label in enumerate(labels) if place not in places]
    if not all(SETTING.fullmatch(label) or SPREAD.search(label) or UNSEEN.match(label) for label in others):
        return False
    if len(block.numeric) == (hints.bands or 3) and not any(block.headings):
        raise FastsrError(
            f"{some_of(labels)} may be the channels of {block.path} or its samples. Add a row of headings."
        )
    return True


def _may_be_bands(block: Block, label: int, texts: list[str], series: NamedBands) -> bool:
    """Whether labels such as R400 are bands. Samples too are called Patch 401, Patch 402..."""
    stated = means_wavelength(block.headings[label]) or unit_in(texts[series.places[0]])
    return bool(stated or np.abs(np.diff(series.wavelengths)).min() > 1)


def _in_columns(block: Block, hints: Hints, taken: list[int]) -> Samples:
    """``taken`` are the columns of wavelengths."""
    others = set(block.numeric) - set(taken)
    measured = [column for column in measured_columns(block, None) if column in others]
    columns = (
        [column for column in named_columns(block, hints) if column not in taken]
        if hints.columns
        else measured
    )
    if not columns:
        raise FastsrError(f"{block.path} has wavelengths, and no column of values beside them.")
    spare = sorted(set(range(len(block.headings))) - set(block.numeric) - set(columns))
    blank = [column for column in spare if block.headings[column] and not block.has_text(column)]
    places = {column: place for place, column in enumerate(sorted(columns + blank))}
    empty = {places[column]: block.headings[column] for column in blank if column > block.numeric[0]}
    return Samples(
        block.values(columns).T,
        in_columns=True,
        names=[block.headings[column] for column in columns] if any(block.headings) else None,
        units=[f"{block.headings[column]} {block.units[column]}" for column in columns],
        left_out=[block.called(column) for column in sorted(others - set(columns))],
        empty={} if hints.columns else empty,
    )


def _in_rows(block: Block, hints: Hints, across: list[NamedBands]) -> Samples:
    measured = measured_columns(block, hints.bands)
    wavelengths = None
    if hints.columns:
        columns = named_columns(block, hints)
        series = wavelengths_in_names([block.headings[column] for column in columns])
        wavelengths = series.wavelengths if series and len(series.places) == len(columns) else None
    elif across and (hints.spectra or not _has_channels(block, hints)):
        series = _only_series(block, across, hints)
        numeric = set(block.numeric)
        filled = [column in numeric or block.has_text(column) for column in series.places]
        columns = np.array(series.places)[filled].tolist()
        wavelengths = series.wavelengths[filled]
    elif hints.spectra and hints.bands == len(block.rows) != len(measured):
        return _in_columns(block, hints, [])
    elif hints.spectra and not _has_channels(block, hints):
        columns = measured
    else:
        _check_named_channels(block, hints)
        columns = [
            measured[i] for i in channels_among([block.headings[column] for column in measured], hints)
        ]
    if not columns:
        raise FastsrError(f"{block.path} has no numbers under the headings of its bands.")
    naming = naming_column(block, columns)
    others = sorted(set(measured) - set(columns) - {naming})
    return Samples(
        block.values(columns),
        in_columns=False,
        names=None if naming is None else block.texts(naming),
        wavelengths=wavelengths,
        band_names=[block.headings[column] for column in columns] if any(block.headings) else None,
        units=[f"{block.headings[columns[0]]} {block.units[columns[0]]} {block.units[0]}"],
        left_out=[block.called(column) for column in others if not PLACING.fullmatch(block.headings[column])],
    )


def _has_channels(block: Block, hints: Hints) -> list[int] | None:
    return places_of(hints.channels, block.headings) or rgb_order(block.headings)


def _check_named_channels(block: Block, hints: Hints) -> None:
    """Refuse a table in which a column is headed as a channel, and holds text or nothing."""
    for column in sorted(set(_has_channels(block, hints) or ()) - set(block.numeric)):
        raise FastsrError(f"{block.path}: the column {block.called(column)} holds no numbers. Correct it.")


def _only_series(block: Block, across: list[NamedBands], hints: Hints) -> NamedBands:
    """The bands among the headings. Their deviations may stand beside them, but no second measurement."""
    rivals = [one for one in across if len(one.places) > len(across[0].places) / 2]
    rivals = [one for one in rivals if not SPREAD.search(block.headings[one.places[0]])] or rivals
    if len(rivals) > 1:
        option = option_of_columns(hints)
        places = rivals[0].places
        firsts = some_of([block.headings[one.places[0]] for one in rivals])
        raise FastsrError(
            f"{block.path} has several sets of bands, which start at {firsts}. Choose one with {option}: "
            f"a range such as {places[0] + 1}:{places[-1] + 1}, or headings with * for the wavelength."
        )
    return rivals[0]
