"""Samples by name: which row of one table belongs to each row of another."""

import re
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

from fastsr.errors import FastsrError
from fastsr.progress import log

_WORD = re.compile(r"[1-9]\d*|0(?!\d)|[^\W\d_]+")


def _loosely(name: str) -> str:
    """A name without its case, punctuation and leading zeros: ``A01`` is ``a:1``."""
    return " ".join(_WORD.findall(normalize("NFKC", name).casefold()))


def _only_count(keys: Sequence[str]) -> bool:
    """Whether the names are the rows' numbers, from 0 or from 1."""
    return any(all(key == str(row) for row, key in enumerate(keys, first)) for first in (0, 1))


def rows_by_name(ours: Sequence[str], theirs: Sequence[str], labels: tuple[str, str]) -> list[int] | None:
    """For each of our samples, its row among theirs; or None if they pair in order.

    Both lists are as long, or one is empty. ``labels`` say whose they are. Doubtful names are refused.
    """
    if not ours or not theirs or list(ours) == list(theirs):
        return None
    exactly = set(ours) == set(theirs)
    our_keys = list(ours if exactly else map(_loosely, ours))
    their_keys = list(theirs if exactly else map(_loosely, theirs))
    if our_keys == their_keys or (_only_count(our_keys) and _only_count(their_keys)):
        return None
    shared = set(our_keys) & set(their_keys) - {""}
    for label, names, keys in zip(labels, (ours, theirs), (our_keys, their_keys), strict=True):
        counts = Counter(keys)
        for name, key in zip(names, keys, strict=True):
            if key in shared and counts[key] > 1:
                raise FastsrError(
                    f"{label} has {counts[key]} samples called {name}, so {labels[0]} and {labels[1]} "
                    "cannot be paired by name. Give each sample a name of its own."
                )
    rows = {key: row for row, key in enumerate(their_keys)}
    if len(shared) == len(ours):
        log.info("%s lists the samples in another order, so they are paired by name.", labels[1])
        return [rows[key] for key in our_keys]
    for row, key in enumerate(our_keys):
        if key in shared and rows[key] != row:
            raise FastsrError(
                f"The sample {ours[row]} is in different rows of {labels[0]} and {labels[1]}, and not all "
                "their names agree. Give both the same names, or the same order."
            )
    row = next(row for row, key in enumerate(our_keys) if key not in shared)
    if shared or not (_only_count(our_keys) or _only_count(their_keys)):
        log.warning("%s and %s are paired in order, so %s goes with %s.", *labels, ours[row], theirs[row])
    return None
