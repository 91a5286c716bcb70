"""A researcher's own scorers and metrics, and the registries that the planner checks them by."""

import json
import re
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import yaml
from helpers import ROOT, SMALL, only, table
from planning import registries, source
from planning.study import Study
from planning.variations import Variations

from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import load_state
from kbrisk.plugins import load_plugin
from kbrisk.risk.scorer import load_scorer, make_scorer, scorer_in

PAGE = (ROOT / "docs/extending.md").read_text()
HOW_TO = dict(re.findall(r"Create `([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
IMPORTS, _, TITLE_WORDS = HOW_TO["my_metrics.py"].partition("\n\n\n")
MORE_METRICS = """

@metric("mine")
def spare(e):
    return e.prior * 2


@metric("mine", subject="name")
def title_letters(e):
    return np.array(list(map(len, e.titles)))[e.entity]
"""
ON_THE_DEMO = {key: SMALL[key] for key in ("datasets", "linkers", "folds")} | {"seeds": 1}
OWN = {"metrics": ["my_metrics.py"], "scorers": [{"name": "rarity", "module": "rarity.py"}]}


def write_files(folder, **changed):
    """The how-to's files, with two more metrics. Python files are changed by their stems."""
    files = HOW_TO | {"my_metrics.py": HOW_TO["my_metrics.py"] + MORE_METRICS}
    del files["my.yaml"]
    for name, text in (files | {f"{stem}.py": text for stem, text in changed.items()}).items():
        (folder / name).write_text(text)
    return folder


def study_in(folder, conda=False, **config):
    return Study(OWN | {"data_dir": str(folder)} | config, [], conda)


def test_the_how_tos_files_reach_table_2_and_rerun_only_what_uses_them(copy_of_demo):
    project, work = copy_of_demo, copy_of_demo.folder / "results/demo/work"
    reads_spare = HOW_TO["rarity.py"].replace('"log_links"', '"spare"')
    write_files(project.folder, rarity=reads_spare)
    config = yaml.safe_load(HOW_TO["my.yaml"]) | ON_THE_DEMO
    config["scorers"] += only("kbrisk", "kbrisk_plus")
    output = project.configure(config).run("results/table2.csv", "--cores", "2")
    assert "| KBRisk" in output and "This was the demo" in output
    assert not re.search(r"rule (extract|topics|train_linker|labelled_pairs):", output)
    rows = table(project.folder / "results/table2.csv")
    assert ("mine", "rarity") in {(row["target"], row["method"]) for row in rows}

    run = work / "dca/excerpt_a"
    assert "title_words" in (run / "rules/all.json").read_text()
    inputs = set(load_scorer(run / "kbrisk_plus/0.safetensors").names_)
    assert inputs & {"title_words", "title_letters", "spare"} == {"title_letters"}
    test = Pairs.load(run / "test/excerpt_b.safetensors")
    risks = load_state(run / "rarity/risks.safetensors", "risks")["risks"]["excerpt_b"][0]
    assert np.ptp(risks + 2 * test.metrics["prior"][test.choice]) < 1e-5

    # One metric changes and another joins it. Of the scorers, only the user's own reads them.
    edited = HOW_TO["my_metrics.py"] + MORE_METRICS.replace("* 2", "* 3")
    edited += '\n\n@metric("mine")\ndef new(e):\n    return e.prior\n'
    write_files(project.folder, rarity=reads_spare, my_metrics=edited)
    plan = project.run("results/table2.csv", "--dry-run")
    assert set(re.findall(r"wildcards: .*scorer=(\w+)", plan)) == {"rarity"}
    assert set(re.findall(r"wildcards: .*metric=(\w+)", plan)) == {"spare", "new"}


def test_the_how_tos_loss_reaches_table_2_and_adaptation_and_reruns_when_edited(copy_of_demo):
    config = yaml.safe_load(HOW_TO["hinge.yaml"]) | ON_THE_DEMO
    config["scorers"] += only("kbrisk")
    config["adaptation"] = SMALL["adaptation"] | {"scorer": "hinge"}
    targets = "results/table2.csv", "results/demo/work/dca/excerpt_a/adapted/100-0.safetensors"
    write_files(copy_of_demo.folder)
    copy_of_demo.configure(config).run(*targets, "--cores", "2")
    assert "hinge" in {row["method"] for row in table(copy_of_demo.folder / "results/table2.csv")}

    write_files(copy_of_demo.folder, hinge=HOW_TO["hinge.py"].replace("(1 - slope", "(2 - slope"))
    plan = copy_of_demo.run(*targets, "--dry-run")
    assert set(re.findall(r"wildcards: .*scorer=(\w+)", plan)) == {"hinge"}
    assert "rule adapt:" in plan and not re.search("rule (mine_rules|train_linker):", plan)


@pytest.mark.parametrize("change", [{"kind": "kbrisk_torch"}, {"module": "hinge.py"}])
def test_kbrisk_in_torch_is_scored_with_torch_and_varied_like_the_kernels(tmp_path, change):
    study = study_in(write_files(tmp_path), scorers=[{"name": "kbrisk", **change}])
    assert study.scoring_env("emb").endswith("torch.yaml")
    assert study.scoring_env("learnrisk").endswith("analysis.yaml")
    varied, usual = (Variations(own).entries.values() for own in (study, Study({}, [])))
    assert [variation.scorers for variation in varied] == [variation.scorers for variation in usual]


@pytest.mark.parametrize(
    ("scorer", "rules", "message"),
    [
        ("learnrisk", {"match_gin": 0.2}, "Did you mean match_gini"),
        ("learnrisk", {"match_gini": 2}, "maximum of 1"),
        ("learnrisk", {"metrics": ["kb"]}, "metrics: unknown key"),
        ("boosted", {"depth": 2}, "rules: unknown key"),
    ],
)
def test_a_grid_with_bad_changes_to_rules_is_refused(scorer, rules, message):
    with pytest.raises(SystemExit, match=f"scorers.{scorer}.*{message}"):
        Study({"scorers": [{"name": scorer, "grid": [{"rules": rules}]}]}, [])


def test_a_metric_that_nothing_uses_reruns_nothing(copy_of_demo):
    unused = f"{IMPORTS}\n{TITLE_WORDS.replace('kb', 'mine')}"
    write_files(copy_of_demo.folder, my_metrics=unused)
    jobs = copy_of_demo.configure(SMALL | {"metrics": ["my_metrics.py"]}).planned()
    assert jobs == {"provenance": 1, "copy": 1}


def test_a_metric_a_scorer_and_a_format_can_join_the_package(copy_of_demo):
    """The data set in that format is a second source, too."""
    package = copy_of_demo.tree / "src/kbrisk"
    with (package / "risk/metrics.py").open("a") as file:
        file.write(TITLE_WORDS)
    (package / "risk/scorers/rarity.py").write_text(HOW_TO["rarity.py"])
    (package / "datasets/lines.py").write_text(
        "from kbrisk.datasets import jsonl\n"
        "def read(path, repairs):\n    yield from jsonl.read(path, repairs)\n"
    )
    first, second = SMALL["datasets"]
    config = ON_THE_DEMO | {
        "datasets": [first, second | {"format": "lines", "splits": first["splits"]}],
        "scorers": [
            *only("kbrisk"),
            {"name": "rarity", "kind": "rarity", "deterministic": True},
            {"name": "audit", "kind": "audit"},
        ],
    }
    output = copy_of_demo.configure(config).run("results/table2.csv", "--cores", "2")
    assert not re.search(r"rule (extract|topics):", output)
    assert output.count("rule train_linker:") == 1
    results = copy_of_demo.folder / "results"
    cells = {(row["source"], row["target"], row["method"]) for row in table(results / "table2.csv")}
    a, b = first["name"], second["name"]
    methods = "kbrisk", "rarity", "audit"
    assert cells == {(*way, method) for way in ((a, b), (b, a)) for method in methods}
    assert "title_words" in (results / "demo/work/dca/excerpt_a/rules/all.json").read_text()


def test_each_job_gets_the_metrics_and_the_files_that_it_uses(tmp_path):
    folder = write_files(tmp_path)
    scorers = [
        {"name": "rarity", "module": "rarity.py", "settings": {"metric": "spare"}},
        {"name": "again", "like": "rarity"},
        {"name": "margin", "module": "rarity.py"},
        {"name": "named", "like": "kbrisk", "rules": "named"},
    ]
    choices = [{"name": "mine", "rules": {"metrics": ["mine"]}}]
    study = study_in(
        folder,
        scorers=scorers,
        rule_sets={"named": {"metrics": ["spare", "emb"]}},
        sensitivity={"choices": choices},
    )

    def added(path):
        return re.findall(r"/\+(\w+)", path)

    every = ["spare", "title_letters", "title_words"]
    expected = dict.fromkeys(["baseline", "boosted", "learnrisk", "emb"], [])
    expected |= {"kbrisk": ["title_words"], "kbrisk_plus": ["title_letters"], "named": ["spare"]}
    expected |= dict.fromkeys(["rarity", "again", "margin"], every)
    pairs = f"{study.work}/dca/excerpt_a/labelled.safetensors"
    assert {name: added(study.pairs_for(pairs, name)) for name in expected} == expected
    assert (
        added(Variations(study).scorer_inputs("dca", "excerpt_a.fold1", "mine")["pairs"]) == every
    )
    metrics, rarity = str(folder / "my_metrics.py"), str(folder / "rarity.py")
    loaded = [study.plugins(name) for name in ("kbrisk", "kbrisk_plus", "again")]
    assert loaded == [[], [metrics], [metrics, rarity]]


@pytest.mark.parametrize(
    ("old", "new", "reruns"),
    [
        ("import numpy", "# A comment.\nimport numpy", False),
        ("prior * 2", "prior * 3", False),
        ("title.split()", "title.split('_')", True),
        ("SIZE = 1", "SIZE = 2", True),
        ("len, e.titles", "len, e.entity_names", True),  # which another statement refers to
    ],
)
def test_a_metrics_hash_covers_what_it_may_run(tmp_path, old, new, reruns):
    text = f"{HOW_TO['my_metrics.py']}{MORE_METRICS}from sizes import SIZE\nBASE = title_letters\n"
    hashes = []
    for name, change in (("before", old), ("after", new)):
        (folder := tmp_path / name).mkdir()
        write_files(folder, my_metrics=text.replace(old, change))
        (folder / "sizes.py").write_text("SIZE = 1".replace(old, change))
        hashes.append(source.metric_code(folder / "my_metrics.py", ["spare", "title_letters"]))
    assert (hashes[0] != hashes[1]) == reruns


def test_a_scorers_hash_covers_its_file(tmp_path):
    for name in ("log_links", "prior"):
        (tmp_path / f"{name}.py").write_text(HOW_TO["rarity.py"].replace("log_links", name))
    assert source.code("fit", tmp_path / "log_links.py") != source.code(
        "fit", tmp_path / "prior.py"
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def score(self, pairs):", "def score(self, pairs)", "line 14: SyntaxError"),
        ("from dataclasses", "from datacases", "line 1: ModuleNotFoundError: .*datacases"),
        ('"log_links"', "exit()", "line 8: SystemExit"),
        ("def score", "def risks", "line 6: Scorer needs a method score"),
        ("(RiskScorer)", "", "define a subclass of"),
        ("@dataclass", "class A(RiskScorer): ...\n@dataclass", "line 7: Scorer is a second scorer"),
    ],
)
def test_a_bad_scorer_is_refused_with_its_file_and_line(tmp_path, old, new, message):
    (tmp_path / "bad.py").write_text(HOW_TO["rarity.py"].replace(old, new))
    with pytest.raises(InputError, match=f"bad.py(,|:) {message}"):
        scorer_in(tmp_path / "bad.py")


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (
            {"my_metrics": HOW_TO["my_metrics.py"].replace("title_words", "prior")},
            "my_metrics.py, line 6: There is already a feature named prior",
        ),
        (
            {"my_metrics": HOW_TO["my_metrics.py"].replace('("kb")', "")},
            "my_metrics.py: declares no metric",
        ),
        (
            {"rarity": HOW_TO["rarity.py"] + IMPORTS + MORE_METRICS.replace("def ", "def my_")},
            "rarity.py: declares the metric my_spare. List the file under `metrics`",
        ),
    ],
)
def test_a_bad_file_stops_the_plan(tmp_path, changed, message):
    with pytest.raises(SystemExit, match=message):
        study_in(write_files(tmp_path, **changed))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"module": "absent.py"}, "absent.py does not exist"),
        ({"module": "rarity.py", "kind": "margin"}, "does not go with `kind`"),
        ({"module": "rarity.py", "settings": {"metrik": "prior"}}, "Did you mean metric?"),
    ],
)
def test_a_bad_entry_of_a_users_scorer_is_refused(tmp_path, entry, message):
    with pytest.raises(SystemExit, match=f"scorers.rarity.*{message}"):
        study_in(write_files(tmp_path), scorers=[{"name": "rarity", **entry}])


def test_a_copy_of_one_of_our_scorers_does_not_replace_it(tmp_path):
    (tmp_path / "margin.py").write_text((source.PACKAGE / "risk/scorers/margin.py").read_text())
    with pytest.raises(InputError, match="a file of your own, margin.py"):
        make_scorer("margin.py")
    copy = scorer_in(tmp_path / "margin.py")
    assert type(make_scorer("margin.py")) is copy is not type(make_scorer("margin"))


def test_a_file_runs_once_and_shadows_no_module(tmp_path):
    (tmp_path / "shared_part.py").write_text("LOADED = object()")
    (tmp_path / "json.py").write_text("import json\nfrom shared_part import LOADED")
    shared, named_like_json = (load_plugin(tmp_path / n) for n in ("shared_part.py", "json.py"))
    assert named_like_json.LOADED is shared.LOADED
    assert named_like_json.json is sys.modules["json"] is json
    assert load_plugin(tmp_path / "json.py") is named_like_json


def surveyed(*flags, quick, metrics=(), scorers=()):
    request = {"metrics": metrics, "scorers": scorers, "conda": True, "quick": quick}
    command = [sys.executable, *flags, "-c", registries._SURVEY, json.dumps(request, default=str)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_under_conda_the_plan_needs_no_library(tmp_path):
    """If this fails, some module of the package computes with a library as it is imported."""
    folder = write_files(tmp_path)
    files = {"metrics": [folder / "my_metrics.py"], "scorers": [folder / "rarity.py"]}
    without_libraries = surveyed("-I", "-S", quick=True, **files)
    assert without_libraries == asdict(study_in(folder).registries)
    assert without_libraries["metrics"]["title_letters"]["subject"] == "name"
    assert without_libraries["scorers"]["rarity.py"] == {"metric": {"type": "string"}}


@pytest.mark.slow
def test_the_stand_ins_change_no_registry():
    assert surveyed(quick=False) == asdict(Study({}, []).registries)


@pytest.mark.slow
def test_a_file_may_compute_with_the_package_as_it_loads(tmp_path):
    computing = "from kbrisk.kb.words import unit\nassert unit(np.ones((1, 1))).sum() > 0\n"
    folder = write_files(tmp_path, my_metrics=HOW_TO["my_metrics.py"] + computing)
    assert "title_words" in study_in(folder).registries.metrics
