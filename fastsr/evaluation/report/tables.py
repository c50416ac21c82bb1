"""The tables of an evaluation, for the terminal and the page alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from fastsr.evaluation.metrics import COLUMNS
from fastsr.evaluation.report import published
from fastsr.evaluation.results import SAMPLE, Evaluation, Result
from fastsr.training.settings import METHODS, MODELS

HEADINGS = [metric.heading for metric in COLUMNS.values()]
SIGNIFICANCE = 0.05


class Cell(NamedTuple):
    text: str
    marked: bool = False
    published: str = ""


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: list[list[Cell]]
    """Each starts with its name. The last cell of a short row stands for all the columns left."""
    note: str = ""
    spans: Sequence[tuple[str, int]] = ()
    """Headings above the headings, each with the number of its columns."""


def number(value: float | None, decimals: int = 4) -> str:
    if value is None or math.isnan(value):
        return "-"
    return (
        f"{value:.{decimals}f}" if value == 0 or 10.0**-decimals * 10 <= abs(value) < 1e4 else f"{value:.2e}"
    )


def duration(seconds: float | None) -> str:
    if seconds is None or math.isnan(seconds):
        return "-"
    for size, unit in ((3600, "h"), (60, "min"), (1, "s")):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{1000 * seconds:.3g} ms"


def _measures(scores: Any) -> list[Cell]:
    return [Cell(number(getattr(scores, name), metric.decimals)) for name, metric in COLUMNS.items()]


def left_out(evaluation: Evaluation) -> str:
    scenes = evaluation.results[0].scenes
    values, dark = sum(scene.left_out for scene in scenes), sum(scene.dark_pixels for scene in scenes)
    if not values:
        return "No value is at or below the floor."
    share = values / sum(scene.pixels for scene in scenes) / len(evaluation.wavelengths)
    whole = f", {dark:,} whole pixels among them" if dark else ""
    return f"MRAE leaves out {values:,} values ({share:.2%}) at or below the floor{whole}."


def scene_table(result: Result) -> Table:
    rows = [[Cell(scene.scene), *_measures(scene), Cell(scene.seen or "")] for scene in result.scenes]
    if len(rows) > 1:
        rows.append([Cell("mean"), *_measures(result), Cell("")])
    width = 6 if any(scene.seen for scene in result.scenes) else 5
    return Table(result.name, ("scene", *HEADINGS, "seen")[:width], [row[:width] for row in rows])


def summary_table(evaluation: Evaluation) -> Table:
    rows = [[Cell(result.name), *_measures(result)] for result in evaluation.results]
    return Table("Means over the scenes", ("model", *HEADINGS), rows)


def spread_table(evaluation: Evaluation) -> Table:
    """Shen's Table 1."""
    lights = list(evaluation.results[0].spread)[1:]
    rows = [
        [Cell(result.name)]
        + [
            Cell(f"{value:.2f}" if name in lights and value < 1e4 else number(value, 5))
            for name, spread in result.spread.items()
            for value in (spread.mean, spread.std, spread.max)
        ]
        for result in evaluation.results
    ]
    spans = [("", 1), ("spectral RMS", 3), *((f"CIEDE2000, {light}", 3) for light in lights)]
    title = f"Errors over all {evaluation.results[0].spread['rms'].count:,} spectra"
    return Table(title, ["model", *("mean", "std", "max") * (1 + len(lights))], rows, spans=spans)


def _published(measure: str, value: float | None) -> str:
    if measure == "t":
        return "best" if value is None else number(value, 2)
    return number(value) if measure in COLUMNS else duration(value)


def _grid(
    evaluation: Evaluation, title: str, measure: str, cell: Callable[[Result], Cell], note: str = ""
) -> Table:
    """Models down, and methods across. A row of predictions has one cell."""
    cells = {(result.model, result.method): result for result in evaluation.results if result.model}
    models, methods = (list(dict.fromkeys(str(key[i]) for key in cells)) for i in (0, 1))
    theirs = published.FIGURES[measure] if published.is_their_experiment(evaluation) else {}
    spell, rows = partial(_published, measure), []
    for model in models:
        figures = dict(zip(published.METHODS, map(spell, theirs.get(model, ())), strict=False))
        row = [cell(cells[model, method]) if (model, method) in cells else Cell("") for method in methods]
        row = [
            one._replace(published=figures.get(method, "")) for one, method in zip(row, methods, strict=True)
        ]
        rows.append([Cell(MODELS[model].label), *row])
    if measure in COLUMNS:
        rows += [[Cell(one.name), cell(one)] for one in evaluation.results if not one.model]
    if theirs and measure in published.HSCNN_R:
        rows.append([Cell("HSCNN-R"), Cell("", published=spell(published.HSCNN_R[measure]))])
    note += " The published figures are in brackets." if theirs else ""
    return Table(title, ["model", *(METHODS[method].label for method in methods)], rows, note.strip())


def accuracy_tables(evaluation: Evaluation) -> Iterator[Table]:
    """The paper's Table 3."""
    for measure, title in (("mrae", "Mean MRAE"), ("mrae_p99", "99th-percentile MRAE")):

        def cell(result: Result, measure: str = measure) -> Cell:
            rivals = [getattr(one, measure) for one in evaluation.results if one.model == result.model]
            best = bool(result.model) and len(rivals) > 1 and getattr(result, measure) == min(rivals)
            return Cell(number(getattr(result, measure)), best)

        yield _grid(evaluation, title, measure, cell, "* The model's best method.")


def significance_table(evaluation: Evaluation) -> Table:
    """The paper's Table 4."""
    tests = {(test.model, test.other): test for test in evaluation.comparisons}

    def cell(result: Result) -> Cell:
        test = tests.get((str(result.model), str(result.method)))
        if test is None:
            return Cell("best")
        return Cell(f"{test.t:.2f}" if math.isfinite(test.t) else "-", test.p < SIGNIFICANCE)

    freedom = evaluation.comparisons[0].degrees_of_freedom
    note = f"* Significant at {SIGNIFICANCE:.0%}: paired by scene, one-sided, {freedom} degrees of freedom."
    return _grid(evaluation, "t-score of each model's best method against its others", "t", cell, note)


def time_tables(evaluation: Evaluation) -> Iterator[Table]:
    """The paper's Table 5."""
    note = "Work that cells share counts in full for each. A first run's times include compiling."
    yield _grid(
        evaluation,
        "Training time for a trial, on one core",
        "training_seconds",
        lambda result: Cell(duration(result.training_seconds)),
        note,
    )
    title = "Reconstruction time for a scene, on one core"
    yield _grid(evaluation, title, "seconds", lambda result: Cell(duration(result.seconds)))


def exposure_table(evaluation: Evaluation) -> Table:
    results = [result for result in evaluation.results if result.scenes[0].by_exposure]
    rows = [[Cell(one.name), *(Cell(number(value)) for value in one.by_exposure or ())] for one in results]
    note = f"From the same seeded sample of at most {SAMPLE:,} pixels of each scene."
    return Table("MRAE by exposure", ("model", "half", "as scored", "twice"), rows, note)


def main_tables(evaluation: Evaluation) -> list[Table]:
    """Those that the terminal shows."""
    if evaluation.groups:
        tables = list(accuracy_tables(evaluation))
        tables += [significance_table(evaluation)] if evaluation.comparisons else []
        tables += time_tables(evaluation)
    else:
        tables = [scene_table(result) for result in evaluation.results]
        tables += [summary_table(evaluation)] if len(tables) > 1 and len(tables[0].rows) > 1 else []
    return tables + ([spread_table(evaluation)] if len(evaluation.results[0].spread) > 1 else [])
