"""The report's figures. Each is a set of small panels on one scale, which wrap to fit any screen."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastsr.evaluation.metrics.picture import Picture
from fastsr.evaluation.report import plots
from fastsr.evaluation.report.plots import Line, Style
from fastsr.evaluation.results import EXPOSURES, SAMPLE, Evaluation, Result
from fastsr.training.settings import METHODS, MODELS
from fastsr.training.solvers.problem import MAGNITUDES

Paint = Callable[[np.ndarray], np.ndarray]
"""From a cube to its 8-bit colours."""
Panels = list[tuple[str, str]]
"""A title and a data URL for each."""

TALLEST = 3
"""An axis of errors ends by this many times the median line's peak, so that a wild model hides no other."""


class Entry(NamedTuple):
    label: str
    style: Style
    result: Result


@dataclass
class Plots:
    title: str
    caption: str
    legend: dict[str, Style]
    panels: Panels


class Mapped(NamedTuple):
    scene: str
    preview: str
    rows: list[Panels]


class Maps(NamedTuple):
    bar: str
    scenes: list[Mapped]


def arrange(evaluation: Evaluation) -> dict[str, list[Entry]]:
    """A panel for each model of a cross-validation, with a line for each method; else one panel for all."""
    panels, styles = defaultdict(list), dict[str, Style]()
    for result in evaluation.results:
        panel, label = "Predictions" if evaluation.groups else "", result.name
        if evaluation.groups and result.model and result.method:
            panel, label = MODELS[result.model].label, METHODS[result.method].label
        panels[panel].append(Entry(label, styles.setdefault(label, Style.number(len(styles))), result))
    return panels


def _title(panel: str, entry: Entry) -> str:
    return f"{panel} {entry.label}" if panel and entry.result.model else entry.label


def _top(lines: Sequence[Any]) -> float:
    peaks = [np.max(line, initial=0, where=np.isfinite(line)) for line in lines]
    return float(1.06 * min(max(peaks), TALLEST * np.median(peaks))) or 1.0


def _plots(
    panels: dict[str, list[Entry]],
    title: str,
    caption: str,
    line: Callable[[Entry], Line | None],
    **axes: Any,
) -> Iterator[Plots]:
    drawn = {name: {e.label: one for e in entries if (one := line(e))} for name, entries in panels.items()}
    if lines := [one for panel in drawn.values() for one in panel.values()]:
        axes = {"ylabel": "MRAE", "ylim": (0, _top([one.y for one in lines]))} | axes
        if any(np.nanmax(one.y, initial=0) > axes["ylim"][1] for one in lines):
            caption += " Some lines run off the top, so that the others can be told apart."
        legend = {label: one.style for panel in drawn.values() for label, one in panel.items()}
        images = [(name, plots.plot(list(panel.values()), **axes)) for name, panel in drawn.items() if panel]
        yield Plots(title, caption, legend, images)


def _tuning(entry: Entry) -> Line | None:
    if (tuning := entry.result.tuning) is None:
        return None
    tried = np.isfinite(tuning.curve)
    x, y = np.log10(MAGNITUDES[tried]), tuning.curve[tried]
    chosen = np.log10(max(tuning.gamma, MAGNITUDES[0]))
    along = np.union1d(x, chosen)  # The fine search may end just past the magnitudes, where curves are flat.
    return Line(along, np.interp(along, x, y), entry.style, (chosen, float(np.interp(chosen, x, y))))


def error_plots(evaluation: Evaluation) -> Iterator[Plots]:
    panels = arrange(evaluation)

    def means(measure: str, x: Any) -> Callable[[Entry], Line | None]:
        return lambda e: (
            Line(x, getattr(e.result, measure), e.style) if getattr(e.result.scenes[0], measure) else None
        )

    yield from _plots(
        panels,
        "Error by brightness",
        "Each scene's pixels are split into quarters by the norm of their true spectra.",
        means("by_brightness", range(4)),
        ticks=("0-25", "25-50", "50-75", "75-100"),
        xlabel="brightness (percentile)",
    )
    yield from _plots(
        panels,
        "Error by wavelength",
        "Each band's relative error, over the values above the floor.",
        means("by_band", evaluation.wavelengths),
        xlabel="wavelength (nm)",
    )
    yield from _plots(
        panels,
        "Error at half and twice the exposure",
        f"From a seeded sample of at most {SAMPLE:,} pixels of each scene. "
        "The table of MRAE by exposure has the figures.",
        means("by_exposure", range(len(EXPOSURES))),
        ticks=[f"{exposure:g}" for exposure in EXPOSURES],
        xlabel="relative exposure",
    )
    if tunings := [result.tuning for result in evaluation.results if result.tuning]:
        least = [np.nanmin(one.curve) for one in tunings]
        where = f"At {tunings[0].wavelength:g} nm" + (", in the first trial" if evaluation.groups else "")
        caption = f"{where}. A dot marks the gamma chosen. Each line spans the gammas that were tried."
        if any(result.method == "ls" for result in evaluation.results):
            caption += " LS has one gamma for all bands, so its curve is their mean."
        if any(result.settings.get("anchors") for result in evaluation.results):
            caption += " A model with anchors shows the mean of their curves, and their median gamma."
        yield from _plots(
            panels,
            "Validation error against gamma",
            caption,
            _tuning,
            xlabel="log10 of gamma",
            ylabel="validation MRAE",
            ylim=(0, 1.5 * _top(least)),
        )


class Pictured(NamedTuple):
    number: int
    """The scene's place in every result."""
    scene: str
    picture: Picture
    """The first result's."""


def _pictures(evaluation: Evaluation) -> list[Pictured]:
    scenes = enumerate(evaluation.results[0].scenes)
    return [Pictured(number, scene.scene, scene.picture) for number, scene in scenes if scene.picture]


def _picture(entry: Entry, number: int) -> Picture:
    picture = entry.result.scenes[number].picture
    assert picture is not None
    return picture


def error_maps(evaluation: Evaluation, paint: Paint) -> Maps | None:
    """All on one colour scale, which ends at the median model's 98th percentile in its worst scene."""
    panels = arrange(evaluation)
    shown = [one for one in _pictures(evaluation) if np.isfinite(one.picture.errors).any()]
    if not shown:
        return None

    def high(entry: Entry) -> float:
        maps = (_picture(entry, one.number).errors for one in shown)
        return max((np.percentile(kept, 98) for m in maps if (kept := m[np.isfinite(m)]).size), default=0)

    top = float(f"{np.median([high(entry) for row in panels.values() for entry in row]):.2g}") or 1.0

    def rows(number: int) -> list[Panels]:
        return [
            [(_title(name, e), plots.error_map(_picture(e, number).errors, top)) for e in entries]
            for name, entries in panels.items()
        ]

    scenes = [Mapped(scene, plots.picture(paint(first.truth)), rows(n)) for n, scene, first in shown]
    return Maps(plots.colour_bar(top), scenes)


def example_spectra(evaluation: Evaluation) -> Iterator[Plots]:
    """A dim, a middling and a bright pixel of the first pictured scene, with each model's best method."""
    entries = [entry for row in arrange(evaluation).values() for entry in row]
    if evaluation.groups:
        best = {name: min(row, key=lambda e: e.result.mrae) for name, row in arrange(evaluation).items()}
        entries = [
            Entry(_title(name, one), Style.number(i), one.result)
            for i, (name, one) in enumerate(best.items())
        ]
    for number, scene, first in [one for one in _pictures(evaluation) if len(one.picture.places)][:1]:
        order, panels, nm = np.argsort(np.linalg.norm(first.true_spectra, axis=1)), [], evaluation.wavelengths
        for pixel in dict.fromkeys(order[[int(share * len(order)) for share in (0.3, 0.65, 0.95)]]):
            lines = [Line(nm, first.true_spectra[pixel], plots.TRUTH)]
            lines += [Line(nm, _picture(entry, number).spectra[pixel], entry.style) for entry in entries]
            row, column = first.places[pixel]
            title = f"row {row}, column {column}" if first.errors.size else f"sample {row + 1}"
            ylabel = f"{evaluation.quantity or 'value'} (1 is full scale)"
            panels.append((title, plots.plot(lines, xlabel="wavelength (nm)", ylabel=ylabel)))
        caption = f"A dim, a middling and a bright spectrum of {scene}, chosen blind to their errors."
        legend = {"true spectrum": plots.TRUTH} | {entry.label: entry.style for entry in entries}
        yield Plots("Example spectra", caption + " Each has its own scale.", legend, panels)
