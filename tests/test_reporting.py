"""Tables and claims, on made-up results whose answers can be worked out by hand."""

import numpy as np
import pytest
from helpers import table

from kbrisk.documents import TEST
from kbrisk.io.store import load_state, save_state
from kbrisk.study.labels import Labels
from kbrisk.study.reporting.adaptation_tables import adaptation_tables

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
