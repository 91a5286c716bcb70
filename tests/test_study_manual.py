"""The study's half of the manual: its tutorial, its commands and configs, and its references."""

import re
import shlex
import shutil
import subprocess
from collections import Counter
from graphlib import TopologicalSorter
from itertools import product
from runpy import run_path

import pytest
import yaml
from helpers import DEFAULTS, ROOT, SMALL, Project, table
from planning import targets
from planning.reference import config_keys
from planning.settings import merge, resolve
from test_manual import blocks, commands, page, run

from kbrisk.study.reporting import chain, style

TUTORIAL = "docs/reproduce.md"
# test_extending.py and test_outside_workflow.py run the examples of extending.md.
HOW_TO = [f"docs/{name}.md" for name in ("data", "cluster", "linkers")]
PAGES = [TUTORIAL, *HOW_TO, "docs/workflow.md", "docs/speed.md", "config/README.md"]
RULES = "".join(path.read_text() for path in ROOT.glob("rules/*.smk"))


def shell_lines(name):
    return "".join(blocks(name, "sh")).replace("\\\n", "").splitlines()


def first_line(start):
    return next(line for line in shell_lines(TUTORIAL) if line.startswith(start))


def test_the_tutorials_change_runs_the_steps_that_it_lists(copy_of_demo):
    """On the tests' small demo. `make check-tutorial` follows the whole page in a fresh clone."""
    (added,) = map(yaml.safe_load, blocks(TUTORIAL, "yaml"))
    copy_of_demo.configure(SMALL | {"scorers": SMALL["scorers"] + added["scorers"]})
    change = first_line("snakemake results/table2.csv --configfile var.yaml --cores")
    output = copy_of_demo.run(*change.replace("--configfile var.yaml", "").split()[1:])
    steps = re.findall(r"^\| (`.*?`) \|", page(TUTORIAL).partition("| Step |")[2], re.MULTILINE)
    jobs = re.findall(r"^(\w+) +\d+$", output, re.MULTILINE)
    assert set(jobs) == {*re.findall(r"\w+", " ".join(steps)), "total"}
    assert added["scorers"][0]["label"] in output
    assert "KBRisk with VaR" in (copy_of_demo.folder / first_line("cat").split()[1]).read_text()


def test_the_tutorials_edit_makes_kbrisk_blue(tmp_path):
    """test_workflow.py checks that an edit to this file redraws the figures, and does no more."""
    edited = tmp_path / first_line("sed").split()[-1]
    edited.parent.mkdir(parents=True)
    shutil.copy(style.__file__, edited)
    subprocess.run(first_line("sed"), shell=True, cwd=tmp_path, check=True)
    colours = [
        lines(["kbrisk"])["kbrisk"]["color"] for lines in (style.lines, run_path(edited)["lines"])
    ]
    assert colours == [style.RED, style.BLUE]


@pytest.mark.slow
def test_the_open_study_plans_offline_and_reaches_table_2_as_the_picture_shows(tmp_path):
    config = yaml.safe_load((ROOT / "config/open.yaml").read_text())
    config |= {"crossfit": {"folds": 3}, "sensitivity": {"choices": [], "linker_trainings": 1}}
    graph = Project(tmp_path).configure(config).run("--dag", "dot")
    rule_of = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    counts = Counter(rule_of.values())
    assert (counts["download_dump"], counts["download_file"], counts["list_pages"]) == (1, 3, 1)

    before = {job: set() for job in rule_of}
    for tail, head in re.findall(r"(\d+) -> (\d+)", graph):
        before[head].add(tail)
    for job in list(TopologicalSorter(before).static_order()):
        before[job] = before[job].union(*(before[other] for other in before[job]))
    (last,) = re.findall(r'(\d+)\[label = "copy\\nname: table2.csv"', graph)
    leads = {(rule_of[earlier], rule_of[job]) for job in before[last] for earlier in before[job]}
    for tail, head in chain.ARROWS:
        earlier, later = (box.rules.split(", ") for box in (tail, head))
        assert {*earlier, *later} <= {rule_of[job] for job in before[last]}
        assert all(leads & set(product(earlier, [rule])) for rule in later), head.title
        assert not leads & set(product(later, earlier)), tail.title


@pytest.mark.slow
def test_each_command_has_valid_flags_config_and_targets():
    """Most need a download, a cluster or hours. tests/system/ runs those that need less."""
    from snakemake.cli import get_argument_parser, parse_config

    parser = get_argument_parser()
    lines = {line for name in [*PAGES, "docs/audit-method.md"] for line in shell_lines(name)}
    lines = {line for line in lines if line.startswith(("snakemake", "kbrisk run"))}
    assert len(lines) > 10
    known = {f"results/{name}" for name in targets.files()} | {"resources/deep_ed.archive"}
    known |= {f"results/{study}/built_in.safetensors" for study in ("benchmarks", "open")}
    known |= set(re.findall(r"(?:rule| as) (\w+)(?: with)?:", RULES))
    for line in lines:
        given = parser.parse_args(shlex.split(line.replace("kbrisk run", "snakemake"))[1:])
        assert set(given.targets) <= known, line
        config = {}
        for path in given.configfile or ():
            if path.parent.name == "config":  # the others are the user's own
                config = merge(config, yaml.safe_load((ROOT / path).read_text()))
        resolve(merge(config, parse_config(given.config)))


@pytest.mark.parametrize("name", ["docs/data.md", "docs/linkers.md", "config/README.md"])
def test_each_example_of_a_config_is_valid(name):
    for block in blocks(name, "yaml"):
        resolve(yaml.safe_load(block) | {"study": "benchmarks"})


def test_the_command_that_reranks(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "results").symlink_to(study.parent)
    (line,) = commands("docs/linkers.md")
    run(line)
    assert '"risk"' in (tmp_path / "linked.jsonl").read_text()


def test_the_reference_has_every_column(study):
    documented = set(re.findall(r"`(\w+)`", page("docs/workflow.md").partition("## Columns")[2]))
    for name in ("table2", "crossfit", "claims"):
        assert table(study / f"{name}.csv")[0].keys() <= documented


def test_the_reference_shows_defaults_and_refuses_a_key_without_a_description():
    schema = yaml.safe_load((ROOT / "workflow/schemas/config.schema.yaml").read_text())
    defaults = {row["key"]: row["default"] for row in config_keys(schema, DEFAULTS)}
    assert (defaults["linkers.dca.epochs"], defaults["scorers[].like"]) == ("`500`", "")
    schema["properties"]["lda"]["properties"]["alpha"] = {"type": "number"}
    with pytest.raises(LookupError, match="lda.alpha"):
        config_keys(schema, DEFAULTS)
