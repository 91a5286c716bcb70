"""The reference results, and the pages that are filled in from them."""

import json
import re
import shutil

import pandas as pd
import pytest
from helpers import ROOT, Project, table
from PIL import Image
from planning import targets

from kbrisk.io.store import digest
from kbrisk.study.reporting.pages import render_page

RESULTS = ROOT / "docs/results"
PAGES = {
    "README.md": "docs/readme.md.jinja",
    "docs/speed.md": "docs/speed.md.jinja",
    "docs/commands.md": "docs/commands.md.jinja",
    "docs/reproduce.md": "docs/reproduce.md.jinja",
    "docs/workflow.md": "docs/workflow.md.jinja",
    "config/README.md": "docs/config.md.jinja",
}


@pytest.mark.slow
def test_the_pages_are_what_their_rules_write_and_rebuild_no_study(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    output = Project(tmp_path).configure({"seeds": 1}).run("pages", "--cores", "2", "--forceall")
    assert f"of {len(PAGES) + 2} steps (100%)" in output  # with the picture, and `pages` itself
    pictures = [Image.open(root / "docs/chain.png").text for root in (tmp_path, ROOT)]
    assert pictures[0]["Description"] == pictures[1]["Description"]
    for page in PAGES:
        assert (tmp_path / page).read_text() == (ROOT / page).read_text()


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(0.01, 0.02, "ahead of"), (-0.01, 0.02, "level with"), (-0.02, -0.01, "behind")],
)
def test_the_readme_words_a_finding_by_its_interval(low, high, words, tmp_path):
    shutil.copytree(RESULTS, tmp_path / "results")
    changed = pd.read_csv(RESULTS / "crossfit.csv").assign(diff_low=low, diff_high=high)
    changed.to_csv(tmp_path / "results/crossfit.csv", index=False)
    render_page(ROOT / PAGES["README.md"], tmp_path / "results", tmp_path / "page.md")
    assert f"we find it {words} LearnRisk on CLUEWEB" in (tmp_path / "page.md").read_text()


def test_a_page_refuses_a_table_without_its_row(tmp_path):
    (tmp_path / "t.csv").write_text("method,auroc\na,0.5\n")
    (tmp_path / "page").write_text('{{ table("t") | having(method="b") | mean("auroc") }}')
    with pytest.raises(LookupError, match="'method': 'b'"):
        render_page(tmp_path / "page", tmp_path, tmp_path / "out")


def recorded(name):
    provenance = json.loads((RESULTS / name).read_text())
    assert re.fullmatch("[0-9a-f]{40}", provenance["commit"])
    assert provenance["uncommitted_changes"] is False
    return provenance["made"]


def test_the_reference_results_are_those_that_their_commits_made():
    made = recorded("provenance.json") | recorded("audit_provenance.json")
    tables = {name: value for name, value in made.items() if name.endswith(".csv")}
    paper = targets.files(without=targets.ON_REQUEST)
    assert tables.keys() == {name for name in paper if name.endswith(".csv")}
    assert {name: digest(RESULTS / name) for name in tables} == tables


def test_the_model_that_ships_is_the_one_that_was_evaluated():
    shipped = ROOT / "src/kbrisk/risk/audit/built_in.safetensors"
    assert digest(shipped) == recorded("audit_provenance.json")["built_in.safetensors"]


def test_the_claims_that_fail_are_inconclusive_with_other_seeds_as_the_results_page_says():
    claims = pd.read_csv(RESULTS / "sensitivity.csv").query("scope == 'paper'")
    verdicts = claims.pivot(index="claim", columns="variation", values="verdict")
    assert list(verdicts.query("study == 'fails'")["linker_2"]) == ["inconclusive"] * 2


def test_the_timed_build_gave_the_same_table_2():
    assert table(RESULTS / "build_times.csv")[0]["sha256"] == digest(RESULTS / "table2.csv")
