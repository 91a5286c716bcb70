import re
import sys

import pytest
import yaml
from helpers import DEFAULTS, ROOT, Project
from planning.source import PACKAGE, closure, imports
from planning.study import Study

RULES = "\n".join(path.read_text() for path in (ROOT / "rules").glob("*.smk"))
DISTRIBUTIONS = {"duckdb": "python-duckdb", "sklearn": "scikit-learn", "torch": "pytorch-cpu"}
DISTRIBUTIONS["matplotlib"] = "matplotlib-base"
LAYERS = ["wiki", "kb", "linkers", "risk", "evaluation", "audit", "reporting", "speed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 2\nsedes: 3", "line 2: sedes: unknown key. Did you mean seeds?"),
        ("lda:\n  topic: 3", "line 2: lda.topic: unknown key. Did you mean topics?"),
        ("seeds: many", "line 1: seeds: 'many' is not of type 'integer'"),
        ("scorers:\n- {name: kbrisk, settings: {epoch: 3}}", "line 2: .*Did you mean epochs?"),
        ("scorers:\n- {name: kbrisk, settings: {loss: al}}", "line 2: .*not one of"),
        ("scorers:\n- {name: new, kind: bosted}", "line 2: .*Did you mean boosted?"),
        ("linkers: {dca: {model: {drop_out: 0}}}", "line 1: .*Did you mean dropout?"),
        ("entity_types: [absent.tsv]", "line 1: .*absent.tsv does not exist.*data_dir"),
    ],
)
def test_a_bad_config_names_the_file_the_line_and_the_fix(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(SystemExit, match=f"my.yaml, {message}"):
        Study(yaml.safe_load(text), [tmp_path / "my.yaml"])


def test_the_demos_sizes_reach_no_other_study():
    assert Study({}, []).config["lda"] != DEFAULTS["lda"]
    paper = Study({"study": "paper", "vocabulary": {"size": "500"}}, [])
    assert paper.config["lda"] == DEFAULTS["lda"] and paper.config["vocabulary"]["size"] == 500
    assert paper.sources == ["aida", "wiki", "clueweb"]


def test_the_paper_study_plans_offline(tmp_path):
    config = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    jobs = Project(tmp_path).configure(config).planned()
    assert (jobs["download_dump"], jobs["extract"], jobs["adapt"]) == (1, 256, 3 * 4 * 20)


def test_every_key_is_documented():
    page = (ROOT / "config/README.md").read_text()
    assert [key for key in DEFAULTS if f"`{key}" not in page] == []


def test_each_env_declares_what_its_rules_import():
    by_name = {"fit": "risk/scorers", "tune": "risk/scorers", "read_dataset": "datasets"}
    found = re.findall(r'envs/(\w+)\.yaml".*?scripts/(\w+)\.py', RULES, re.DOTALL)
    assert {script for _, script in found} | {"job"} == {
        p.stem for p in ROOT.glob("workflow/scripts/*.py")
    }
    for env, script in found:
        declared = re.findall(r"- ([\w-]+)", (ROOT / f"envs/{env}.yaml").read_text())
        named = set(PACKAGE.glob(f"{by_name.get(script, 'none')}/*.py")) - {
            PACKAGE / "datasets/demo.py"
        }
        files = closure(ROOT / f"workflow/scripts/{script}.py", *named)
        used = {name.partition(".")[0] for path in files for name in imports(path)}
        used -= {"kbrisk", "job", "planning", *sys.stdlib_module_names}
        used -= {"sklearn"} if env == "wiki" else set()  # only stop words need it, on first use
        assert {DISTRIBUTIONS.get(name, name) for name in used} <= set(declared), script
        pins = (ROOT / f"envs/{env}.linux-64.pin.txt").read_text()
        assert all(f"/{name}-" in pins for name in set(declared) - {"conda-forge", "wikiextractor"})


def test_imports_follow_the_data():
    for position, layer in enumerate(LAYERS):
        later = tuple(f"kbrisk.{name}." for name in LAYERS[position + 1 :])
        for path in (PACKAGE / layer).rglob("*.py"):
            assert not [name for name in imports(path) if name.startswith(later)], path


def test_the_slurm_profile_names_real_rules():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    rules = {*re.findall(r"rule (\w+):", RULES), "unpack_dca", "unpack_deep_ed"}
    assert {*profile["set-resources"], *profile["set-threads"], *profile["groups"]} <= rules
