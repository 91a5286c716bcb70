"""The layouts of the tables about the audit."""

from statistics import fmean

from kbrisk.study.reporting.grids import Cell, Grid, Number, Section
from kbrisk.study.reporting.tidy import Columns, Layout, Row, TidyTable, groups, number

_COUNTED = {
    "gold_spans": "On gold spans",
    "all_errors": "With wrong spans and false mentions",
    "with_title": "On entities with a Wikipedia title",
}
ASKED_SHARES = (0.05, 0.1, 0.2, 0.5, 1)  # of the links, that an LLM is asked about


def llm_setting(share: float) -> str:
    """What the column `opinions` of no_labels.csv calls an LLM's answers on the riskiest links."""
    return f"llm_{100 * share:.0f}"


# For each set of counted links: a row's heading, evidence, second opinions, and column.
_WITH_OPINIONS = [
    ("Audit, with the encoder", "names", "encoder", "auroc"),
    ("Audit, with the tagger", "names", "tagger", "auroc"),
    ("Audit, with kbrisk ask", "names", "ask", "auroc"),
    ("Disagreement, then its own", "names", "one", "votes_then_own_auroc"),
    ("Audit, one opinion", "names", "one", "auroc"),
    ("Voting, all opinions", "names", "all", "voting_auroc"),
    ("Voting, then its own", "names", "all", "votes_then_own_auroc"),
    ("Audit, all opinions", "names", "all", "auroc"),
    ("Audit, all and kbrisk ask", "names", "all_and_ask", "auroc"),
]
_LINES = {
    "gold_spans": [
        ("Its own signal", "names", "none", "own_auroc"),
        ("Has a title", "names", "none", "title_auroc"),
        ("Audit", "names", "none", "auroc"),
        ("Least gain over its own", "names", "none", "gain_low"),
        *_WITH_OPINIONS,
        *((f"Audit, an LLM on {s:.0%}", "names", llm_setting(s), "auroc") for s in ASKED_SHARES),
    ],
    "all_errors": [
        ("Its own signal", "names", "none", "own_auroc"),
        ("Audit", "names", "none", "auroc"),
        *_WITH_OPINIONS,
    ],
    "with_title": [
        ("Audit", "names", "none", "auroc"),
        ("Audit, with Wikipedia", "wikipedia", "none", "auroc"),
    ],
}


def audit(table: TidyTable) -> Layout:
    """The audit's quality on outside linkers' predictions."""
    columns: Columns = {
        "Set": table.named("set"),
        "Linker gives": table.named("view"),
        "Labels": number("labels", ",.0f"),
        "AUROC": number("auroc"),
        "Without labels": number("no_labels_auroc"),
        "Top-two gap": number("margin_auroc"),
        "Calibration error": number("calibration_error"),
        "Accepted": number("accepted", ".1%"),
        "Promise kept": number("kept", ".0%"),
    }
    note = "The last two columns are over {splits} samples, at --max-error {max_error}."
    return [table.listing(columns)], note.format(**table.rows[0])


def _who(table: TidyTable, row: Row) -> str:
    """A linker's name, with its family's if it is in several."""
    families = {other["family"] for other in table.rows if other["linker"] == row["linker"]}
    family = f", {table.name(row['family'])}" if len(families) > 1 else ""
    return table.name(row["linker"]) + family


def _by_linker(table: TidyTable, corner: str, rows: list[Row], with_mean: bool) -> Grid:
    linkers = list(dict.fromkeys(_who(table, row) for row in rows))
    scored = [
        who for who in linkers if any(r.get("own_auroc") for r in rows if _who(table, r) == who)
    ]
    sections = []
    for counted, members in groups(rows, "counted").items():
        lines: list[list[Cell]] = []
        for heading, evidence, opinions, column in _LINES[counted]:
            values = {
                _who(table, row): float(row[column])
                for row in members
                if (row["evidence"], row["opinions"]) == (evidence, opinions) and row.get(column)
            }
            cells = [values.get(who) for who in linkers]
            if with_mean:
                has_all = scored and column != "gain_low" and set(scored) <= set(values)
                cells.insert(0, fmean(values[who] for who in scored) if has_all else None)
            if values:
                lines.append([heading, *("" if x is None else Number(f"{x:.3f}") for x in cells)])
        sections.append(Section(_COUNTED[counted], lines))
    sections.sort(key=lambda section: list(_COUNTED.values()).index(section.title))
    return Grid([corner, *["Mean"] * with_mean, *linkers], sections)


def no_labels(table: TidyTable) -> Layout:
    """The test corpora; and the linkers that have none, on their own corpora."""
    tested = [row for row in table.rows if row["corpora"] == "test"]
    families = {row["family"] for row in tested}
    others = [row for row in table.rows if row["family"] not in families]
    blocks = [("Test corpora", tested, True), ("Other domains", others, False)]
    note = (
        "The mean is over the linkers that give a score. A linker's own signal is the better of "
        "its score and its top-two gap. The least gain is the lower end of a 95% interval, by a "
        "paired bootstrap over documents. Disagreement and voting sort by how many other linkers "
        "agree, and then by its own signal where the row says so. kbrisk ask is the encoder and "
        "the tagger together. An LLM's recorded answers are given for that share of the links, "
        "the riskiest first."
    )
    return [_by_linker(table, *block) for block in blocks if block[1]], note


def review_loop(table: TidyTable) -> Layout:
    """Coverage and what the sampling plan saves, and then the promise at each rate."""
    titles = {"none": "Alone", "all": "With second opinions"}

    def grid(corner: str, columns: Columns, rows: list[Row]) -> Grid:
        sections = {titles[name]: own for name, own in groups(rows, "opinions").items()}
        return table.listing({corner: lambda row: _who(table, row), **columns}, sections)

    estimating: Columns = {
        "Wrong": number("error_rate", ".1%"),
        "Covered": number("coverage", ".1%"),
        "Width": number("width", ".3f"),
        "Simple": number("simple_width", ".3f"),
        "Saved": number("labels_saved", ".0%"),
        "Auto": number("auto_gain", "+.1%"),
    }
    accepting: Columns = {
        "Accepted": number("accepted", ".0%"),
        "Any": number("any_accepted", ".0%"),
        "Kept": number("promise_kept", ".1%"),
        "With advice": number("accepted_with_advice", ".0%"),
        "Still kept": number("promise_kept_with_advice", ".1%"),
    }
    by_rate = groups(table.rows, "max_error")
    grids = [grid("Estimate", estimating, next(iter(by_rate.values())))]
    grids += [grid(f"At {100 * float(r):g}% errors", accepting, own) for r, own in by_rate.items()]
    note = (
        "Means over {rounds} samples of {verdicts} verdicts. Covered: the interval holds the true "
        "error rate. Width: the interval's, beside a simple random sample's. Saved: the labels "
        "that such a sample needs more for that width, as a share of its own. Auto: the accuracy "
        "that apply --auto adds on the links that were not sampled. Accepted: the share of the "
        "unchecked links, at that --max-error. Any: some are accepted. Kept: the promise holds. "
        "With advice, Still kept: the same two, if every further round that is advised is checked."
    )
    return grids, note.format(**table.rows[0])


def comparisons(table: TidyTable) -> Layout:
    """What a sample of two linkers' differences shows, and how often it is right."""
    columns: Columns = {
        "Old": table.named("old"),
        "New": table.named("new"),
        "Differing": number("differing", ",.0f"),
        "Net": number("net", "+,.0f"),
        "Covered": number("coverage", ".1%"),
        "Width": number("width", ",.0f"),
        "Better": number("shown_better", ".1%"),
        "Worse": number("shown_worse", ".1%"),
        "Equal fails": number("equal_failed", ".1%"),
    }
    note = (
        "Each row is over {rounds} samples of {verdicts} differences. Net is the true gain in "
        "right links minus wrong ones, and Covered is how often the interval holds it. Better and "
        "Worse are how often the sample shows that of the new linker. Equal fails is how often "
        "--fail-if-worse fails when the same differences are shared out so that neither version "
        "is better."
    )
    return [table.listing(columns)], note.format(**table.rows[0])


LAYOUTS = {
    "audit": audit,
    "comparisons": comparisons,
    "no_labels": no_labels,
    "review_loop": review_loop,
}
