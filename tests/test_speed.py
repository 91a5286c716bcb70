"""The measuring itself. Nothing here asserts a time."""

import bz2
import hashlib
import shutil
import sys
from types import SimpleNamespace

import pandas as pd
import pytest
from helpers import ROOT, Project, table, warm_environment

from benchmarks import clock
from benchmarks.building import measure_build_times, measure_rebuild_times
from benchmarks.clock import run_python
from benchmarks.enlarge import write_enlarged_dump
from kbrisk.datasets.demo import write_dump
from kbrisk.kb.wiki.dump import Page, read_pages

SNAKEFILE = """
rule copy:
    input: "results/mine/table2.csv"
    output: "results/table2.csv"
    shell: "cp {input} {output}"

rule table:
    input: "results/mine/base"
    output: "results/mine/table2.csv"
    params: scorers=str([entry["name"] for entry in config.get("scorers", [])])
    shell: "printf %s {params.scorers:q} > {output}"

rule base:
    output: touch("results/mine/base")
"""


def test_works_take_turns_and_each_keeps_its_best_time(monkeypatch):
    spent = []
    durations = iter([5, 9, 2, 30, 4, 7])

    def work():
        spent.append(next(durations))
        return len(spent)

    monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: sum(spent)))
    assert clock.timed_by_turns(3, work, work) == [(2, 1), (7, 2)]


@pytest.mark.slow
def test_peak_memory_includes_a_process_s_children():
    child = "import time; held = b'x' * 300 * 2**20; time.sleep(2)"
    cost = run_python(
        "import subprocess; subprocess.run([sys.executable, *sys.argv[1:]])", "-c", child
    )
    assert 300 < cost.peak_mb < 400


@pytest.mark.slow
def test_a_timed_build_starts_cold_and_a_rebuild_runs_what_changed(tmp_path, monkeypatch):
    for name, value in warm_environment().items():
        monkeypatch.setenv(name, value)
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    command = [sys.executable, "-m", "snakemake", "-s", str(tmp_path / "Snakefile")]
    cold, warm, out = (tmp_path / name for name in ("cold", "warm", "times.csv"))
    measure_build_times(command, {}, "mine", 1, cold, out)
    assert [(row["step"], row["jobs"]) for row in table(out)] == [("cold", "3"), ("demo", "3")]
    assert table(out)[0]["sha256"] == hashlib.sha256(b"[]").hexdigest()
    finished = cold / "cold/results/mine/table2.csv"
    measure_rebuild_times(finished, command, {}, ["kbrisk"], "mine", 1, warm, out)
    jobs = {row["step"]: int(row["jobs"]) for row in table(out)}
    assert jobs == {"plan_table2": 3, "plan_all": 3, "plan_changed": 2, "changed": 2}
    assert finished.read_text() == "[]"
    assert "kbrisk" in (warm / "results/table2.csv").read_text()


def test_enlarged_copies_share_no_title_or_anchor(tmp_path):
    pages = [Page("A & B", "[[C]] or [[C|see]] [[File:x]]", None), Page("C", "", "A & B")]
    write_dump(pages, tmp_path / "dump.xml.bz2")
    copies = [tmp_path / f"{number}.xml" for number in range(2)]
    write_enlarged_dump([tmp_path / "dump.xml.bz2"], copies)
    assert list(read_pages(copies)) == [
        page
        for v in ("v0", "v1")
        for page in (
            Page(f"A & B {v}", f"[[C {v}]] or [[C {v}|see {v}]] [[File:x]]", None),
            Page(f"C {v}", "", f"A & B {v}"),
        )
    ]


@pytest.mark.slow
def test_the_estimate_scales_by_the_amount_of_xml(copy_of_demo):
    copy_of_demo.run("results/demo/full_size.csv", "--cores", "1")
    study = copy_of_demo.folder / "results/demo"
    sizes = pd.read_csv(study / "full_size.csv", index_col="quantity")
    xml = len(bz2.decompress((study / "work/demo/dump.xml.bz2").read_bytes()))
    corpus = sum(path.stat().st_size for path in (study / "kb/corpus").iterdir())
    assert sizes.full_estimate["corpus_gb"] == pytest.approx(100 * corpus / xml, rel=1e-4)
    assert sizes.measured["entities"] == len(
        pd.read_parquet(study / "kb/catalogue/entities.parquet")
    )


@pytest.mark.slow
def test_without_the_benchmarks_their_targets_are_refused(tmp_path):
    tree = tmp_path / "tree"  # as in a wheel
    shutil.copytree(ROOT / "workflow", tree / "workflow")
    for part in ("Snakefile", "config", "envs", "profiles", "rules", "src"):
        (tree / part).symlink_to(ROOT / part)
    project = Project(tmp_path, tree).configure({"seeds": 1})
    assert "does not carry benchmarks/" in project.run("results/demo/costs.csv", "-n", fails=True)
