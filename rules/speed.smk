# Measures time and memory. A job that times something takes all cores, so that nothing runs beside
# it. The first two belong to no study. Their code is in benchmarks/.

ALL_CORES = 1024  # --cores caps it
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
# How build_times and rebuild_times start this workflow again.
TIMED_WORKFLOW = {"command": untracked(SNAKEMAKE), "config": lambda w: config, "study": study.name}
TIMINGS = ["results/speed.csv", "results/scaling.csv"] + [
    f"{OUT}/{name}"
    for name in (
        "audit_speed.csv",
        "ask_speed.csv",
        "loop_scaling.csv",
        "kb_speed.csv",
        "link_recall.csv",
        "build_times.csv",
        "rebuild_times.csv",
        "costs.csv",
        "rule_curve.csv",
        "rule_curve.png",
        "covariance.csv",
        "covariance.md",
    )
]


rule speed:
    """Each stage and its peer, on the same input."""
    input:
        in_checkout,
    output:
        out="results/speed.csv",
    log:
        "results/speed/speed.log",
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 60),
    params:
        code=code("speed"),
    script:
        "../workflow/scripts/rule_speed.py"


rule speed_scaling:
    """Time and memory at one and ten times the input."""
    input:
        in_checkout,
    output:
        out="results/scaling.csv",
    log:
        "results/speed/speed_scaling.log",
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 60),
    params:
        code=code("speed_scaling"),
    script:
        "../workflow/scripts/rule_speed_scaling.py"


rule audit_speed:
    """Time audits of 1,000 and 100,000 mentions, with and without the study's knowledge base."""
    input:
        in_checkout,
        base=f"{OUT}/kb",
        predictions=sum(study.files.audits.values(), []),
    output:
        out=f"{OUT}/audit_speed.csv",
    log:
        f"{LOGS}/audit_speed.log",
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 30),
    params:
        code=code("audit_speed"),
        study=study.name,
    script:
        "../workflow/scripts/rule_audit_speed.py"


rule loop_scaling:
    """Time audit, sample and estimate on 100,000 and 2,000,000 links in Parquet parts."""
    input:
        in_checkout,
        predictions=sum(study.files.audits.values(), []),
    output:
        out=f"{OUT}/loop_scaling.csv",
    log:
        f"{LOGS}/loop_scaling.log",
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 60),
    params:
        code=code("loop_scaling"),
        study=study.name,
    script:
        "../workflow/scripts/rule_loop_scaling.py"


rule kb_speed:
    """Time `kbrisk kb` on the study's dump, and on each of the config's other sources."""
    input:
        in_checkout,
        dump=study.files.dump,
        others=[Path(settings["data_dir"], path).expanduser() for path in settings["kb_speed"]],
    output:
        out=f"{OUT}/kb_speed.csv",
    log:
        f"{LOGS}/kb_speed.log",
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 120),
    params:
        code=code("kb_speed"),
        study=study.name,
    script:
        "../workflow/scripts/rule_kb_speed.py"


rule link_recall:
    """Compare our parser's links with mwparserfromhell's, on the first pages of the dump."""
    input:
        in_checkout,
        dump=study.files.dump[:1],
    output:
        out=f"{OUT}/link_recall.csv",
    log:
        f"{LOGS}/link_recall.log",
    conda:
        "../envs/speed.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("link_recall"),
        study=study.name,
    script:
        "../workflow/scripts/rule_link_recall.py"


rule build_times:
    """Time the study's Table 2 from cold, and the demo's, in an empty folder."""
    input:
        in_checkout,
        study.files.local,
    output:
        out=f"{OUT}/build_times.csv",
        folder=temp(directory(f"results/speed/{study.name}/build_times")),
    log:
        f"{LOGS}/build_times.log",
    localrule: True
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 240),
    params:
        **TIMED_WORKFLOW,
        code=code("build_times"),
    script:
        "../workflow/scripts/rule_build_times.py"


rule rebuild_times:
    """Time dry runs, and Table 2 after a change to the risk models, on a copy of the study."""
    input:
        in_checkout,
        finished=f"{OUT}/table2.csv",
    output:
        out=f"{OUT}/rebuild_times.csv",
        folder=temp(directory(f"results/speed/{study.name}/rebuild_times")),
    log:
        f"{LOGS}/rebuild_times.log",
    localrule: True
    conda:
        "../envs/speed.yaml"
    threads: ALL_CORES
    resources:
        **needs(8000, 240),
    params:
        **TIMED_WORKFLOW,
        code=code("rebuild_times"),
        risk_models=[m for m in study.methods("main") if study.scorers[m]["kind"] == "kbrisk"],
    script:
        "../workflow/scripts/rule_rebuild_times.py"


rule enlarged_dump:
    """Ten varied copies of the study's dump, for `make scale`."""
    input:
        in_checkout,
        dump=study.files.dump,
    output:
        out=expand(f"{OUT}/enlarged/{{copy}}.xml", copy=range(10)),
    log:
        f"{LOGS}/enlarged_dump.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 60),
    params:
        code=code("enlarged_dump"),
    script:
        "../workflow/scripts/rule_enlarged_dump.py"


rule costs:
    """Sum up the time and memory of the jobs that have run. Force it to bring it up to date."""
    input:
        in_checkout,
        f"{OUT}/kb",
    output:
        out=f"{OUT}/costs.csv",
    log:
        f"{LOGS}/costs.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("costs"),
        folder=lambda w: COSTS,
        study=study.name,
    script:
        "../workflow/scripts/rule_costs.py"


rule full_size:
    """Measure the knowledge base, and estimate the time and disk that all of Wikipedia needs."""
    input:
        in_checkout,
        dump=study.files.dump,
        base=f"{OUT}/kb",
        shards=expand(
            [*ARTICLES.values(), f"{SHARD}/extracted", f"{SHARD}/counts", f"{SHARD}/indexed"],
            shard=study.shards,
        ),
    output:
        out=f"{OUT}/full_size.csv",
    log:
        f"{LOGS}/full_size.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 240),
    params:
        code=code("full_size"),
        costs=lambda w: COSTS,
        study=study.name,
    script:
        "../workflow/scripts/rule_full_size.py"


rule reference_timings:
    """Copy the timings to docs/results/."""
    input:
        originals=TIMINGS,
    output:
        copies=[f"docs/results/{Path(path).name}" for path in TIMINGS],
    log:
        f"{LOGS}/reference_timings.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("copy"),
    script:
        "../workflow/scripts/rule_copy.py"
