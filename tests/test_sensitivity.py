"""The variations of a study and its cross-validation: their plans, and their tables."""

import numpy as np
import pytest
import yaml
from helpers import table
from planning.study import Study
from planning.variations import CLAIMED, Variations
from sklearn.metrics import roc_auc_score
from test_reporting import DRAWS, MENTIONS, adaptation, choices  # noqa: F401 (a fixture)

from kbrisk.io.store import load_state, save_state
from kbrisk.study.evaluation.outcome import save_outcomes
from kbrisk.study.evaluation.risks import evaluate_variation, outcome
from kbrisk.study.labels import Labels
from kbrisk.study.reporting import claims
from kbrisk.study.reporting.cross_validation import cross_validation
from kbrisk.study.reporting.layouts import typeset
from kbrisk.study.reporting.sensitivity import sensitivity
from kbrisk.study.reporting.verdicts import judge_claims

SOFTMAX = "KBRisk beats the model's own confidence (raw softmax) on every source"
TRUSTSCORE = "KBRisk beats TrustScore on every source"
ADAPTATION = "Adaptation raises F1 in distribution, on average"


def planned(**config):
    return Variations(Study({"study": "demo", **config}, []))


def test_every_method_of_a_claim_is_cross_fitted():
    assert set(CLAIMED) == {"kbrisk", *claims.BASELINES}
    stepped = {method for _, *methods in claims.STEPS for method in methods}
    assert set(planned().claimed) == {*CLAIMED, *stepped}


def test_a_choice_changes_one_thing_in_the_scorers_that_have_it():
    variations = planned(sensitivity={"seeds": 3})
    raw = variations.entries["raw_factor"]
    assert raw.settings == {"covariance": "full"}
    assert {"kbrisk", "with_normal", "emb"} < set(raw.scorers)
    assert not {"with_variances", "learnrisk", "confidnet"} & set(raw.scorers)
    assert "confidnet" not in variations.entries["calibrated_bins"].scorers  # it has that key too
    kbrisk = variations.methods("dca", "excerpt_a.fold2", "raw_factor")["kbrisk"]
    assert kbrisk["seeds"] == 3
    assert kbrisk["targets"] == ["excerpt_a.fold2", "excerpt_b", "excerpt_c"]
    deep = planned(sensitivity={"choices": [{"name": "deep", "rules": {"depth": 5}}]})
    assert deep.methods("dca", "excerpt_a", "deep")["kbrisk"]["rule_changes"]["depth"] == 5


def test_each_variation_is_given_its_own_files():
    files, positions = planned().table()
    paths = {
        name: [files[f"varied_{kind}"][n] for kind, numbers in own.items() for n in numbers]
        for name, own in positions.items()
    }
    assert len(paths["small_batches"]) == 2 * 4 * 2  # sources, sizes and seeds
    for name, own in paths.items():
        assert own and all(name in path for path in own)
    for name, folder in (
        ("raw_factor", ""),
        ("builtin_extractor", "variations/builtin_extractor/"),
    ):
        pairs = planned().scorer_inputs("dca", "excerpt_a.fold1", name)["pairs"]
        for path in (pairs, *planned().judged(name)["labels"]):
            assert path.startswith(f"results/demo/{folder}work/")
    assert planned(sensitivity={"choices": [], "linker_trainings": 1}).table()[1] == {}
    assert not planned(extractor="builtin").rebuilt


def test_no_two_folds_or_repeats_share_a_seed():
    study = Study({"study": "demo", "sensitivity": {"linker_trainings": 3}}, [])
    rebuilt = Variations(study).rebuilt
    runs = [study, rebuilt["linker_2"], rebuilt["linker_3"]]
    folds = study.folds_of("excerpt_a")
    seeds = [run.training("dca", fold, "100", "0")["seed"] for run in runs for fold in folds]
    assert len(set(seeds)) == 9
    for drawn in ("word_vectors", "entity_vectors", "lda"):
        assert [run.config[drawn]["seed"] for run in runs] == [0, 1, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sensitivity: {choices: [{name: a, settings: {bin: 9}}]}", "Did you mean bins?"),
        ("sensitivity: {choices: [{name: a, where: {loss: pair}}]}", "changes nothing"),
        ("sensitivity: {choices: [{name: linker_2, recipe: {batch: 1}}]}", "Rename"),
        ("cross_validation: {comparisons: [[kbrisk, basline]]}", "Did you mean baseline?"),
    ],
)
def test_a_bad_choice_or_comparison_is_refused(text, message):
    with pytest.raises(SystemExit, match=message):
        Study(yaml.safe_load(text), [])


def ranking(slots, area):
    """Risks, (1, mentions), that put the errors first (an AUROC of 1), last (0) or nowhere.

    With 0.6, only those of the first of the four documents come first.
    """
    counted = np.arange(len(slots)) < MENTIONS if area == 0.6 else True
    return (area - 0.5) * ((slots != 0) & counted)[None]


@pytest.fixture
def tables(tmp_path, adaptation):  # noqa: F811
    """The tables of a study whose KBRisk is perfect, and stops being so in some variations."""
    gold, slots = Labels.load(adaptation["labels"][0]), choices(5)

    def evaluation(name, method, area):
        cell = {"linker": "dca", "source": "news", "target": "news", "method": method}
        save_outcomes([outcome(ranking(slots, area), slots, gold, DRAWS, **cell)], tmp_path / name)
        return tmp_path / name

    def varied(name, **areas):
        risks = {f"{method} news": ranking(slots, area) for method, area in areas.items()}
        state = {"source": "news", "slots": {"news": slots}, "risks": risks}
        save_state(tmp_path / name, "varied risks", state)
        gold_files, out = adaptation["labels"], tmp_path / f"{name} judged"
        evaluate_variation([tmp_path / name], gold_files, ["news"], "dca", DRAWS, out)
        return out

    areas = {"kbrisk": 1, "baseline": 0.5, "trustscore": 0}
    nothing = {"adapted": [], "evaluations": []}
    study = adaptation | {"evaluations": [evaluation(m, m, area) for m, area in areas.items()]}
    harmed = load_state(adaptation["adapted"][0], "adaptation")
    harmed["slots"]["news paper risk"] = choices(2)
    save_state(tmp_path / "harmed", "adaptation", harmed)
    out = tmp_path / "sensitivity.csv"
    study["adapted"] = study["adapted"][:1]
    sensitivity(
        **study,
        varied_adapted=[tmp_path / "harmed"],
        varied_evaluations=[
            varied("tied", kbrisk=0.5),
            varied("weaker", kbrisk=0.6),
            varied("rival", trustscore=0.5),
        ],
        variations={
            "tied": nothing | {"evaluations": [0]},
            "weaker": nothing | {"evaluations": [1]},
            "harmed": nothing | {"adapted": [0]},
            "rival": nothing | {"evaluations": [2]},
        },
        reduced=[evaluation("plus", "kbrisk_plus", 1), evaluation("no_page", "no_page", 0.5)],
        whole_wikipedia=False,
        out=out,
    )
    judge_claims(**study, on_one_split=[], sensitivity=[out], out=tmp_path / "claims.csv")
    return table(out), table(tmp_path / "claims.csv")


def test_a_claim_is_judged_in_the_variations_that_touch_it(tables):
    def judged(claim):
        rows = [row for row in tables[0] if row["claim"] == claim]
        return {row["variation"]: row["verdict"] for row in rows}

    assert judged(SOFTMAX) == {"study": "holds", "tied": "inconclusive", "weaker": "inconclusive"}
    assert judged(TRUSTSCORE)["rival"] == "holds"
    assert judged(ADAPTATION) == {"study": "holds", "harmed": "fails"}
    last = tables[0][-1]
    assert (last["variation"], last["source"], last["auroc"]) == ("no_page", "news", "0.5")


def test_a_claim_is_robust_if_its_sign_never_changes(tables):
    rows = {row["claim"]: row for row in tables[1]}
    robust = [rows[claim]["robust"] for claim in (SOFTMAX, TRUSTSCORE, ADAPTATION)]
    assert robust == ["false", "true", "false"]
    assert (tables[1][-1]["scope"], tables[1][-1]["robust"]) == ("untestable", "")


def test_the_sensitivity_table_stars_the_verdicts(tables, tmp_path):
    markdown = tmp_path / "table.md"
    typeset(tmp_path / "sensitivity.csv", "sensitivity", "", "s", {}, markdown, tmp_path / "t.tex")
    line = next(line for line in markdown.read_text().splitlines() if SOFTMAX in line)
    cells = [cell.strip().replace("\\", "") for cell in line.split("|")[2:-1]]
    assert cells == ["+0.5000*", "+0.0000", "+0.1250", "-", "-"]


def test_cross_validation_averages_over_folds_and_seeds(tmp_path):
    rng, doc = np.random.default_rng(0), np.arange(900) // 10
    fold = doc % 3
    wrong = (rng.random(900) < 0.3) & (fold < 2)  # the last fold has no AUROC
    expected = {}
    for method, signal in {"good": 2, "poor": 0.5}.items():
        risks = signal * wrong + rng.normal(size=(2, 900)) + 10 * fold  # each fold has its scale
        state = {"risks": risks, "fold": fold, "doc": doc, "wrong": wrong, "learned_from": method}
        save_state(tmp_path / method, "held-out risks", state)
        areas = [roc_auc_score(wrong[fold == n], r[fold == n]) for n in (0, 1) for r in risks]
        expected[method] = np.mean(areas)
    cross_validation(
        held_out=[tmp_path / method for method in expected],
        methods=list(expected),
        comparisons=[["good", "poor"]],
        linker="dca",
        source="news",
        draws=DRAWS,
        study="s",
        out=tmp_path / "out.csv",
    )
    (row,) = table(tmp_path / "out.csv")
    measured = [float(row["auroc"]), float(row["against_auroc"])]
    assert measured == pytest.approx(list(expected.values()), abs=1e-5)
    assert 0 < float(row["lead_low"]) < float(row["lead"]) < float(row["lead_high"])
