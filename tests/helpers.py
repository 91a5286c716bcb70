import csv
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
import yaml

from kbrisk.datasets import jsonl

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "workflow"))  # for `planning`

WARM = ROOT / "tests/warm"
FORMAT1 = ROOT / "tests/data/format1"  # a small knowledge base and two models; read only
FORMAT2 = ROOT / "tests/data/format2"
KB, MODEL = FORMAT1 / "kb", FORMAT1 / "model"
SCRIPT = "</script><script>document.title='run'</script>"
DEFAULTS = yaml.safe_load((ROOT / "config/defaults.yaml").read_text())
ABLATED = [s["name"] for s in DEFAULTS["scorers"] if s.get("table") == "plus_ablation"]
REDUCED = [s["name"] for s in DEFAULTS["scorers"] if s.get("table") == "sensitivity"]
SKIPPED = [*ABLATED[:-1], *REDUCED[:-1], "kbrisk_raw", "confidnet_calibrated", "kbrisk_all_labels"]
SKIPPED += ["plain", "with_attention", "with_variances", "with_normal", "with_cvar", "emb"]
CHOICES = {choice["name"]: choice for choice in DEFAULTS["sensitivity"]["choices"]}
SOURCE, TARGET, _ = yaml.safe_load((ROOT / "config/config.yaml").read_text())["datasets"]
# The demo as the tests build it. Most of a job's time goes to starting it, so it has few jobs: a
# second source would repeat half of them. test_extending.py has a study with two.
SMALL = {
    "datasets": [SOURCE, TARGET | {"splits": "test"}],
    "folds": 2,
    "linkers": {name: {"epochs": 2} for name in ("dca", "local", "global")},
    "seeds": 2,
    "seeds_per_job": 2,
    "linker_seeds": 1,
    "bootstrap": 1000,
    "fewer_seeds": {"table3": 1, "table4": 1, "adaptation": 1},
    "scorers": [
        *({"name": name, "skip": True} for name in SKIPPED),
        {"name": "margin", "crossfit": False},
        *({"name": s["name"], "grid": s["grid"][:2]} for s in DEFAULTS["scorers"] if "grid" in s),
    ],
    "adaptation": {
        "percents": [50, 100],
        "recipe": {"epochs": 3},
        "grid": [{"rate": 0.01}],
        "batches": [],
    },
    "sensitivity": {"choices": [CHOICES["raw_factor"]]},
    "cross_validation": {"comparisons": [["kbrisk", "baseline"]]},
    "risk_by_linker": ["kbrisk"],
    "rule_curve": {"sizes": [25]},
    "perplexity": {"topics": [5, 10], "passes": 1},
}


def only(*names):
    """The config's `scorers`, with all other main methods left out."""
    main = [s["name"] for s in DEFAULTS["scorers"] if "table" not in s]
    return [{"name": name, "skip": True} for name in main if name not in names]


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return shutil.which(program)


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(rows, path):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def write(documents, path):
    jsonl.write(map(jsonl.as_record, documents), path)
    return path


def assert_same_links(links, stored_links, tolerance):
    """Another CPU rounds a few features across a tree's threshold, and did so for that release."""
    same = 0
    for link, stored in zip(links, stored_links, strict=True):
        assert link["entity"] == stored["entity"]
        assert link["risk"] == pytest.approx(stored["risk"], abs=0.04)
        if link["risk"] == pytest.approx(stored["risk"], abs=tolerance):
            same += 1
            assert_same_link(link, stored, tolerance)
    assert same >= 0.75 * len(links)


def assert_same_link(link, stored, tolerance):
    for name, value in stored.items():
        if name in ("risk", "error_probability", "alternative_probability"):
            assert link[name] == pytest.approx(value, abs=tolerance)
        elif name not in ("candidates", "reasons"):  # reasons are worded by the release in use
            assert link[name] == value


@cache
def _warm_server():
    """Start warm/server.py, which ends with this process. Gives it, and its socket's folder."""
    folder = tempfile.TemporaryDirectory()
    command = [sys.executable, WARM / "server.py", f"{folder.name}/socket"]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    server = subprocess.Popen(command, env=one_thread, stdout=subprocess.PIPE)
    assert server.stdout.readline() == b"ready\n"
    return server, folder


def warm_environment():
    """The variables under which Snakemake and its jobs start with the libraries imported."""
    _, folder = _warm_server()
    paths = os.pathsep.join(filter(None, [str(WARM), os.environ.get("PYTHONPATH")]))
    return os.environ | {"PYTHONPATH": paths, "KBRISK_TEST_SERVER": f"{folder.name}/socket"}


class Project:
    """A folder in which the workflow runs."""

    def __init__(self, folder, tree=ROOT):
        self.folder, self.tree = folder, tree
        folder.mkdir(exist_ok=True)

    def configure(self, config):
        (self.folder / "my.yaml").write_text(yaml.safe_dump(config))
        return self

    def run(self, *arguments, fails=False, warm=True):
        """Snakemake's output. Unless `warm`, every job starts a new Python, as users' do."""
        command = [sys.executable, "-m", "snakemake", *arguments, "-s", self.tree / "Snakefile"]
        done = subprocess.run(
            [*command, "--configfile", "my.yaml"],
            cwd=self.folder,
            env=warm_environment() if warm else None,
            capture_output=True,
            text=True,
        )
        output = done.stdout + done.stderr
        assert (done.returncode != 0) == fails, output[-6000:]
        return output

    def planned(self, *arguments):
        """The jobs that would run, by rule."""
        output = self.run(*arguments, "--dry-run", "--quiet", "rules")
        counts = dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))
        return {rule: int(n) for rule, n in counts.items() if rule not in ("total", "all")}

    def copy(self, folder):
        """With its results, and a copy of the source that is dated now, as in a fresh clone."""
        shutil.copytree(self.folder, folder)
        for part in ("benchmarks", "config", "envs", "profiles", "rules", "src", "workflow"):
            shutil.copytree(ROOT / part, folder / "tree" / part)
        for path in (folder / "tree").glob("[!s]*/**/*"):  # src keeps its compiled caches
            path.touch()
        shutil.copy(ROOT / "Snakefile", folder / "tree")
        return Project(folder, folder / "tree")
