"""Draws plots and pictures: panel by panel as data URLs for the page, and whole as PDF."""

import warnings
from base64 import b64encode
from io import BytesIO
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.lines import Line2D

from fastsr.evaluation.report.blocks import LineStyle, Panel, Pictures, Plots

ERROR_COLOURS = colormaps["viridis"].with_extremes(bad="#d0d0d0")
Rectangle = tuple[float, float, float, float]
"""Left, bottom, width and height, as shares."""

_STYLE: Any = [
    "default",  # Whatever the user's matplotlibrc says.
    {"svg.fonttype": "none", "svg.hashsalt": "fastsr", "pdf.fonttype": 42},
    {"font.size": 9, "axes.titlesize": 9, "text.parse_math": False},
    {"axes.grid": True, "grid.color": "#e8e8e8", "axes.spines.top": False, "axes.spines.right": False},
]


def _url(kind: str, content: BytesIO) -> str:
    return f"data:image/{kind};base64,{b64encode(content.getvalue()).decode()}"


def _svg(figure: Figure) -> str:
    figure.savefig(content := BytesIO(), format="svg", metadata={"Date": None})
    return _url("svg+xml", content)


def _pen(line: LineStyle) -> dict[str, Any]:
    return {"color": line.colour, "linestyle": (0, line.dashes or None), "linewidth": line.width}


def _draw_panel(axes: Axes, plots: Plots, panel: Panel) -> None:
    """In place of any that the axes hold: making axes takes longer than drawing them."""
    for old in list(axes.lines):
        old.remove()
    for line in panel.lines:
        axes.plot(line.x, line.y, marker="." if len(line.x) < 6 and not line.dot else "", **_pen(line.style))
        if line.dot:
            axes.plot(*line.dot, "o", color=line.style.colour, mec="white", markersize=7, zorder=3)
    axes.relim()
    axes.autoscale()
    axes.set_ylim(0 if panel.top else min(0, axes.get_ylim()[0]), panel.top)
    axes.locator_params("y" if plots.ticks else "both", nbins=5, steps=(1, 2, 5, 10))
    if plots.ticks:
        axes.set_xticks(range(len(plots.ticks)), plots.ticks)
    axes.set(xlabel=plots.xlabel, ylabel=plots.ylabel)


def _draw_bar(axes: Axes, top: float) -> None:
    scale = ScalarMappable(Normalize(0, top), ERROR_COLOURS)
    axes.grid(False)
    axes.figure.colorbar(scale, axes, orientation="horizontal", extend="max", label="MRAE of a pixel")
    axes.locator_params("x", nbins=5)


def _colours(values: np.ndarray, top: float | None) -> np.ndarray:
    return values if values.ndim == 3 else ERROR_COLOURS(np.minimum(values / top, 1), bytes=True)


@style.context(_STYLE)
def plot_urls(plots: Plots) -> list[str]:
    """Users' text is never drawn in these: the page sets it around them."""
    figure = Figure((3.3, 2.45))
    axes = figure.add_axes((0.2, 0.19, 0.76, 0.75))
    urls = []
    for panel in plots.panels:
        _draw_panel(axes, plots, panel)
        urls.append(_svg(figure))
    return urls


@style.context(_STYLE)
def bar_url(top: float) -> str:
    figure = Figure((3.3, 0.62))
    _draw_bar(figure.add_axes((0.06, 0.7, 0.88, 0.26)), top)
    return _svg(figure)


@style.context(_STYLE)
def picture_url(values: np.ndarray, top: float | None) -> str:
    imsave(content := BytesIO(), _colours(values, top), format="png")
    return _url("png", content)


def _laid_out(
    titles: list[str], across: int, inches: tuple[float, float], foot: float, box: Rectangle
) -> Figure:
    """A cell of so many ``inches`` for each title, with axes in its ``box``, and ``foot`` inches below all.

    Matplotlib's own layouts would draw everything twice.
    """
    width, height = inches
    down = -(-len(titles) // across)
    figure = Figure((across * width, down * height + foot))
    size = np.tile(figure.get_size_inches(), 2)
    for number, title in enumerate(titles):
        row, column = divmod(number, across)
        corner = np.array([column * width, (down - 1 - row) * height + foot, 0, 0])
        axes = figure.add_axes(tuple((corner + np.multiply(box, inches * 2)) / size))
        axes.set_title(fill(title, int(12 * width), max_lines=2, placeholder="..."), y=1)
    return figure


def _plots_figure(plots: Plots) -> Figure:
    across = min(len(plots.panels), 3)
    legend_rows = -(-len(plots.legend) // (2 * across))
    titles = [panel.title for panel in plots.panels]
    figure = _laid_out(titles, across, (3.3, 2.7), 0.1 + 0.3 * legend_rows, (0.2, 0.17, 0.76, 0.67))
    for axes, panel in zip(figure.axes, plots.panels, strict=True):
        _draw_panel(axes, plots, panel)
    keys = [Line2D([], [], **_pen(line)) for line in plots.legend.values()]
    labels = [fill(label, 18, max_lines=2, placeholder="...") for label in plots.legend]
    figure.legend(keys, labels, loc="lower center", ncols=2 * across, frameon=False, fontsize=8)
    return figure


def _pictures_figure(pictures: Pictures) -> Figure:
    titles = [title for title, _ in pictures.panels]
    figure = _laid_out(titles, min(len(titles), 5), (1.8, 2.15), 0.65, (0.03, 0.02, 0.94, 0.79))
    for axes, (_, values) in zip(figure.axes, pictures.panels, strict=True):
        axes.imshow(_colours(values, pictures.top), interpolation="none")
        axes.set_axis_off()
    if pictures.top:
        height = figure.get_figheight()
        _draw_bar(figure.add_axes((0.2, 0.45 / height, 0.6, 0.12 / height)), pictures.top)
    return figure


@style.context(_STYLE)
def as_pdf(block: Plots | Pictures) -> bytes:
    """With its fonts embedded, and without its title and caption, which a paper sets itself."""
    figure = _plots_figure(block) if isinstance(block, Plots) else _pictures_figure(block)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A name may have letters that the font lacks.
        figure.savefig(content := BytesIO(), format="pdf", metadata={"CreationDate": None})
    return content.getvalue()
