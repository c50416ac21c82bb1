"""Tables as text for a terminal."""

from itertools import zip_longest

from fastsr.evaluation.report.blocks import Number, Table

GAP = "  "


def _spell(cell: str | Number, padding: str) -> str:
    if isinstance(cell, str):
        return "".join(letter if letter.isprintable() else "?" for letter in cell)
    return cell.text + ("*" if cell.lowest else padding) + (f" [{cell.published}]" if cell.published else "")


def as_text(table: Table) -> str:
    has_stars = any(isinstance(cell, Number) and cell.lowest for row in table.rows for cell in row)
    padding = " " * has_stars
    lines = [[_spell(heading, "") + padding for heading in table.headings]]
    lines += [[_spell(cell, padding) for cell in row] for row in table.rows]
    widths = [max(map(len, column)) for column in zip_longest(*lines, fillvalue="")]
    above = [" " * widths[0]]
    first = 1
    for heading, count in table.spans:
        room = sum(widths[first : first + count]) + len(GAP) * (count - 1)
        widths[first] += max(len(heading) - room, 0)
        above.append(heading.rjust(room))
        first += count
    numeric = list(map(table.is_numeric, range(len(widths))))
    body = []
    for line in lines:
        cells = zip(line, widths, numeric, strict=False)
        body.append(
            GAP.join(text.rjust(width) if right else text.ljust(width) for text, width, right in cells)
        )
    note = table.full_note("A star")
    return "\n".join(line.rstrip() for line in (table.title, GAP.join(above), *body, note) if line.strip())
