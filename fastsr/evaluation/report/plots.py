"""Single pictures for the page, as data URLs. Users' text is never drawn: the page sets that around them."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, style
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import imsave

from fastsr.evaluation.report.cube_figures import COLOURS

DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2))
"""Lines differ in pattern as well as in colour."""
ERROR_COLOURS = colormaps["viridis"].with_extremes(bad="#d0d0d0")
_STYLE: Any = ["default", {"svg.fonttype": "none", "svg.hashsalt": "fastsr", "font.size": 9}]
"""Whatever the user's matplotlibrc says."""


class Style(NamedTuple):
    colour: str
    dashes: tuple[float, ...]
    width: float = 1.6

    @classmethod
    def number(cls, number: int) -> "Style":
        return cls(COLOURS[number % len(COLOURS)], DASHES[number % len(DASHES)])


TRUTH = Style("#b4b4b4", (), 4.5)


class Line(NamedTuple):
    x: Any
    y: Any
    style: Style
    dot: tuple[float, float] | None = None


def _url(kind: str, content: BytesIO) -> str:
    return f"data:image/{kind};base64,{b64encode(content.getvalue()).decode()}"


def _svg(figure: Figure) -> str:
    figure.savefig(content := BytesIO(), format="svg", metadata={"Date": None})
    return _url("svg+xml", content)


@style.context(_STYLE)
def plot(lines: Sequence[Line], ticks: Sequence[str] = (), **settings: Any) -> str:
    """``settings`` are the axes'. ``ticks`` name the positions 0, 1, 2 and so on."""
    figure = Figure((3.3, 2.45))
    axes = figure.add_axes((0.2, 0.19, 0.76, 0.78))
    for x, y, (colour, dashes, width), dot in lines:
        pattern: Any = (0, dashes) if dashes else "-"
        axes.plot(
            x,
            y,
            color=colour,
            linestyle=pattern,
            linewidth=width,
            marker="." if len(x) < 6 and not dot else "",
        )
        if dot:
            axes.plot(*dot, "o", color=colour, markeredgecolor="white", markersize=7, zorder=3)
    if ticks:
        axes.set_xticks(range(len(ticks)), ticks)
    else:
        axes.locator_params("x", nbins=6, integer=True, steps=(1, 2, 5, 10))
    axes.set(**settings)
    axes.minorticks_off()
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)
    return _svg(figure)


@style.context(_STYLE)
def colour_bar(top: float) -> str:
    figure = Figure((3.3, 0.62))
    scale, place = ScalarMappable(Normalize(0, top), ERROR_COLOURS), figure.add_axes((0.06, 0.7, 0.88, 0.26))
    figure.colorbar(scale, place, orientation="horizontal", extend="max", label="MRAE of a pixel")
    place.locator_params("x", nbins=5)
    return _svg(figure)


@style.context(_STYLE)
def picture(colours: np.ndarray) -> str:
    imsave(content := BytesIO(), colours, format="png")
    return _url("png", content)


def error_map(errors: np.ndarray, top: float) -> str:
    return picture(ERROR_COLOURS(np.minimum(errors / top, 1), bytes=True))
