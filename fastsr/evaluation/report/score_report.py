"""An evaluation in words: as text for the terminal, and as the sections of its page."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from fastsr.evaluation.report import published, score_figures, score_tables
from fastsr.evaluation.report.blocks import Pictures, Plots, Section, Table
from fastsr.evaluation.report.terminal import as_text
from fastsr.evaluation.results import Evaluation
from fastsr.evaluation.significance import SIGNIFICANCE
from fastsr.models.kinds import MODELS
from fastsr.optics.wavelengths import describe_wavelengths
from fastsr.training.settings import METHODS

Paint = Callable[[np.ndarray], np.ndarray]
"""From a cube to its 8-bit colours."""

MEANINGS = {
    "LR": "linear regression",
    "RPR": "root-polynomial regression",
    "A+": "a linear map for each anchor in colour",
    "RBFN": "a network of radial basis functions",
    "PR": "polynomial regression",
    "A++": "a linear map for each anchor in a first estimate of the spectrum",
    "Lattice": "a table over colour, interpolated",
    "HSCNN-R": "a convolutional network",
    "LS": "least squares",
    "LS-pc": "least squares, tuned for each band",
    "RELS": "relative error least squares",
    "RELAD": "relative error least absolute deviation",
    "PLS": "partial least squares",
}


def headline(evaluation: Evaluation) -> str:
    """Who wins, and whether that could be chance."""
    best = evaluation.best
    if len(evaluation.results) == 1:
        return f"{best.label} has a mean MRAE of {best.mrae:.4f}."
    if len(evaluation.conditions) > 1:
        return "These models were scored under different conditions, so their scores name no winner."
    lowest = f"{best.label} has the lowest mean MRAE, {best.mrae:.4f}"
    if not evaluation.rivals:
        return f"{lowest}, but one scene is too few to test that."
    close = [test for test in evaluation.rivals if not test.p < SIGNIFICANCE]
    if close:
        names = ", ".join(f"{evaluation[test.rival].label} (p = {test.p:.2g})" for test in close)
        return f"{lowest}, but is not significantly better than {names}."
    names = ", ".join(evaluation[test.rival].label for test in evaluation.rivals)
    return f"{lowest}, and is significantly better than {names} (p < {SIGNIFICANCE})."


def _left_out(evaluation: Evaluation) -> str:
    result = evaluation.results[0]
    if not result.left_out:
        return "No value is at or below the floor."
    share = result.left_out / result.pixels / len(evaluation.wavelengths)
    whole = f", {result.dark_pixels:,} whole pixels among them" if result.dark_pixels else ""
    return f"MRAE leaves out {result.left_out:,} values ({share:.2%}) at or below the floor{whole}."


def summary_text(evaluation: Evaluation) -> str:
    tables = [] if evaluation.groups else score_tables.tables_by_scene(evaluation)
    tables += score_tables.main_tables(evaluation).values()
    verdict = [headline(evaluation)] if len(evaluation.results) > 1 else []
    return "\n\n".join([*map(as_text, tables), _left_out(evaluation), *verdict])


def title_of(evaluation: Evaluation) -> str:
    kind = "Cross-validation" if evaluation.groups else "Evaluation"
    return f"{kind} on {Path(evaluation.settings['store']).name}"


def _kinds(evaluation: Evaluation) -> dict[str, tuple[str, str]]:
    """The labels of each result's model and method."""
    return {
        result.name: (MODELS[result.settings["model"]].label, METHODS[result.settings["method"]].label)
        for result in evaluation.results
        if result.settings
    }


def _introduction(evaluation: Evaluation) -> list[str]:
    paragraphs = [
        f"Scenes: {len(evaluation.best.scenes)}. Bands: {describe_wavelengths(evaluation.wavelengths)}. "
        "MRAE is the mean relative absolute error. Each scene gives its mean over all the values, and the "
        f"99th percentile of its pixels' own means; those are averaged over the scenes. "
        + _left_out(evaluation)
    ]
    labels = dict.fromkeys(label for pair in zip(*_kinds(evaluation).values(), strict=True) for label in pair)
    if meanings := [f"{label}: {MEANINGS[label]}." for label in labels if label in MEANINGS]:
        paragraphs.append(" ".join(meanings))
    if evaluation.groups:
        paragraphs.append(
            "Each scene is tested in one of four trials, by models neither trained nor tuned on it."
        )
    if any(len(result.by_light) > 1 for result in evaluation.results):
        paragraphs.append("Scores are means over the lamps. Maps and spectra are under the first lamp.")
    if evaluation.settings["predictions"]:
        paragraphs.append(
            "Predictions are scored as they were given: how they were trained is not known here."
        )
    if published.is_their_experiment(evaluation):
        paragraphs.append(published.ABOUT + ("" if evaluation.settings["paper"] else published.OTHER_RECIPE))
    if any(scene.seen for result in evaluation.results for scene in result.scenes):
        paragraphs.append(
            "Some of these scenes were seen in training, as the tables mark. That flatters a model."
        )
    return paragraphs


def _set_up(evaluation: Evaluation) -> list[Table]:
    rows = []
    for name, (model, method) in _kinds(evaluation).items():
        settings = evaluation[name].settings
        options = [f"{k}={v}" for k, v in settings.items() if v is not None and k not in ("model", "method")]
        rows.append((evaluation[name].label, f"{model} by {method}, with {', '.join(options)}"))
    rows += evaluation.settings.get("others", {}).items()
    tables = [Table("Each model's settings", ("model", "settings"), rows)] if rows else []
    if evaluation.groups:
        groups = [(letter, ", ".join(group)) for letter, group in zip("ABCD", evaluation.groups, strict=True)]
        note = (
            "Trials 1 and 2 train on A and B; 1 tunes on C and tests on D, and 2 the reverse. "
            "Trials 3 and 4 train on C and D; 3 tunes on A and tests on B, and 4 the reverse."
        )
        tables.append(Table("The groups", ("group", "scenes"), groups, note))
    return tables


def scene_figures(evaluation: Evaluation, role: str, paint: Paint) -> dict[str, Plots | Pictures]:
    """The example, or else the median scene, has a map for every method; the others, each model's best."""
    scene = evaluation.pictured[role]
    in_full = evaluation.pictured.get("example") or evaluation.pictured.get("median", scene)
    picture = evaluation.best.on(scene).picture
    assert picture is not None
    figures: dict[str, Plots | Pictures] = {}
    if picture.errors.size:
        results = evaluation.results if scene == in_full else evaluation.leaders
        for number, maps in enumerate(score_figures.error_maps(results, scene, paint(picture.truth)), 1):
            figures["maps" if number == 1 else f"maps-{number}"] = maps
    if len(picture.places):
        figures["spectra"] = score_figures.example_spectra(evaluation, scene)
    return figures


def sections_of(
    evaluation: Evaluation, paint: Paint
) -> tuple[list[Section], dict[str, Table | Plots | Pictures]]:
    """The page's sections, and those of their blocks that a paper may want, under their files' names."""
    tables = score_tables.main_tables(evaluation) | score_tables.further_tables(evaluation)
    plots = score_figures.error_plots(evaluation)
    named: dict[str, Table | Plots | Pictures] = {**tables, **plots}
    by_scene = score_tables.tables_by_scene(evaluation)
    first = by_scene if len(evaluation.results) == 1 and not evaluation.groups else []
    sections = [
        Section("", _introduction(evaluation)),
        Section("Scores", [*first, *tables.values()]),
        Section("Where the errors lie", list(plots.values())),
    ]
    whose = f" for {evaluation.best.label}" if len(evaluation.results) > 1 else ""
    for role, scene in evaluation.pictured.items():
        figures = scene_figures(evaluation, role, paint)
        named |= {f"{role}-scene-{name}": figure for name, figure in figures.items()}
        sections.append(
            Section(f"The {role} scene{whose * (role != 'example')}: {scene}", [*figures.values()])
        )
    sections += [
        Section("Every scene", [] if first else by_scene),
        Section("The set-up", _set_up(evaluation)),
    ]
    return sections, named
