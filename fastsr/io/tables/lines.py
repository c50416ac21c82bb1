"""A text's lines, found without making a string of each, since a table may have millions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

COMMENT = re.compile(r"\s*(#(?!N/A|NAME\?|[A-Z/0]+!)|//|%|!)+\s*")

_BLANK = '\t;|, "\xa0'
_OPEN_QUOTE = re.compile(r'(^|[\t;|,]) ?"[^"]*$')
_LINES_IN_A_CELL = 20
_CACHED_BYTES = 2**18
_INDENT = 8
"""So many spaces before a line's first character are passed over without a look at the line."""


@dataclass(frozen=True)
class Lines:
    content: bytes
    """In UTF-8."""
    starts: np.ndarray
    ends: np.ndarray
    numbers: np.ndarray
    """Each line's place in the file, from 1."""

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> str:
        return self.content[self.starts[row] : self.ends[row]].decode()

    def __iter__(self) -> Iterator[str]:
        spans = zip(self.starts.tolist(), self.ends.tolist(), strict=True)
        return (self.content[start:end].decode() for start, end in spans)

    def only(self, rows: np.ndarray | slice) -> Lines:
        return Lines(self.content, self.starts[rows], self.ends[rows], self.numbers[rows])

    def joined(self) -> bytes:
        if np.all(self.starts[1:] - self.ends[:-1] == 1):
            return self.content[self.starts[0] : self.ends[-1]]
        return "\n".join(self).encode()

    def may_start_with(self, characters: str) -> list[int]:
        """The rows that start with one of these or with many spaces, after a few spaces and a quote."""
        codes = np.frombuffer(self.content, np.uint8)
        places = self.starts
        first = codes[places]
        for passed in b" " * _INDENT + b'"':
            if np.any(found := first == passed):
                places = places + found
                first = codes[places]
        wanted = np.zeros(256, bool)
        wanted[list(f" {characters}".encode())] = True
        return np.flatnonzero(wanted[first]).tolist()

    def rewritten(self, lines: list[str]) -> Lines:
        """These lines, each with a new text."""
        new = _find_lines("\n".join([*lines, ""]))
        return Lines(new.content, new.starts, new.ends, self.numbers)


def filled_lines(text: str) -> Lines:
    """The lines that hold something. A quoted cell's further lines are joined to its first."""
    for old, new in (("\r\n", "\n"), ("\r", "\n"), ("\0", ""), ("\x1a", ""), ("\ufeff", "")):
        if old[0] in text:
            text = text.replace(old, new)
    lines = _find_lines(text)
    if '"' in text:
        quotes = _places_of(lines.content, '"')
        odd = np.flatnonzero(np.bincount(np.searchsorted(lines.ends, quotes)) % 2)
        lines = lines.rewritten(_with_quotes_paired(list(lines), odd.tolist())) if len(odd) else lines
    filled = lines.ends > lines.starts
    for row in lines.may_start_with(_BLANK):
        filled[row] = bool(lines[row].strip(_BLANK))
    return lines.only(filled)


def _find_lines(text: str) -> Lines:
    content = (text if text.endswith("\n") else text + "\n").encode(errors="replace")
    ends = _places_of(content, "\n")
    return Lines(content, np.append(0, ends[:-1] + 1), ends, np.arange(1, len(ends) + 1))


def _places_of(content: bytes, character: str) -> np.ndarray:
    codes = np.frombuffer(content, np.uint8)
    tops = range(0, len(codes), _CACHED_BYTES)
    return np.concatenate(
        [top + np.flatnonzero(codes[top : top + _CACHED_BYTES] == ord(character)) for top in tops]
    )


def _with_quotes_paired(lines: list[str], odd: list[int]) -> list[str]:
    """``odd`` are the rows with an odd number of quotes. A line that is joined to another is left blank."""
    for row, end in zip(odd, [*odd[1:], len(lines) + _LINES_IN_A_CELL], strict=True):
        line = lines[row]
        if end - row < _LINES_IN_A_CELL and _OPEN_QUOTE.search(line) and not COMMENT.match(line):
            lines[row : end + 1] = [" ".join(lines[row : end + 1])] + [""] * (end - row)
        else:  # An inch mark or a stray quote, which must not swallow the lines after it.
            lines[row] = line.replace('"', "")
    return lines
