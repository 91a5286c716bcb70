# Writes each table, and the data of each figure, as a tidy CSV file.

MAIN = study.evaluations(study.methods("main"))
CROSS_FITTED = [name for name in study.methods("main") if study.scorers[name].get("crossfit", True)]
FIRST_SOURCE = linkers.sources(study.linker)[0]
FIRST = f"{WORK}/{study.linker}/{FIRST_SOURCE}"
TEST_LABELS = expand(LABELS, dataset=study.targets)
EXPLAINED = [name for name in ("learnrisk", "kbrisk") if name in study.scorers]

# Each run is a (linker, source, seed).
DEEP_ED_RUNS = [
    (linker, study.sources[0], seed)
    for linker in ("local", "global")
    for seed in range(settings["linker_seeds"])
]
# The table's rows come in this order, with the older linkers first.
LINKER_RUNS = sorted(study.linker_seeds(), key=lambda run: run not in DEEP_ED_RUNS)
UNTRAINED = linkers.untrained_cells(study.trained_runs())


rule table2:
    """AUROC out of distribution."""
    input:
        evaluations=MAIN,
    output:
        out=f"{OUT}/table2.csv",
    log:
        f"{LOGS}/table2.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("table2"),
        study=study.name,
    script:
        "../workflow/scripts/rule_table2.py"


rule crossfit:
    """AUROC over all documents, with a linker for each fold."""
    input:
        evaluations=study.cross_fitted(CROSS_FITTED),
    output:
        out=f"{OUT}/crossfit.csv",
        subsets=f"{OUT}/crossfit_subsets.csv",
    log:
        f"{LOGS}/crossfit.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("crossfit"),
        study=study.name,
    script:
        "../workflow/scripts/rule_crossfit.py"


rule in_distribution:
    """AUROC, its t-tests and the ROC curves in distribution."""
    input:
        evaluations=MAIN,
    output:
        fig4=f"{OUT}/fig4.csv",
        fig4_curves=f"{OUT}/fig4_curves.csv",
        table1=f"{OUT}/table1.csv",
        fig1=f"{OUT}/fig1.csv",
    log:
        f"{LOGS}/in_distribution.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("in_distribution"),
        study=study.name,
    script:
        "../workflow/scripts/rule_in_distribution.py"


rule selective:
    """What reviewing the riskiest links achieves."""
    input:
        evaluations=MAIN,
    output:
        table=f"{OUT}/selective.csv",
        curves=f"{OUT}/risk_coverage.csv",
    log:
        f"{LOGS}/selective.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("selective"),
        study=study.name,
    script:
        "../workflow/scripts/rule_selective.py"


rule risk_by_linker:
    """AUROC in distribution, for each linker."""
    input:
        evaluations=study.evaluations_by_linker(),
    output:
        out=f"{OUT}/risk_by_linker.csv",
    log:
        f"{LOGS}/risk_by_linker.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("risk_by_linker"),
        study=study.name,
    script:
        "../workflow/scripts/rule_risk_by_linker.py"


rule ablation:
    """AUROC, rule counts and training time of a scorer's variants."""
    input:
        unpack(lambda w: study.ablation_inputs(w.table)),
    output:
        out=f"{OUT}/{{table,table3|table4|plus_ablation|covariance|rule_curve}}.csv",
    log:
        f"{LOGS}/ablation/{{table}}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("ablation"),
        study=study.name,
        table=lambda w: w.table,
    script:
        "../workflow/scripts/rule_ablation.py"


rule explain:
    """One mention's risk under LearnRisk and KBRisk."""
    input:
        models=[study.fitted(study.linker, FIRST_SOURCE, name)[0] for name in EXPLAINED],
        pairs=study.pairs_for(f"{FIRST}/test/{FIRST_SOURCE}.safetensors", *EXPLAINED),
        labels=linkers.labels(study.linker, FIRST_SOURCE, FIRST_SOURCE),
    output:
        table5=f"{OUT}/table5.csv",
        fig7=f"{OUT}/fig7.csv",
    log:
        f"{LOGS}/explain.log",
    conda:
        study.scoring_env(*EXPLAINED)
    resources:
        **needs(2000, 30),
    params:
        code=code("explain"),
        plugins=study.plugins(*EXPLAINED),
        study=study.name,
        methods=EXPLAINED,
        target=FIRST_SOURCE,
        mention=settings["examples"]["mention"],
    script:
        "../workflow/scripts/rule_explain.py"


rule entity_evidence:
    """Some entities' keywords and topics."""
    input:
        KB_PARTS,
    output:
        out=f"{OUT}/table6.csv",
    log:
        f"{LOGS}/entity_evidence.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **settings["evidence"],
        code=code("entity_evidence"),
        study=study.name,
        kb=lambda w: KB,
        titles=settings["examples"]["entities"],
    script:
        "../workflow/scripts/rule_entity_evidence.py"


rule coverage:
    """How many gold entities have evidence."""
    input:
        labels=expand(LABELS, dataset=study.sources),
    output:
        out=f"{OUT}/table7.csv",
    log:
        f"{LOGS}/coverage.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("coverage"),
        study=study.name,
        datasets=list(study.sources),
    script:
        "../workflow/scripts/rule_coverage.py"


rule perplexity_curve:
    """Perplexity by number of topics."""
    input:
        measured=expand(rules.perplexity.output.out, topics=settings["perplexity"]["topics"]),
    output:
        out=f"{OUT}/fig8.csv",
    log:
        f"{LOGS}/perplexity_curve.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("perplexity_curve"),
        study=study.name,
    script:
        "../workflow/scripts/rule_perplexity_curve.py"


rule tail_curve:
    """The density, VaR and CVaR of Figure 3."""
    output:
        out=f"{OUT}/fig3.csv",
    log:
        f"{LOGS}/tail_curve.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("tail_curve"),
        study=study.name,
    script:
        "../workflow/scripts/rule_tail_curve.py"


rule rule_graph:
    """The steps of the method, for Figure 2."""
    output:
        out=f"{OUT}/fig2.csv",
    log:
        f"{LOGS}/rule_graph.log",
    localrule: True
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("rule_graph"),
        study=study.name,
    script:
        "../workflow/scripts/rule_rule_graph.py"


rule linker_table:
    """F1 of every linker."""
    input:
        links=links_of(LINKER_RUNS),
        labels=TEST_LABELS,
        other_predictions=[linkers.predictions(*cell) for cell in UNTRAINED],
        other_labels=[linkers.labels(*cell) for cell in UNTRAINED],
    output:
        out=f"{OUT}/linkers.csv",
    log:
        f"{LOGS}/linker_table.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("linker_table"),
        study=study.name,
        linkers=[linker for linker, _, _ in LINKER_RUNS],
        sources=[source for _, source, _ in LINKER_RUNS],
        others=UNTRAINED,
        notes=linkers.notes(),
        reranks={name: linkers.first(name) for name in linkers.of_kind("reranks")},
        targets=list(study.targets),
    script:
        "../workflow/scripts/rule_linker_table.py"


rule deep_ed_tables:
    """Ganea & Hofmann's tables of F1 and accuracy."""
    input:
        links=links_of(DEEP_ED_RUNS),
        labels=TEST_LABELS,
    output:
        aida=f"{OUT}/deep_ed/aida.csv",
        other_sets=f"{OUT}/deep_ed/other_sets.csv",
        by_frequency=f"{OUT}/deep_ed/by_frequency.csv",
        by_prior=f"{OUT}/deep_ed/by_prior.csv",
    log:
        f"{LOGS}/deep_ed_tables.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("deep_ed_tables"),
        study=study.name,
        linkers=[linker for linker, _, _ in DEEP_ED_RUNS],
        source=study.sources[0],
        targets=list(study.targets),
    script:
        "../workflow/scripts/rule_deep_ed_tables.py"


rule adaptation_tables:
    """F1 before and after adaptation."""
    input:
        adapted=ADAPTED,
        rival=ADAPTED_BY_RIVAL,
        labels=TEST_LABELS,
    output:
        fig5=f"{OUT}/fig5.csv",
        fig6=f"{OUT}/fig6.csv",
        adaptation=f"{OUT}/adaptation.csv",
    log:
        f"{LOGS}/adaptation_tables.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("adaptation_tables"),
        study=study.name,
        targets=list(study.targets),
        draws=settings["bootstrap"],
    script:
        "../workflow/scripts/rule_adaptation_tables.py"
