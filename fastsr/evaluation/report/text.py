"""An evaluation as text: tables for the terminal, and CSV and JSON files."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from itertools import accumulate, zip_longest
from typing import Any

from fastsr.evaluation.metrics import COLUMNS
from fastsr.evaluation.report.tables import Cell, Table, left_out, main_tables
from fastsr.evaluation.results import Evaluation, Result, SceneScore

GAP = "  "


def _spell(cell: Cell, marks: bool) -> str:
    text = "".join(letter if letter.isprintable() else "?" for letter in cell.text)
    return text + ("*" if cell.marked else " " * marks) + (f" [{cell.published}]" if cell.published else "")


def table_text(table: Table) -> str:
    marks = any(cell.marked for row in table.rows for cell in row)
    lines = [[_spell(cell, marks) for cell in row] for row in [list(map(Cell, table.headings)), *table.rows]]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    above, ends = [], accumulate(count for _, count in table.spans)
    for (heading, count), end in zip(table.spans, ends, strict=True):
        room = sum(widths[end - count : end]) + len(GAP) * (count - 1)
        widths[end - count] += max(len(heading) - room, 0)
        above.append(heading.rjust(room))
    body = [GAP.join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]) for first, *rest in lines]
    return "\n".join(line.rstrip() for line in (table.title, GAP.join(above), *body, table.note) if line)


def as_text(evaluation: Evaluation) -> str:
    return "\n\n".join([*map(table_text, main_tables(evaluation)), left_out(evaluation)])


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    from fastsr.io.writers.text import text_cell

    def line(values: Iterable[Any]) -> str:
        cells = (
            text_cell(v) if isinstance(v, str) else "" if v is None or v != v else repr(v) for v in values
        )
        return ",".join(cells) + "\n"

    return "".join([line(rows[0]), *(line(row.values()) for row in rows)])


def _scores(result: Result, scores: Result | SceneScore, *others: str) -> dict[str, Any]:
    row = {"name": result.name, "model": result.model, "method": result.method}
    row |= {name: getattr(scores, name) for name in (*others, *COLUMNS, "seconds")}
    for light, spread in list(scores.spread.items())[1:]:
        row |= zip(
            (f"ciede2000_{light}_{of}" for of in ("mean", "std", "max")), astuple(spread)[1:], strict=True
        )
    return row


def files_of(evaluation: Evaluation) -> dict[str, bytes]:
    results = evaluation.results
    counts = ("scene", "trial", "pixels", "left_out", "floor")
    texts = {
        "results.csv": _csv(
            [_scores(one, one) | {"training_seconds": one.training_seconds} for one in results]
        ),
        "scenes.csv": _csv(
            [_scores(result, scene, *counts) for result in results for scene in result.scenes]
        ),
        "results.json": json.dumps(evaluation.describe()),
    }
    return {name: text.encode(errors="replace") for name, text in texts.items()}
