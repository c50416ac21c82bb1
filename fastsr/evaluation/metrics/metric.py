"""What a metric is: a reduction over a scene's chunks, and a way to pool the results of several scenes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from fastsr.evaluation.pixel_errors import PixelErrors, Rules


def mean_of_known(values: Sequence[Any]) -> Any:
    """The mean of numbers, or of lists of numbers, without those that are NaN."""
    array = np.array(values, float)
    known = ~np.isnan(array)
    with np.errstate(invalid="ignore"):
        return (array.sum(axis=0, where=known) / known.sum(axis=0)).tolist()


@dataclass
class Metric:
    """By default a mean: ``tally`` gives a sum and a count, and the rest follows."""

    rules: Rules
    heading: ClassVar[str] = ""
    decimals: ClassVar[int] = 4

    def tally(self, errors: PixelErrors) -> Any:
        """For one chunk."""
        raise NotImplementedError

    def merge(self, tallies: Sequence[Any]) -> Any:
        return reduce(np.add, tallies)

    def finish(self, tally: Any) -> Any:
        """The scene's score."""
        total, count = tally
        return np.divide(total, count).tolist()

    @classmethod
    def over_scenes(cls, scores: Sequence[Any]) -> Any:
        return mean_of_known(scores)

    @classmethod
    def over_lamps(cls, scores: Sequence[Any]) -> Any:
        return cls.over_scenes(scores)
