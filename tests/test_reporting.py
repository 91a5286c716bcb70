"""Tables and claims, on made-up results whose answers can be worked out by hand."""

import numpy as np
import pytest
from helpers import table

from kbrisk.documents import TEST
from kbrisk.io.store import load_state, save_state
from kbrisk.study.evaluation.outcome import Outcome, save_outcomes
from kbrisk.study.labels import Labels
from kbrisk.study.reporting.adaptation_tables import adaptation_tables
from kbrisk.study.reporting.claims import judge_claims

DRAWS = 200
MENTIONS = 10  # in each of four documents


def choices(right):
    """A linker's slots, of which the first `right` of every document are the gold ones."""
    return np.tile(np.arange(MENTIONS) >= right, 4).astype(int)


@pytest.fixture
def adaptation(tmp_path):
    """Two seeds with an F1 of 0.5, which risk raises to 0.7 and 0.9, and random picks lower."""
    count = 4 * MENTIONS
    rows = np.arange(count)
    Labels(
        doc=[f"d{row // MENTIONS}" for row in rows],
        split=np.full(count, TEST),
        start=rows,
        end=rows + 1,
        mention=["m"] * count,
        gold=[f"E{row}" for row in rows],
        gold_slot=np.zeros(count, int),
        gold_prior=np.ones(count),
        gold_links=np.ones(count, int),
        gold_has_page=np.ones(count, bool),
        row=rows,
    ).save(tmp_path / "labels")
    adapted = []
    for seed, right in enumerate((7, 9)):
        slots = {
            "news before none": choices(5),
            "news paper risk": choices(right),
            "news paper random": choices(4),
            "news paper margin": choices(10),
            "news tuned risk": choices(5),
        }
        run = {
            "linker": "dca",
            "source": "news",
            "percent": 10,
            "documents": 3,
            "tuned": {"epochs": 2},
            "slots": slots,
        }
        adapted.append(tmp_path / f"run{seed}")
        save_state(adapted[-1], "adaptation", run)
    return {
        "adapted": adapted,
        "labels": [tmp_path / "labels"],
        "targets": ["news"],
        "draws": DRAWS,
        "study": "made_up",
    }


def evaluation(folder, method, auroc_by_target):
    noise = np.random.default_rng(list(method.encode())).normal(0, 0.01, DRAWS)
    curve = np.zeros(3)
    outcomes = [
        Outcome(
            "dca",
            "news",
            method,
            target,
            40,
            10,
            0,
            np.array([auroc]),
            auroc,
            auroc + noise,
            curve,
            curve,
            0.1,
            curve,
        )
        for target, auroc in auroc_by_target.items()
    ]
    save_outcomes(outcomes, folder / method)
    return folder / method


def test_a_claim_holds_for_the_better_method_and_fails_for_the_worse(tmp_path, adaptation):
    evaluations = [
        evaluation(tmp_path, "kbrisk", {"news": 0.8, "web": 0.6}),
        evaluation(tmp_path, "confidnet", {"news": 0.6, "web": 0.9}),
        evaluation(tmp_path, "trustscore", {"news": 0.9, "web": 0.5}),
        evaluation(tmp_path, "learnrisk", {"news": 0.801, "web": 0.599}),
        evaluation(tmp_path, "emb_rep", {"news": 0.7}),
        evaluation(tmp_path, "emb", {"news": 0.9}),
    ]
    judge_claims(evaluations, **adaptation, out=tmp_path / "claims.csv")
    judged = {
        row["claim"]: (row["verdict"], round(float(row["measured"]), 3))
        for row in table(tmp_path / "claims.csv")
    }
    assert judged == {
        "KBRisk beats ConfidNet on every source": ("holds", 0.2),
        "KBRisk beats TrustScore on every source": ("fails", -0.1),
        "KBRisk beats LearnRisk on every source": ("inconclusive", -0.001),
        "KBRisk beats ConfidNet out of distribution, on average": ("fails", -0.3),
        "KBRisk beats TrustScore out of distribution, on average": ("holds", 0.1),
        "KBRisk beats LearnRisk out of distribution, on average": ("inconclusive", 0.001),
        "Classifier representations raise AUROC, on average": ("fails", -0.2),
        "Knowledge-base metrics raise AUROC, on average": ("holds", 0.1),
        "Adaptation raises F1 in distribution, on average": ("holds", 0.3),
        "Adaptation tuned on validation raises F1 in distribution, on average": ("inconclusive", 0),
        "Adapting on the riskiest mentions beats adapting on random ones, on average": (
            "holds",
            0.4,
        ),
        "Adapting on the riskiest mentions beats adapting on lowest-margin ones, on average": (
            "fails",
            -0.2,
        ),
        "The knowledge base covers over 90% of every source's test entities": ("holds", 0.1),
    }


def test_the_adaptation_tables_hold_f1_and_its_change(tmp_path, adaptation):
    out = {name: tmp_path / f"{name}.csv" for name in ("fig5", "fig6", "adaptation")}
    adaptation_tables(**adaptation, **out)
    points = {(row["recipe"], row["selection"]): row for row in table(out["fig5"])}
    risk = points["paper", "risk"]
    assert float(points["before", "none"]["f1"]) == 0.5
    assert (risk["documents"], risk["seeds"]) == ("3", "2")
    # The standard error of 0.7 and 0.9 is 0.1, and Student's t with one degree of freedom 12.706.
    assert [float(risk[name]) for name in ("f1", "change", "f1_interval")] == pytest.approx(
        [0.8, 0.3, 1.2706], abs=1e-4
    )
    assert table(out["fig6"]) == []

    rows = table(out["adaptation"])
    # The documents are alike, so every draw of them gives the same change.
    for column in ("change", "change_low", "change_high"):
        changes = {f"{row['recipe']} {row['selection']}": float(row[column]) for row in rows}
        assert changes == pytest.approx(
            {"paper risk": 0.3, "paper random": -0.1, "paper margin": 0.5, "tuned risk": 0}
        )
    assert {row["recipe"]: row["tuned"] for row in rows} == {"paper": "", "tuned": "epochs 2"}


def test_the_rival_is_compared_with_its_own_linker_and_is_in_no_figure(tmp_path, adaptation):
    run = load_state(adaptation["adapted"][0], "adaptation") | {"tuned": {"rate": 0.1}}
    rights = {"before none": 2, "learnrisk risk": 3, "learnrisk_tuned risk": 6}
    run["slots"] = {f"news {name}": choices(right) for name, right in rights.items()}
    save_state(tmp_path / "rival", "adaptation", run)
    out = {name: tmp_path / f"{name}.csv" for name in ("fig5", "fig6", "adaptation")}
    adaptation_tables(**adaptation, **out, rival=[tmp_path / "rival"])
    rows = {row["recipe"]: row for row in table(out["adaptation"])}
    del rows["paper"]
    assert {name: (float(row["change"]), row["tuned"]) for name, row in rows.items()} == {
        "tuned": (0, "epochs 2"),
        "learnrisk": (0.1, ""),
        "learnrisk_tuned": (0.4, "rate 0.1"),
    }
    assert {row["recipe"] for row in table(out["fig5"])} == {"before", "paper", "tuned"}
