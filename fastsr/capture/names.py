"""Which files are the shots of which picture, by the endings of their names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fastsr.choices import words_in
from fastsr.errors import FastsrError
from fastsr.io.opening import input_name

MAX_SHOTS = 256

Stack = str | Sequence[str | int]


class Shots(NamedTuple):
    """The files of one picture, in the order of the stack."""

    name: str
    paths: tuple[str, ...]


def _plain(ending: str) -> str:
    """``01`` is ``1``, and ``a`` is ``A``."""
    return ending.lstrip("0") or "0" if ending.isdecimal() else ending.casefold()


def parse_stack(stack: Stack | None) -> tuple[str, ...]:
    """The endings in ``A,B``, in ``1:16`` or ``400:700:20``, or in a sequence."""
    if stack is None:
        return ()
    endings = list[str]()
    for word in words_in(stack):
        if span := re.fullmatch(r"(\d{1,9}):(\d{1,9})(?::([1-9]\d{0,8}))?", word):
            numbers = range(int(span[1]), int(span[2]) + 1, int(span[3] or 1))
            endings += list(map(str, numbers[: MAX_SHOTS + 1])) or [""]
        else:
            endings.append(word.lstrip("_"))
    sound = all(ending and ":" not in ending for ending in endings)
    if not sound or not 2 <= len(set(map(_plain, endings))) == len(endings) <= MAX_SHOTS:
        raise FastsrError(
            f"--stack takes from 2 to {MAX_SHOTS} different endings of names, as in A,B or 1:16, not {stack}."
        )
    return tuple(endings)


def same_stack(first: Sequence[str], second: Sequence[str]) -> bool:
    return list(map(_plain, first)) == list(map(_plain, second))


def _pattern(ending: str) -> str:
    """A word follows a separator. A number may also follow a letter, and have leading zeros."""
    if ending.isdecimal():
        return rf"[\s_.-]*(?<!\d)0*{_plain(ending)}"
    return rf"(?:^|[\s_.-]+){re.escape(ending)}"


def _shot_of(name: str, stack: Sequence[str]) -> tuple[str, int] | None:
    """The picture's name and the shot's place in the stack. The longest ending that fits is meant."""
    found = (re.search(_pattern(ending) + "$", name, re.IGNORECASE) for ending in stack)
    return min(((name[: match.start()], place) for place, match in enumerate(found) if match), default=None)


def group_shots(paths: Sequence[str], stack: Sequence[str]) -> tuple[list[Shots], dict[str, str]]:
    """The whole pictures among ``paths``, and what is wrong with each other file."""
    if not stack:
        return [Shots(input_name(path), (path,)) for path in paths], {}
    pictures = defaultdict[tuple[Path, str], defaultdict[int, list[str]]](lambda: defaultdict(list))
    faults = {}
    for path in paths:
        if shot := _shot_of(input_name(path), stack):
            name, place = shot
            pictures[Path(path).parent, name][place].append(path)
        else:
            faults[path] = (
                f"{path} is no shot of --stack {','.join(stack)}: its name must end in one of those."
            )
    whole = []
    for (folder, name), shots in pictures.items():
        first = shots[min(shots)][0]
        if missing := [ending for place, ending in enumerate(stack) if place not in shots]:
            faults[first] = f"{first} lacks its shot {missing[0]}. Put {name}_{missing[0]} beside it."
        elif twice := [files for files in shots.values() if len(files) > 1]:
            faults[first] = f"{twice[0][0]} and {twice[0][1]} are the same shot. Give only one."
        else:
            whole.append(Shots(name or folder.name, tuple(shots[place][0] for place in range(len(stack)))))
    return whole, faults


def _frame_place(name: str, stack: Sequence[str]) -> int | None:
    """A frame may be counted after its shot's ending, as in ``dark_A_2``."""
    shot = _shot_of(name, stack) or _shot_of(re.sub(r"[\s_.(-]*\d+\)?$", "", name), stack)
    return shot[1] if shot else None


def group_frames(paths: Sequence[str], stack: Sequence[str], option: str) -> list[list[str]]:
    """For each shot, its frames. Darks that name no shot serve all, since no light reached them."""
    if not stack:
        return [list(paths)]
    places = {path: _frame_place(input_name(path), stack) for path in paths}
    strays = [path for path in paths if places[path] is None]
    if option == "--dark" and len(strays) == len(paths):
        return [strays] * len(stack)
    if strays:
        raise FastsrError(f"{option} names {strays[0]}, which ends in none of --stack {','.join(stack)}.")
    groups = [[path for path in paths if places[path] == place] for place in range(len(stack))]
    for ending, group in zip(stack, groups, strict=True):
        if not group:
            raise FastsrError(
                f"{option} has no frame for the shot {ending}. Add one whose name ends in _{ending}. "
                "In a shell, put a glob between quotes."
            )
    return groups
