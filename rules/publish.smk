# Typesets the tables, draws the figures, records what made them, and copies them.

# Snakemake builds nothing for a report, and refuses one that lacks a file of its target. So for a
# report, the paper is as much of it as has been built.
OPTIONS = {argument.partition("=")[0] for argument in sys.argv}
if OPTIONS & {"--report", "--reporter"} and "--report-after-run" not in OPTIONS:
    PAPER_FILES = [name for name in targets.files(without=ABSENT) if Path(OUT, name).exists()]


rule typeset:
    """A table in the paper's layout, as Markdown and LaTeX."""
    input:
        table=lambda w: f"{OUT}/{targets.data_of(w.name)[0]}",
    output:
        markdown=report(
            f"{OUT}/{{name}}.md",
            caption="../workflow/report/caption.rst",
            category="Tables",
            labels={"table": "{name}"},
        ),
        latex=f"{OUT}/{{name}}.tex",
    log:
        f"{LOGS}/typeset/{{name}}.log",
    wildcard_constraints:
        name="|".join(targets.TABLES),
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("typeset"),
        caption=lambda w: targets.TABLES[w.name].format(seeds=settings["seeds"]),
        without=lambda w: targets.left_out(w.name),
        name=lambda w: w.name,
        study=study.name,
        labels=study.labels | variations.labels,
    script:
        "../workflow/scripts/rule_typeset.py"


rule draw:
    """A figure, as PNG and PDF."""
    input:
        data=lambda w: [f"{OUT}/{name}" for name in targets.data_of(w.name)],
    output:
        png=report(
            f"{OUT}/{{name}}.png",
            caption="../workflow/report/caption.rst",
            category="Figures",
            labels={"figure": "{name}"},
        ),
        pdf=f"{OUT}/{{name}}.pdf",
    log:
        f"{LOGS}/draw/{{name}}.log",
    wildcard_constraints:
        name="|".join(targets.FIGURES),
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("draw"),
        caption=lambda w: targets.FIGURES[w.name].format(seeds=settings["seeds"]),
        without=lambda w: targets.left_out(w.name),
        name=lambda w: w.name,
        study=study.name,
        labels=study.labels,
    script:
        "../workflow/scripts/rule_draw.py"


rule provenance:
    """Record the config, the inputs' checksums, the versions and the commit."""
    input:
        inputs=sorted(
            {*study.files.local, *study.files.dump, *sum(study.files.archives.values(), [])}
        ),
        made=[
            f"{OUT}/{name}"
            for name in PAPER_FILES
            if name.endswith(".csv") and name not in AUDIT_REFERENCE
        ]
        + expand(DOCUMENTS, dataset=study.targets),
    output:
        out=f"{OUT}/provenance.json",
    log:
        f"{LOGS}/provenance.log",
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("provenance"),
        config=settings,
        snakemake_version=version("snakemake"),
    script:
        "../workflow/scripts/rule_provenance.py"


use rule provenance as audit_provenance with:
    input:
        inputs=rules.provenance.input.inputs,
        made=[f"{OUT}/{name}" for name in AUDIT_REFERENCE if name.endswith(".csv")]
        + ([f"{OUT}/built_in.safetensors"] if study.files.outputs else []),
    output:
        out=f"{OUT}/audit_provenance.json",
    log:
        f"{LOGS}/audit_provenance.log",


rule copy:
    """Copy a file of the study in use to the top of results/."""
    input:
        targets.choose_study(study.name),
        lambda w: f"{OUT}/table2.md" if w.name == "table2.csv" else [],
        originals=[f"{OUT}/{{name}}"],
    output:
        copies=["results/{name}"],
    log:
        f"{LOGS}/copy/{{name}}.log",
    wildcard_constraints:
        name="|".join([*map(re.escape, targets.files()), r"scores/\w+/\w+\.parquet"]),
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    shell:
        # There are a hundred of these jobs, and Python would take longer to start than to copy.
        "cp {input.originals:q} {output.copies:q} 2> {log:q}"


rule reference_audit:
    """Copy the audit's tables and figures to docs/results/."""
    input:
        originals=[f"{OUT}/{name}" for name in [*AUDIT_REFERENCE, "audit_provenance.json"]],
    output:
        copies=[f"docs/results/{name}" for name in [*AUDIT_REFERENCE, "audit_provenance.json"]],
    log:
        f"{LOGS}/reference_audit.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("copy"),
    script:
        "../workflow/scripts/rule_copy.py"


use rule reference_audit as reference_results with:
    input:
        rules.reference_audit.output,
        originals=[f"{OUT}/{name}" for name in REFERENCE],
    output:
        copies=[f"docs/results/{name}" for name in REFERENCE],
    log:
        f"{LOGS}/reference_results.log",
