"""Training the built-in model and judging it, in miniature."""

from dataclasses import replace

import pytest
from helpers import FORMAT1, ROOT, Project, table, write
from planning.study import Study
from sklearn.metrics import roc_auc_score
from yaml import safe_load

from kbrisk.audit.examples import located
from kbrisk.audit.model import Model
from kbrisk.datasets.formats import read_documents
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.risk.audit.built_in import BuiltIn


def test_outsiders_download_every_output_that_the_model_needs():
    config = safe_load((ROOT / "config/elevant.yaml").read_text())
    study = Study(config | {"study": "open"}, [])
    wanted = [path for own in study.files.outputs["elevant"].values() for path in own.values()]
    files = config["downloads"]["elevant"]["files"]
    assert sorted(wanted) == sorted(f"resources/elevant/{name}" for name in files)


def test_optional_outputs_go_together(tmp_path):
    family = {"name": "f", "linkers": {"a": "{corpus}.jsonl"}, "corpora": ["x", "y"]}
    (tmp_path / "x.jsonl").touch()
    config = {"data_dir": str(tmp_path), "built_in": {"families": [family], "optional": True}}
    assert Study(config, []).files.outputs == {}
    config["built_in"]["optional"] = False
    with pytest.raises(SystemExit, match="y.jsonl does not exist"):
        Study(config, [])


def second_best(document):
    """Another linker's output: every third link takes its runner-up, and none has scores."""
    mentions = [replace(m, candidates=dict.fromkeys(m.candidates)) for m in document.mentions]
    for mention in mentions[::3]:
        mention.entity = [None, *mention.candidates][:3][-1]
    return replace(document, mentions=mentions)


@pytest.mark.slow
def test_the_rules_train_a_model_and_judge_others_that_never_saw_the_linker(tmp_path):
    corpora = {
        "seen": read_documents(FORMAT1 / "linked.jsonl.gz")[:40],
        "kept": read_documents(located("example:verdicts")),
    }
    for corpus, documents in corpora.items():
        write(documents, tmp_path / f"a-{corpus}.jsonl")
        write(map(second_best, documents), tmp_path / f"b-{corpus}.jsonl")
    linkers = {name: f"{name}-{{corpus}}.jsonl" for name in "ab"}
    family = {"name": "f", "linkers": linkers, "corpora": list(corpora)}
    built_in = {"families": [family], "test_corpora": ["kept"], "second_opinions": ["a", "b"]}
    config = {"data_dir": ".", "built_in": built_in, "review_loop": {"size": 100, "rounds": 10}}
    targets = ["demo/built_in.safetensors", "demo/no_labels.md", "demo/review_loop.md"]
    targets += ["demo/comparisons.md"]
    Project(tmp_path).configure(config).run(*(f"results/{t}" for t in targets), "--cores", "1")

    study = tmp_path / "results/demo"
    rows = [row for row in table(study / "no_labels.csv") if row["corpora"] == "test"]
    (row,) = (row for row in rows if (row["linker"], row["opinions"]) == ("a", "none"))
    start = BuiltIn.load(study / "work/built_in/held_out/without_a.safetensors")
    model = Model.built_in(KnowledgeBase.empty(), start)
    links = model.links(corpora["kept"])
    wrong = [mention.entity != mention.gold for mention in links.mentions]
    expected = roc_auc_score(wrong, model.scorer.score(model.pairs(links)))
    assert float(row["auroc"]) == pytest.approx(expected, abs=1e-5)
    # With two linkers, a model that never saw one has seen no second opinion.
    assert "opinions" not in start.entity.groups
    assert "opinions" in BuiltIn.load(study / "built_in.safetensors").entity.groups
    assert "Voting, all opinions" in (study / "no_labels.md").read_text()
    (compared,) = table(study / "comparisons.csv")
    assert int(compared["net"]) < 0 and float(compared["shown_worse"]) > 0.9
    assert len(table(study / "review_loop.csv")) == 4 * 2  # sets and rates
