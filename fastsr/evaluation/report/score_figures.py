"""The figures of an evaluation. Errors of like size share a scale, so that a wild model hides no other."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastsr.evaluation.metrics.intervals import LEVELS
from fastsr.evaluation.metrics.picture import Picture
from fastsr.evaluation.report.blocks import TRUTH, Line, LineStyle, Panel, Pictures, Plots
from fastsr.evaluation.results import EXPOSURES, SAMPLE, Evaluation, Result
from fastsr.training.solvers.problem import MAGNITUDES

LIKE_SIZE = 5
"""What is more than this many times as large as the least gets another scale."""
OWN_SCALE = "on another scale"
NOMINAL = Line("nominal", np.linspace(0.4, 1, 7), np.linspace(0.4, 1, 7), TRUTH)


def _peak(values: Any) -> float:
    return float(np.max(values, initial=0, where=np.isfinite(values)))


def _by_size(sizes: Mapping[Result, float]) -> list[list[Result]]:
    """Groups of like size, from the smallest, each in the order given."""
    if not sizes:
        return []
    limit = LIKE_SIZE * min(sizes.values())
    smallest = [result for result, size in sizes.items() if size <= limit]
    return [smallest, *_by_size({result: size for result, size in sizes.items() if size > limit})]


def _panels(
    evaluation: Evaluation, lines: Mapping[Result, Line], size: Callable[[Any], float]
) -> list[Panel]:
    """One for each model of a cross-validation, or else one for all; and more for lines of another size."""
    panels = []
    for number, group in enumerate(_by_size({result: size(line.y) for result, line in lines.items()})):
        top = 1.06 * max(size(lines[result].y) for result in group)
        for name, family in evaluation.families.items():
            if drawn := [lines[result] for result in family if result in group]:
                panels.append(Panel(", ".join(filter(None, [name, OWN_SCALE if number else ""])), drawn, top))
    return panels


def error_plots(evaluation: Evaluation) -> dict[str, Plots]:
    """Under the names of their files."""
    labels = {result: result.method_label or result.label for result in evaluation.results}
    styles = {label: LineStyle.number(n) for n, label in enumerate(dict.fromkeys(labels.values()))}

    def line(result: Result, x: Any, y: Any) -> Line:
        return Line(labels[result], x, y, styles[labels[result]])

    def panels(measure: str, x: Any) -> list[Panel]:
        lines = {one: line(one, x, y) for one in evaluation.results if (y := getattr(one, measure))}
        return _panels(evaluation, lines, _peak)

    def tuning_line(result: Result) -> Line:
        assert result.tuning is not None
        tried = np.isfinite(result.tuning.curve)
        curve = np.log10(MAGNITUDES[tried]), result.tuning.curve[tried]
        chosen = np.log10(max(result.tuning.gamma, MAGNITUDES[0]))
        # The search may end just past the magnitudes, where curves are flat.
        x = np.union1d(curve[0], chosen)
        return line(result, x, np.interp(x, *curve))._replace(dot=(chosen, float(np.interp(chosen, *curve))))

    tuning_lines = {result: tuning_line(result) for result in evaluation.results if result.tuning}
    covered = {
        one: line(one, LEVELS, found["coverage"]) for one in evaluation.results if (found := one.intervals)
    }
    coverage = _panels(evaluation, covered, lambda _: 1.0)
    plots = {
        "error-by-brightness": Plots(
            "Error by brightness",
            "Each scene's pixels are split into quarters by the norm of their true spectra.",
            panels("by_brightness", range(4)),
            "brightness (percentile)",
            "MRAE",
            ("0-25", "25-50", "50-75", "75-100"),
        ),
        "error-by-wavelength": Plots(
            "Error by wavelength",
            "Each band's relative error, over the values above the floor.",
            panels("by_band", evaluation.wavelengths),
            "wavelength (nm)",
            "MRAE",
        ),
        "error-by-exposure": Plots(
            "Error at half and twice the exposure",
            f"From a seeded sample of at most {SAMPLE:,} pixels of each scene.",
            panels("by_exposure", range(len(EXPOSURES))),
            "relative exposure",
            "MRAE",
            [f"{exposure:g}" for exposure in EXPOSURES],
        ),
        "coverage": Plots(
            "Coverage of the intervals",
            "An honest interval lies on the grey line. Below it, the intervals are too narrow.",
            [panel._replace(lines=[NOMINAL, *panel.lines], top=1.0) for panel in coverage],
            "nominal coverage",
            "real coverage",
        ),
        "validation-by-gamma": Plots(
            "Validation error against gamma",
            _tuning_caption(evaluation),
            _panels(evaluation, tuning_lines, lambda y: 1.5 * y.min()),
            "log10 of gamma",
            "validation MRAE",
        ),
    }
    return {name: one for name, one in plots.items() if one.panels}


def _tuning_caption(evaluation: Evaluation) -> str:
    caption = f"At {evaluation.wavelengths[len(evaluation.wavelengths) // 2]:g} nm"
    if evaluation.groups:
        caption += ", in the first trial"
    caption += ". A dot marks the gamma chosen. Each line spans the gammas that were tried."
    if any(result.method == "ls" for result in evaluation.results):
        caption += " LS has one gamma for all bands, so its curve is their mean."
    if any(result.settings.get("anchors") for result in evaluation.results):
        caption += " A model with anchors shows the mean of their curves, and their median gamma."
    return caption


def _pictures(results: Sequence[Result], scene: str) -> dict[Result, Picture]:
    return {result: picture for result in results if (picture := result.on(scene).picture)}


def error_maps(results: Sequence[Result], scene: str, colours: np.ndarray) -> Iterator[Pictures]:
    """A colour scale ends at the highest 98th percentile of its maps."""
    maps = {result: picture.errors for result, picture in _pictures(results, scene).items()}
    finite = {result: errors[np.isfinite(errors)] for result, errors in maps.items()}
    highs = {result: float(np.percentile(kept, 98)) for result, kept in finite.items() if kept.size}
    for number, group in enumerate(_by_size(highs)):
        panels = [(result.label, maps[result]) for result in group]
        top = float(f"{max(highs[result] for result in group):.2g}") or 1.0
        if number:
            yield Pictures(f"Error maps, {OWN_SCALE}", "", panels, top)
        else:
            caption = "Evenly spaced pixels. Grey ones are masked or below the floor."
            yield Pictures("Error maps", caption, [(scene, colours), *panels], top)


def example_spectra(evaluation: Evaluation, scene: str) -> Plots:
    """A dim, a middling and a bright pixel, with each model's best method."""
    pictures = _pictures(evaluation.leaders, scene)
    first = next(iter(pictures.values()))
    nm = evaluation.wavelengths
    styles = {result: LineStyle.number(number) for number, result in enumerate(pictures)}
    order = np.argsort(np.linalg.norm(first.true_spectra, axis=1))
    panels = []
    for pixel in dict.fromkeys(order[[int(share * len(order)) for share in (0.3, 0.65, 0.95)]]):
        row, column = first.places[pixel]
        place = f"row {row}, column {column}" if first.errors.size else f"sample {row + 1}"
        truth = Line("true spectrum", nm, first.true_spectra[pixel], TRUTH)
        lines = {one: Line(one.label, nm, pictures[one].spectra[pixel], styles[one]) for one in pictures}
        sizes = {result: _peak(np.abs([line.y, truth.y])) for result, line in lines.items()}
        for number, group in enumerate(_by_size(sizes)):
            title = f"{place}, {OWN_SCALE}" if number else place
            panels.append(Panel(title, [truth, *(lines[result] for result in group)]))
    panels.sort(key=lambda panel: OWN_SCALE in panel.title)
    caption = "A dim, a middling and a bright spectrum, chosen blind to their errors. Each has its own scale."
    return Plots(
        "Example spectra",
        caption,
        panels,
        "wavelength (nm)",
        f"{evaluation.quantity or 'value'} (1 is full scale)",
    )
