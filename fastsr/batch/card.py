"""A picture's white from a grey card in it. A card that would give a wrong one is refused."""

import numpy as np

from fastsr.batch.regions import Square
from fastsr.batch.scaling import Scaling, sample_of
from fastsr.errors import FastsrError
from fastsr.io.source import Rows, Source, joined

GREY_CARD = 0.18
MAX_SIDE = 256
"""Of a larger card, only every few pixels are taken."""
MOST_UNUSABLE = 0.01
LEAST_LEVELS = 8
"""In a picture of integers, a card below this level is lost in rounding."""
CELLS = 3
MOST_UNEVEN = 0.08
"""A card is cut into so many cells a side, and none may differ from the whole by more than this share."""
MOST_SCATTER = 0.2
"""The standard deviation of a card's pixels, as a share of their mean. Noise stays below it."""
HIGHLIGHT = 1.3
MOST_HIGHLIGHTS = 0.02
"""Only highlights and lamps are so much brighter than white. Where more is, the card is in shadow."""
SAMPLE_SIDE = 64


def _cut_out(source: Source, square: Square) -> Rows:
    square.check_inside(source, "The card")
    step = -(-square.size // MAX_SIDE)
    columns = np.array(square.span(square.column)[::step])
    with source.open() as read:
        lines = (read(row, row + 1) for row in square.span(square.row)[::step])
        return joined([line.each(lambda array: array[:, columns]) for line in lines])


def _unevenness(card: np.ndarray) -> float:
    """How far the cells of (rows, columns, channels) lie from its mean, beyond what noise explains."""
    side = min(CELLS, len(card))
    cells = [cell for strip in np.array_split(card, side) for cell in np.array_split(strip, side, axis=1)]
    means = np.array([cell.mean(axis=(0, 1)) for cell in cells])
    noise = np.median([cell.std(axis=(0, 1)) for cell in cells], axis=0) * side / len(card)
    return float(np.max((np.abs(means - means.mean(axis=0)) - 3 * noise) / means.mean(axis=0)))


def measure_card(source: Source, scaling: Scaling, square: Square, reflectance: float) -> np.ndarray:
    """(channels,): the linear responses to a perfect white in the card's place, with 1.0 at full scale."""
    about = f"The card at row {square.row} and column {square.column} of {source.path}"
    rows = _cut_out(source, square)
    usable = scaling.usable(rows)
    if (unusable := 1 - usable.mean()) > MOST_UNUSABLE:
        raise FastsrError(
            f"{about} is clipped or has no data in {unusable:.0%} of its pixels. Use a darker card or a "
            "shorter exposure."
        )
    card = scaling.linear(rows.values).astype(float)
    mean = card[usable].mean(axis=0)
    if scaling.stored(mean).min() <= (0 if source.dtype.kind == "f" else LEAST_LEVELS):
        raise FastsrError(f"{about} is too dark to measure, as in deep shadow. Check its place, or light it.")
    card[~usable] = mean
    if _unevenness(card) > MOST_UNEVEN or (card.std(axis=(0, 1)) > MOST_SCATTER * mean).any():
        raise FastsrError(
            f"{about} is not uniform: the square crosses an edge, a shadow or a glare. Give --card the "
            "card's centre, and a size that stays inside it."
        )
    white = mean / reflectance
    sample = sample_of(source, SAMPLE_SIDE, SAMPLE_SIDE)
    brighter = (scaling.linear(sample.values) > HIGHLIGHT * white).any(axis=2) & scaling.usable(sample)
    if brighter.mean() > MOST_HIGHLIGHTS:
        listed = ",".join(f"{value:.5g}" for value in scaling.stored(white))
        is_converted = source.linearise and scaling.scale == 1  # Its values are no longer the file's own.
        raise FastsrError(
            f"{about} seems to be in shadow: {brighter.mean():.0%} of the picture would be brighter than "
            "white. Put the card in the subject's light, or check --card-reflectance."
            + ("" if is_converted else f" If it is right, give its white as --white {listed}.")
        )
    return white
