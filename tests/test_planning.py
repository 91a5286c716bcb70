import re
import sys
import tomllib

import pytest
import yaml
from helpers import DEFAULTS, ROOT, Project
from packaging.requirements import Requirement
from planning.source import PACKAGE, _file_hash, _parsed, _syntax_tree, closure, data_files, imports
from planning.study import Study

RULES = "\n".join(path.read_text() for path in (ROOT / "rules").glob("*.smk"))
DISTRIBUTIONS = {"duckdb": "python-duckdb", "sklearn": "scikit-learn", "torch": "pytorch-cpu"}
DISTRIBUTIONS |= {"matplotlib": "matplotlib-base", "huggingface-hub": "huggingface_hub"}
OF_ASK = {"huggingface_hub", "openai", "platformdirs", "transformers"}  # imported only as it runs
# A module may import from its own layer's line, and from those above it.
LAYERS = [
    "errors progress devices text auroc ranks documents io compiled installs plugins version",
    "legacy.headers",
    "kb datasets",
    "links",
    "features",
    "risk",
    "audit",
    "legacy",
    "ask",
    "study",
    "api cli __init__ __main__",
]
SCRIPTS = sorted(ROOT.glob("workflow/scripts/*.py"))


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
        ("entity_types: [absent.tsv]", "line 1: .*absent.tsv does not exist.\n.*data_dir"),
        ("rule_sets: {all: {metrics: [emb, kbb]}}", "line 1: .*'kbb'.*Did you mean kb?"),
        ("rule_sets: {all: {metrics: [topic_sin]}}", "line 1: .*Did you mean topic_sim?"),
        ("rule_sets: {all: {metrics: []}}", "line 1: rule_sets.all.metrics: .*empty"),
        ("risk_by_linker: [basline]", "line 1: .*Did you mean baseline?"),
        ("rule_curve: {scorer: kbrisk_tund}", "line 1: .*Did you mean kbrisk_tuned?"),
        ("entity_vectors: {rate: .nan}", "line 1: entity_vectors.rate: nan is not a finite"),
        ("rules: {class_weight: 1e999}", "line 1: rules.class_weight: inf is not a finite"),
        ("scorers:\n- {name: kbrisk, grid: [{rate: .inf}]}", "line 2: .*rate: inf is not a finite"),
        ("scorers:\n- {name: boosted, settings: {trees: 0}}", "line 2: .*trees: 0 is less than"),
        ("linkers: {dca: {model: {context_words: 0}}}", "line 1: .*context_words: 0 is less"),
        ("bootstrap: 1.234e2", "line 1: bootstrap: 123.4 is not of type 'integer'"),
        ("study: Demo", "line 1: study: .*Did you mean demo?"),
        ("dump: {date: '2026-13-01'}", "line 1: dump.date: .*is no date"),
        ("study: open\nentity_types: ['zelda:test_cweb.json']", "line 2: .*mean test_cweb.jsonl?"),
    ],
)
def test_a_bad_config_names_the_file_the_line_and_the_fix(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(text)
    with pytest.raises(SystemExit, match=f"my.yaml, {message}"):
        Study(yaml.safe_load(text), [tmp_path / "my.yaml"])


def test_a_misspelt_scorer_is_not_taken_for_a_new_one():
    with pytest.raises(SystemExit, match="scorers.confidnt: .*Did you mean confidnet?"):
        Study({"scorers": [{"name": "confidnt", "skip": True}]}, [])


def test_a_value_gets_the_type_of_its_key():
    text = """
        bootstrap: 1e4
        seeds: 3.0
        entity_vectors: {rate: 1E-3}
        examples: {entities: ["1984", 300, "1e3", "True", "Null"]}
        dump: {date: 20261201, contact: "null"}
        scorers: [{name: boosted, label: 2024, settings: {trees: 2e2}, grid: [{rate: 1E-2}]}]
    """
    study = Study(yaml.safe_load(text), [])
    config, boosted = study.config, study.scorers["boosted"]
    counts = config["bootstrap"], config["seeds"], boosted["settings"]["trees"]
    assert repr(counts) == "(10000, 3, 200)"
    assert (config["entity_vectors"]["rate"], boosted["grid"]) == (0.001, [{"rate": 0.01}])
    assert config["examples"]["entities"] == ["1984", "300", "1e3", "True", "Null"]
    assert (config["dump"]["date"], config["dump"]["contact"]) == ("20261201", None)
    assert boosted["label"] == "2024"


def test_a_study_lists_all_its_missing_files(tmp_path):
    (tmp_path / "KORE.txt").touch()
    with pytest.raises(SystemExit) as refusal:
        Study({"study": "benchmarks", "data_dir": str(tmp_path)}, [])
    missing = re.findall(rf"{tmp_path}/(\S+) does not exist", str(refusal.value))
    assert {"aida/aida_train.txt", "wikipedia/*.bz2", "dca/doc2type.pkl"} < set(missing)
    assert "KORE.txt" not in missing


def test_an_archive_may_be_an_unpacked_folder(tmp_path):
    for name in ("top/relatedness/test.svm", "top/wiki_name_id_map.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    files = Study({"study": "paper", "archives": {"deep_ed": {"path": str(tmp_path)}}}, []).files
    assert files.relatedness[0] == str(tmp_path / "top/relatedness/test.svm")
    assert list(files.archives) == ["dca"]


@pytest.mark.parametrize(
    ("source", "changed", "reruns"),
    [
        ('open("a.json")', "a.json", True),
        ('open("a.json")', "b.json", False),
        ('open("models/a.json")', "models/a.json", True),
        ('HERE / "models" / name', "models/a.json", True),
        ('HERE / "models" / name', "models/.DS_Store", False),
        ('open("a.json")', "models/a.json", False),
    ],
)
def test_a_modules_hash_covers_the_data_that_it_names(tmp_path, source, changed, reruns):
    for folder in (tmp_path / "before", tmp_path / "after"):
        (folder / "models").mkdir(parents=True)
        for name in ("a.json", "b.json", "models/a.json", "module.py"):
            (folder / name).write_text(source)
    (tmp_path / "after" / changed).write_text("changed")
    before, after = (_file_hash(tmp_path / name / "module.py") for name in ("before", "after"))
    assert (before != after) == reruns


def test_a_files_kept_syntax_follows_an_edit_and_survives_damage(tmp_path):
    def imported(name):
        (tmp_path / "module.py").write_text(f"import {name}")
        _parsed.cache_clear(), _syntax_tree.cache_clear()  # as in a new run
        return imports(tmp_path / "module.py")

    assert [imported(name) for name in "aab"] == [["a"], ["a"], ["b"]]
    (kept,) = tmp_path.glob("__pycache__/*")
    kept.write_text(kept.read_text()[:40])
    assert imported("b") == ["b"]


def test_the_packages_data_reruns_the_rules_that_use_it_and_no_others():
    def used_by(*modules):
        return {file for module in modules for file in data_files(module)}

    data = {path for path in PACKAGE.rglob("[!.]*.*") if path.suffix != ".py"}
    data = {path for path in data if "__pycache__" not in path.parts}
    of_the_review_page = {path for path in data if path.suffix in (".html", ".css", ".js")}
    assert data - used_by(*PACKAGE.rglob("*.py")) - of_the_review_page == {PACKAGE / "py.typed"}
    by_rule = {path.stem.removeprefix("rule_"): used_by(*closure(path)) for path in SCRIPTS}
    assert PACKAGE / "kb/wiki/mediawiki_names.json" in by_rule["extract"]
    assert [rule for rule in ("download_dump", "train_linker", "fit") if by_rule[rule]] == []


def test_the_demos_sizes_reach_no_other_study():
    assert Study({}, []).config["lda"] != DEFAULTS["lda"]
    paper = Study({"study": "paper", "vocabulary": {"size": "500"}}, [])
    assert paper.config["lda"] == DEFAULTS["lda"] and paper.config["vocabulary"]["size"] == 500
    assert paper.config["dump"]["date"] == "latest"  # any other is deleted within months
    assert paper.sources == ["aida", "wiki", "clueweb"]


@pytest.mark.slow
def test_the_paper_study_plans_offline(tmp_path):
    config = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    study = Study(config, [])
    assert (len(study.shards), len(study.adaptation_seeds())) == (256, 20)
    config["dump"]["shards"], config["seeds"] = 2, 2  # thousands of jobs take long to plan
    config |= {"crossfit": {"folds": 3, "seeds": 1}, "sensitivity": {"choices": []}}
    jobs = Project(tmp_path).configure(config).planned()
    assert (jobs["download_dump"], jobs["extract"], jobs["adapt"]) == (1, 2, 3 * 4 * 2)
    assert jobs["wikiextractor"] == 2


@pytest.mark.slow
def test_the_builtin_extractor_needs_no_wikiextractor(tmp_path):
    jobs = Project(tmp_path).configure({"extractor": "builtin"}).planned("results/demo/kb")
    assert jobs["extract"] == 2 and "wikiextractor" not in jobs


@pytest.mark.slow
def test_the_dump_waits_for_the_gpu_and_all_of_dcas_files_and_not_for_deep_eds(tmp_path):
    project = Project(tmp_path).configure({"study": "paper", "device": "cuda"})
    once = "download_archive unpack_dca published_vectors check_gpu check_inputs download_dump"
    assert project.planned("download_dump") == dict.fromkeys(once.split(), 1) | {"read_dataset": 6}


def test_each_env_declares_what_its_rules_import():
    by_name = dict.fromkeys(["fit", "fit_seeds", "tune"], "risk/scorers")
    by_name["read_dataset"] = "datasets"
    rules = RULES.replace("study.scoring_env", 'envs/analysis.yaml"')  # unless a scorer needs torch
    found = re.findall(r'envs/(\w+)\.yaml".*?scripts/rule_(\w+)\.py', rules, re.DOTALL)
    assert {f"rule_{script}" for _, script in found} | {"kbrisk_job"} == {p.stem for p in SCRIPTS}
    for env, script in found:
        declared = re.findall(r"- ([\w-]+)", (ROOT / f"envs/{env}.yaml").read_text())
        named = set(PACKAGE.glob(f"{by_name.get(script, 'none')}/*.py")) - {
            PACKAGE / "datasets/demo.py"
        }
        files = closure(ROOT / f"workflow/scripts/rule_{script}.py", *named)
        used = {name.partition(".")[0] for path in files for name in imports(path)}
        used -= {"kbrisk", "benchmarks", "kbrisk_job", "planning", *sys.stdlib_module_names}
        used -= {"sklearn"} if env.startswith("wiki") else set()  # only for stop words
        used -= set() if env == "ask" else OF_ASK
        assert {DISTRIBUTIONS.get(name, name) for name in used} <= set(declared), script


@pytest.mark.parametrize("env", sorted(ROOT.glob("envs/*.yaml")), ids=lambda path: path.stem)
def test_the_pins_meet_the_env_and_the_packages_own_requirements(env):
    pins = env.with_suffix(".linux-64.pin.txt").read_text()
    pinned = dict(re.findall(r"/([\w.-]+)-([^-/]+)-[^-/]+#", pins))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    own = sum(project["optional-dependencies"].values(), project["dependencies"])
    required = {DISTRIBUTIONS.get(r.name, r.name): r.specifier for r in map(Requirement, own)}
    declared = [Requirement(line) for line in re.findall(r"- (.+>=.+)", env.read_text())]
    assert declared
    for package in declared:
        assert pinned[package.name] in package.specifier & required[package.name], package.name


def test_imports_follow_the_data():
    layers = {name: number for number, line in enumerate(LAYERS) for name in line.split()}

    def layer(parts):
        return layers.get(".".join(parts[:2]), layers.get(parts[0], 0))

    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        assert parts[0] in layers, path
        used = [name.split(".")[1:] for name in imports(path) if name.startswith("kbrisk.")]
        assert not any(name.startswith("benchmarks") for name in imports(path)), path
        assert [name for name in used if layer(name) > layer(parts)] == [], path


def test_no_script_can_shadow_a_package():
    """Snakemake puts the scripts' folder first on a job's path."""
    assert [path.name for path in SCRIPTS if not path.name.startswith(("rule_", "kbrisk_"))] == []


def test_a_rules_name_leads_to_its_code():
    pattern = r'rule (\w+):(?:(?!\brule\b \w*:|rule:).)*?code\(\s*"(\w+)".*?scripts/rule_(\w+)\.py'
    found = re.findall(pattern, RULES, re.DOTALL)
    assert len(found) > 60
    for rule, hashed, script in found:
        assert hashed == script and (rule == script or script in ("copy", "page"))
        text = (ROOT / f"workflow/scripts/rule_{script}.py").read_text()
        assert script in re.search(r"run\(\s*snakemake,\s*(\w+)", text)[1]


def test_the_slurm_profile_names_real_rules():
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    rules = {*re.findall(r"(?:rule| as) (\w+)(?: with)?:", RULES), "unpack_dca", "unpack_deep_ed"}
    rules |= {f"{name}_{rule}" for name in ("builtin_extractor", "linker_2") for rule in rules}
    assert {*profile["set-resources"], *profile["set-threads"], *profile["groups"]} <= rules
