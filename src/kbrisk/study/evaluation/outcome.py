"""What evaluation keeps of one scorer on one test set."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbrisk.io.store import load_state, save_state
from kbrisk.study.evaluation.estimates import Measured

REVIEWED = np.array([0.05, 0.1, 0.2])  # shares of the links
ALL, GOLD_IN_CANDIDATES = "all", "gold_in_candidates"
# The test mentions that cross-fitting also reports apart. The last two are by the source's splits.
SUBSETS = (GOLD_IN_CANDIDATES, "ambiguous", "validation_documents", "other_documents")


@dataclass
class Outcome:
    """How well a method, fitted on a source, ranks a linker's errors on a target's test split."""

    linker: str
    source: str
    method: str
    target: str
    mentions: int  # those with candidates
    errors: int
    errors_gold_missing: int  # where no candidate is right
    auroc: np.ndarray  # (seeds,)
    auroc_gold_in_candidates: float  # this and all below are means over seeds
    draws: np.ndarray  # (draws,) the AUROC's bootstrap
    roc: np.ndarray  # true positive rates at the false positive rates of curves.GRID
    selective_risk: np.ndarray  # error rates at the coverages of curves.GRID
    aurc: float  # the area under the risk-coverage curve
    caught: np.ndarray  # the share of errors at each share of REVIEWED
    learned_from: str = ""  # the splits whose labels the method was fitted to, in words
    note: str = ""  # what the linker's output kept the method from doing
    among: str = ALL  # the test mentions that count


class Cell(NamedTuple):
    """Whose results a row of a table holds."""

    linker: str
    source: str
    target: str
    method: str


def data_set(name: str) -> str:
    """The data set that a fold copies, as `aida` for `aida.fold1`. Other names stay."""
    return name.partition(".")[0]


def by_cell(outcomes: list[Outcome]) -> dict[Cell, list[Outcome]]:
    """The outcomes of each cell: one for each fold, or only one without cross-fitting."""
    cells: dict[Cell, list[Outcome]] = {}
    for o in outcomes:
        cell = Cell(o.linker, data_set(o.source), data_set(o.target), o.method)
        cells.setdefault(cell, []).append(o)
    return cells


def aurocs(folds: list[Outcome]) -> Measured:
    """A cell's AUROC. Folds are not pooled, since each one's risks are on a scale of their own."""
    runs = [fold.auroc for fold in folds]
    means = np.array([own.mean() for own in runs])
    return Measured(runs, means, np.array([fold.draws for fold in folds]))


def save_outcomes(outcomes: list[Outcome], path: Path) -> None:
    """Store one method's outcomes."""
    state = {str(number): vars(outcome) for number, outcome in enumerate(outcomes)}
    save_state(path, "evaluation", {"outcomes": state})


def load_outcomes(paths: list[Path], among: str = ALL) -> list[Outcome]:
    """The outcomes of all the files among some mentions, in order."""
    states = (state for p in paths for state in load_state(p, "evaluation")["outcomes"].values())
    return [Outcome(**state) for state in states if state["among"] == among]
