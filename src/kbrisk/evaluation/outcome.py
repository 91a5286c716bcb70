"""What evaluation keeps of one scorer on one test set."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from kbrisk.store import load_state, save_state

REVIEWED = np.array([0.05, 0.1, 0.2])


@dataclass
class Outcome:
    linker: str
    source: str
    method: str
    target: str
    mentions: int
    errors: int
    errors_gold_missing: int
    auroc: np.ndarray  # by seed
    auroc_gold_in_candidates: float
    draws: np.ndarray  # of the mean AUROC
    roc: np.ndarray  # these four are means over seeds
    selective_risk: np.ndarray
    aurc: float
    caught: np.ndarray  # at each share of REVIEWED


def save_outcomes(outcomes: list[Outcome], path: Path) -> None:
    state = {f"{o.target} {f.name}": getattr(o, f.name) for o in outcomes for f in fields(o)}
    save_state(path, "evaluation", state | {"targets": [outcome.target for outcome in outcomes]})


def load_outcomes(paths: list[Path]) -> list[Outcome]:
    states = [load_state(path, "evaluation") for path in paths]
    return [
        Outcome(*(state[f"{target} {field.name}"] for field in fields(Outcome)))
        for state in states
        for target in state["targets"]
    ]
