"""The demo's picture: a scene, its error map, and a few of its spectra."""

from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fastsr.evaluation.metrics.picture import Picture
from fastsr.evaluation.report.blocks import TRUTH
from fastsr.evaluation.report.drawing import ERROR_COLOURS
from fastsr.io.outputs import written_aside
from fastsr.optics.srgb import PLOT_COLOURS

SPECTRA = 4


def _varied(spectra: np.ndarray) -> list[int]:
    """The brightest, then each time the one that lies furthest from any multiple of those chosen."""
    lengths = np.linalg.norm(spectra, axis=1)
    chosen = [int(lengths.argmax())]
    while len(chosen) < SPECTRA:
        along = spectra @ spectra[chosen].T / lengths[chosen]
        chosen.append(int((lengths**2 - along.max(axis=1) ** 2).argmax()))
    return chosen


@style.context("default")
def draw_demo(picture: Picture, colours: np.ndarray, wavelengths: np.ndarray, path: Path) -> None:
    figure = Figure((11, 2.9), layout="constrained")
    scene, plot, errors = figure.subplots(1, 3, gridspec_kw={"wspace": 0.06})
    scene.imshow(colours)
    for colour, pixel in zip(PLOT_COLOURS, _varied(picture.true_spectra), strict=False):
        scene.plot(*picture.places[pixel][::-1], "o", color=colour, mec="white", mew=1.5, ms=9, clip_on=False)
        plot.plot(wavelengths, picture.true_spectra[pixel], color=colour, linewidth=5, alpha=0.3)
        plot.plot(wavelengths, picture.spectra[pixel], color=colour, linewidth=1.4)
    keys = [Line2D([], [], color=TRUTH.colour, linewidth=5), Line2D([], [], color="black", linewidth=1.4)]
    plot.legend(keys, ["true", "reconstructed"], frameon=False, ncols=2, loc="upper left")
    plot.set(
        title="Spectra from three channels", xlabel="wavelength (nm)", ylabel="radiance (1 is full scale)"
    )
    plot.set_ylim(0, 1.2 * plot.get_ylim()[1])
    plot.spines[["top", "right"]].set_visible(False)
    image = errors.imshow(
        100 * picture.errors, ERROR_COLOURS, vmin=0, vmax=100 * np.nanpercentile(picture.errors, 99)
    )
    figure.colorbar(image, label="MRAE (%)", extend="max", shrink=0.85)
    for axes, title in ((scene, "A synthetic scene, held out"), (errors, "Error of each pixel")):
        axes.set_title(title)
        axes.set_axis_off()
    with written_aside(path) as aside:
        figure.savefig(aside, dpi=130)
