"""The tables of AUROC and of its curves."""

from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.io.csv_output import write_table
from kbrisk.study.evaluation.curves import GRID
from kbrisk.study.evaluation.estimates import estimate
from kbrisk.study.evaluation.outcome import (
    ALL,
    REVIEWED,
    SUBSETS,
    Cell,
    Outcome,
    aurocs,
    by_cell,
    data_set,
    load_outcomes,
)
from kbrisk.study.evaluation.significance import interval, spread, t_test
from kbrisk.study.reporting import paper_figures

Row = dict[str, Any]
_CELL = Cell._fields
_COLUMNS = (
    *_CELL,
    "auroc",
    "auroc_std",
    "seeds",
    "mentions",
    "errors",
    "errors_gold_missing",
    "auroc_gold_in_candidates",
    "p_value",
    "diff_low",
    "diff_high",
    "paper_auroc",
    "note",
    "labels",
    "difference",
    "auroc_low",
    "auroc_high",
)


def _cell(outcome: Outcome) -> Row:
    """The columns that say whose outcome a row is."""
    return {name: getattr(outcome, name) for name in _CELL}


def _note(folds: list[Outcome]) -> str:
    """Why a cell has no AUROC, if it has none, or else what to know about it."""
    ranked = [fold for fold in folds if 0 < fold.errors < fold.mentions]
    if ranked:
        lacking = len(folds) - len(ranked)
        return ranked[0].note or (f"folds without an AUROC: {lacking}" if lacking else "")
    if not folds[0].mentions:
        return "no AUROC: no mention has a candidate"
    return f"no AUROC: {'every' if folds[0].errors else 'no'} prediction is wrong"


def _counts(folds: list[Outcome]) -> Row:
    """The mentions and errors. Where all folds' linkers meet the same mentions, their mean."""
    times = len(folds) / len({fold.target for fold in folds})
    names = ("mentions", "errors", "errors_gold_missing")
    return {name: round(sum(getattr(fold, name) for fold in folds) / times) for name in names}


def auroc_rows(outcomes: list[Outcome], reference: str = "kbrisk") -> list[Row]:
    """A row for each cell, compared with the reference method's on the same source and target."""
    cells, rows = by_cell(outcomes), []
    for cell, folds in cells.items():
        auroc = estimate(aurocs(folds), cell.source)
        reachable = [a for fold in folds if np.isfinite(a := fold.auroc_gold_in_candidates)]
        row: Row = {
            **dict.fromkeys(_COLUMNS),
            **cell._asdict(),
            **_counts(folds),
            "auroc": auroc.value,
            "auroc_std": spread(auroc.runs),
            "seeds": sum(len(fold.auroc) for fold in folds),
            "auroc_gold_in_candidates": np.mean(reachable or np.nan),
            "note": _note(folds),
            "labels": folds[0].learned_from,
        }
        row["auroc_low"], row["auroc_high"] = interval(auroc.draws)
        if (ours := cells.get(cell._replace(method=reference), folds)) is not folds:
            lead = estimate(aurocs(ours).less(aurocs(folds)), cell.source)
            row["difference"], row["p_value"] = lead.value, t_test(lead.runs)
            row["diff_low"], row["diff_high"] = interval(lead.draws)
        if cell.linker == "dca":
            row["paper_auroc"] = paper_figures.AUROC.get((cell.source, cell.target, cell.method))
        rows.append(row)
    return rows


def _by_target(outcomes: list[Outcome]) -> list[Outcome]:
    """Bring together the methods of each source and target, keeping their order."""

    def pair(outcome: Outcome) -> tuple[str, str]:
        return data_set(outcome.source), data_set(outcome.target)

    pairs = list(dict.fromkeys(map(pair, outcomes)))
    return sorted(outcomes, key=lambda outcome: pairs.index(pair(outcome)))


def table2(evaluations: list[Path], study: str, out: Path) -> None:
    """Write Table 2: each method's AUROC on the targets that it was not fitted on."""
    outcomes = [o for o in _by_target(load_outcomes(evaluations)) if o.source != o.target]
    write_table(auroc_rows(outcomes), study, out, _COLUMNS)


def crossfit(evaluations: list[Path], study: str, out: Path, subsets: Path) -> None:
    """Write the AUROC over all folds for every source and target, and for parts of each source."""
    write_table(auroc_rows(_by_target(load_outcomes(evaluations))), study, out, _COLUMNS)
    rows = []
    for among in (ALL, *SUBSETS):
        outcomes = [o for o in load_outcomes(evaluations, among) if o.source == o.target]
        rows += [row | {"among": among} for row in auroc_rows(outcomes)]
    write_table(rows, study, subsets, ("among", *(c for c in _COLUMNS if c != "paper_auroc")))


def _curves(outcomes: list[Outcome]) -> list[Row]:
    return [
        _cell(o) | {"fpr": fpr, "tpr": tpr}
        for o in outcomes
        for fpr, tpr in zip(GRID, o.roc, strict=True)
    ]


def in_distribution(
    evaluations: list[Path], study: str, fig4: Path, fig4_curves: Path, table1: Path, fig1: Path
) -> None:
    """Write AUROC and ROC curves on each source's own test split, and Table 1's t-tests."""
    outcomes = [o for o in load_outcomes(evaluations) if o.source == o.target]
    rows = auroc_rows(outcomes)
    write_table(rows, study, fig4)
    write_table(_curves(outcomes), study, fig4_curves)
    first_source = [o for o in outcomes if o.source == outcomes[0].source]
    write_table(
        _curves([o for o in first_source if o.method in ("baseline", "kbrisk")]), study, fig1
    )
    columns = (*_CELL, "p_value", "diff_low", "diff_high")
    tests = []
    for row in rows:
        if row["method"] != "kbrisk":
            test = {name: row[name] for name in columns}
            published = paper_figures.P_VALUE.get((row["method"], row["source"]))
            test["paper_p_value"] = published if row["paper_auroc"] else None
            tests.append(test | {name: row[name] for name in ("labels", "difference")})
    write_table(tests, study, table1, columns)


def risk_by_linker(evaluations: list[Path], study: str, out: Path) -> None:
    """Write each method's in-distribution AUROC on each linker's predictions."""
    rows = auroc_rows([o for o in load_outcomes(evaluations) if o.source == o.target])
    write_table(rows, study, out)


def selective(evaluations: list[Path], study: str, table: Path, curves: Path) -> None:
    """Write the errors caught by reviewing the riskiest links, and the risk-coverage curves."""
    outcomes = _by_target(load_outcomes(evaluations))
    rows = []
    for outcome in outcomes:
        row = _cell(outcome)
        row["error_rate"] = outcome.errors / (outcome.mentions or np.nan)
        row["aurc"] = outcome.aurc
        for share, caught in zip(REVIEWED, outcome.caught, strict=True):
            row[f"caught_at_{100 * share:.0f}"] = caught
        rows.append(row | {"labels": outcome.learned_from})
    write_table(rows, study, table)
    points = [
        _cell(o) | {"coverage": coverage, "error_rate": rate}
        for o in outcomes
        if o.source == o.target
        for coverage, rate in zip(GRID[1:], o.selective_risk[1:], strict=True)
    ]
    write_table(points, study, curves)
