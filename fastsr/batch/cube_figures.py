"""The figures of ``fastsr show``. They use no window system, and names in them are never read as TeX."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm, to_rgb
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fastsr.optics.srgb import PLOT_COLOURS

FLAG_COLOURS = (PLOT_COLOURS[1], PLOT_COLOURS[2], PLOT_COLOURS[0], PLOT_COLOURS[6])
DASHES = ("-", "--", ":")
LEGEND_ENTRIES = len(PLOT_COLOURS) * len(DASHES)


def band_sheet(planes: np.ndarray, titles: list[str], white: float, quantity: str) -> Figure:
    """(rows, columns, bands) as grey panels on one scale, which is bent to show the shadows."""
    aspect = float(np.clip(planes.shape[0] / planes.shape[1], 0.25, 4))
    across = min(len(titles), max(3, math.ceil(math.sqrt(1.5 * len(titles) * aspect))))
    down = -(-len(titles) // across)
    width = min(12 / across, 6 / max(aspect, 1))
    figure = Figure((across * width + 1.3, down * (width * aspect + 0.3) + 0.5), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).ravel()
    scale = PowerNorm(1 / 2.2, 0, abs(white))
    for panel in panels:
        panel.set_axis_off()
    for band, title in enumerate(titles):
        image = panels[band].imshow(planes[..., band], "gray", scale)
        panels[band].set_title(title, fontsize=9, pad=3)
    figure.colorbar(image, ax=list(panels), extend="max", aspect=15 + 5 * down, pad=0.015, label=quantity)
    return figure


def _draw_picture(panel: Axes, picture: np.ndarray, shape: tuple[int, int], **style: Any) -> AxesImage:
    """Draw a picture that may have been shrunk, along the rows and columns of the cube's ``shape``."""
    panel.set(xlabel="column", ylabel="row")
    return panel.imshow(picture, extent=(-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5), **style)


def width_figure(widths: np.ndarray, shape: tuple[int, int]) -> Figure:
    figure = Figure((8.5, 7), layout="constrained")
    finite = widths[np.isfinite(widths)]
    widest = np.percentile(finite, 99) if finite.size else 1
    image = _draw_picture(figure.subplots(), 100 * widths, shape, vmin=0, vmax=100 * widest)
    figure.colorbar(image, extend="max", shrink=0.8, label="width of the interval (% of the spectrum)")
    return figure


def flag_figure(
    shares: np.ndarray, names: Sequence[str], preview: np.ndarray | None, shape: tuple[int, int]
) -> Figure:
    """Each flag in a colour of its own, wherever it has a share, over the ``preview`` in pale grey."""
    figure = Figure((9.5, 7), layout="constrained")
    panel = figure.subplots()
    picture = np.ones((*shares.shape[:2], 3))
    if preview is not None:
        picture *= 0.55 + 0.45 * preview.mean(axis=2, keepdims=True) / 255
    keys = []
    for flag, (name, colour) in enumerate(zip(names, FLAG_COLOURS, strict=True)):
        picture[shares[..., flag] > 0] = to_rgb(colour)
        keys.append(Patch(color=colour, label=f"{name}: {shares[..., flag].mean():.1%}"))
    _draw_picture(panel, picture, shape)
    panel.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def spectra_plot(
    wavelengths: np.ndarray | None,
    spectra: dict[str, list[float]],
    intervals: dict[str, tuple[list[float], list[float]]],
    quantity: str,
    preview: np.ndarray | None,
    shape: tuple[int, int],
    places: list[tuple[int, int]],
) -> Figure:
    """The spectra in their intervals, beside a ``preview`` of a cube of ``shape`` with their ``places``."""
    figure = Figure((7.5 if preview is None else 12, 4.6), layout="constrained")
    panels = figure.subplots(1, 1 if preview is None else 2, squeeze=False).ravel()
    plot = panels[-1]
    lines = list[Line2D]()
    if preview is not None:
        _draw_picture(panels[0], preview, shape)
    for number, ((name, values), (row, column)) in enumerate(zip(spectra.items(), places, strict=True)):
        colour = PLOT_COLOURS[number % len(PLOT_COLOURS)]
        dash = DASHES[number // len(PLOT_COLOURS) % len(DASHES)]
        along = np.arange(1, len(values) + 1) if wavelengths is None else wavelengths
        lines += plot.plot(
            along, values, color=colour, linestyle=dash, marker="." if len(values) < 40 else ""
        )
        if name in intervals:
            plot.fill_between(along, *intervals[name], color=colour, alpha=0.2, linewidth=0, gid="interval")
        if preview is not None:
            panels[0].plot(
                column, row, "o", color=colour, markeredgecolor="white", markersize=9, clip_on=False
            )
    plot.set(xlabel="band" if wavelengths is None else "wavelength (nm)", ylabel=quantity)
    plot.set_ylim(bottom=min(0, plot.dataLim.y0) * 1.05)
    plot.grid(alpha=0.3)
    if len(lines) <= LEGEND_ENTRIES:
        legend = plot.legend(
            lines,
            [name[:40] for name in spectra],
            fontsize=9,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def save(figure: Figure, path: Path, title: str) -> None:
    figure.suptitle(title, parse_math=False)
    figure.savefig(path, dpi=130)
