"""The tables of an evaluation, for the terminal, the page and LaTeX alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fastsr.evaluation.metrics import COLUMNS
from fastsr.evaluation.metrics.intervals import INTERVAL_PIXELS, LEVELS
from fastsr.evaluation.report import published
from fastsr.evaluation.report.blocks import Number, Table
from fastsr.evaluation.results import SAMPLE, Evaluation, Result
from fastsr.evaluation.significance import SIGNIFICANCE, critical_t

TableRows = list[Sequence[str | Number]]

HEADINGS = [metric.heading for metric in COLUMNS.values()]


def duration(seconds: float | None) -> Number:
    if seconds is None or math.isnan(seconds):
        return Number("-")
    for size, unit in ((3600, "h"), (60, "min"), (1, "s")):
        if seconds >= 0.9995 * size:
            return Number(f"{seconds / size:.3g} {unit}")
    return Number(f"{1000 * seconds:.3g} ms")


def _columns(scores: Any) -> list[Number]:
    return [Number.of(getattr(scores, name), metric.decimals) for name, metric in COLUMNS.items()]


def _row_with_lowest(name: str, scores: Sequence[float]) -> list[str | Number]:
    lowest = min(scores) if len(scores) > 1 else None
    return [name, *(Number.of(score, lowest=score == lowest) for score in scores)]


def _conditions(evaluation: Evaluation) -> str:
    if len(evaluation.conditions) > 1:
        return "The conditions differ from model to model."
    return "".join(f"Conditions: {conditions}." for conditions in evaluation.conditions)


def scene_table(result: Result) -> Table:
    """Every metric of one result."""
    rows: list[list] = [[scene.scene, *_columns(scene)] for scene in result.scenes]
    headings = ["scene", *HEADINGS]
    if len(rows) > 1:
        rows.append(["mean", *_columns(result)])
    if any(scene.seen for scene in result.scenes):
        headings.append("seen")
        for row, use in zip(rows, [*(scene.seen for scene in result.scenes), None], strict=False):
            row.append(use or "")
    return Table(
        result.label, headings, rows, f"Conditions: {result.conditions}." if result.conditions else ""
    )


def summary_table(evaluation: Evaluation) -> Table:
    rows: TableRows = [(result.label, *_columns(result)) for result in evaluation.results]
    return Table("Means over the scenes", ("model", *HEADINGS), rows, _conditions(evaluation))


def conditions_table(evaluation: Evaluation) -> Table:
    rows = [(one.label, Number.of(one.mrae), one.conditions or "as given") for one in evaluation.results]
    return Table("Conditions", ("model", "MRAE", "scored with"), rows)


def rivals_table(evaluation: Evaluation) -> Table:
    rows = [
        (
            evaluation[test.rival].label,
            Number.of(evaluation[test.rival].mrae),
            Number.of(test.t, 2),
            Number.of(test.p, 3),
            "yes" if test.p < SIGNIFICANCE else "no",
        )
        for test in evaluation.rivals
    ]
    note = (
        f"Paired by scene, with {evaluation.rivals[0].degrees_of_freedom} degrees of freedom, and two-sided, "
        "since the scores chose the winner. Holm's method allows for the number of rivals in p."
    )
    return Table(
        f"{evaluation.best.label} against its rivals", ("rival", "MRAE", "t", "p", "beaten"), rows, note
    )


def spread_table(evaluation: Evaluation) -> Table:
    """Shen's Table 1."""
    names = list(evaluation.results[0].spread)
    rows = []
    for result in evaluation.results:
        row: list[str | Number] = [result.label]
        for name, spread in result.spread.items():
            row += [
                Number.of(one, 5 if name == "rms" else 2) for one in (spread.mean, spread.std, spread.max)
            ]
        rows.append(row)
    spans = [("spectral RMS" if name == "rms" else f"CIEDE2000, {name}", 3) for name in names]
    title = f"Errors over all {evaluation.results[0].pixels:,} spectra"
    return Table(title, ["model", *("mean", "std", "max") * len(names)], rows, spans=spans)


def light_table(evaluation: Evaluation) -> Table:
    """Lamps down, since a file may hold hundreds."""
    results = [result for result in evaluation.leaders if result.by_light]
    columns = [result.by_light for result in results]
    lamps = dict.fromkeys(lamp for column in columns for lamp in column)
    rows = [_row_with_lowest(lamp, [column.get(lamp, math.nan) for column in columns]) for lamp in lamps]
    note = "Each model is told the white of each lamp."
    return Table("MRAE by light", ["light", *(result.label for result in results)], rows, note)


def interval_table(evaluation: Evaluation) -> Table:
    rows: TableRows = []
    for result in evaluation.results:
        if intervals := result.intervals:
            coverage = [Number(f"{share:.1%}") for share in intervals["coverage"]]
            score = Number.of(intervals["relative_interval_score"][LEVELS.index(0.9)])
            rows.append((result.label, *coverage, score))
        else:
            rows.append((result.label, Number("no intervals")))
    note = (
        f"From a seeded sample of {INTERVAL_PIXELS:,} pixels of each scene. The interval score adds a "
        "penalty for misses to the width, relative to the truth: lower is better."
    )
    headings = ["model", *(f"{level:.0%}" for level in LEVELS), "interval score at 90%"]
    return Table("Coverage of the intervals, by nominal level", headings, rows, note)


def exposure_table(evaluation: Evaluation) -> Table:
    rows: TableRows = [
        (one.label, *map(Number.of, one.by_exposure)) for one in evaluation.results if one.by_exposure
    ]
    note = f"From the same seeded sample of at most {SAMPLE:,} pixels of each scene."
    return Table("MRAE by exposure", ("model", "half", "as scored", "twice"), rows, note)


def _published(measure: str, value: float | None) -> str:
    if measure == "t":
        return "best" if value is None else f"{value:.2f}"
    return (Number.of(value) if measure in COLUMNS else duration(value)).text


def _grid(
    evaluation: Evaluation, title: str, measure: str, cell_of: Callable[[Result], Number], note: str = ""
) -> Table:
    """Models down, and methods across. An outside method's row has one cell."""
    own = [result for result in evaluation.results if result.model]
    methods = {result.method: result.method_label for result in own}
    theirs = published.FIGURES[measure] if published.is_their_experiment(evaluation) else {}
    rows: TableRows = []
    for model, label in {result.model: result.model_label for result in own}.items():
        cells = dict.fromkeys(methods, Number("")) | {r.method: cell_of(r) for r in own if r.model == model}
        for method, value in zip(published.METHODS, theirs.get(str(model), ()), strict=False):
            if method in cells:
                cells[method] = cells[method]._replace(published=_published(measure, value))
        rows.append([label, *cells.values()])
    if measure != "t":
        rows += [(result.label, cell_of(result)) for result in evaluation.results if not result.model]
    if theirs and measure in published.HSCNN_R:
        rows.append(
            ("HSCNN-R, as published", Number("", published=_published(measure, published.HSCNN_R[measure])))
        )
    if theirs:
        note += " The published figures are in brackets."
    return Table(title, ["model", *methods.values()], rows, note.strip())


def _accuracy_grid(evaluation: Evaluation, title: str, measure: str, note: str = "") -> Table:
    """The paper's Table 3."""

    def cell_of(result: Result) -> Number:
        row = [getattr(one, measure) for one in evaluation.results if one.model and one.model == result.model]
        score = getattr(result, measure)
        return Number.of(score, lowest=len(row) > 1 and score == min(row))

    return _grid(evaluation, title, measure, cell_of, note)


def _methods_grid(evaluation: Evaluation) -> Table:
    """The paper's Table 4."""
    scores = {(test.model, test.other): Number.of(test.t, 2) for test in evaluation.comparisons}
    freedom = evaluation.comparisons[0].degrees_of_freedom
    return _grid(
        evaluation,
        "t-score of each model's best method against its others",
        "t",
        lambda result: scores.get((str(result.model), str(result.method)), Number("best")),
        f"Paired by scene, one-sided, {freedom} degrees of freedom: "
        f"a score above {critical_t(freedom):.2f} is significant at {SIGNIFICANCE:.0%}.",
    )


def _time_grids(evaluation: Evaluation) -> Iterator[Table]:
    """The paper's Table 5."""
    title = "Training time for a trial, on one core"
    note = "Work that cells share counts in full for each. A first run's times include compiling."
    yield _grid(evaluation, title, "training_seconds", lambda result: duration(result.training_seconds), note)
    title = "Reconstruction time for a scene, on one core"
    yield _grid(evaluation, title, "seconds", lambda result: duration(result.seconds))


def main_tables(evaluation: Evaluation) -> dict[str, Table]:
    """All but those by scene, under the names of their files."""
    tables = {}
    if evaluation.groups:
        tables["mean-mrae"] = _accuracy_grid(evaluation, "Mean MRAE", "mrae", _conditions(evaluation))
        tables["percentile-mrae"] = _accuracy_grid(evaluation, "99th-percentile MRAE", "mrae_p99")
    elif len(evaluation.results) > 1:
        tables["means"] = summary_table(evaluation)
    if len(evaluation.conditions) > 1:
        tables["conditions"] = conditions_table(evaluation)
    if any(result.by_light for result in evaluation.results):
        tables["lights"] = light_table(evaluation)
    if evaluation.rivals:
        tables["rivals"] = rivals_table(evaluation)
    if any(result.intervals for result in evaluation.results):
        tables["intervals"] = interval_table(evaluation)
    if evaluation.comparisons:
        tables["methods"] = _methods_grid(evaluation)
    if evaluation.groups:
        tables["training-time"], tables["reconstruction-time"] = _time_grids(evaluation)
    if len(evaluation.results[0].spread) > 1:
        tables["colour-differences"] = spread_table(evaluation)
    return tables


def further_tables(evaluation: Evaluation) -> dict[str, Table]:
    """Those that the terminal leaves out."""
    tables = {"means": summary_table(evaluation)} if evaluation.groups else {}
    if evaluation.results[0].by_exposure:
        tables["exposure"] = exposure_table(evaluation)
    return tables


def tables_by_scene(evaluation: Evaluation) -> list[Table]:
    """Every result on every scene. A cross-validation has too many for more than their MRAE."""
    if not evaluation.groups:
        return [scene_table(result) for result in evaluation.results]
    families = evaluation.families
    if all(len(family) == 1 for family in families.values()):
        families = {"": evaluation.results}
    tables = []
    for name, family in families.items():
        by_scene = zip(*(result.scenes for result in family), strict=True)
        rows = [_row_with_lowest(scenes[0].scene, [one.mrae for one in scenes]) for scenes in by_scene]
        headings = [(name and result.method_label) or result.label for result in family]
        tables.append(Table(f"MRAE by scene{', ' if name else ''}{name}", ["scene", *headings], rows))
    return tables
