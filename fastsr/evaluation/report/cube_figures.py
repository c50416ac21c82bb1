"""The figures of ``fastsr show``. They use no window system, and names in them are never read as TeX."""

import math
from pathlib import Path

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which colour-blind readers can tell apart."""
DASHES = ("-", "--", ":")
LEGEND_ENTRIES = len(COLOURS) * len(DASHES)


def band_sheet(planes: np.ndarray, titles: list[str], white: float) -> Figure:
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
    figure.colorbar(image, ax=list(panels), extend="max", aspect=15 + 5 * down, pad=0.015).ax.set_gid(
        "values"
    )
    return figure


def spectra_plot(
    wavelengths: np.ndarray | None,
    spectra: dict[str, list[float]],
    preview: np.ndarray | None,
    shape: tuple[int, int],
    places: list[tuple[int, int]],
) -> Figure:
    """The spectra, beside a ``preview`` of a cube of ``shape`` on which their ``places`` are marked."""
    figure = Figure((7.5 if preview is None else 12, 4.6), layout="constrained")
    panels = figure.subplots(1, 1 if preview is None else 2, squeeze=False).ravel()
    plot, lines = panels[-1], list[Line2D]()
    if preview is not None:
        panels[0].imshow(preview, extent=(-0.5, shape[1] - 0.5, shape[0] - 0.5, -0.5))
        panels[0].set(xlabel="column", ylabel="row")
    for number, (values, (row, column)) in enumerate(zip(spectra.values(), places, strict=True)):
        colour, dash = COLOURS[number % len(COLOURS)], DASHES[number // len(COLOURS) % len(DASHES)]
        along = np.arange(1, len(values) + 1) if wavelengths is None else wavelengths
        lines += plot.plot(
            along, values, color=colour, linestyle=dash, marker="." if len(values) < 40 else ""
        )
        if preview is not None:
            panels[0].plot(
                column, row, "o", color=colour, markeredgecolor="white", markersize=9, clip_on=False
            )
    plot.set(xlabel="band" if wavelengths is None else "wavelength (nm)", gid="values")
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


def save(figure: Figure, path: Path, title: str, quantity: str) -> None:
    figure.suptitle(title, parse_math=False)
    next(axes for axes in figure.axes if axes.get_gid() == "values").set_ylabel(quantity)
    figure.savefig(path, dpi=130)
