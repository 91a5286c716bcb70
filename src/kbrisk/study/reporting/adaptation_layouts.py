"""The layouts of the tables about adaptation."""

from kbrisk.study.reporting.grids import Cell, Grid, Number, Section
from kbrisk.study.reporting.names import adaptation_name
from kbrisk.study.reporting.tidy import Columns, Layout, Row, TidyTable, groups, number

_RANKINGS = {"risk": "Risk", "oracle": "Oracle", "random": "Random", "margin": "Margin"}
# The columns that read labels come last, and say so.
_RECIPES = {
    "paper": "Paper's recipe",
    "learnrisk": "LearnRisk's recipe",
    "paper_ceiling": "Ceiling for paper's",
    "learnrisk_ceiling": "Ceiling for LearnRisk's",
}
_GAINED = number("links_gained", "+.0f")


def adaptation(table: TidyTable) -> Layout:
    """The change in F1 from each way of adapting."""

    def cell(row: Row) -> Cell:
        clear = float(row["change_low"]) > 0 or float(row["change_high"]) < 0
        return Number(f"{float(row['change']):+z.4f}", starred=clear)

    grids = []
    tuned: dict[str, dict[str, str]] = {}  # by variant and source
    for row in table.rows:
        row["variant"] = adaptation_name(row["recipe"], row["selection"])
        if row["tuned"]:
            tuned.setdefault(row["variant"], {})[table.name(row["source"])] = row["tuned"]
    for source, rows in groups(table.rows, "source").items():
        grids.append(
            table.pivot(f"From {table.name(source)}", "variant", "target", cell, rows=rows)
        )
    notes = ["Means over training sizes and seeds."]
    if any(row["recipe"] == "learnrisk" for row in table.rows):
        notes.append("LearnRisk's recipe is run on the study's own linker only.")
    notes.append("* marks a 95% bootstrap interval over documents without zero.")
    for variant, choices in tuned.items():
        listed = "; ".join(f"{source}, {choice}" for source, choice in choices.items())
        notes.append(f"{variant} on validation documents: {listed}.")
    return grids, " ".join(notes)


def _stacked(table: TidyTable, corner: str, down: str, across: str, rows: list[Row]) -> Grid:
    """One grid of the links gained, with a section for each source."""
    sections = []
    for source, members in groups(rows, "source").items():
        grid = table.pivot(corner, down, across, _GAINED, rows=members)
        title = f"{table.name(source)}: {int(members[0]['mentions']):,} mentions"
        sections.append(Section(title, grid.sections[0].rows))
    return Grid(grid.header, sections)


def adaptation_controls(table: TidyTable) -> Layout:
    """The links gained by ranking and batch size, then by recipe and rate, and the cosines."""
    table.names = table.names | _RANKINGS | _RECIPES
    by_batch = [row for row in table.rows if row.get("varied") != "grid"]
    grids = [_stacked(table, "Batch size", "batch", "selection", by_batch)]
    note = (
        "Links put right, less links made wrong. Each half of the documents is ranked by a risk "
        "model from the other half. The oracle knows the errors, and ranks them first."
    )
    if trials := [row for row in table.rows if row.get("varied") == "grid"]:
        for row in trials:
            row["trial"] = f"{float(row['rate']):g}" + ", fixed" * (row["fixed"].lower() == "true")
        trials.sort(key=lambda row: list(_RECIPES).index(row["recipe"]))
        about: Columns = {
            "Source": table.named("source"),
            "Errors": number("errors", ",.0f"),
            "Gold is no candidate": number("errors_gold_missing", ",.0f"),
            "Cosine of the gradients": number("gradient_cosine", ".3f"),
        }
        sources = [rows[0] for rows in groups(trials, "source").values()]
        grids += [
            _stacked(table, "Rate", "trial", "recipe", trials),
            table.listing(about, {"": sources}),
        ]
        note += (
            " A ceiling is no method: it trains on the gold of the mentions that a recipe trains "
            "on, and is counted on the same documents. The gradients are those of the paper's "
            "loss on the errors and on the right links, in the linker's output layer."
        )
    return grids, note


LAYOUTS = {"adaptation": adaptation, "adaptation_controls": adaptation_controls}
