"""Cross-fitted estimates and the verdicts on them, with made-up results whose truth is known."""

import numpy as np
import pytest
from helpers import table
from test_reporting import DRAWS, adaptation  # noqa: F401 (a fixture)

from kbrisk.study.evaluation.estimates import Estimate, Measured, estimate
from kbrisk.study.evaluation.outcome import Outcome, save_outcomes
from kbrisk.study.evaluation.significance import interval
from kbrisk.study.reporting import claims, paper_figures
from kbrisk.study.reporting.risk_tables import crossfit
from kbrisk.study.reporting.sensitivity import replication
from kbrisk.study.reporting.verdicts import error_rates, judge, judge_claims


@pytest.mark.parametrize("shared_documents", [False, True])
@pytest.mark.parametrize(("linkers_spread", "least"), [(0, 0.935), (0.15, 0.91), (3, 0.935)])
def test_an_interval_covers_the_luck_of_documents_and_of_linkers(
    shared_documents, linkers_spread, least
):
    """Five linkers on 50 documents each, whose own spread, 1/√50, is 0.14. The true mean is 0.

    The simulation's standard error is 0.007. Five linkers tell least of their spread where it is
    near that of the documents, so the interval is a little short there.
    """
    rng, covered = np.random.default_rng(0), []
    weights = rng.multinomial(50, np.full(50, 0.02), (5, 400)) / 50
    weights = weights[[0] * 5] if shared_documents else weights
    for repeat in range(1000):
        values = rng.normal(size=(5, 50)) + linkers_spread * rng.normal(size=(5, 1))
        means, draws = values.mean(1), np.einsum("fbd,fd->fb", weights, values)
        low, high = interval(
            estimate(Measured(list(means[:, None]), means, draws), str(repeat)).draws
        )
        covered.append(low < 0 < high)
    assert least <= np.mean(covered) <= 0.98


def evaluations(folder, method, among="all", **aurocs_by_target):
    """A file for each fold of the source `news`, with two seeds."""
    files = []
    for number, aurocs in enumerate(zip(*aurocs_by_target.values(), strict=True)):
        fold, outcomes, curve = f"news.fold{number + 1}", [], np.zeros(3)
        for target, auroc in zip(aurocs_by_target, aurocs, strict=True):
            rng = np.random.default_rng([number, *method.encode()])
            by_seed = auroc + rng.normal(0, 1e-5) * np.array([-1, 1])
            names = "dca", fold, method, fold if target == "news" else target
            measured = by_seed, auroc, auroc + rng.normal(0, 0.01, DRAWS), curve, curve, 0.1, curve
            outcomes.append(Outcome(*names, 40, 10 + number, 0, *measured, among=among))
        files.append(folder / f"{method}-{among}-{number}")
        save_outcomes(outcomes, files[-1])
    return files


def test_the_table_sums_the_folds_documents_but_not_a_shared_targets(tmp_path):
    files = [
        *evaluations(tmp_path, "baseline", news=[0.6, 0.7, np.nan], web=[0.5] * 3),
        *evaluations(tmp_path, "kbrisk", news=[0.8, 0.9, np.nan], web=[0.4, 0.6, 0.8]),
        *evaluations(tmp_path, "kbrisk", "ambiguous", news=[0.5] * 3),
    ]
    crossfit(files, "s", tmp_path / "all.csv", tmp_path / "subsets.csv")
    rows = {(row["target"], row["method"]): row for row in table(tmp_path / "all.csv")}
    own, shifted = rows["news", "baseline"], rows["web", "baseline"]
    names = "auroc", "difference", "mentions", "errors", "seeds"
    assert [float(own[name]) for name in names] == pytest.approx([0.65, 0.2, 120, 33, 6])
    assert [float(shifted[name]) for name in names] == pytest.approx([0.5, 0.1, 40, 11, 6])
    # Linkers that move both methods alike widen each one's interval, and not their difference's.
    assert float(own["auroc_low"]) < 0.6 and float(own["diff_low"]) > 0.17
    assert float(shifted["diff_low"]) < 0
    subsets = [(row["among"], row["method"]) for row in table(tmp_path / "subsets.csv")]
    assert subsets == [("all", "baseline"), ("all", "kbrisk"), ("ambiguous", "kbrisk")]


def test_a_repeat_is_compared_with_the_studys_intervals(tmp_path):
    def run(folder, shift):
        aurocs = {"baseline": 0.6 + shift, "kbrisk": 0.8 + shift}
        return [f for m, a in aurocs.items() for f in evaluations(folder, m, news=[a] * 3)]

    replication(run(tmp_path / "a", 0), run(tmp_path / "b", 0.1), "s", tmp_path / "out.csv")
    assert [(row["quantity"], row["inside"]) for row in table(tmp_path / "out.csv")] == [
        ("auroc", "false"),
        ("difference", "true"),
        ("auroc", "false"),
    ]


def test_a_claim_holds_for_the_better_method_and_fails_for_the_worse(tmp_path, adaptation):  # noqa: F811
    def alike(method, among="all", **aurocs):
        return evaluations(tmp_path, method, among, **{t: [a] * 3 for t, a in aurocs.items()})

    files = [
        *alike("kbrisk", news=0.8, web=0.6),
        *alike("confidnet", news=0.6, web=0.9),
        *alike("trustscore", news=0.9, web=0.5),
        *alike("learnrisk", news=0.801, web=0.599),
        *alike("emb_rep", news=0.7),
        *alike("emb", news=0.9),
        *alike("kbrisk", "gold_in_candidates", news=0.8),
        *alike("confidnet", "gold_in_candidates", news=0.9),
    ]
    (tmp_path / "split").mkdir()
    split = [
        *evaluations(tmp_path / "split", "kbrisk", news=[0.8]),
        *evaluations(tmp_path / "split", "trustscore", news=[0.7]),
    ]
    judge_claims(evaluations=files, on_one_split=split, **adaptation, out=tmp_path / "claims.csv")
    rows = {row["claim"]: row for row in table(tmp_path / "claims.csv")}
    judged = {text: (r["verdict"], round(float(r["measured"]), 3)) for text, r in rows.items()}
    assert judged == {
        "KBRisk beats ConfidNet on every source": ("holds", 0.2),
        "KBRisk beats TrustScore on every source": ("fails", -0.1),
        "KBRisk beats LearnRisk on every source": ("inconclusive", -0.001),
        "KBRisk beats ConfidNet out of distribution, on average": ("fails", -0.3),
        "KBRisk beats TrustScore out of distribution, on average": ("holds", 0.1),
        "KBRisk beats LearnRisk out of distribution, on average": ("inconclusive", 0.001),
        "Classifier representations raise AUROC, on average": ("fails", -0.2),
        "Knowledge-base metrics raise AUROC, on average": ("holds", 0.1),
        # Two linkers that gain 0.2 and 0.4 are too few to speak for all.
        "Adaptation raises F1 in distribution, on average": ("inconclusive", 0.3),
        "Adaptation tuned on validation raises F1 in distribution, on average": ("inconclusive", 0),
        "The knowledge base covers over 90% of every source's test entities": ("holds", 0.1),
    }
    names = "ConfidNet", "LearnRisk", "TrustScore"
    every = {name: rows[f"KBRisk beats {name} on every source"] for name in names}
    assert every["ConfidNet"]["verdict_gold_in_candidates"] == "fails"
    # The t-test sees only the seeds, and takes the paper's split where that has the methods.
    assert [every[name]["t_test"] for name in ("LearnRisk", "TrustScore")] == ["fails", "holds"]


def normal(source, mean, deviation, paper):
    draws = np.random.default_rng(0).normal(mean, deviation, 200_000)
    return claims.Difference(source, Estimate(mean, draws, np.zeros(0)), paper)


@pytest.mark.parametrize(
    ("paper", "source", "effect"),
    [(0.05, "narrow", "ruled_out"), (0.03, "wide", "consistent"), (np.nan, "wide", "")],
)
def test_the_row_shows_the_source_that_decides(paper, source, effect):
    differences = [normal("wide", 0.03, 0.02, paper), normal("narrow", 0.02, 0.01, 0.3)]
    row = judge(claims.Claim("", "paper", set(), differences), 0.05)
    assert (row["verdict"], row["source"], row["paper_effect"]) == ("inconclusive", source, effect)
    deviation = {"wide": 0.02, "narrow": 0.01}[source]
    assert row["detectable"] == pytest.approx((1.96 + 0.8416) * deviation, rel=0.01)


def test_only_the_papers_claims_share_the_error_rate():
    three = [normal("", 0, 1, 0)] * 3
    scopes = ["paper", "paper", "ours", "untestable"]
    rates = error_rates([claims.Claim("", scope, set(), three) for scope in scopes])
    assert (rates["paper"], rates["ours"]) == (0.025, 0.05)


def test_the_papers_own_figures_bear_out_each_of_its_claims():
    curve, outcomes = np.zeros(1), []
    printed = paper_figures.AUROC
    also = {
        (s, t, "with_variances"): a for (s, t, m), a in printed.items() if m == "with_attention"
    }
    for (source, target, method), auroc in (printed | also).items():
        measured = np.array([auroc]), auroc, np.full(9, auroc), curve, curve, 0, curve
        outcomes.append(Outcome("dca", source, method, target, 9, 1, 0, *measured))
    rows = [judge(claim, 0.05) for claim in claims.auroc_claims(outcomes)]
    assert len(rows) == 8 + len(claims.STEPS)
    for row in rows:
        assert row["verdict"] == "holds" and row["smallest"] == pytest.approx(row["paper"])
