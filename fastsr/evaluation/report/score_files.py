"""An evaluation as files: its page and, for a cross-validation, CSV, JSON, LaTeX and PDF."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from fastsr.evaluation.metrics import COLUMNS
from fastsr.evaluation.report.blocks import Table
from fastsr.evaluation.report.drawing import as_pdf
from fastsr.evaluation.report.latex import as_latex
from fastsr.evaluation.report.page import render_page
from fastsr.evaluation.report.score_report import Paint, headline, sections_of, title_of
from fastsr.evaluation.results import Evaluation, Result, SceneScore
from fastsr.io.formats.csv import text_cell


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    def line(values: Iterable[Any]) -> str:
        return ",".join(map(_csv_cell, values)) + "\n"

    return line(rows[0]) + "".join(line(row.values()) for row in rows)


def _csv_cell(value: Any) -> str:
    if isinstance(value, str):
        return text_cell(value)
    return "" if value is None or value != value else str(value)


def _csv_row(result: Result, scores: Result | SceneScore, *leading: str) -> dict[str, Any]:
    row = {"name": result.name, "model": result.model, "method": result.method}
    row |= {name: getattr(scores, name) for name in (*leading, *COLUMNS, "seconds")}
    for illuminant, spread in list(scores.spread.items())[1:]:
        row |= {f"ciede2000_{illuminant}_{part}": getattr(spread, part) for part in ("mean", "std", "max")}
    return row


def data_files(evaluation: Evaluation) -> dict[str, bytes]:
    means = [_csv_row(one, one) | {"training_seconds": one.training_seconds} for one in evaluation.results]
    counts = ("scene", "trial", "pixels", "left_out", "floor")
    scenes = [_csv_row(result, scene, *counts) for result in evaluation.results for scene in result.scenes]
    return {
        "results.csv": _csv(means).encode(errors="replace"),
        "scenes.csv": _csv(scenes).encode(errors="replace"),
        "results.json": json.dumps(evaluation.describe()).encode(),
    }


def report_files(evaluation: Evaluation, paint: Paint, call: Sequence[str]) -> dict[str, bytes]:
    """``report.html`` and, for a cross-validation, each table and figure on its own."""
    sections, named = sections_of(evaluation, paint)
    files = {}
    for name, block in named.items() if evaluation.groups else ():
        if isinstance(block, Table):
            files[f"latex/{name}.tex"] = "\n".join(map(as_latex, block.narrowed())).encode(errors="replace")
        else:
            files[f"latex/{name}.pdf"] = as_pdf(block)
    return files | {"report.html": render_page(title_of(evaluation), headline(evaluation), sections, call)}
