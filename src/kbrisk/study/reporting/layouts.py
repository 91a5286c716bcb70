"""Typesetting a CSV file in its layout: a function from its rows to grids and a note."""

import csv
import re
from collections.abc import Collection
from pathlib import Path

from kbrisk.io.csv_output import from_text
from kbrisk.study.reporting import (
    adaptation_layouts,
    audit_layouts,
    claim_layouts,
    linker_layouts,
    risk_layouts,
)
from kbrisk.study.reporting import latex as latex_format
from kbrisk.study.reporting import markdown as markdown_format
from kbrisk.study.reporting.names import NAMES
from kbrisk.study.reporting.tidy import Format, Layout, Row, TidyTable, number

_LAYOUTS = (
    risk_layouts.LAYOUTS
    | claim_layouts.LAYOUTS
    | linker_layouts.LAYOUTS
    | audit_layouts.LAYOUTS
    | adaptation_layouts.LAYOUTS
)


def plain(table: TidyTable) -> Layout:
    """Every column as it stands, for a table with no layout of its own."""

    def form(column: str) -> Format:
        values = [row[column] for row in table.rows if row[column]]
        if all(re.fullmatch(r"0|-?[1-9]\d{0,14}", value) for value in values):
            return number(column, ".0f")
        if all(re.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?(e[-+]\d+)?", v) for v in values):
            tiny = any(0 < abs(float(value)) < 1e-4 for value in values)
            return number(column, ".4g" if tiny else ".4f")
        return table.named(column)

    shown = [column for column in table.rows[0] if column != "study"]
    return [table.listing({c.replace("_", " ").capitalize(): form(c) for c in shown})], ""


def read_table(path: Path) -> list[Row]:
    """The rows of one of our CSV files, as text."""
    with path.open(encoding="utf-8", newline="") as file:
        return [{k: from_text(v) for k, v in row.items()} for row in csv.DictReader(file)]


def typeset(
    table: Path,
    name: str,
    caption: str,
    study: str,
    labels: dict[str, str],
    markdown: Path,
    latex: Path,
    without: Collection[str] = (),
) -> None:
    """Write the CSV file `table` as Markdown and LaTeX, in the layout of its `name`.

    `labels` gives the printed names of methods and data sets. `without` names the methods that
    only the table's extended form shows. They stay if no other method has a result.
    """
    rows = read_table(table)
    kept = [row for row in rows if row.get("method") not in without]
    shortened = len(kept) < len(rows) and any(r.get("auroc") or r.get("p_value") for r in kept)
    tidy = TidyTable(kept if shortened else rows, NAMES | labels)
    layout = _LAYOUTS.get(name.rpartition("/")[2], plain)
    grids, note = layout(tidy) if tidy.rows else ([], "The study has no data for this table.")
    if any(grid.has_bold() for grid in grids):
        alike = " with the same labels" if tidy.rows[0].get("labels") else ""
        note = f"Bold is the best of our runs{alike} in each column. {note}"
    title = f"{caption} Study: {study}."
    more = f" More methods are in {name}_extended.md." if shortened else ""
    markdown.write_text(markdown_format.markdown(title, grids, note + more), encoding="utf-8")
    # A paper has no use for the study's name, but the demo must not pass for a result.
    floats = latex_format.latex(title if study == "demo" else caption, name, grids, note)
    latex.write_text(f"% Study: {study}.\n{floats}", encoding="utf-8")
