"""The one shape of a risk scorer."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from kbrisk.risk.pairs import Pairs
from kbrisk.risk.rules import Rule
from kbrisk.store import load_state, save_state


@dataclass(kw_only=True)
class RiskScorer:
    """Settings are dataclass fields. Learned state ends in an underscore, and is what is stored.

    Each module of `scorers` has one subclass, named Scorer.
    """

    seed: int = 0
    rules: list[Rule] = field(default_factory=list, repr=False)

    def fit(self, train: Pairs, validation: Pairs) -> Self:
        """Learn from the linker's output on its training and validation documents."""
        for _ in self.stages(train, validation):
            pass
        return self

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        """Fit, pausing wherever `score` would work, with the settings that would stop there."""
        yield {}

    def score(self, pairs: Pairs) -> np.ndarray:
        """One risk a mention: the higher, the likelier that the prediction is wrong."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        kind = type(self).__module__.rpartition(".")[2]
        settings = {name: value for name, value in asdict(self).items() if name != "rules"}
        rules = [rule.as_json() for rule in self.rules]
        return {"kind": kind, "settings": settings, "rules": rules} | learned

    def save(self, path: Path, parents: tuple[Path, ...] = ()) -> None:
        save_state(path, "risk scorer", self.state(), parents)


def make_scorer(kind: str, **settings: Any) -> RiskScorer:
    return import_module(f"kbrisk.risk.scorers.{kind}").Scorer(**settings)


def load_scorer(path: Path) -> RiskScorer:
    state = load_state(path, "risk scorer")
    rules = [Rule.from_json(rule) for rule in state.pop("rules")]
    scorer = make_scorer(state.pop("kind"), rules=rules, **state.pop("settings"))
    vars(scorer).update(state)
    return scorer


def checkpoints(last: int) -> set[int]:
    """Epochs at which tuning looks at a model: close together at first, then further apart."""
    return {round(1.4**n) for n in range(40) if 1.4**n < last} | {last}
