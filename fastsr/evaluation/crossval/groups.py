"""The four groups of scenes, and the four trials over them (the paper's section 4.3)."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.engine.reading import Part
from fastsr.errors import FastsrError
from fastsr.io.text import read_text
from fastsr.progress import log
from fastsr.store.scene import Store
from fastsr.training.split import Parts

LETTERS = "ABCD"


class Trial(NamedTuple):
    number: int
    training: Parts
    validation: Parts
    test: Parts


def trials_of(groups: Sequence[Parts]) -> list[Trial]:
    a, b, c, d = groups
    roles = ((a + b, c, d), (a + b, d, c), (c + d, a, b), (c + d, b, a))
    return [Trial(number, *(tuple(sorted(parts)) for parts in role)) for number, role in enumerate(roles, 1)]


def _families(parts: Parts, by_prefix: bool) -> list[list[Part]]:
    """Scenes that must share a group: copies of one another, and if asked those with the same first word."""
    families: dict[Part, tuple[set[str], list[Part]]] = {}
    latest: dict[str, Part] = {}  # The key of each mark's family, which is its newest member.
    for part in parts:
        marks = {f"pixels {part.scene.fingerprint}"} if part.scene.fingerprint else set()
        if by_prefix:
            marks.add(
                re.split(r"[-_.\s]", part.scene.name.casefold())[0].rstrip("0123456789") or part.scene.name
            )
        kin = [families.pop(key) for key in {latest[mark] for mark in marks if mark in latest}]
        marks = marks.union(*(own for own, _ in kin))
        families[part] = marks, [part, *(other for _, members in kin for other in members)]
        latest |= dict.fromkeys(marks, part)
    return [members for _, members in families.values()]


def deal(store: Store, parts: Parts, by_prefix: bool, seed: int) -> list[Parts]:
    """Shuffled, then each family in turn to the smallest group, the largest families first."""
    families = _families(parts, by_prefix)
    if len(families) < len(LETTERS):
        kind = "name prefixes" if by_prefix else "different scenes"
        raise FastsrError(
            f"Four groups need four {kind}, and {store.location} gives {len(families)}. "
            + (
                "Leave out --by-prefix."
                if by_prefix
                else "Ingest more, or use `fastsr train` and `fastsr evaluate`."
            )
        )
    groups: list[list[Part]] = [[] for _ in LETTERS]
    shuffled = [families[i] for i in np.random.default_rng(seed).permutation(len(families))]
    for family in sorted(shuffled, key=len, reverse=True):
        min(groups, key=len).extend(family)
    return [tuple(sorted(group)) for group in groups]


def _read_group(path: Path, spellings: dict[str, list[Part]], store: Store) -> Parts:
    if not path.is_file():
        raise FastsrError(f"There is no file {path}. Give --groups a list of scene names, one on each line.")
    found = set()
    for line in filter(None, map(str.strip, read_text(path).splitlines())):
        name = re.split(r"[/\\]", line.strip("\"',; \t").rstrip("/\\"))[-1]
        forms = (line, name, name.rpartition(".")[0])
        exact = [part for form in forms for part in spellings[form.casefold()] if part.scene.name == form]
        matches = exact[:1] or next(filter(None, (spellings[form.casefold()] for form in forms)), [])
        if len(matches) != 1 and name and not line.startswith("#"):
            cause = "differs only in case from several scenes" if matches else "is not a scene"
            raise FastsrError(f"{path} lists {line!r}, which {cause} of {store.location}. Correct the list.")
        found.update(matches)
    if not found:
        raise FastsrError(f"{path} lists no scene. Give one name on each line.")
    return tuple(sorted(found))


def read_groups(store: Store, paths: Sequence[Path]) -> list[Parts]:
    """A line may give a name in any case, and with its file's folder or extension."""
    if len(paths) != len(LETTERS):
        raise FastsrError(f"--groups needs four files, and has {len(paths)}. Give it once for each group.")
    spellings = defaultdict(list)
    for position, scene in enumerate(store.scenes):
        spellings[scene.name.casefold()].append(Part(position, scene))
    groups = [_read_group(path, spellings, store) for path in paths]
    homes: dict[str, tuple[int, str]] = {}
    for number, group in enumerate(groups):
        for scene in (part.scene for part in group):
            home, name = homes.setdefault(scene.fingerprint or scene.name, (number, scene.name))
            if home != number:
                what = name if name == scene.name else f"the same pixels, as {name} and {scene.name}"
                raise FastsrError(
                    f"{paths[home]} and {paths[number]} both list {what}. Keep it in one group."
                )
    if unused := len(store.scenes) - sum(map(len, groups)):
        log.warning("%d scenes of %s are in no group, and take no part.", unused, store.location)
    return groups
