"""The interface of a risk scorer, and how one is made, stored and loaded."""

import inspect
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import load_state, save_state, with_records
from kbrisk.plugins import load_plugin
from kbrisk.risk.needs import Need
from kbrisk.risk.paper.rules import Rule

_OURS = "kbrisk.risk.scorers"
_SCORERS: dict[str, type["RiskScorer"]] = {}  # by kind; a class registers itself as it is defined


@dataclass(kw_only=True)
class RiskScorer:
    """Ranks a linker's predictions by their risk of being wrong.

    Settings are dataclass fields. Learned state ends in an underscore, and is what is stored.

    A scorer's kind names it in the config and in stored files, and so never changes. The module
    `scorers/<kind>.py` holds it. A subclass that gives no kind has its module's name. The
    kind of a scorer in a user's own file is that file's name, such as `rarity.py`, so that it
    never takes the place of one of ours.
    """

    kind: ClassVar[str]
    needs: ClassVar[tuple[Need, ...]] = ("validation",)  # a study passes over it without these

    seed: int = 0
    rules: list[Rule] = field(default_factory=list, repr=False)

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if cls.__module__.startswith("kbrisk."):
            cls.kind = kind or cls.__module__.rpartition(".")[2]
        else:
            cls.kind = Path(getattr(sys.modules[cls.__module__], "__file__", cls.__module__)).name
        _SCORERS[cls.kind] = cls

    @property
    def labels(self) -> str:
        """For tables: the splits whose labels it is fitted to, with these settings.

        Choosing settings from a grid, which uses the validation labels, does not count.
        """
        return "unstated"

    def fit(self, train: Pairs, validation: Pairs) -> Self:
        """Learn from the linker's output on its training and validation documents."""
        for _ in self.stages(train, validation):
            pass
        return self

    def refitted(self, train: Pairs, validation: Pairs) -> Self:
        """A new scorer, for the output of the same linker after a little more training."""
        return replace(self).fit(train, validation)

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        """Fit, pausing wherever `score` would work, with the settings that would stop there."""
        yield {}

    def score(self, pairs: Pairs) -> np.ndarray:
        """One risk per mention: the higher, the likelier that the prediction is wrong."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """All that is stored: the kind, the settings, the rules and what was learned."""
        settings = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "rules"}
        learned = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return {
            "kind": self.kind,
            "settings": _with_python_numbers(settings),
            "rules": [rule.as_json() for rule in self.rules],
            **{name: _storable(value) for name, value in learned.items()},
        }

    def save(self, path: Path, parents: tuple[Path, ...] = ()) -> None:
        """Store the fitted scorer, for `load_scorer`. `parents` are the files it learned from."""
        save_state(path, "risk scorer", self.state(), parents)


def _storable(value: Any) -> Any:
    """Learned state as it can be stored. A lone numpy number keeps its type as a 0-d array."""
    if isinstance(value, np.number | np.bool_) and not isinstance(value, float):
        return np.asarray(value)
    return _with_python_numbers(value)


def _with_python_numbers(value: Any) -> Any:
    """The value with Python's numbers in place of numpy's, which JSON cannot hold."""
    if isinstance(value, dict):
        return {key: _with_python_numbers(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_python_numbers(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def known_scorers() -> dict[str, type[RiskScorer]]:
    """All our scorers, and those of the user's files that have been loaded, by kind."""
    for module in pkgutil.iter_modules(import_module(_OURS).__path__):
        import_module(f"{_OURS}.{module.name}")
    return dict(_SCORERS)


def scorer_in(path: Path) -> type[RiskScorer]:
    """Load a user's file, and return its one scorer. Base classes of that one do not count."""
    module = load_plugin(path)
    classes = (value for value in vars(module).values() if isinstance(value, type))
    own = {
        c: None for c in classes if issubclass(c, RiskScorer) and c.__module__ == module.__name__
    }
    scorers = [c for c in own if not own.keys() & c.__subclasses__()]
    if not scorers:
        raise InputError(f"{path}: define a subclass of kbrisk.risk.scorer.RiskScorer.")
    scorer = scorers[-1]
    if len(scorers) > 1:
        problem = "is a second scorer. Give each a file of its own"
    elif scorer.score is RiskScorer.score:
        problem = "needs a method score(self, pairs)"
    else:
        return scorer
    line = inspect.getsourcelines(scorer)[1]
    raise InputError(f"{path}, line {line}: {scorer.__name__} {problem}.")


def make_scorer(kind: str, **settings: Any) -> RiskScorer:
    """An unfitted scorer of a kind, such as "kbrisk". Only that kind's module is imported."""
    if kind not in _SCORERS and kind.isidentifier() and find_spec(f"{_OURS}.{kind}"):
        import_module(f"{_OURS}.{kind}")
    if kind in _SCORERS:
        return _SCORERS[kind](**settings)
    if kind.endswith(".py"):
        raise InputError(
            f"This scorer is defined in a file of your own, {kind}. Load that first, with "
            "kbrisk.plugins.load_plugin."
        )
    raise InputError(f"This release has no scorer of the kind {kind!r}. Upgrade kbrisk.")


def load_scorer(path: Path) -> RiskScorer:
    """The fitted scorer that `RiskScorer.save` stored, of whatever kind."""
    state = load_state(path, "risk scorer")
    rules = [Rule.from_json(rule) for rule in state.pop("rules")]
    scorer = make_scorer(state.pop("kind"), rules=rules, **state.pop("settings"))
    for name, value in state.items():
        is_number = isinstance(value, np.ndarray) and value.ndim == 0
        vars(scorer)[name] = value[()] if is_number else with_records(value)
    return scorer


def checkpoints(last: int) -> set[int]:
    """Epochs at which tuning looks at a model: close together at first, then further apart."""
    return {round(1.4**n) for n in range(40) if 1.4**n < last} | {last}
