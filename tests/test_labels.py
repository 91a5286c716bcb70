"""Test labels choose nothing: scrambling them changes no prediction, risk or adapted link."""

import copy
import gzip
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import DEFAULTS, FORMAT1, table

from kbrisk.auroc import auroc
from kbrisk.datasets.load import read_dataset
from kbrisk.documents import TEST, VALIDATION, save_documents
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import header, load_state, save_json
from kbrisk.risk.paper.mining import mine_rules
from kbrisk.risk.scorers.kbrisk import KBRisk
from kbrisk.study import adaptation
from kbrisk.study.evaluation.adaptation_controls import (
    adaptation_controls,
    ceiling,
    gradient_cosine,
)
from kbrisk.study.experiments import pairs as pair_files
from kbrisk.study.experiments import scoring as experiment
from kbrisk.study.experiments.evidence import build_evidence
from kbrisk.study.experiments.folds import build_fold
from kbrisk.study.experiments.held_out import held_out_risks
from kbrisk.study.experiments.variations import vary_scorers
from kbrisk.study.labels import Labels
from kbrisk.study.linkers.decoding import predict
from kbrisk.study.linkers.layers import Batch
from kbrisk.study.linkers.prepare import build_workload
from kbrisk.study.linkers.training import train_linker
from kbrisk.study.reporting.layouts import typeset

KB = FORMAT1 / "kb"
DOCUMENTS = 60
PREPARATION = DEFAULTS["candidates"] | {"vectors": {"steps": 3, "rate": 0.3}, "given": False}
LINKER = DEFAULTS["linkers"]["dca"] | {"epochs": 2, "module": "dca"}
RULES = DEFAULTS["rules"] | {"metrics": ["kb", "rep"], "depth": 2, "min_support": 20}
RECIPE = DEFAULTS["adaptation"]["recipe"] | {"epochs": 2, "warm_up": 1}
RIVAL = RECIPE | DEFAULTS["adaptation"]["rival"]
KINDS = {
    "kbrisk": {"epochs": 5},
    "confidnet": {"epochs": 1, "width": 16},
    "plus": {"trees": 5, "min_leaf": 3},
    "boosted": {"trees": 5, "min_leaf": 3},
}
ADAPTATION = {
    "kind": "kbrisk",
    "settings": KINDS["kbrisk"],
    "rule_settings": RULES,
    "recipe": RECIPE,
    "device": "cpu",
}


def link(documents, folder):
    save_documents(documents, folder / "documents")
    workload, linker = folder / "workload", folder / "linker"
    build_workload(KB, folder / "documents", PREPARATION, workload, folder / "labels")
    build_evidence(KB, folder / "documents", workload, {}, folder / "evidence")
    train_linker(workload, LINKER, linker)
    predict(linker, workload, workload, "cpu", folder / "predictions", all_splits=True)


def score(folder):
    evidence, predictions = folder / "evidence", folder / "predictions"
    labelled, test, rules = folder / "labelled", folder / "test", folder / "rules.json"
    pair_files.build_labelled_pairs(evidence, predictions, labelled)
    pair_files.build_test_pairs(evidence, predictions, evidence, predictions, test)
    mine_rules(labelled, RULES, rules)
    for kind, settings in KINDS.items():
        tuning, timing = folder / f"{kind}.json", folder / "timing.json"
        experiment.tune(labelled, [rules], kind, settings, [{}], 2, tuning)
        assert header(tuning)["trials"]
        experiment.fit(labelled, [rules], [tuning], kind, settings, 0, folder / kind, timing)
    models = [folder / kind for kind in KINDS]
    experiment.score(models=models, pairs=[test], targets=["a"], out=folder / "risks")
    risks = load_state(folder / "risks", "risks")["risks"]["a"]
    assert np.ptp(risks, axis=1).all()  # a constant scorer could hide a leak


def adapt(folder, name, recipe, tuned_name):
    shared = {"linker": folder / "linker", "tuning": [], **ADAPTATION, "recipe": recipe}
    workload, evidence, chosen = folder / "workload", folder / "evidence", folder / "recipe.json"
    adaptation.tune_adaptation(
        workload=workload,
        evidence=evidence,
        grid=[{"rate": 0.1}],
        out=folder / f"{name}.json",
        **shared,
    )
    save_json(chosen, "tuning", {"settings": {"rate": 0.1}})  # tuning may choose to do nothing
    adaptation.adapt_to_targets(
        workloads=[workload],
        evidence=[evidence],
        targets=["a"],
        source="a",
        tuned_recipe=chosen,
        recipe_name=name,
        controls=["random", "margin"],
        linker_name="dca",
        percent=100,
        seed=0,
        out=folder / name,
        **shared,
    )
    slots = load_state(folder / name, "adaptation")["slots"]
    assert (slots[f"a {tuned_name} risk"] != slots["a before none"]).any()


def control(folder):
    adaptation_controls(
        linkers=[folder / "linker"],
        workloads=[folder / "workload"],
        evidence=[folder / "evidence"],
        tunings=[],
        tuned_recipes=[folder / "paper.json"],
        tuned_rivals=[folder / "learnrisk.json"],
        rival=RIVAL,
        sources=["a"],
        linker_name="dca",
        batches=[],
        study="s",
        out=folder / "controls.csv",
        **ADAPTATION | {"recipe": RECIPE | {"rate": 0.1}},
    )


def vary(folder):
    """Score once more, as a variation of the study does."""
    labelled, tests = folder / "labelled", [folder / "test"]
    method = {"kind": "kbrisk", "rule_settings": RULES, "seeds": 1, "targets": ["a"]}
    method["rule_changes"] = {}
    for name, changes in {"varied": {"covariance": "normalised"}, "unvaried": {}}.items():
        vary_scorers(
            pairs=labelled,
            tests=tests,
            targets=["a"],
            tunings=[folder / "kbrisk.json"],
            tuned=["kbrisk"],
            methods={"kbrisk": method | {"settings": KINDS["kbrisk"]}},
            changes=changes,
            source="a",
            out=folder / name,
        )


def run_study(documents, folder):
    """The labels, and the hashes of the predictions, the risks and all that follows from them."""
    link(documents, folder)
    score(folder)
    adapt(folder, "paper", RECIPE, "tuned")
    adapt(folder, "learnrisk", RIVAL, "learnrisk_tuned")
    control(folder)
    vary(folder)
    names = ("predictions", "risks", "paper.json", "paper", "learnrisk.json", "learnrisk", "varied")
    hashes = [header(folder / name)["id"] for name in names]
    return Labels.load(folder / "labels"), [*hashes, table(folder / "controls.csv")]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The folder and the documents of a small study, and what `run_study` gave."""
    tmp_path = tmp_path_factory.mktemp("labels")
    lines = gzip.decompress((FORMAT1 / "training.jsonl.gz").read_bytes()).splitlines(keepends=True)
    text = tmp_path / "documents.jsonl"
    text.write_bytes(b"".join(lines[:DOCUMENTS]))
    documents = read_dataset([text], [], "jsonl", [0.3, 0.45, 0.25], 0)
    return tmp_path / "true", documents, run_study(documents, tmp_path / "true")


def test_scrambled_test_labels_change_nothing_but_the_labels(finished, tmp_path):
    _, documents, (true_labels, true_results) = finished
    documents = copy.deepcopy(documents)
    tested = [m for d in documents if d.split == "test" for m in d.mentions]
    scrambled = np.random.default_rng(0).permutation([mention.gold for mention in tested])
    for mention, gold in zip(tested, scrambled, strict=True):
        mention.gold = str(gold)
    labels, results = run_study(documents, tmp_path / "scrambled")
    assert (labels.gold_slot != true_labels.gold_slot).sum() > len(tested) / 2
    assert results == true_results


def fold_of(folder, fold, labels, out):
    names = ("workload", "labels", "evidence")
    sources = {f"source_{name}": folder / name for name in names} | {"source_labels": labels}
    files = {name: out / name for name in names}
    build_fold(kb=KB, **sources, fold=fold, folds=3, seed=0, **files)
    return files


def test_the_folds_test_each_document_once_and_hide_its_labels(finished, tmp_path):
    folder, _, (labels, _) = finished
    times = np.zeros((len(labels.doc), 3), int)
    for fold in range(3):
        files = fold_of(folder, fold, folder / "labels", tmp_path / "true")
        split = Labels.load(files["labels"]).split
        times[np.arange(len(split)), split] += 1
        assert len(set(zip(labels.doc, split, strict=True))) == DOCUMENTS
        pairs = Pairs.load(files["evidence"])
        reachable = (labels.gold_slot >= 0) & (split != TEST)
        assert np.array_equal(pairs.row[pairs.mention[pairs.correct]], np.flatnonzero(reachable))

        changed = np.where(split == TEST, 0, labels.gold_slot)
        replace(labels, gold_slot=changed).save(tmp_path / "changed")
        other = fold_of(folder, fold, tmp_path / "changed", tmp_path / "other")
        same = {name: header(files[name])["id"] == header(other[name])["id"] for name in files}
        assert same == {"workload": True, "labels": False, "evidence": True}
    assert (times == 1).all()


def test_a_variation_without_changes_repeats_the_study(finished):
    folder = finished[0]
    risks = load_state(folder / "risks", "risks")["risks"]["a"][:1]
    varied, unvaried = (load_state(folder / n, "varied risks") for n in ("varied", "unvaried"))
    assert np.array_equal(unvaried["risks"]["kbrisk a"], risks)
    assert not np.allclose(varied["risks"]["kbrisk a"], risks)
    before = load_state(folder / "paper", "adaptation")["slots"]["a before none"]
    assert np.array_equal(varied["slots"]["a"], before)


def test_held_out_risks_come_from_the_other_folds_as_in_tuning(finished, tmp_path):
    folder = finished[0]
    held_out_risks(
        pairs=folder / "labelled",
        rules=[folder / "rules.json"],
        tuning=[folder / "kbrisk.json"],
        kind="kbrisk",
        settings=KINDS["kbrisk"],
        seeds=2,
        folds=2,
        out=tmp_path / "held_out",
    )
    state = load_state(tmp_path / "held_out", "held-out risks")
    first, second = state["risks"]
    areas = [auroc(state["wrong"][inside], first[inside]) for inside in state["fold"] == [[0], [1]]]
    assert np.mean(areas) == pytest.approx(header(folder / "kbrisk.json")["auroc"])
    assert not np.allclose(first, second)


def tune_adaptation(folder, grid, out, **recipe):
    files = {name: folder / name for name in ("linker", "workload", "evidence")}
    settings = ADAPTATION | {"recipe": RECIPE | recipe}
    adaptation.tune_adaptation(**files, **settings, tuning=[], grid=grid, out=out)
    return header(out)


def test_tuning_does_nothing_if_adapting_changes_nothing(finished, tmp_path):
    tuned = tune_adaptation(finished[0], [{"epochs": 1}], tmp_path / "tuned.json", rate=1e-12)
    tried = [(trial["settings"], trial["links_gained"]) for trial in tuned["trials"]]
    assert tried == [({"epochs": 0}, 0), ({"rate": 1e-12}, 0), ({"epochs": 1}, 0)]
    assert tuned["settings"] == {"epochs": 0}


@pytest.mark.parametrize(
    ("gains", "best", "gained"),
    [
        ({}, {"epochs": 0}, 0),
        ({0.1: 2, 0.2: 3}, {"rate": 0.2}, 6),
        ({RECIPE["rate"]: 1}, {"rate": RECIPE["rate"]}, 2),
    ],
)
def test_tuning_never_loses_links(finished, tmp_path, monkeypatch, gains, best, gained):
    def gains_by_rate(self, ranking, recipe):
        return recipe.epochs and gains.get(recipe.rate, -1)

    monkeypatch.setattr(adaptation.HeldOut, "links_gained", gains_by_rate)
    grid = [{"rate": rate} for rate in (0.1, 0.2, 0.3)]
    tuned = tune_adaptation(finished[0], grid, tmp_path / "tuned.json")
    assert (tuned["settings"], tuned["links_gained"]) == (best, gained)


def test_the_controls_count_links_on_validation_as_tuning_does(finished):
    folder = finished[0]
    rows = {r["selection"]: r for r in table(folder / "controls.csv") if r["varied"] == "batch"}
    assert list(rows) == ["risk", "oracle", "random", "margin"]
    labels = Labels.load(folder / "labels")
    assert int(rows["oracle"]["mentions"]) == (labels.split[labels.row] == VALIDATION).sum()
    tried = header(folder / "paper.json")["trials"][-1]
    assert tried == {"settings": {"rate": 0.1}, "links_gained": int(rows["risk"]["links_gained"])}
    assert rows["oracle"]["links_gained"] != rows["random"]["links_gained"]


@pytest.fixture(scope="module")
def source(finished):
    files = (finished[0] / name for name in ("linker", "workload", "evidence"))
    return adaptation.Source(*files, RULES, "cpu")


@pytest.fixture(scope="module")
def halves(source):
    return list(source.halves("kbrisk", KINDS["kbrisk"]))


def test_a_pseudo_label_is_the_candidate_with_the_highest_lower_bound(source):
    pairs = source.validation
    scorer = adaptation.RiskAnalysis(source, pairs, "kbrisk", KINDS["kbrisk"]).scorer
    # The risk of a predicted pair is 1 less the lower bound of its match probability.
    every_pair = np.arange(len(pairs.entity))
    features = replace(scorer.features(pairs, every_pair), predicted=every_pair >= 0)
    bounds = 1 - scorer.model().forward(features, every_pair).risk
    labelled = pairs.offsets[:-1] + adaptation.lowest_risk_slots(scorer, pairs)
    assert np.allclose(bounds[labelled], np.maximum.reduceat(bounds, pairs.offsets[:-1]))
    assert (labelled != pairs.choice).any()


@pytest.mark.parametrize(("fixed", "refits"), [(False, 2), (True, 0)])
def test_the_rival_refits_in_each_later_epoch_on_the_other_half(
    source, halves, monkeypatch, fixed, refits
):
    fitted_on, fit = [], KBRisk.refitted

    def recorded(self, train, validation):
        fitted_on.append(validation)
        return fit(self, train, validation)

    monkeypatch.setattr(KBRisk, "refitted", recorded)
    recipe = adaptation.Recipe(**RIVAL | {"epochs": 3, "rate": 0.01, "fixed": fixed})
    halves[0].links_gained(halves[0].by_risk, recipe)
    assert len(fitted_on) == refits
    other = source.validation.select(np.isin(source.validation.row, halves[1].before[0].row))
    for validation in fitted_on:
        assert np.array_equal(validation.row, other.row)
        assert not np.allclose(validation.score, other.score)  # they are the adapted linker's


def test_a_refit_starts_from_the_scorer_and_leaves_it_as_it_was(source):
    pairs, still = source.validation, dict.fromkeys(["rate", "covariance_rate", "slope_rate"], 0)
    scorer = KBRisk(rules=source.rules, epochs=10, covariance="normalised").fit(source.train, pairs)
    risks = scorer.score(pairs)
    assert not np.allclose(scorer.refitted(source.train, pairs).score(pairs), risks)
    vars(scorer).update(still)
    assert np.allclose(scorer.refitted(source.train, pairs).score(pairs), risks)


def test_the_ceiling_gains_more_links_than_false_labels_do(halves):
    recipe = adaptation.Recipe(**RIVAL | {"epochs": 10, "rate": 0.03, "refresh": 10})
    misled = [half._replace(labelling=lambda *_, h=half: 1 - (h.gold == 1)) for half in halves]
    by_false_labels = sum(half.links_gained(half.by_risk, recipe) for half in misled)
    assert sum(ceiling(half, recipe) for half in halves) > max(by_false_labels, 0)


def test_the_cosine_is_that_of_the_gradients_worked_out_by_hand(halves):
    gradients = np.zeros((2, 100))
    for half in halves:
        batch = Batch.joined(half.before[1])
        with torch.no_grad():
            scores, hidden = (part.double().numpy() for part in half.linker(half.data, batch))
        sizes = half.data.real[batch.rows].sum(1).tolist()
        for score, units, size, gold in zip(scores, hidden, sizes, half.gold, strict=True):
            if size > 1:
                weights, top = np.exp(score[:size]), score.argmax()
                rivals = weights * (np.arange(size) != top)
                by_score = weights / weights.sum() - rivals / rivals.sum()
                gradients[int(top != gold)] += by_score @ units[:size]
    expected = gradients[0] @ gradients[1] / np.linalg.norm(gradients, axis=1).prod()
    assert gradient_cosine(halves) == pytest.approx(expected, abs=1e-4)


def test_the_typeset_controls_put_each_recipe_beside_its_ceiling(finished, tmp_path):
    controls, markdown = finished[0] / "controls.csv", tmp_path / "t.md"
    typeset(controls, "adaptation_controls", "C.", "s", {}, markdown, tmp_path / "t.tex")
    trials = [row for row in table(controls) if (row["varied"], row["rate"]) == ("grid", "0.1")]
    gained = {row["recipe"]: f"{int(row['links_gained']):+}" for row in trials}
    order = ("paper", "learnrisk", "paper_ceiling", "learnrisk_ceiling")
    lines = [line.replace("|", "").split() for line in markdown.read_text().splitlines()]
    assert ["0.1", *(gained[name] for name in order)] in lines
