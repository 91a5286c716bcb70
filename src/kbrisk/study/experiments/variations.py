"""Fitting and applying the scorers again, for one variation of a study. It sees no test label."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.documents import TRAIN
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import save_state
from kbrisk.progress import progress
from kbrisk.risk.paper.mining import mine
from kbrisk.risk.paper.rules import Rule
from kbrisk.study.experiments.scoring import chosen, chosen_rule_settings, fitted, risks_of


def vary_scorers(
    *,
    pairs: Path,
    tests: list[Path],
    targets: list[str],
    tunings: list[Path],
    tuned: list[str],
    methods: dict[str, dict[str, Any]],
    changes: dict[str, Any],
    source: str,
    out: Path,
) -> None:
    """Store the linker's slots by target, and the risks, (seeds, mentions), by "method target".

    `targets` names the files in `tests`, and `tuned` the methods of those in `tunings`. Each of
    `methods` has its `kind`, `settings`, `rule_settings`, number of `seeds` and `targets`.
    `changes` are settings that override all others, the tuned ones too. A method's `rule_changes`
    do the same for its rules.
    """
    labelled = Pairs.load(pairs)
    train = labelled.part(TRAIN)
    test_pairs = dict(zip(targets, map(Pairs.load, tests), strict=True))
    tuning = {name: [path] for name, path in zip(tuned, tunings, strict=True)}
    mined: dict[str, list[Rule]] = {}  # most methods share their rules
    risks = {}
    for name, method in progress(methods.items(), "methods"):
        mining = chosen_rule_settings(method["rule_settings"], tuning.get(name, []))
        mining = mining and mining | method["rule_changes"]
        rule_set = json.dumps(mining, sort_keys=True)
        if rule_set not in mined:
            mined[rule_set] = mine(train, **mining) if mining else []
        settings = chosen(method["settings"], tuning.get(name, [])) | changes
        scorers = [
            fitted(labelled, method["kind"], settings | {"seed": seed, "rules": mined[rule_set]})
            for seed in range(method["seeds"])
        ]
        for target in method["targets"]:
            by_seed = [risks_of(scorer, test_pairs[target])[0] for scorer in scorers]
            risks[f"{name} {target}"] = np.array(by_seed)
    slots = {target: test.choice - test.offsets[:-1] for target, test in test_pairs.items()}
    state = {"source": source, "slots": slots, "risks": risks}
    save_state(out, "varied risks", state, [pairs])
