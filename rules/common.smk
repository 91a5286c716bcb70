# The paths and functions that several stages share.

OUT = study.out
WORK = study.work
LOGS = f"{OUT}/logs"
COSTS = f"{OUT}/costs"
KB = f"{WORK}/kb"
RUN = f"{WORK}/{{linker}}/{{source}}"

DOCUMENTS = f"{study.data}/documents/{{dataset}}.safetensors"
WORKLOAD = f"{WORK}/workloads/{{dataset}}.safetensors"
LABELS = f"{WORK}/labels/{{dataset}}.safetensors"
EVIDENCE = f"{WORK}/evidence/{{dataset}}.safetensors"

LINKING_PARTS = expand(
    f"{KB}/{{part}}",
    part=["redirects", "catalogue", "corpus", "prior", "types", "words.safetensors"]
    + (["published"] if study.files.published else []),
)
KB_PARTS = [*LINKING_PARTS, f"{KB}/vocabulary.safetensors", f"{KB}/topics.safetensors"]

OPTIONAL = {"audit": study.files.audits, "deep_ed/relatedness": study.files.relatedness}
RERANKED = linkers.reranked(study.trained_runs())
OPTIONAL["reranking"] = RERANKED
OPTIONAL |= dict.fromkeys(["no_labels", "review_loop"], study.files.outputs)
RIVALS = {name: files for name, files in study.files.outputs.items() if len(files) > 1}
OPTIONAL["comparisons"] = RIVALS
OPTIONAL |= dict.fromkeys(targets.OF_TRAINED_LINKER, study.linker == study.trained)
OPTIONAL["replication"] &= settings["sensitivity"]["linker_trainings"] > 1
ABSENT = tuple(name for name, data in OPTIONAL.items() if not data)
PAPER_FILES = targets.files(without=ABSENT + targets.ON_REQUEST)
PUBLISHED = [name for name in PAPER_FILES if not name.endswith((".pdf", ".tex"))]
# The audit's results are recorded and published apart, since its model changes more often.
OF_AUDIT = {"audit", "audit_curve", "no_labels", "review_loop", "comparisons"}
AUDIT_REFERENCE = [name for name in PUBLISHED if Path(name).stem in OF_AUDIT]
REFERENCE = [name for name in PUBLISHED if name not in AUDIT_REFERENCE]


def untracked(value):
    """A parameter whose change reruns nothing, such as a path that differs between machines."""
    # Snakemake records no parameter that may be derived from a job's files.
    return lambda wildcards, output: value


def links_of(runs):
    """The files of some linkers' links on the test sets."""
    return [f"{WORK}/{linker}/{source}/links/{seed}.safetensors" for linker, source, seed in runs]


def requested_references(wildcards):
    """The files in docs/results/ that this run is told to make. That takes hours."""
    names = {"reference_results", "reference_audit", "reference_timings"}
    requested = names & set(workflow.dag_settings.targets)
    return [path for name in sorted(requested) for path in getattr(rules, name).output]


def in_checkout(wildcards):
    """No file. As an input, it refuses a benchmark before any job runs, if its code is missing."""
    if not PACKAGES["benchmarks"].is_dir():
        sys.exit(
            "This target is a benchmark, and an installed kbrisk does not carry benchmarks/. In a "
            'checkout of kbrisk, run: pip install -e ".[benchmarks]", and then snakemake.'
        )
    return []


def linker_of(wildcards):
    """The name of an audited set's linker, if the built-in model learns from that set."""
    return families.linker_of(study.files.audits[wildcards.name][0])


def read_by_models(family):
    """A family's outputs, and the knowledge base that has their entities' names."""
    outputs = [path for own in family["files"].values() for path in own.values()]
    return outputs + [family["names"]] * bool(family["names"])


def llm_inputs(wildcards):
    """The outputs that the config's `llm` names, and their family's knowledge base."""
    llm = settings["llm"]
    for family in families.settings:
        files = family["files"].get(llm["linker"], {})
        if llm["models"] and llm["corpora"] and files.keys() >= set(llm["corpora"]):
            outputs = [files[corpus] for corpus in llm["corpora"]]
            return {"outputs": outputs, "base": [family["names"]] if family["names"] else []}
    sys.exit(
        "llm_gain needs llm.models, each with a model and a base_url, and an llm.linker and "
        "llm.corpora from one of built_in.families. See config/README.md."
    )


def on_start():
    """Prepare a run that is not a dry one."""
    targets.clear_copies(study.name)
    # Snakemake's rate limiter, which has no off switch, leaves a timer behind for every job. After
    # a few hundred jobs they keep a core busy. Only a cluster needs the limit.
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


wildcard_constraints:
    dataset="|".join(study.targets),
    source=study.with_folds(study.sources),
    linker="|".join(linkers.entries),
    scorer="|".join(study.scorers),
    rule_set=r"\w+",
    shard=r"\d+",
    seed=r"\d+",
    percent=r"\d+",
    topics=r"\d+",
