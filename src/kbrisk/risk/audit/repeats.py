"""What the verdicts on a link's repeats add to its log-odds.

A file's own verdicts seldom include two on one link, so they cannot show how far a verdict carries.
The weights ship with the package, and the rule `repeat_weights` fits them.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from kbrisk.documents import TEST
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import load_json
from kbrisk.risk.audit.contributions import Contributions

KIND = "repeat weights"
SHIPPED = Path(__file__).with_name("repeat_weights.json")

# The group that each signal adds to. Only those of a rejection have a reason.
SIGNALS = {
    "wrong_in_document": "checks",
    "wrong_elsewhere": "checks",
    "entity_wrong_in_document": "entity_checks",
    "right_in_document": "confirmations",
    "right_elsewhere": "confirmations",
    "entity_right_in_document": "confirmations",
}


def shipped_weights() -> dict[str, float]:
    """The weight of each of the `SIGNALS`."""
    return load_json(SHIPPED, KIND)["weights"]


def signals(pairs: Pairs) -> dict[str, np.ndarray]:
    """(links,) each: the logarithm of one more than the number of other links with a verdict.

    Those have the link's words, in any letter case, and its entity. For the signals that begin with
    "entity", they have its entity and other words. No link's own verdict counts.
    """
    entity = pairs.entity[pairs.choice]

    def group(*columns: np.ndarray) -> np.ndarray:
        return np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()

    groups = (
        group(entity, pairs.string, pairs.doc),
        group(entity, pairs.string),
        group(entity, pairs.doc),
    )
    found = {}
    for verdict, mask in (("wrong", pairs.wrong), ("right", ~pairs.wrong)):
        said = mask & (pairs.split != TEST)
        here, anywhere, of_entity = (np.bincount(own, said)[own] - said for own in groups)
        found[f"{verdict}_in_document"] = here
        found[f"{verdict}_elsewhere"] = anywhere - here
        found[f"entity_{verdict}_in_document"] = of_entity - here
    return {name: np.log1p(found[name]) for name in SIGNALS}


def from_repeats(pairs: Pairs, weights: Mapping[str, float]) -> Contributions:
    """What to add to the links' log-odds. The checked ones are those outside the test split."""
    added = Contributions(np.zeros(len(pairs)), {})
    for name, values in signals(pairs).items():
        added = added.plus({SIGNALS[name]: weights[name] * values})
    return added
