"""Table 5 and Figure 7: how the risk models arrive at one mention's risk.

The mention is named by its document and offsets. Its context is left out, so that the table can be
published where the text may not.
"""

from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.io.csv_output import write_table
from kbrisk.risk.scorer import load_scorer
from kbrisk.risk.scorers.kbrisk import KBRisk
from kbrisk.study.labels import Labels

_IN_TABLE, _IN_FIGURE = 5, 15


def _choose_mention(test: Pairs, gold: Labels, mention: str, risks: np.ndarray) -> int:
    """The riskiest error that is spelt `mention`. The spelling counts first, then being wrong."""
    wrong = test.choice - test.offsets[:-1] != gold.gold_slot[test.row]
    named = np.array([gold.mention[row].lower() == mention.lower() for row in test.row])
    return int(np.lexsort((risks, wrong, named))[-1])


def _describe(test: Pairs, gold: Labels, index: int) -> dict[str, Any]:
    row, pair = test.row[index], test.choice[index]
    candidates = test.entity[test.mention == index]
    return {
        "doc": gold.doc[row].partition(" ")[0],
        "start": gold.start[row],
        "mention": gold.mention[row],
        "candidates": "; ".join(test.titles[entity] for entity in candidates),
        "entity": test.titles[test.entity[pair]],
        "gold": gold.gold[row],
        "probability": test.probability()[pair],
    }


def explain(
    models: list[Path],
    methods: list[str],
    pairs: Path,
    labels: Path,
    target: str,
    mention: str,
    study: str,
    table5: Path,
    fig7: Path,
) -> None:
    """Write the features that weigh most in one prediction's risk, and their covariance.

    `methods` names each of `models`. `pairs` and `labels` are those of the data set `target`.
    """
    test, gold = Pairs.load(pairs), Labels.load(labels)
    loaded = zip(methods, map(load_scorer, models), strict=True)
    scorers = {name: scorer for name, scorer in loaded if isinstance(scorer, KBRisk)}
    if "kbrisk" not in scorers or not len(test):
        raise InputError("Table 5 needs the scorer kbrisk, and a test mention with candidates.")
    if lacking := getattr(scorers["kbrisk"], "lacking_", ""):
        raise InputError(f"Table 5 and Figure 7 explain KBRisk, which was not run: {lacking}.")
    risks = {name: scorer.score(test) for name, scorer in scorers.items()}
    index = _choose_mention(test, gold, mention, risks["kbrisk"])
    about = {"target": target, **_describe(test, gold, index)}

    rows = []
    for name, scorer in scorers.items():
        result = scorer.explain(test, index)
        order = np.argsort(-result.weights, kind="stable")
        features, weights = result.features[order], result.weights[order]
        # The features after the rules are bins of the linker's probability.
        texts = [str(scorer.rules[f]) if f < len(scorer.rules) else "DNN" for f in features]
        summary = {
            "method": name,
            "mean": result.mean,
            "variance": result.variance,
            "risk": risks[name][index],
            "rank": 1 + (risks[name] > risks[name][index]).sum(),
            "mentions": len(test),
            "active": len(features),
        }
        for n, feature in enumerate(features[:_IN_TABLE]):
            rows.append(
                {
                    **about,
                    **summary,
                    "feature": f"f{n + 1}",
                    "rule": texts[n],
                    "weight": weights[n],
                    "rule_mean": scorer.means_[feature],
                }
            )
        if name == "kbrisk":
            top = features[:_IN_FIGURE]
            cells = np.ndenumerate(result.covariance[np.ix_(top, top)])
            covariance = [
                {"row": f"f{i + 1}", "column": f"f{j + 1}", "covariance": value, "rule": texts[i]}
                for (i, j), value in cells
            ]
            write_table(covariance, study, fig7)
    write_table(rows, study, table5)
