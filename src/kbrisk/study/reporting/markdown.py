"""Grids as Markdown. Whatever a cell holds stays text."""

import re

from kbrisk.study.reporting.grids import Cell, Grid, Number


def _escape(text: str) -> str:
    """Escape only what Markdown would take for markup, so that the source stays readable."""
    text = re.sub(r"([\\`*\[\]|$~]|<(?![ =])|&(?=#?\w+;)|(?<!\w)_|_(?!\w))", r"\\\1", text)
    return " ".join(text.split())


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return _escape(cell) or "-"
    text = f"**{cell.text}**" if cell.bold else cell.text
    return f"{text} {cell.aside}".rstrip() + r"\*" * cell.starred


def _pipe_table(grid: Grid) -> str:
    rows = [list(map(_escape, grid.header))]
    for section in grid.sections:
        if section.title:
            rows.append([f"*{_escape(section.title)}*", *[""] * (len(grid.header) - 1)])
        rows += [list(map(_cell, row)) for row in section.rows]
    columns = []
    for cells, numeric in zip(zip(*rows, strict=True), grid.numeric(), strict=True):
        width = max(3, *map(len, cells))
        heading, *body = (cell.rjust(width) if numeric else cell.ljust(width) for cell in cells)
        columns.append([heading, (":" * numeric).rjust(width, "-"), *body])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def markdown(title: str, grids: list[Grid], note: str) -> str:
    """A title, the grids as aligned pipe tables, and a note."""
    parts = [f"**{_escape(title)}**", *map(_pipe_table, grids), _escape(note)]
    return "\n\n".join(parts).rstrip() + "\n"
