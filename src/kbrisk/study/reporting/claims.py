"""The paper's claims, and our further questions, as differences that should all be positive.

A claim's scope is "paper" if the paper makes it, "ours" if we added it, and "untestable" if the
paper makes it of data that the study lacks.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbrisk.documents import TEST
from kbrisk.study.evaluation.estimates import Estimate, Measured, average, estimate, over_sources
from kbrisk.study.evaluation.f1 import f1_draws, right
from kbrisk.study.evaluation.outcome import Outcome, aurocs, by_cell
from kbrisk.study.labels import Labels
from kbrisk.study.reporting import paper_figures
from kbrisk.study.reporting.adaptation_tables import AdaptedRuns

BASELINES = {
    "baseline": "the model's own confidence (raw softmax)",
    "temperature": "the model's own confidence (temperature-scaled)",
    "confidnet": "ConfidNet",
    "confidnet_calibrated": "ConfidNet with a temperature-scaled target",
    "trustscore": "TrustScore",
    "learnrisk": "LearnRisk",
}
_OUR_BASELINES = ("temperature", "confidnet_calibrated")
# Each claim about one step of the ablations, with its better and its worse method. The step from
# VaR to CVaR is none, since it lowers the mean AUROC in the paper's own Table 3.
STEPS = [
    ("Entity attention raises AUROC", "with_attention", "plain"),
    ("The multivariate normal raises AUROC", "with_normal", "with_variances"),
    ("The aggregate loss beats the pair loss", "with_aggregate", "with_cvar"),
    ("Both losses beat the aggregate loss", "kbrisk", "with_aggregate"),
    ("Classifier representations raise AUROC", "emb_rep", "emb"),
    ("Knowledge-base metrics raise AUROC", "kbrisk", "emb_rep"),
]
# The paper's Table 3 has no row that frees the variances, so its step starts from the row before.
_IN_THE_PAPER = {"with_variances": "with_attention"}


class Difference(NamedTuple):
    """A quantity that a claim says is positive, on one source or on average."""

    source: str
    ours: Estimate
    paper: float = np.nan


class Claim(NamedTuple):
    """A statement that all of some differences are positive."""

    text: str
    scope: str
    methods: set[str]  # the scorers that it compares
    differences: list[Difference]


def _mean(differences: list[Difference]) -> list[Difference]:
    """The sources' mean as a list of one, or an empty list if there are none."""
    if not differences:
        return []
    _, ours, paper = zip(*differences, strict=True)
    return [Difference("", over_sources(ours), float(np.mean(paper)))]


def leads(outcomes: list[Outcome], better: str, worse: str, shifted: bool) -> list[Difference]:
    """One method's AUROC less another's, for each source: on itself, or on its other targets."""
    cells = by_cell(outcomes)
    by_source: dict[str, list[tuple[Measured, float]]] = {}
    for cell, folds in cells.items():
        theirs = cells.get(cell._replace(method=worse))
        if cell.method != better or (cell.source != cell.target) != shifted or not theirs:
            continue
        printed = paper_figures.AUROC if cell.linker == "dca" else {}
        paper_better, paper_worse = (
            printed.get((cell.source, cell.target, method), np.nan)
            for method in (better, _IN_THE_PAPER.get(worse, worse))
        )
        lead = aurocs(folds).less(aurocs(theirs))
        if np.isfinite(lead.means).any():
            by_source.setdefault(cell.source, []).append((lead, paper_better - paper_worse))
    differences = []
    for source, of_targets in by_source.items():
        ours, paper = zip(*of_targets, strict=True)
        lead_on_all = estimate(average(ours), source)
        differences.append(Difference(source, lead_on_all, float(np.mean(paper))))
    return [difference for difference in differences if np.isfinite(difference.ours.value)]


def auroc_claims(outcomes: list[Outcome]) -> list[Claim]:
    """The claims about ranking errors, of which the outcomes have both methods."""
    claims = []
    for shifted, where in ((False, "on every source"), (True, "out of distribution, on average")):
        for baseline, name in BASELINES.items():
            scope = "ours" if baseline in _OUR_BASELINES else "paper"
            lead = leads(outcomes, "kbrisk", baseline, shifted)
            text = f"KBRisk beats {name} {where}"
            claims.append(
                Claim(text, scope, {"kbrisk", baseline}, _mean(lead) if shifted else lead)
            )
    for text, better, worse in STEPS:
        step = _mean(leads(outcomes, better, worse, shifted=False))
        claims.append(Claim(f"{text}, on average", "paper", {better, worse}, step))
    return [claim for claim in claims if claim.differences]


def _gain(runs: AdaptedRuns, source: str, target: str, recipe: str) -> Measured:
    """The change in F1 with each seed's linkers, as a mean over their training sizes."""
    gold, weights = runs.gold[target], runs.weights[target]

    def share_right(*how: str) -> np.ndarray:
        by_size = runs.slots[source, target, how[0], how[1]].values()
        return np.mean([[right(slots, gold) for slots in seeds] for seeds in by_size], axis=0)

    by_seed = share_right(recipe, "risk") - share_right("before", "none")
    every_document_once = np.ones((len(weights), 1))
    means = np.array([f1_draws(gained, gold, every_document_once) for gained in by_seed])
    draws = np.array([f1_draws(gained, gold, weights) for gained in by_seed])
    return Measured(list(means), means[:, 0], draws)


def adaptation_claims(runs: AdaptedRuns) -> Iterator[Claim]:
    """The claims about adaptation, if there are runs."""
    cells = list(dict.fromkeys(key[:2] for key in runs.slots))
    for recipe, name, scope in (
        ("paper", "Adaptation", "paper"),
        ("tuned", "Adaptation tuned on validation", "ours"),
    ):
        for where, shifted in (("in", False), ("out of", True)):
            gains: dict[str, list[Measured]] = {}
            for source, target in cells:
                if (source != target) == shifted:
                    gains.setdefault(source, []).append(_gain(runs, source, target, recipe))
            by_source = [Difference(s, estimate(average(own), s)) for s, own in gains.items()]
            if by_source:
                text = f"{name} raises F1 {where} distribution, on average"
                yield Claim(text, scope, set(), _mean(by_source))


def _coverage(name: str, gold: Labels, weights: np.ndarray) -> Difference:
    """The share of distinct gold entities with evidence, less 0.9."""
    tested = gold.split == TEST
    _, entity, times = np.unique(
        np.array(gold.gold)[tested], return_inverse=True, return_counts=True
    )
    covered, doc = gold.has_evidence[tested], gold.doc_numbers()[tested]
    # Each entity counts once, shared out among its mentions.
    hits = np.bincount(doc, covered / times[entity], len(weights))
    total = np.bincount(doc, 1 / times[entity], len(weights))
    paper = paper_figures.COVERAGE.get(("test", name), np.nan)
    share, draws = hits.sum() / total.sum(), (hits @ weights) / (total @ weights)
    return Difference(name, Estimate(share - 0.9, draws - 0.9, np.zeros(0)), paper - 0.9)


def study_claims(outcomes: list[Outcome], runs: AdaptedRuns, whole_wikipedia: bool) -> list[Claim]:
    """Every claim that the study has data for."""
    sources = dict.fromkeys(cell.source for cell in by_cell(outcomes))
    coverage = Claim(
        "The knowledge base covers over 90% of every source's test entities",
        "paper" if whole_wikipedia else "untestable",
        set(),
        [_coverage(name, runs.gold[name], runs.weights[name]) for name in sources],
    )
    return [*auroc_claims(outcomes), *adaptation_claims(runs), coverage]
