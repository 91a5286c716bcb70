"""The layouts of the tables about risk scorers."""

from dataclasses import replace

from kbrisk.study.reporting.grids import Cell, Grid, Number, Section
from kbrisk.study.reporting.tidy import (
    PUBLISHED,
    Best,
    Columns,
    Format,
    Layout,
    Row,
    TidyTable,
    groups,
    number,
)

_ALPHA = 0.05
_SIGNS = "(+) means that KBRisk is ahead, and (\N{EN DASH}) that it is behind; * marks p < 0.05."
_LEAD = "A row with “vs” has KBRisk's AUROC less that method's; * marks a 95% interval without 0."


def _by_source(table: TidyTable, what: str, cell: Format, best: Best) -> list[Grid]:
    """A grid per source, with a column per target. `what` says what the cells hold."""
    return [
        table.pivot(f"{what}, from {table.name(s)}", "method", "target", cell, rows=rows, best=best)
        for s, rows in groups(table.rows, "source").items()
    ]


def _auroc(table: TidyTable, corner: str, across: str, rows: list[Row] | None = None) -> Grid:
    """AUROC by method, above the paper's."""
    paper = {PUBLISHED: number("paper_auroc")}
    ours = number("auroc")
    return table.pivot(corner, "method", across, ours, rows=rows, best=max, below=paper)


def _notes(table: TidyTable) -> str:
    """The rows' notes, each once: with its test set if it is about that, or else its methods."""
    several = len(groups(table.rows, "linker")) > 1
    notes = []
    for note, rows in groups([row for row in table.rows if row["note"]], "note").items():
        for linker, alike in groups(rows, "linker").items():
            subjects = [", ".join(map(table.name, groups(alike, "method")))]
            if note.startswith("no AUROC"):
                subjects = [
                    f"{table.name(r['source'])} to {table.name(r['target'])}" for r in alike
                ]
            whose = f" on {table.name(linker)}" if several else ""
            notes += [f"{subject}{whose}: {note}." for subject in subjects]
    return " ".join(dict.fromkeys(notes))


def _p_value(column: str) -> Format:
    """The p-value in `column`, starred if it is significant."""

    def cell(row: Row) -> Cell:
        if not row.get(column):
            return ""
        return Number(f"{float(row[column]):.2g}", starred=float(row[column]) < _ALPHA)

    return cell


def _signed_test(row: Row) -> Cell:
    """The t-test against KBRisk, with the sign of KBRisk's lead."""
    test = _p_value("p_value")(row)
    if not isinstance(test, Number) or not row.get("difference"):
        return test
    return replace(test, aside="(+)" if float(row["difference"]) >= 0 else "(-)")


def _beside(cell: Format, aside: str, *columns: str) -> Format:
    """The cell, followed by the numbers in `columns` as `aside` formats them, if it has all."""

    def both(row: Row) -> Cell:
        made = cell(row)
        if not isinstance(made, Number) or not all(map(row.get, columns)):
            return made
        return replace(made, aside=aside.format(*(float(row[column]) for column in columns)))

    return both


def _against(table: TidyTable, rows: list[Row], across: str, cell: Format) -> list[list[Cell]]:
    """A line "vs ..." for each method that the cell has something to say about."""
    grid = table.pivot("", "method", across, cell, rows=rows)
    lines = [line for section in grid.sections for line in section.rows]
    return [[f"vs {name}", *cells] for name, *cells in lines if any(cells)]


def _unsectioned(rows: list[Row]) -> list[Row]:
    """The rows as the paper has them: not grouped by the labels that their methods learn from."""
    return [row | {"labels": ""} for row in rows]


def table1(table: TidyTable) -> Layout:
    """KBRisk's t-tests against each other method in distribution, and its lead."""
    rows = _unsectioned(table.rows)
    lead = _beside(number("difference", "+.3f"), "[{:+.3f}, {:+.3f}]", "diff_low", "diff_high")
    blocks = {
        "": _signed_test,
        PUBLISHED: _p_value("paper_p_value"),
        "KBRisk's lead in AUROC, with a 95% bootstrap interval over documents": lead,
    }
    sections = [Section(title, _against(table, rows, "source", c)) for title, c in blocks.items()]
    header = ["Method", *map(table.name, groups(rows, "source"))]
    note = _SIGNS + " As published, KBRisk is ahead in every cell." * bool(sections[1].rows)
    filled = [section for section in sections if section.rows]
    return [Grid(header, filled)] if filled else [], note


def _block(
    table: TidyTable, corner: str, across: str, rows: list[Row], auroc: Format, comparison: Format
) -> Grid:
    """A block of the paper's Table 2: each method's AUROC, and then KBRisk against each."""
    grid = table.pivot(corner, "method", across, auroc, rows=rows, best=max)
    if compared := _against(table, rows, across, comparison):
        grid.sections.append(Section("", compared))
    return grid


def _blocks_by_source(table: TidyTable, rows: list[Row], *cells: Format) -> list[Grid]:
    """A block for each source. As in the paper, the targets that are also sources come last."""
    sources = groups(rows, "source")
    return [
        _block(
            table,
            f"From {table.name(source)}",
            "target",
            sorted(members, key=lambda row: row["target"] in sources),
            *cells,
        )
        for source, members in sources.items()
    ]


def table2_extended(table: TidyTable) -> Layout:
    """AUROC out of distribution and the t-tests, in a block for each source."""
    published = any(row["auroc"] and row["paper_auroc"] for row in table.rows)

    def auroc(row: Row) -> Cell:
        if not row["auroc"]:
            return ""
        # Without an aside, our figure would stand in the column of the published ones.
        paper = f"({float(row['paper_auroc']):.4f})" if row["paper_auroc"] else "(none)"
        return Number(f"{float(row['auroc']):.4f}", aside=paper * published)

    ours = {(r["source"], r["target"]): r["auroc"] for r in table.rows if r["method"] == "kbrisk"}
    for row in table.rows:
        if row["auroc"] and (reference := ours.get((row["source"], row["target"]))):
            row["difference"] = str(float(reference) - float(row["auroc"]))
    grids = _blocks_by_source(table, table.rows, auroc, _signed_test)
    return grids, "Published figures are in parentheses. " * published + f"{_SIGNS} {_notes(table)}"


def table2(table: TidyTable) -> Layout:
    """The same, as the paper lays it out."""
    table.rows = _unsectioned(table.rows)
    return table2_extended(table)


def _lead(row: Row) -> Cell:
    """KBRisk's lead over the row's method, starred if its interval excludes zero."""
    if row["method"] == "kbrisk" or not row["difference"]:
        return ""
    low, high = (float(row[column] or "nan") for column in ("diff_low", "diff_high"))
    return Number(f"{float(row['difference']):+.3f}", starred=low > 0 or high < 0)


def crossfit_extended(table: TidyTable) -> Layout:
    """Cross-fitted AUROC and KBRisk's lead: in distribution with intervals, and then by source."""
    auroc, grids = number("auroc", ".3f"), []
    if within := [row for row in table.rows if row["source"] == row["target"]]:
        cells = (
            _beside(auroc, "[{:.3f}, {:.3f}]", "auroc_low", "auroc_high"),
            _beside(_lead, "[{:+.3f}, {:+.3f}]", "diff_low", "diff_high"),
        )
        grids.append(_block(table, "In distribution", "source", within, *cells))
    shifted = [row for row in table.rows if row["source"] != row["target"]]
    grids += _blocks_by_source(table, shifted, auroc, _lead)
    return grids, f"{_LEAD} {_notes(table)}"


def crossfit(table: TidyTable) -> Layout:
    """The same, in the layout of the paper's Table 2."""
    table.rows = _unsectioned(table.rows)
    return crossfit_extended(table)


def _variants(table: TidyTable, last: str) -> Layout:
    """AUROC by variant and source. `last` is what the paper calls the full model here."""
    table.names = table.names | {"kbrisk": last}
    return [_auroc(table, "AUROC", "source")], _notes(table)


def table3(table: TidyTable) -> Layout:
    """The risk model's parts, added one at a time."""
    return _variants(table, "+PALoss")


def table4(table: TidyTable) -> Layout:
    """The kinds of metric, added one at a time, and the rules that they yield."""
    grids, note = _variants(table, "+KB")
    paper = {PUBLISHED: number("paper_rules", ".0f")}
    rules = table.pivot("Rules", "method", "source", number("rules", ".0f"), below=paper)
    return [*grids, rules], note


def table5(table: TidyTable) -> Layout:
    """One mention, its risk under each model, and the features behind it."""
    first = table.rows[0]
    about: list[list[Cell]] = [
        ["Data set", table.name(first["target"])],
        ["Document", first["doc"]],
        ["Offset", first["start"]],
        ["Candidates", first["candidates"]],
        ["Prediction", first["entity"]],
        ["Gold", first["gold"]],
        ["Model probability", f"{float(first['probability']):.4f}"],
    ]
    summary: Columns = {
        "Method": table.named("method"),
        "Mean": number("mean"),
        "Variance": number("variance", ".4g"),
        "Risk": number("risk"),
        f"Rank of {first['mentions']}": number("rank", ".0f"),
        "Features": number("active", ".0f"),
    }
    features: Columns = {
        "Method": table.named("method"),
        "Feature": "feature",
        "Rule": "rule",
        "Mean": number("rule_mean"),
        "Weight": number("weight", ".2f"),
    }
    methods = [rows[0] for rows in groups(table.rows, "method").values()]
    grids = [
        Grid(["Mention", first["mention"]], [Section("", about)]),
        table.listing(summary, {"": methods}),
        table.listing(features),
    ]
    return grids, "DNN is the bin of the linker's probability."


def selective(table: TidyTable) -> Layout:
    """What reviewing the riskiest links achieves."""
    grids = _by_source(table, "AURC", number("aurc", ".3f"), min)
    for share in (5, 10, 20):
        caught = number(f"caught_at_{share}", ".0%")
        grids += _by_source(table, f"Caught at {share}%", caught, max)
    return grids, (
        "AURC is the area under the risk-coverage curve: lower is better. "
        "Caught at 5% is the share of errors that are among the riskiest 5% of links."
    )


def risk_by_linker(table: TidyTable) -> Layout:
    """AUROC by method and linker, for each source."""
    grids = [
        _auroc(table, f"AUROC, {table.name(source)}", "linker", rows)
        for source, rows in groups(table.rows, "source").items()
    ]
    return grids, _notes(table)


def plus_ablation(table: TidyTable) -> Layout:
    """The variants of KBRisk+, on validation documents and cross-fitted on all."""
    grids = [
        table.pivot(corner, "method", "source", number(column), best=max)
        for corner, column in (("Validation", "validation_auroc"), ("All documents", "auroc"))
    ]
    return grids, (
        "The first part is cross-validated on the source's validation documents. The second is "
        "cross-fitted, with a linker for each fold."
    )


def covariance(table: TidyTable) -> Layout:
    """AUROC with the full covariance and with cheaper ones."""
    ours, spread = number("auroc"), {"Standard deviation over seeds": number("auroc_std")}
    return [table.pivot("AUROC", "method", "source", ours, best=max, below=spread)], ""


LAYOUTS = {
    "table1": table1,
    "table1_extended": table1,
    "table2": table2,
    "table2_extended": table2_extended,
    "crossfit": crossfit,
    "crossfit_extended": crossfit_extended,
    "table3": table3,
    "table4": table4,
    "table5": table5,
    "selective": selective,
    "risk_by_linker": risk_by_linker,
    "plus_ablation": plus_ablation,
    "covariance": covariance,
}
