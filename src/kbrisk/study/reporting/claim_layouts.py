"""The layouts of the claims, and of the tables that say how far they rest on our own choices."""

from kbrisk.study.reporting.grids import Cell, Grid, Number, Section
from kbrisk.study.reporting.tidy import (
    Columns,
    Format,
    Layout,
    Row,
    TidyTable,
    between,
    groups,
    number,
)

_SCOPES = {
    "paper": "The paper's claims",
    "ours": "Our further questions",
    "untestable": "Claims that our data cannot test",
}
_SUBSETS = {
    "all": "All",
    "gold_in_candidates": "Gold a candidate",
    "ambiguous": "Ambiguous",
    "validation_documents": "Validation",
    "other_documents": "Other",
}
_YES_OR_NO = {"true": "yes", "false": "no"}


def _by_scope(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows under their scopes' headings, with the paper's claims first."""
    scopes = dict.fromkeys(_SCOPES, None) | groups(rows, "scope")
    return {_SCOPES.get(scope, scope): members for scope, members in scopes.items() if members}


def _verdict_in_words(row: Row) -> str:
    """A claim's verdict. Our data is not the paper's, so a failure here does not refute it."""
    if row.get("scope") == "untestable":
        return "not testable"
    failed = row["verdict"] == "fails" and row.get("scope") == "paper"
    return "not reproduced in our setting" if failed else row["verdict"]


def _robust(row: Row) -> str:
    robust = row.get("robust", "")
    return _YES_OR_NO.get(robust.lower(), robust)


def _words(column: str) -> Format:
    return lambda row: row.get(column, "").replace("_", " ")


def claims(table: TidyTable) -> Layout:
    """The claims and our verdicts, by scope."""
    columns: Columns = {
        "Claim": "claim",
        "Paper": number("paper", "+.4f"),
        "Ours": number("measured", "+.4f"),
        "Interval": between("low", "high"),
        "Verdict": _verdict_in_words,
        "Paper's effect": _words("paper_effect"),
        "Detectable": number("detectable"),
        "t-test": _words("t_test"),
        "Gold a candidate": _words("verdict_gold_in_candidates"),
        "Robust": _robust,
    }
    note = (
        "Figures are differences in AUROC, F1 or coverage. For a claim about every source, the "
        "paper's is its smallest, and ours is from the source that decides. Intervals cover the "
        "documents and the linker's training, and the paper's claims share an error rate of 5%. "
        "The paper's effect is ruled out if it lies above the interval; it gives adaptation only "
        "as plots. A true effect of the detectable size would be shown in four studies of five. "
        "The t-test is the paper's own, over runs, and does not cover the documents. The next "
        "column judges the claim without the mentions whose gold is no candidate."
    )
    if any(map(_robust, table.rows)):
        note += " A claim is robust if its sign is the same in every variation that touches it."
    return [table.listing(columns, _by_scope(table.rows))], note


def _judged(row: Row) -> Cell:
    if not row["measured"]:
        return ""
    return Number(f"{float(row['measured']):+.4f}", starred=row["verdict"] != "inconclusive")


def _variations(table: TidyTable, rows: list[Row]) -> Grid:
    """A row for each claim, and a column for the study and each of its variations."""
    tops = list(groups(rows, "variation"))
    sections = []
    for title, members in _by_scope(rows).items():
        lines: list[list[Cell]] = []
        for claim, judged in groups(members, "claim").items():
            cells = {row["variation"]: _judged(row) for row in judged}
            lines.append([claim, *(cells.get(top, "") for top in tops)])
        sections.append(Section(title, lines))
    names = ["Study" if top == "study" else table.name(top) for top in tops]
    return Grid(["Claim", *names], sections)


def sensitivity(table: TidyTable) -> Layout:
    """Each claim in every variation, and then KBRisk+ with fewer inputs."""
    grids = [_variations(table, [row for row in table.rows if not row["source"]])]
    note = (
        "Differences as in the table of claims. With a *, a positive one means that the claim "
        "holds, and a negative one that it is not reproduced; the others are inconclusive. A dash "
        "means that the variation was not run for the claim."
    )
    if reduced := [row for row in table.rows if row["source"]]:
        columns: Columns = {
            "Inputs of KBRisk+": table.named("variation"),
            "AUROC": number("auroc"),
            "Lead of all inputs": number("measured", "+.4f"),
            "95% interval": between("low", "high"),
        }
        by_source = {table.name(name): rows for name, rows in groups(reduced, "source").items()}
        grids.append(table.listing(columns, by_source))
    return grids, note


def crossfit_subsets(table: TidyTable) -> Layout:
    """For each source, the methods' AUROC on each part of its mentions."""
    table.names = table.names | _SUBSETS
    grids = []
    for source, rows in groups(table.rows, "source").items():
        grid = table.pivot(table.name(source), "method", "among", number("auroc"), rows=rows)
        parts = [members[0] for members in groups(rows, "among").values()]
        counts: list[list[Cell]] = [
            [column.capitalize(), *(number(column, ",.0f")(row) for row in parts)]
            for column in ("mentions", "errors")
        ]
        grids.append(Grid(grid.header, [*grid.sections, Section("The linker", counts)]))
    return grids, (
        "An ambiguous mention has more than one candidate. The last two columns divide the "
        "documents by the source's own splits. The first source's validation documents chose "
        "the study's settings, so its other documents are the cleaner test."
    )


def replication(table: TidyTable) -> Layout:
    """The results in distribution, and how many of all stay inside their intervals."""
    columns: Columns = {
        "Method": table.named("method"),
        "Scorer": lambda row: row["method"],  # Table 3 has a LearnRisk of its own
        "Quantity": lambda row: {"auroc": "AUROC"}.get(row["quantity"], "KBRisk's lead"),
        "Study": number("value"),
        "95% interval": between("low", "high"),
        "Other seeds": number("repeated"),
        "Inside": lambda row: _YES_OR_NO[row["inside"].lower()],
    }
    own = groups([row for row in table.rows if row["source"] == row["target"]], "source")
    inside = sum(row["inside"].lower() == "true" for row in table.rows)
    return [table.listing(columns, {table.name(name): rows for name, rows in own.items()})], (
        f"With the shifted pairs, {inside} of {len(table.rows)} figures are inside their intervals."
    )


def cross_validation(table: TidyTable) -> Layout:
    """Pairs of methods on validation documents, grouped by the labels that they learn from."""
    columns: Columns = {
        "Method": table.named("method"),
        "AUROC": number("auroc"),
        "Against": table.named("against"),
        "Its AUROC": number("against_auroc"),
        "Lead": number("lead", "+.4f"),
        "95% interval": between("lead_low", "lead_high"),
    }
    sections: dict[str, list[Row]] = {}
    for row in table.rows:
        labels = dict.fromkeys([row["labels"], row["against_labels"]])
        sections.setdefault(f"Labels: {', against '.join(labels)}", []).append(row)
    first = table.rows[0]
    return [table.listing(columns, sections)], (
        f"{table.name(first['source'])}: {int(first['mentions']):,} mentions with "
        f"{int(first['errors']):,} errors. Means over folds and seeds, with a paired bootstrap "
        "over documents. Whatever was chosen on these documents looks a little too good here."
    )


LAYOUTS = {
    "claims": claims,
    "crossfit_subsets": crossfit_subsets,
    "replication": replication,
    "sensitivity": sensitivity,
    "cross_validation": cross_validation,
}
