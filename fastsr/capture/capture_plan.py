"""What --stack, --dark and --flat ask for, and the sources that result."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastsr.capture.averages import average
from fastsr.capture.flat_field import CorrectedShot
from fastsr.capture.joining import JoinedShots
from fastsr.capture.names import Shots, Stack, group_frames, group_shots, parse_stack
from fastsr.errors import FastsrError
from fastsr.io.finding import Inputs, absolute, find_inputs
from fastsr.io.opening import open_source
from fastsr.io.source import BY_FLAGS, NO_HINTS, Hints, Source, check_positive
from fastsr.io.stamps import digest, stamp

Settle = Callable[[Source], Source]
"""Gives a shot a definite ``scale``, and the ``encoding`` linear or srgb; or refuses it."""


class Frames(NamedTuple):
    """The darks or the flats of one shot."""

    each: tuple[Source, ...]
    mean: Source


def stated_encoding(encoding: str | None, picture: Source) -> str:
    """What --encoding says; or else linear, unless that is in doubt."""
    if encoding is None and picture.may_be_encoded:
        raise FastsrError(
            f"{picture.path} has 8 bits or a colour profile, so it may be sRGB-encoded or linear. "
            "Say which with --encoding srgb or --encoding linear."
        )
    return encoding or "linear"


def stated_reading(encoding: str | None, scale: float | None, shot: Source) -> Source:
    """The shot as --encoding and --scale say, or else as its file does."""
    encoding = stated_encoding(encoding, shot)
    if not (scale or shot.scale):
        raise FastsrError(
            f"{shot.path} holds {shot.dtype}, which has no usual full scale. Save it as uint16."
        )
    return replace(shot, encoding=encoding, scale=scale or shot.scale)


def _check_alike(first: Source, other: Source, rule: str, same_size: bool = True) -> None:
    if (first.dtype, first.scale) != (other.dtype, other.scale) or (same_size and first.shape != other.shape):
        are = [f"{one.size_in_words} of {one.dtype}" for one in (other, first)]
        raise FastsrError(f"{other.path} is {are[0]}, but {first.path} is {are[1]}. {rule}")


@dataclass(frozen=True)
class CapturePlan:
    """It is false where nothing is stacked or corrected. It pickles."""

    stack: tuple[str, ...]
    darks: tuple[Frames, ...]
    """For each shot, or none."""
    flats: tuple[Frames, ...]
    saturation: float | None
    hints: Hints
    """For one shot."""

    def __bool__(self) -> bool:
        return bool(self.stack or self.darks or self.flats)

    @property
    def frame_files(self) -> tuple[str, ...]:
        frames = (frame for frames in self.darks + self.flats for frame in frames.each)
        return tuple(dict.fromkeys(file for frame in frames for file in frame.paths))

    @property
    def facts(self) -> dict[str, Any] | None:
        """What a store and a model remember of it."""
        return (
            {"stack": list(self.stack), "dark": bool(self.darks), "flat": bool(self.flats)} if self else None
        )

    @property
    def recipe(self) -> str:
        """Changes when the corrections do."""
        kinds = (self.darks, self.flats)
        stamps = [[stamp(*one.paths) for frames in kind for one in frames.each] for kind in kinds]
        return digest((self.stack, stamps, self.saturation))

    def group(self, paths: Sequence[str]) -> tuple[list[Shots], dict[str, str]]:
        """The pictures among ``paths``, and what is wrong with each other file. The frames are left out."""
        frames = set(map(os.path.realpath, self.frame_files))
        shots = [path for path in paths if os.path.realpath(path) not in frames] or paths
        return group_shots(list(map(absolute, shots)), self.stack)

    def find(self, inputs: Inputs) -> list[Shots]:
        """The pictures that ``inputs`` name, which must all be whole."""
        pictures, faults = self.group(find_inputs(inputs, band_folders=not self.stack))
        if faults:
            raise FastsrError("\n".join(faults.values()))
        return pictures

    def _corrected(self, place: int, file: Source, settle: Settle) -> CorrectedShot:
        means = []
        for kind in (self.darks, self.flats):
            if kind:
                _check_alike(
                    file, kind[place].each[0], "Darks and flats must be taken and saved as the shots are."
                )
            means.append(kind[place].mean if kind else None)
        shot = file if file.linearise else settle(file)
        has_ceiling = file.dtype.kind != "f" or shot.scale != 1
        stated = file.saturation if file.linearise else self.saturation or file.saturation
        saturation = stated or (shot.scale if has_ceiling else None)
        return CorrectedShot(shot, means[0], means[1], saturation or math.inf)

    def open(self, picture: Shots, settle: Settle) -> Source:
        """The picture as linear float32, in the files' own values. Its rows have flags."""
        files = [open_source(path, self.hints) for path in picture.paths]
        for file in files[1:]:
            _check_alike(files[0], file, "Save all the shots of a picture in one way.", same_size=False)
        shots = [self._corrected(place, file, settle) for place, file in enumerate(files)]
        first = shots[0].shot
        steps = {
            f"stack of {len(files)}": self.stack,
            "less the dark": self.darks,
            "flat-fielded": self.flats,
        }
        whites = [value for file in files if not file.white_is_colour for value in file.white or ()]
        channels = sum(file.shape[2] for file in files)
        joined = replace(
            first,
            name=picture.name,
            shape=(*first.shape[:2], channels),
            dtype=np.dtype(np.float32),
            layout=", ".join([first.layout, *(words for words, taken in steps.items() if taken)]),
            reader=JoinedShots(shots),
            slab=1,
            encoding="linear",
            wavelengths=None,
            saturation=BY_FLAGS,
            linearise=first.linearise or shots[0].linear,
            has_mask=any(file.has_mask for file in files),
            files=(*(Path(path) for file in files for path in file.paths), *map(Path, self.frame_files)),
            remarks=tuple(dict.fromkeys(remark for file in files for remark in file.remarks)),
        )
        if not self.stack:
            return joined
        white = tuple(whites) if len(whites) == channels else None
        return replace(joined, band_names=None, bad_bands=(), white=white, white_is_colour=False)


def _frames(given: Inputs | None, stack: tuple[str, ...], hints: Hints, option: str) -> tuple[Frames, ...]:
    if not given:
        return ()
    paths = list(map(absolute, find_inputs(given, band_folders=False)))
    made: dict[tuple[str, ...], Frames] = {}
    groups = list(map(tuple, group_frames(paths, stack, option)))
    for group in dict.fromkeys(groups):
        each = tuple(open_source(path, hints) for path in group)
        for frame in each[1:]:
            _check_alike(each[0], frame, f"The frames of {option} are averaged, and must be alike.")
        made[group] = Frames(each, average(each))
    return tuple(made[group] for group in groups)


def plan_capture(
    stack: Stack | None,
    dark: Inputs | None,
    flat: Inputs | None,
    saturation: float | None = None,
    hints: Hints = NO_HINTS,
) -> CapturePlan:
    """``hints`` are for the whole picture, and ``saturation`` is in the shots' own values."""
    check_positive("--saturation", saturation)
    endings = parse_stack(stack)
    if endings:
        hints = replace(hints, bands=hints.bands and hints.bands // len(endings), channels=())
    darks = _frames(dark, endings, hints, "--dark")
    flats = _frames(flat, endings, hints, "--flat")
    return CapturePlan(endings, darks, flats, saturation, hints)
