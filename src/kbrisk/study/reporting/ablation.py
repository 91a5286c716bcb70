"""A scorer's variants, in distribution: Tables 3 and 4, and our own ablations."""

from pathlib import Path

import numpy as np

from kbrisk.io.csv_output import write_table
from kbrisk.io.store import load_json
from kbrisk.study.evaluation.outcome import load_outcomes
from kbrisk.study.reporting import paper_figures
from kbrisk.study.reporting.risk_tables import auroc_rows


def ablation(
    evaluations: list[Path],
    timings: list[Path],
    tunings: list[Path],
    table: str,
    study: str,
    out: Path,
) -> None:
    """Write the table of variants that `table` names. Differences are the last method's lead.

    `evaluations` and `timings` have a file for each fold of each row. `tunings` has one for each
    row, or none.
    """
    outcomes = [o for o in load_outcomes(evaluations) if o.source == o.target]
    rows = auroc_rows(outcomes, reference=outcomes[-1].method)
    for row, of_folds in zip(rows, np.array_split(np.array(timings), len(rows)), strict=True):
        costs = [load_json(timing, "timing") for timing in of_folds]
        if table != "plus_ablation":
            row["rules"] = round(np.mean([cost["rules"] for cost in costs]))
        if table == "table4":
            row["paper_rules"] = row["paper_auroc"] and paper_figures.RULES.get(row["method"])
        if table == "rule_curve":  # the other tables stay the same from run to run
            row["train_seconds"] = np.mean([cost["seconds"] for cost in costs])
    for row, tuning in zip(rows, tunings, strict=False):
        row["validation_auroc"] = load_json(tuning, "tuning")["auroc"]
    write_table(rows, study, out)
