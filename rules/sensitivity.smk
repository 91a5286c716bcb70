# Judges the paper's claims, and how far each verdict rests on choices that the paper leaves open, or
# on its seeds. Two more tables use validation documents only.

variations = Variations(study)
CLAIMS = {
    "evaluations": study.cross_fitted(variations.claimed),
    "adapted": ADAPTED,
    "labels": TEST_LABELS,
}
JUDGING = {
    "study": study.name,
    "targets": list(study.targets),
    "draws": settings["bootstrap"],
    "whole_wikipedia": settings["whole_wikipedia"],
}
VARIED_FILES, VARIED_POSITIONS = variations.table()
COMPARISONS = [
    pair for pair in settings["cross_validation"]["comparisons"] if {*pair} <= {*study.scorers}
]
COMPARED = sorted({name for pair in COMPARISONS for name in pair})


wildcard_constraints:
    variation=variations.pattern(),


# These variations have their own knowledge base and linkers, so each gets a copy of those rules.
for variation_name, rebuilt in variations.rebuilt.items():
    rule_prefix = f"{variation_name}_"

    module:
        name: variation_name
        snakefile:
            "variation.smk"
        config:
            {"study": rebuilt}

    use rule * from variation_name as rule_prefix*


rule claims:
    """A verdict on each of the paper's claims."""
    input:
        **CLAIMS,
        on_one_split=study.evaluations(
            [m for m in variations.claimed if m in study.methods("main")]
        ),
        sensitivity=[f"{OUT}/sensitivity.csv"] if variations.entries else [],
    output:
        out=f"{OUT}/claims.csv",
    log:
        f"{LOGS}/claims.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        **JUDGING,
        code=code("claims"),
    script:
        "../workflow/scripts/rule_claims.py"


rule vary_scorers:
    """Fit and apply the scorers that one variation touches."""
    input:
        unpack(lambda w: variations.scorer_inputs(**w)),
    output:
        out=f"{RUN}/varied/{{variation}}.safetensors",
    log:
        f"{LOGS}/vary_scorers/{{linker}}-{{source}}-{{variation}}.log",
    benchmark:
        f"{COSTS}/vary_scorers/{{linker}}-{{source}}-{{variation}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 240),
        gpu=lambda w: max(map(study.gpus, variations.entries[w.variation].scorers)),
    params:
        code=lambda w: code(
            "vary_scorers", *map(study.scorer_module, variations.entries[w.variation].scorers)
        ),
        targets=lambda w: study.targets_of(w.linker, w.source),
        plugins=lambda w: study.plugins(*variations.entries[w.variation].scorers),
        tuned=lambda w: variations.tuned(**w),
        methods=lambda w: variations.methods(**w),
        changes=lambda w: variations.entries[w.variation].settings,
        source=lambda w: w.source,
    script:
        "../workflow/scripts/rule_vary_scorers.py"


use rule vary_scorers as vary_scorers_on_gpu with:
    wildcard_constraints:
        variation=study.on_gpu({name: v.scorers for name, v in variations.entries.items()}),


ruleorder: vary_scorers_on_gpu > vary_scorers


rule evaluate_variation:
    """Compare a variation's risks in all folds with the test labels."""
    input:
        unpack(lambda w: variations.judged(w.variation)),
    output:
        out=f"{WORK}/_variations/{{variation}}.safetensors",
    log:
        f"{LOGS}/evaluate_variation/{{variation}}.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 60),
    params:
        code=code("evaluate_variation"),
        linker=study.linker,
        targets=variations.test_sets(),
        draws=settings["bootstrap"],
    script:
        "../workflow/scripts/rule_evaluate_variation.py"


use rule adapt as vary_adaptation with:
    output:
        out=f"{RUN}/varied/{{variation}}/{{percent}}-{{seed}}.safetensors",
    log:
        f"{LOGS}/vary_adaptation/{{linker}}-{{source}}-{{variation}}-{{percent}}-{{seed}}.log",
    benchmark:
        f"{COSTS}/vary_adaptation/{{linker}}-{{source}}-{{variation}}-{{percent}}-{{seed}}.tsv"
    params:
        recipe=lambda w: ADAPTATION["recipe"] | variations.entries[w.variation].recipe,
        controls=[],


rule sensitivity:
    """Each claim in every variation, and kbrisk_plus with fewer inputs."""
    input:
        **CLAIMS,
        **VARIED_FILES,
    output:
        out=f"{OUT}/sensitivity.csv",
    log:
        f"{LOGS}/sensitivity.log",
    benchmark:
        f"{COSTS}/sensitivity.tsv"
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(4000, 60),
    params:
        **JUDGING,
        code=code("sensitivity"),
        variations=VARIED_POSITIONS,
    script:
        "../workflow/scripts/rule_sensitivity.py"


rule replication:
    """The cross-fitted means with other seeds, beside the study's intervals."""
    input:
        evaluations=study.cross_fitted(variations.claimed),
        repeats=variations.evaluation("linker_2"),
    output:
        out=f"{OUT}/replication.csv",
    log:
        f"{LOGS}/replication.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("replication"),
        study=study.name,
    script:
        "../workflow/scripts/rule_replication.py"


rule held_out_risks:
    """Score each fold of the validation documents by a scorer that is fitted on the others."""
    input:
        **LEARNED_FROM,
    output:
        out=f"{SCORER}/held_out.safetensors",
    log:
        f"{LOGS}/held_out_risks/{{linker}}-{{source}}-{{scorer}}.log",
    benchmark:
        f"{COSTS}/held_out_risks/{{linker}}-{{source}}-{{scorer}}.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(2000, 240),
        gpu=lambda w: study.gpus(w.scorer),
    params:
        **FITTING,
        code=lambda w: code("held_out_risks", study.scorer_module(w.scorer)),
        seeds=lambda w: (
            1
            if study.scorers[w.scorer]["deterministic"]
            else settings["cross_validation"]["seeds"]
        ),
        folds=settings["folds"],
    script:
        "../workflow/scripts/rule_held_out_risks.py"


use rule held_out_risks as held_out_risks_on_gpu with:
    wildcard_constraints:
        scorer=study.on_gpu(),


ruleorder: held_out_risks_on_gpu > held_out_risks


rule cross_validation:
    """Compare scorers on the first source's validation documents."""
    input:
        held_out=[f"{FIRST}/{name}/held_out.safetensors" for name in COMPARED],
    output:
        out=f"{OUT}/cross_validation.csv",
    log:
        f"{LOGS}/cross_validation.log",
    conda:
        "../envs/analysis.yaml"
    resources:
        **needs(2000, 30),
    params:
        code=code("cross_validation"),
        study=study.name,
        methods=COMPARED,
        comparisons=COMPARISONS,
        linker=study.linker,
        source=FIRST_SOURCE,
        draws=settings["bootstrap"],
    script:
        "../workflow/scripts/rule_cross_validation.py"


rule adaptation_controls:
    """Adapt to validation documents, with other rankings and batch sizes, and on their gold."""
    input:
        linkers=[f"{WORK}/{study.linker}/{s}/linkers/100-0.safetensors" for s in study.sources],
        workloads=expand(WORKLOAD, dataset=study.sources),
        evidence=expand(ADAPTER_EVIDENCE, dataset=study.sources),
        tunings=[path for s in study.sources for path in study.tuning_of(study.linker, s, ADAPTER)],
        tuned_recipes=expand(
            rules.tune_adaptation.output, linker=study.linker, source=study.sources
        ),
        tuned_rivals=expand(rules.tune_rival.output, linker=study.linker, source=study.sources),
    output:
        out=f"{OUT}/adaptation_controls.csv",
    log:
        f"{LOGS}/adaptation_controls.log",
    benchmark:
        f"{COSTS}/adaptation_controls.tsv"
    conda:
        "../envs/torch.yaml"
    resources:
        **needs(4000, 240),
        gpu=study.gpus(),
    params:
        **ADAPTATION,
        code=lambda w: code(
            "adaptation_controls", study.linker_module(study.linker), study.scorer_module(ADAPTER)
        ),
        study=study.name,
        sources=list(study.sources),
        linker_name=study.linker,
        rival=RIVAL,
        batches=settings["adaptation"]["batches"],
    script:
        "../workflow/scripts/rule_adaptation_controls.py"
