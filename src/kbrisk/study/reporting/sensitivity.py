"""What becomes of the results when an open choice is made otherwise, or all is trained anew."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.io.csv_output import write_table
from kbrisk.progress import progress
from kbrisk.study.evaluation.estimates import estimate
from kbrisk.study.evaluation.outcome import Cell, Outcome, aurocs, by_cell, load_outcomes
from kbrisk.study.reporting import claims
from kbrisk.study.reporting.adaptation_tables import AdaptedRuns
from kbrisk.study.reporting.risk_tables import auroc_rows
from kbrisk.study.reporting.verdicts import ALPHA, STUDY, error_rates, judge

_COLUMNS = ("claim", "scope", "variation", "measured", "verdict", "low", "high", "smallest")


def _refitted_claims(kept: list[Outcome], refitted: list[Outcome]) -> list[claims.Claim]:
    """The claims that rest on a scorer that was fitted again.

    `kept` stands in for the others. A variation with other linkers fits all of them again.
    """
    methods = {outcome.method for outcome in refitted}
    outcomes = [*refitted, *(outcome for outcome in kept if outcome.method not in methods)]
    return [claim for claim in claims.auroc_claims(outcomes) if claim.methods & methods]


def _reduced_rows(outcomes: list[Outcome]) -> Iterator[dict[str, Any]]:
    """In distribution, the lead of kbrisk_plus over each of its forms with fewer inputs."""
    cells = by_cell(outcomes)
    for cell, folds in cells.items():
        plus = cells[cell._replace(method="kbrisk_plus")]
        if plus is folds:
            continue
        for lead in claims.leads(plus + folds, "kbrisk_plus", cell.method, shifted=False):
            text = f"KBRisk+ gains from the inputs that are left out, on {cell.source}"
            yield judge(claims.Claim(text, "ours", set(), [lead]), ALPHA) | {
                "variation": cell.method,
                "auroc": estimate(aurocs(folds), cell.source).value,
            }


def sensitivity(
    *,
    evaluations: list[Path],
    adapted: list[Path],
    varied_adapted: list[Path],
    varied_evaluations: list[Path],
    variations: dict[str, dict[str, list[int]]],
    reduced: list[Path],
    labels: list[Path],
    targets: list[str],
    whole_wikipedia: bool,
    draws: int,
    study: str,
    out: Path,
) -> None:
    """Write each claim's verdict in the study, and in every variation that touches it.

    `evaluations` and `adapted` are the study's. Each of `variations` gives the positions of its
    own such files in the two `varied_` lists. `reduced` holds the evaluations of kbrisk_plus and of
    its forms with fewer inputs. Their rows come last, and alone have a `source` and an `auroc`.
    """
    outcomes, runs = load_outcomes(evaluations), AdaptedRuns(adapted, labels, targets, draws)
    judged = {STUDY: claims.study_claims(outcomes, runs, whole_wikipedia)}
    # Wider or narrower intervals would change verdicts by themselves.
    alpha = error_rates(judged[STUDY])
    for name, own in progress(variations.items(), "variations"):
        refitted = load_outcomes([varied_evaluations[n] for n in own["evaluations"]])
        judged[name] = [
            *_refitted_claims(outcomes, refitted),
            *claims.adaptation_claims(runs.of([varied_adapted[n] for n in own["adapted"]])),
        ]

    rows = [
        judge(claim, alpha[claim.scope]) | {"variation": name, "source": ""}
        for name, varied in judged.items()
        for claim in varied
    ]
    rows += _reduced_rows(load_outcomes(reduced))
    write_table(rows, study, out, (*_COLUMNS, "source", "auroc"))


def replication(evaluations: list[Path], repeats: list[Path], study: str, out: Path) -> None:
    """Write the cross-fitted means of a run with other seeds beside the study's intervals."""

    def rows_of(files: list[Path]) -> dict[Cell, dict[str, Any]]:
        rows = auroc_rows(load_outcomes(files))
        return {Cell(*(row[name] for name in Cell._fields)): row for row in rows}

    first, rows = rows_of(evaluations), []
    for cell, again in rows_of(repeats).items():
        for quantity, limits in (("auroc", "auroc"), ("difference", "diff")):
            if again[quantity] is not None:
                low, high = first[cell][f"{limits}_low"], first[cell][f"{limits}_high"]
                row = {"quantity": quantity, "value": first[cell][quantity], "low": low}
                row |= {"high": high, "repeated": again[quantity]}
                row["inside"] = str(low <= again[quantity] <= high).lower()
                rows.append(cell._asdict() | row)
    write_table(rows, study, out)
