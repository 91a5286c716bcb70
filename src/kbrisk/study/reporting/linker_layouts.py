"""The layouts of the tables about the linkers and their knowledge base."""

from kbrisk.study.reporting.grids import Section
from kbrisk.study.reporting.tidy import (
    PUBLISHED,
    Columns,
    Layout,
    TidyTable,
    between,
    groups,
    number,
)


def table6(table: TidyTable) -> Layout:
    """Some entities' keywords and topics."""
    columns: Columns = {"Evidence": "evidence", "Kind": "kind", "Score": number("score", ".2f")}
    note = "A keyword's score is its TF-IDF. Topics are named by their top words."
    return [table.listing(columns, groups(table.rows, "entity"))], note


def table7(table: TidyTable) -> Layout:
    """The share of gold entities that have evidence."""
    ours, paper = number("coverage", ".2%"), {PUBLISHED: number("paper_coverage", ".2%")}
    return [table.pivot("Data set", "dataset", "split", ours, below=paper)], ""


def linkers(table: TidyTable) -> Layout:
    """F1 by linker and target, above the candidates' recall.

    Rerankers are left out: they learn from more labels than any linker here, or any published one.
    """
    compared = [row for row in table.rows if not row.get("reranks")]
    below = {
        "95% interval over seeds, ±": number("f1_interval"),
        "Least over seeds": number("f1_min"),
        "Greatest over seeds": number("f1_max"),
        PUBLISHED: number("paper_f1"),
    }
    grids = []
    for source, rows in groups(compared, "source").items():
        corner = f"F1, from {table.name(source)}" if source else "F1, trained elsewhere"
        grid = table.pivot(
            corner, "linker", "target", number("f1"), rows=rows, best=max, below=below
        )
        recall = table.pivot("", "linker", "target", number("candidate_recall"), rows=rows)
        lines = recall.sections[0].rows
        if source:  # the first row is the prior's, whose candidates our linkers share
            own = [line for line in lines if line[1:] != lines[0][1:]]
            lines = [["recall", *lines[0][1:]], *own]
        grid.sections.append(Section("Candidates" if source else "Candidates' recall", lines))
        grids.append(grid)
    notes = (f"{table.name(r['linker'])}: {r['note']}." for r in compared if r.get("note"))
    return grids, " ".join(dict.fromkeys(notes))


def reranking(table: TidyTable) -> Layout:
    """What reranking gains on the validation documents."""
    columns: Columns = {
        "Source": table.named("source"),
        "Mentions": number("mentions", ".0f"),
        "Before": number("accuracy_before"),
        "After": number("accuracy"),
        "Gain": number("gain", "+.4f"),
        "95% interval": between("gain_low", "gain_high"),
        "Fixed": number("fixed", ".0f"),
        "Broken": number("broken", ".0f"),
    }
    sections = {table.name(name): rows for name, rows in groups(table.rows, "linker").items()}
    return [table.listing(columns, sections)], (
        "Accuracy on the mentions that have candidates. Reranking is stacking: a second model "
        "learns from the training and validation labels, and no document is reranked by a model "
        "that learned from it. The interval is a bootstrap over documents."
    )


def by_frequency(table: TidyTable) -> Layout:
    """Accuracy by bin of the gold entity's frequency, or of its prior."""

    def columns(prefix: str) -> Columns:
        return {
            "Gold entity": "bin",
            "Mentions": number(f"{prefix}mentions", ".0f"),
            "Solved": number(f"{prefix}accuracy", ".2%"),
        }

    grid = table.listing(columns(""))
    if table.rows[0]["paper_mentions"]:
        grid.sections += table.listing(columns("paper_"), {PUBLISHED: table.rows}).sections
    return [grid], "Mentions whose gold entity is a candidate."


def relatedness(table: TidyTable) -> Layout:
    """How well each method ranks related entities."""
    first = table.rows[0]
    note = f"The knowledge base covers {first['pairs_covered']} of the {first['pairs']} pairs."
    ours, paper = number("value", ".3f"), {PUBLISHED: number("paper_value", ".3f")}
    return [table.pivot("Method", "method", "measure", ours, best=max, below=paper)], note


LAYOUTS = {
    "table6": table6,
    "table7": table7,
    "linkers": linkers,
    "reranking": reranking,
    "by_frequency": by_frequency,
    "relatedness": relatedness,
    "aida": linkers,
    "other_sets": linkers,
    "by_prior": by_frequency,
}
