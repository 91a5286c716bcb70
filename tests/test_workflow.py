import ast
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from helpers import CHOICES, ROOT, SMALL, Project, table, warm_environment
from llvmlite.binding import get_host_cpu_name
from matplotlib.image import imread
from planning import targets
from sklearn.metrics import roc_auc_score

from kbrisk.documents import VALIDATION
from kbrisk.study.labels import Labels

pytestmark = pytest.mark.slow

CELL = "study linker source target method auroc auroc_std seeds mentions errors errors_gold_missing"
COLUMNS = f"{CELL} auroc_gold_in_candidates p_value diff_low diff_high paper_auroc".split()
KNOWLEDGE = {"extract", "corpus", "prior", "train_word_vectors", "topics", "knowledge_base"}
KNOWLEDGE |= {"wikiextractor"}


def test_the_default_target_builds_the_whole_paper(demo, study):
    for name in targets.files(
        without=("audit", "no_labels", "review_loop", "comparisons", "replication")
    ):
        assert (demo.folder / "results" / name).read_bytes() == (study / name).read_bytes()
        if name.endswith(".csv"):
            assert {row["study"] for row in table(study / name)} == {"demo"}
    assert list(table(study / "table2.csv")[0])[: len(COLUMNS)] == COLUMNS
    claims = table(study / "claims.csv")
    assert len({row["claim"] for row in claims}) == len(claims) >= 12
    assert {row["verdict"] for row in claims} <= {"holds", "fails", "inconclusive"}
    for name in targets.FIGURES.keys() - {"audit_curve"}:
        assert imread(study / f"{name}.png")[..., :3].std() > 0.02, f"{name} is blank"
    provenance = json.loads((study / "provenance.json").read_text())
    assert provenance["config"]["seeds"] == SMALL["seeds"]
    assert provenance["cpu"] == get_host_cpu_name()


def test_table_2_follows_from_the_listed_scores(study):
    rows = table(study / "table2.csv")
    assert len(rows) == 10
    for row in rows:
        scores = pd.read_parquet(study / "scores" / row["source"] / f"{row['target']}.parquet")
        assert (scores.wrong == (scores.entity != scores.gold)).all()
        seeds = scores[scores.method == row["method"]].groupby("seed")
        areas = [roc_auc_score(own.wrong, own.risk) for _, own in seeds]
        assert float(row["auroc"]) == pytest.approx(sum(areas) / int(row["seeds"]), abs=1e-6)


def test_cross_fitting_tests_every_document_once(study):
    labels = Labels.load(study / "work/labels/excerpt_a.safetensors")
    rows = [row for row in table(study / "crossfit.csv") if row["method"] == "kbrisk"]
    assert list(rows[0]) == list(table(study / "table2.csv")[0])
    shifted = table(study / "table2.csv")[0]["mentions"]
    assert [row["mentions"] for row in rows] == [str(len(labels.row)), shifted]
    parts = {row["among"]: int(row["mentions"]) for row in table(study / "crossfit_subsets.csv")}
    assert parts["validation_documents"] == (labels.split[labels.row] == VALIDATION).sum()
    assert parts["gold_in_candidates"] == (labels.gold_slot >= 0).sum()


def test_the_builtin_extractor_is_a_variation_with_its_own_knowledge_base(copy_of_demo):
    copy_of_demo.configure(SMALL | {"sensitivity": {"choices": [CHOICES["builtin_extractor"]]}})
    shard = "results/demo/variations/builtin_extractor/work/shards/0/extracted"
    copy_of_demo.run(shard, "--cores", "1")
    ours, theirs = (
        copy_of_demo.folder / f for f in (shard, "results/demo/work/shards/0/extracted")
    )
    assert (ours / "tokens.parquet").read_bytes() != (theirs / "tokens.parquet").read_bytes()
    jobs = copy_of_demo.planned("results/sensitivity.csv")
    assert (jobs["builtin_extractor_train_linker"], jobs["vary_scorers"]) == (3, 3)
    assert not jobs.keys() & {"train_linker", "builtin_extractor_wikiextractor"}


def test_one_core_gives_the_results_of_two(demo, tmp_path):
    """For a method of each library that could start threads: numba, LightGBM and torch.

    The demo's jobs were forks of one process, and these are not.
    """
    files = [f"{name}/from_0/1.safetensors" for name in ("kbrisk", "boosted", "confidnet")]
    files = [f"results/demo/work/dca/excerpt_a/{file}" for file in files]
    Project(tmp_path).configure(SMALL).run(*files, "--cores", "1", warm=False)
    for file in files:
        assert (tmp_path / file).read_bytes() == (demo.folder / file).read_bytes()


def planned_after_editing(project, module):
    with (project.tree / "src/kbrisk" / module).open("a") as file:
        file.write("\nEDITED = True\n")
    return set(project.planned())


def test_comments_docstrings_and_layout_rerun_nothing_but_code_does(copy_of_demo):
    tree = copy_of_demo.tree
    for path in [*tree.glob("src/**/*.py"), *tree.glob("workflow/scripts/*.py")]:
        laid_out_anew = ast.unparse(ast.parse(path.read_text()))
        path.write_text(
            "# A comment.\n" + re.sub(r'(?m)^( *""")(?=\w)', r"\1Edited. ", laid_out_anew)
        )
    for path in tree.glob("rules/*.smk"):
        path.write_text("# A comment.\n" + path.read_text().replace('    """', '    """Edited. '))
    assert '"""Edited. ' in (tree / "src/kbrisk/io/store.py").read_text()
    assert copy_of_demo.planned() == {}
    assert {"extract", "train_linker", "table2"} <= planned_after_editing(
        copy_of_demo, "io/store.py"
    )


def test_a_fresh_clone_with_copied_results_reruns_nothing(copy_of_demo):
    shutil.rmtree(copy_of_demo.folder / ".snakemake")
    assert copy_of_demo.planned() == {}


def test_editing_the_style_redraws_figures_only(copy_of_demo):
    assert planned_after_editing(copy_of_demo, "study/reporting/style.py") == {"draw", "copy"}


def test_editing_the_risk_model_spares_the_knowledge_base_and_the_linker(copy_of_demo):
    rules = planned_after_editing(copy_of_demo, "risk/paper/risk_model.py")
    assert {"fit", "adapt", "table2"} <= rules
    assert not rules & {*KNOWLEDGE, "workload", "evidence", "train_linker", "predict", "mine_rules"}


def test_a_config_value_reruns_only_what_uses_it(copy_of_demo):
    slower = {"name": "boosted", "settings": {"rate": 0.01}}
    copy_of_demo.configure(SMALL | {"scorers": [*SMALL["scorers"], slower]})
    jobs = copy_of_demo.planned("results/table2.csv")
    assert jobs == {
        "tune": 1,
        "fit_seeds": 1,
        "score": 1,
        "evaluate": 1,
        "table2": 1,
        "typeset": 1,
        "copy": 1,
    }


def test_going_from_two_to_five_seeds_trains_three(copy_of_demo):
    target = "results/demo/work/dca/excerpt_a/kbrisk/evaluation.safetensors"
    jobs = copy_of_demo.configure(SMALL | {"seeds": 5}).planned(target)
    assert jobs == {"fit_seeds": 1, "fit": 1, "score": 1, "evaluate": 1}  # two seeds share a job


def test_a_seed_gives_the_same_model_in_a_job_of_its_own(copy_of_demo):
    folders = [f"results/demo/work/dca/excerpt_a/{name}" for name in ("confidnet", "kbrisk")]
    copy_of_demo.run(*(f"{folder}/1.safetensors" for folder in folders), "--cores", "2")
    for folder in (copy_of_demo.folder / folder for folder in folders):
        first, second = ((folder / f"from_0/{n}.safetensors").read_bytes() for n in range(2))
        assert (folder / "1.safetensors").read_bytes() == second != first


def test_studies_neither_mix_nor_destroy_each_other(copy_of_demo):
    other = {"study": "other", "dump": {"files": ["demo:dump.xml.bz2"]}}
    dataset = {"name": "a", "format": "jsonl", "paths": ["demo:excerpt_a.jsonl"], "splits": "given"}
    copy_of_demo.configure(other | {"datasets": [dataset]}).run("results/fig3.csv", "--cores", "1")
    results = copy_of_demo.folder / "results"
    assert [path.name for path in results.glob("*.csv")] == ["fig3.csv"]
    assert table(results / "fig3.csv")[0]["study"] == "other"
    assert copy_of_demo.configure(SMALL).planned("results/fig3.csv", "results/table2.csv") == {
        "copy": 2
    }


def test_another_linker_runs_the_same_experiments(copy_of_demo):
    copy_of_demo.configure(SMALL | {"linker": "global"})
    copy_of_demo.run("results/demo/work/global/excerpt_a/adapted/100-0.safetensors", "--cores", "2")
    plan = copy_of_demo.run("results/table2.csv", "results/fig5.csv", "--dry-run")
    assert "work/global/excerpt_a/test/excerpt_b" in plan and "work/dca" not in plan


def test_a_malformed_row_stops_the_run_and_leaves_no_output(tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"id": 1, "text": "a", "mentions": []}\n{"id": 2}\n')
    dataset = {"name": "bad", "format": "jsonl", "paths": ["bad.jsonl"], "splits": "test"}
    target = "results/demo/work/documents/bad.safetensors"
    output = (
        Project(tmp_path).configure({"more_datasets": [dataset]}).run(target, "-c1", fails=True)
    )
    assert 'bad.jsonl, line 2: "text" is missing' in output
    assert not list((tmp_path / target).parent.glob("*"))


def test_the_report_is_offline_and_captions_everything(copy_of_demo):
    copy_of_demo.run("--report", "report.html")
    page = (copy_of_demo.folder / "report.html").read_text()
    assert not re.search(r"<(script|link)[^>]*(src|href)=\"http", page)
    assert (
        page.count("Study: demo") >= len(targets.TABLES) + len(targets.FIGURES) - 6
    )  # four need data, two a request


def test_the_report_holds_what_has_been_built_so_far(tmp_path):
    project = Project(tmp_path).configure({"seeds": 2})
    project.run("results/fig2.png", "--cores", "1")
    project.run("--report", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "results/demo/fig2.png" in page
    assert page.count("Study: demo") == 1


def test_lint_and_the_catalogs_entry_point(tmp_path):
    for arguments in (["--lint"], ["--dry-run", "--quiet", "all"]):
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "workflow/Snakefile", *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=warm_environment(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_the_workflow_works_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f'module kbrisk:\n    snakefile: "{ROOT}/Snakefile"\n    config: config\n\n'
        "use rule * from kbrisk as kbrisk_*\n"
    )
    project = Project(tmp_path, tmp_path).configure({"seeds": 3})
    assert project.planned("results/table2.csv")["kbrisk_fit"] == 2 * (4 + 6 * 3 + 3 * 2)
    project.run("results/fig3.png", "--cores", "1")
    assert (tmp_path / "results/fig3.png").read_bytes().startswith(b"\x89PNG")
