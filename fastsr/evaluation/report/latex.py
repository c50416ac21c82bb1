"""Tables as LaTeX, which needs no package."""

from fastsr.evaluation.report.blocks import Number, Table

_ESCAPES = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}  # After a row's end, these would be its options.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " ", "\r": " "}
)


def _cell(cell: str | Number) -> str:
    if isinstance(cell, str):
        return cell.translate(_ESCAPES)
    text = cell.text.translate(_ESCAPES)
    published = f" [{cell.published}]" if cell.published else ""
    return (rf"\textbf{{{text}}}" if cell.lowest else text) + published


def as_latex(table: Table) -> str:
    columns = len(table.headings)
    rows = []
    for row in (table.headings, *table.rows):
        cells = list(map(_cell, row))
        if len(cells) < columns:
            cells[-1] = rf"\multicolumn{{{columns - len(cells) + 1}}}{{c}}{{{cells[-1]}}}"
        rows.append(" & ".join(cells) + r" \\")
    alignment = "".join("r" if table.is_numeric(column) else "l" for column in range(columns))
    caption = _cell(f"{table.title}. {table.full_note('Bold')}".strip())
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{alignment}}}"]
    lines += [r"\hline", rows[0], r"\hline", *rows[1:], r"\hline", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
