"""Test labels choose nothing: scrambling them changes no prediction, risk or adapted link."""

import copy
import gzip
from dataclasses import replace

import numpy as np
import pytest
from helpers import DEFAULTS, FORMAT1, table

from kbrisk.auroc import auroc
from kbrisk.datasets.load import read_dataset
from kbrisk.documents import TEST, VALIDATION, save_documents
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import header, load_state, save_json
from kbrisk.risk.paper.mining import mine_rules
from kbrisk.study import adaptation
from kbrisk.study.evaluation.adaptation_controls import adaptation_controls
from kbrisk.study.experiments import pairs as pair_files
from kbrisk.study.experiments import scoring as experiment
from kbrisk.study.experiments.evidence import build_evidence
from kbrisk.study.experiments.folds import build_fold
from kbrisk.study.experiments.held_out import held_out_risks
from kbrisk.study.experiments.variations import vary_scorers
from kbrisk.study.labels import Labels
from kbrisk.study.linkers.decoding import predict
from kbrisk.study.linkers.prepare import build_workload
from kbrisk.study.linkers.training import train_linker

KB = FORMAT1 / "kb"
DOCUMENTS = 60
PREPARATION = DEFAULTS["candidates"] | {"vectors": {"steps": 3, "rate": 0.3}, "given": False}
LINKER = DEFAULTS["linkers"]["dca"] | {"epochs": 2, "module": "dca"}
RULES = DEFAULTS["rules"] | {"metrics": ["kb", "rep"], "depth": 2, "min_support": 20}
RECIPE = DEFAULTS["adaptation"]["recipe"] | {"epochs": 2, "warm_up": 1}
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


def adapt(folder):
    shared = {"linker": folder / "linker", "tuning": [], **ADAPTATION}
    workload, evidence, recipe = folder / "workload", folder / "evidence", folder / "recipe.json"
    adaptation.tune_adaptation(
        workload=workload,
        evidence=evidence,
        grid=[{"rate": 0.1}],
        out=folder / "tuned.json",
        **shared,
    )
    save_json(recipe, "tuning", {"settings": {"rate": 0.1}})  # tuning may choose to do nothing
    adaptation.adapt_to_targets(
        workloads=[workload],
        evidence=[evidence],
        targets=["a"],
        source="a",
        tuned_recipe=recipe,
        linker_name="dca",
        percent=100,
        seed=0,
        out=folder / "adapted",
        **shared,
    )
    slots = load_state(folder / "adapted", "adaptation")["slots"]
    assert (slots["a tuned risk"] != slots["a before none"]).any()


def control(folder):
    adaptation_controls(
        linkers=[folder / "linker"],
        workloads=[folder / "workload"],
        evidence=[folder / "evidence"],
        tunings=[],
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
    adapt(folder)
    control(folder)
    vary(folder)
    names = ("predictions", "risks", "tuned.json", "adapted", "varied")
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
    before = load_state(folder / "adapted", "adaptation")["slots"]["a before none"]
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
    rows = {row["selection"]: row for row in table(folder / "controls.csv")}
    assert list(rows) == ["risk", "oracle", "random", "margin"]
    labels = Labels.load(folder / "labels")
    assert int(rows["oracle"]["mentions"]) == (labels.split[labels.row] == VALIDATION).sum()
    tried = header(folder / "tuned.json")["trials"][-1]
    assert tried == {"settings": {"rate": 0.1}, "links_gained": int(rows["risk"]["links_gained"])}
    assert rows["oracle"]["links_gained"] != rows["random"]["links_gained"]
