"""Which columns of a table are wanted: those that the user names, or else those that were measured."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from fastsr.choices import words_in
from fastsr.errors import FastsrError
from fastsr.io.channels import places_of, rgb_order
from fastsr.io.source import Hints
from fastsr.io.tables.block import Block
from fastsr.io.tables.headings import CHANNEL, NAMING, PLACING, SETTING, SPREAD, are_whole, counts_up
from fastsr.wording import some_of

Columns = str | Sequence[str | int]


def parse_columns(columns: Columns | None) -> tuple[str, ...]:
    """The words of ``--columns a,b``, or of a list."""
    return () if columns is None else tuple(words_in(columns))


def option_of_columns(hints: Hints) -> str:
    return "--columns" if hints.spectra else "--response-columns"


def named_columns(block: Block, hints: Hints) -> list[int]:
    """The columns of --columns: headings, patterns such as ``R*``, numbers from 1, or ranges of numbers."""
    columns = []
    for word in hints.columns:
        found = _columns_called(block.headings, word)
        if not found:
            option = option_of_columns(hints)
            raise FastsrError(
                f"{option} {word}: {block.path} has no such column, or several. Its numbers are in "
                f"{some_of([block.called(column) for column in block.numeric], 20)}. Give headings, or "
                "the columns' numbers from 1, as in 2,5:8."
            )
        columns += found
    return list(dict.fromkeys(columns))


def _columns_called(headings: list[str], word: str) -> list[int]:
    for spell in (str, str.casefold, _bare):
        found = [
            column for column, heading in enumerate(headings) if heading and spell(heading) == spell(word)
        ]
        if found:
            return found if len(found) == 1 else []
    if numbers := re.fullmatch(r"(\d{1,9})(?:[:-](\d{1,9}))?", word):
        first = int(numbers[1])
        last = int(numbers[2] or first)
        return list(range(first - 1, last)) if 1 <= first <= last <= len(headings) else []
    return [
        column for column, heading in enumerate(headings) if fnmatchcase(heading.casefold(), word.casefold())
    ]


def _bare(heading: str) -> str:
    """Without its unit or spaces."""
    return re.sub(r"\[.*\]|\((?!ref|target)[^()]*\)|\s", "", heading.casefold())


def measured_columns(block: Block, expected: int | None) -> list[int]:
    """The columns of numbers, without those that only number or place the rows."""
    if any(block.headings):
        measured = [column for column in block.numeric if not _numbers_the_rows(block, column)]
        return measured or block.numeric
    first, *rest = block.numeric
    is_index = rest and counts_up(block.numbers(first)) and not counts_up(block.numbers(rest[0]))
    if is_index and (len(rest) == expected or (len(block.rows) > 3 and len(block.numeric) != expected)):
        return rest
    return block.numeric


def _numbers_the_rows(block: Block, column: int) -> bool:
    heading = block.headings[column]
    if not (NAMING.fullmatch(heading) or PLACING.fullmatch(heading)) or not are_whole(block.numbers(column)):
        return False
    if heading.lower() in ("", "sample"):  # An instrument's counts may be headed so too.
        return column == 0 or bool(np.all(np.diff(block.numbers(column)) == 1))
    return True


def channels_among(names: Sequence[str], hints: Hints) -> list[int]:
    """Which of the measured columns are channels, and not settings, deviations or colours beside them."""
    if places := places_of(hints.channels, names):
        return places
    rgb = rgb_order(names)
    if rgb and hints.bands == 3:
        return rgb
    everything = list(range(len(names)))
    if len(names) == hints.bands:
        return everything
    places = [i for i in everything if not (SETTING.fullmatch(names[i]) or SPREAD.search(names[i]))]
    if rgb:
        places = [i for i in places if i in rgb or (CHANNEL.fullmatch(names[i]) and names[i] != "b")]
        places = [i for i in places if not (names[i].upper() == "Y" and places_of("XYZ", names))]
        return rgb if len(places) == 3 else places
    return places or everything


def naming_column(block: Block, taken: Sequence[int]) -> int | None:
    """The column that names the rows: one headed so, if any is; and one of words before one of numbers."""
    spare = sorted(set(range(len(block.headings))) - set(taken))
    spare = [column for column in spare if not PLACING.fullmatch(block.headings[column])]
    headed = [
        column for column in spare if block.headings[column] and NAMING.fullmatch(block.headings[column])
    ]
    headed.sort(key=lambda column: "name" not in block.headings[column].lower())
    choices = [column for column in headed if block.has_text(column)]
    choices += [column for column in headed if column in block.numeric]
    choices += [column for column in spare if block.has_text(column)]
    choices += [
        column for column in spare[:1] if column == 0 and block.numeric[0] == 0 and not block.headings[0]
    ]
    return next(iter(choices), None)
