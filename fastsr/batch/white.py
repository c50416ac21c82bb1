"""The ways to know a picture's white: ``--white``, ``--white-colour``, ``--card``, or its record."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastsr.batch.card import GREY_CARD, measure_card
from fastsr.batch.plan import BatchInput
from fastsr.batch.regions import Square
from fastsr.batch.scaling import Scaling, sample_of
from fastsr.choices import at_most_one
from fastsr.errors import FastsrError
from fastsr.io.source import Source
from fastsr.io.tables.records import Records, read_records
from fastsr.models.model import WAYS_TO_A_WHITE, Model
from fastsr.optics.lights import ANY, FLAT, lamp_whites
from fastsr.optics.white_balance import estimate_white

Numbers = str | Sequence[float] | np.ndarray

NO_WHITE = f"records no white, and this model needs one, since it is for any light. {WAYS_TO_A_WHITE}"
AUTO_SIDE = 128
"""A white is estimated from a grid of at most so many pixels a side."""


class White(NamedTuple):
    responses: np.ndarray
    """(channels,): linear, with 1.0 at full scale."""
    known_from: str
    is_absolute: bool = True
    given: tuple[float, ...] | None = None
    """In the file's own values, where the user gave it so."""

    @classmethod
    def of_colour(cls, colour: np.ndarray, known_from: str) -> White:
        return cls(colour / colour.max(), known_from, is_absolute=False)

    @property
    def sets_scale(self) -> bool:
        """Whether it came in the file's own values, so that the file's full scale cancels out."""
        return self.is_absolute and self.known_from != "balanced"

    def record(self, scaling: Scaling) -> dict[str, str]:
        """For the output to carry. The numbers are as the option for such a white would take them."""
        values = self.given or (scaling.stored(self.responses) if self.is_absolute else self.responses)
        return {
            "white": ",".join(f"{value:.6g}" for value in values),
            "white_from": self.known_from,
            "reflectance": "absolute" if self.is_absolute else "up to one factor",
        }


class WayToWhite(ABC):
    """Its ``repr`` goes into the batch's recipe."""

    def plan(self, inputs: list[BatchInput], model: Model) -> list[BatchInput]:
        """The inputs, each with the facts of its own white. A batch that cannot work is refused."""
        return inputs

    @abstractmethod
    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White | None: ...


@dataclass(frozen=True)
class Recorded(WayToWhite):
    """Unless the user says otherwise, a model that needs a white takes it from the picture's file."""

    def plan(self, inputs: list[BatchInput], model: Model) -> list[BatchInput]:
        lacking = []
        for one in inputs if model.needs_white else ():
            with suppress(FastsrError, OSError):  # Its task will say what is wrong.
                if one.open().white is not None:
                    return inputs
                lacking.append(one.label)
        if lacking:
            raise FastsrError(f"{lacking[0]} {NO_WHITE}")
        return inputs

    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White | None:
        if not model.needs_white:
            return None
        if source.white is None:
            raise FastsrError(f"{source.path} {NO_WHITE}")
        white = _checked(source.white, model, f"The white that {source.path} records")
        if source.white_is_colour:
            return White.of_colour(white, "as-shot neutral")
        return White(white / scaling.scale, "picture's record")


@dataclass(frozen=True)
class Given(WayToWhite):
    values: tuple[float, ...]
    is_colour: bool
    known_from: str = "numbers"

    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White:
        if self.is_colour:
            return White.of_colour(np.array(self.values), self.known_from)
        values = np.array(self.values)
        linear = scaling.linear(source.linearise(values) if source.linearise else values)
        return White(linear, self.known_from, given=self.values)


@dataclass(frozen=True)
class Listed(WayToWhite):
    """A table with a row for each picture. Rows can be added to it without upsetting a finished batch."""

    table: Records = field(repr=False)
    whites: np.ndarray = field(repr=False)
    is_colour: bool

    def _row(self, one: BatchInput) -> int | None:
        rows = (self.table.find(name) for name in (Path(one.label).name, one.name))
        return next((row for row in rows if row is not None), None)

    def plan(self, inputs: list[BatchInput], model: Model) -> list[BatchInput]:
        return [
            one if row is None else replace(one, facts=one.facts + str(self.whites[row].tolist()))
            for one, row in zip(inputs, map(self._row, inputs), strict=True)
        ]

    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White:
        row = self._row(one)
        if row is None:
            raise FastsrError(
                f"{self.table.path} has no white for {source.path}. Add a row named {one.name}."
            )
        white = _checked(self.whites[row], model, f"The white of {one.name} in {self.table.path}")
        return Given(tuple(white), self.is_colour, "table").find(one, source, scaling, model)


@dataclass(frozen=True)
class Balanced(WayToWhite):
    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White:
        return White(np.ones(model.channels), "balanced")


@dataclass(frozen=True)
class Automatic(WayToWhite):
    lamps: np.ndarray | None = field(repr=False)
    """(lamps, channels): the whites that real lamps give the camera, where its curves are known."""

    @classmethod
    def of(cls, model: Model) -> Automatic:
        camera = model.camera
        if camera is None or (camera.unlit is None and camera.illuminant not in (None, FLAT, ANY)):
            return cls(None)
        return cls(lamp_whites(camera.sensitivities, model.wavelengths))

    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White:
        sample = sample_of(source, AUTO_SIDE, AUTO_SIDE)
        responses = scaling.linear(sample.values[scaling.usable(sample)]).astype(float)
        responses = responses[(responses > 0).all(axis=1)]
        if not len(responses):
            raise FastsrError(
                f"{source.path} is black or clipped all over, so --white auto finds no white in it."
            )
        return White.of_colour(estimate_white(responses, self.lamps), "auto")


@dataclass(frozen=True)
class Card(WayToWhite):
    square: Square
    reflectance: float

    def find(self, one: BatchInput, source: Source, scaling: Scaling, model: Model) -> White:
        return White(measure_card(source, scaling, self.square, self.reflectance), "card")


def _numbers(given: Numbers | os.PathLike[str]) -> np.ndarray | None:
    """The numbers in ``0.8,1,0.6`` or in a sequence, or None for anything else."""
    words = re.split(r"[,;\s]+", given.strip("[]() ")) if isinstance(given, str) else given
    try:
        return np.array(words, float).ravel()
    except ValueError, TypeError:
        return None


def _checked(white: Sequence[float] | np.ndarray, model: Model, what: str) -> np.ndarray:
    values = np.array(white, float)
    if len(values) != model.channels or not ((values > 0) & (values < np.inf)).all():
        listed = ",".join(f"{value:g}" for value in values)
        raise FastsrError(
            f"{what} is {listed}. It must be a positive number for each of {model.channels} channels."
        )
    return values


def _stated(option: str, given: Numbers | os.PathLike[str], model: Model) -> WayToWhite:
    is_colour = option == "--white-colour"
    if (values := _numbers(given)) is not None:
        return Given(tuple(_checked(values, model, option).tolist()), is_colour)
    if not is_colour and str(given).lower() in ("auto", "balanced"):
        return Automatic.of(model) if str(given).lower() == "auto" else Balanced()
    path = Path(str(given)).expanduser()
    if not path.is_file():
        words = "" if is_colour else ", auto or balanced"
        raise FastsrError(
            f"{option} {given} is neither numbers nor a file. Give R,G,B, a table's name{words}."
        )
    table = read_records(path)
    channels = model.channel_names or [f"channel {number + 1}" for number in range(model.channels)]
    return Listed(table, table.pick(channels), is_colour)


def way_to_white(
    model: Model,
    white: Numbers | os.PathLike[str] | None,
    white_colour: Numbers | os.PathLike[str] | None,
    card: Numbers | None,
    card_reflectance: float | None,
) -> WayToWhite:
    """The one way that the options name."""
    option, given = at_most_one({"--white": white, "--white-colour": white_colour, "--card": card})
    if card_reflectance is not None and (card is None or not 0 < card_reflectance <= 1):
        raise FastsrError("--card-reflectance goes with --card, and is above 0 and at most 1, such as 0.18.")
    if option is None:
        return Recorded()
    model.for_white(np.ones(model.channels))  # It refuses if the model has no use for a white.
    if card is None:
        return _stated(option, given, model)
    return Card(Square.of(_numbers(card), "--card"), card_reflectance or GREY_CARD)
